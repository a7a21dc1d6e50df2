/** A task's own state is what it has and the person does not: its /tmp, its layer over the home, and its jobs. */
import { join, parse } from 'node:path';
import type { StoredTask } from '../journal/task.js';
import { entriesIn, listFolder, lstatOrNothing } from '../os/files.js';
import { oneLine, someOf } from '../text/strings.js';
import { pathOf, textOf } from '../workspace/place.js';
import type { Tracker } from '../workspace/track/tracker.js';
import { filesBelow, touchedIgnored, touchedInLayers } from './unheld.js';

const NAMED = 3;
const IN_PACKAGE = /^(.*(?:(?:site|dist)-packages|node_modules|gems|bin)\/(?:@[^/]+\/)?[^/]+)/;
const NEVER_NEEDED = /(^|\/)(__pycache__|[._]\w*cache)\/|\.(dist|egg)-info$|\.log$/;
const SAYS_WHAT_IS_MISSING =
  /^.*(No module named|Cannot find (module|package)|not found|No such file|ENOENT|ECONNREFUSED|Connection refused|cannot (open|load)|ImportError).*$/im;

/** Lists what the task has in its /tmp. The sandbox makes a mount point there for each real path that it shows. */
function inTmp({ folder }: StoredTask): string[] {
  const top = folder.file('tmp');
  const isOwn = (path: string): boolean => {
    const stats = lstatOrNothing(join(top, path));
    return !lstatOrNothing(join('/tmp', path)) || (!stats?.isDirectory() && stats?.size !== 0);
  };
  const below = (path: string): string[] => {
    if (isOwn(path)) return [`/tmp/${path}`];
    const names = lstatOrNothing(join(top, path))?.isDirectory() ? entriesIn(join(top, path)) : [];
    return names.flatMap((name) => below(`${path}/${name}`));
  };
  return entriesIn(top).flatMap(below);
}

/** Lists what the task has put in its home, with one name for each package. */
async function inHome({ folder }: StoredTask): Promise<string[]> {
  const top = folder.file('layers');
  const layers = listFolder(top).filter((name) => !name.includes('-work-'));
  const files = await filesBelow(top, layers, () => true, { skipped: /(?!)/ });
  return [...new Set([...files.keys()].map((path) => packageOrFile(path.replace(/^[^/]+/, '~'))))];
}

const packageOrFile = (path: string): string => IN_PACKAGE.exec(path)?.[1] ?? path;

export const filesOfOwnState = async (task: StoredTask): Promise<string[]> => [...inTmp(task), ...(await inHome(task))];

/** Lists the ignored files and the packages that the task wrote in its checkout, which no commit will have. */
export async function uncommittedState({ settings }: StoredTask, tracker: Tracker): Promise<string[]> {
  const { log, place } = tracker;
  const { checkout } = settings.policy;
  const isWritten = (name: string): boolean =>
    (lstatOrNothing(pathOf(place, name))?.ctimeMs ?? 0) > (log.start?.at ?? 0);
  const inLayers = checkout && (await touchedInLayers(checkout, settings.workspace));
  const inside = [...(await touchedIgnored(tracker)).keys(), ...(inLayers?.touched.keys() ?? [])];
  const ignored = [...log.ignored, ...log.trackedThoughIgnored].filter(isWritten).map(textOf);
  return [...new Set([...ignored, ...inside.map(packageOrFile)])];
}

export interface Lacking {
  /** Paths that the task had and the deciding run did not. */
  files: string[];
  jobs: string[];
}

/** Says what the work needs, as far as the failure's `output` and the work's own `text` tell. */
export function whatIsMissing({ files, jobs }: Lacking, output: string, text: string): string {
  const wordOf = (path: string): string => parse(path).name;
  const isNamedIn = (words: string) => (path: string) =>
    wordOf(path).length > 1 && new RegExp(`(?<![\\w-])${wordOf(path).replace(/\W/g, '\\$&')}(?![\\w-])`).test(words);
  const candidates = files.filter((path) => !NEVER_NEEDED.test(path));
  const complaint = SAYS_WHAT_IS_MISSING.exec(output.replace(/^(.{300}).+$/gm, '$1'))?.[0];
  const named = [complaint ?? '', text, output].map((words) => candidates.filter(isNamedIn(words)));
  const likely = named.find((each) => each.length > 0);
  const suspects = likely ?? [...jobs.map((job) => `the background ${job}`), ...candidates];
  const lacks = suspects.length > 0 ? someOf(suspects, NAMED) : "the task's own /tmp, home and processes";
  const said = complaint ? `: ${oneLine(complaint, 150)}` : '';
  return `The checks fail without ${lacks}, which only the task had${said}`;
}
