/**
 * Gives a checkout the files that git does not: packages, build output, `.env` and data. What is small is copied. A large
 * folder gets a layer, so that it costs nothing until a command writes to it.
 */
import fs from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { TASKS_IN_WORKSPACE } from '../../config/paths.js';
import { backendOf } from '../../exec/sandbox/backends.js';
import { canLayer } from '../../exec/sandbox/bubblewrap.js';
import { isDiskFull, lstatOrNothing } from '../../os/files.js';
import { isWithin } from '../../os/paths.js';
import { type Checkout, holderOf, layersOf } from '../../protocol/checkout.js';
import { messageOf } from '../../protocol/errors.js';
import { someOf } from '../../text/strings.js';
import { asName, bytesOf, foldersAbove, isFolder, type Place, pathOf, textOf } from '../place.js';
import { pacing } from '../track/walk.js';
import { asInput, runProgram, sandboxWords } from './git.js';

type Pace = ReturnType<typeof pacing>;
type Size = { files: number; bytes: number };

/** A folder is copied unless it is larger, since a copy can be removed and renamed as any folder can. */
const SMALL: Size = { files: 2000, bytes: 100 * 2 ** 20 };
/** What can have no layer is copied up to this size. */
const LARGEST_FILE: Size = { files: 1, bytes: 256 * 2 ** 20 };
const LARGEST_FOLDER: Size = { files: 300_000, bytes: 4 * 2 ** 30 };
/** Each layer costs a mount whenever a sandbox starts. */
const MOST_LAYERS = 50;

export interface Loan {
  /** The folder that the files come from. The names below are from there. */
  from: string;
  /** All that is to be in the checkout. The empty name stands for the whole folder. */
  wanted: string[];
  /** Those that need not be copied if they are large. */
  mayLend: string[];
}

async function isLargerThan(limit: Size, root: string, name: string, pace: Pace): Promise<boolean> {
  const queue = [name.replace(/\/$/, '')];
  let bytes = 0;
  for (const each of queue) {
    await pace();
    const path = pathOf({ workspace: root }, each);
    const stats = lstatOrNothing(path);
    bytes += stats?.isFile() ? stats.size : 0;
    if (stats?.isDirectory()) for (const entry of entriesOf(path)) queue.push(`${each}/${entry}`);
    if (queue.length > limit.files || bytes > limit.bytes) return true;
  }
  return false;
}

/** A folder that cannot be read is left for the copying to report. */
export function entriesOf(folder: string | Buffer): string[] {
  try {
    return fs.readdirSync(folder, 'latin1');
  } catch {
    return [];
  }
}

/** The fewest names that cover `wanted` and leave out `excluded`. A folder is listed only if it holds an exclusion. */
async function namesWithout(root: string, wanted: string[], excluded: string[], pace: Pace): Promise<string[]> {
  const bare = (name: string): string => name.replace(/\/$/, '');
  const left = new Set(excluded.map(bare));
  const holding = new Set(['', ...excluded.flatMap(foldersAbove).map(bare)]);
  const expand = (name: string): string[] => {
    const path = pathOf({ workspace: root }, name);
    if (left.has(name)) return [];
    if (!holding.has(name) || !lstatOrNothing(path)?.isDirectory()) return [name];
    return entriesOf(path).flatMap((entry) => expand(name ? `${name}/${entry}` : entry));
  };
  const names: string[][] = [];
  for (const name of wanted) {
    await pace();
    if (!foldersAbove(name).some((each) => left.has(bare(each)))) names.push(expand(bare(name)));
  }
  return names.flat();
}

/** Both keep times and modes, and give a file with several links a copy of its own. `cp` clones where the disk can. */
const copyingProgram = (to: string): string[] =>
  process.platform === 'linux'
    ? ['xargs', '-0', 'cp', '-a', '--no-preserve=ownership', '--reflink=auto', '--parents', '-t', to, '--']
    : ['pax', '-rw', '-0', '-pp', to];

/** Copying is done in the sandbox, so that no link which a command makes meanwhile can bring a secret along. */
export async function copyNames(
  place: Place,
  from: string,
  to: string,
  names: string[],
  signal?: AbortSignal,
): Promise<void> {
  if (names.length === 0) return;
  const { confinement, taskFolder, env } = place;
  const reading = confinement && {
    ...confinement,
    mode: 'read-only' as const,
    allowRead: [...confinement.allowRead, from],
    allowWrite: [to],
  };
  const argv = ['/bin/sh', '-c', 'cd "$0" && exec "$@"', from, ...copyingProgram(to)];
  await runProgram('Copying', [...sandboxWords(reading, taskFolder), ...argv], {
    env: { PATH: env.PATH, LC_ALL: 'C' },
    input: bytesOf(asInput(names)),
    cancelSignal: signal,
  });
}

/** `place` is that of the source. Gives what was not copied, and a warning for all that the checkout lacks or cannot change. */
export async function lend(
  place: Place,
  checkout: Pick<Checkout, 'path'>,
  { from, wanted, mayLend }: Loan,
  hidden: string[],
  signal?: AbortSignal,
): Promise<Pick<Checkout, 'layered' | 'readOnly'> & { warnings: string[] }> {
  const { confinement } = place;
  const canMount = confinement !== undefined && backendOf(confinement).mounts === true;
  const own = [...hidden, holderOf(checkout), ...[from, place.workspace].map((top) => join(top, TASKS_IN_WORKSPACE))];
  const secret = own.filter((path) => isWithin(from, path)).map((path) => asName(relative(from, path)));
  const isSecret = (name: string): boolean => secret.some((each) => isWithin(`/${each}`, `/${name}`));

  const pace = pacing(signal);
  const layered: string[] = [];
  const uncopied: string[] = [];
  let hasLayers: boolean | undefined;
  for (const name of mayLend) {
    if (isSecret(name)) continue;
    // A mount's path is text, so a name that is not UTF-8 can only be copied.
    if (asName(textOf(name)) !== name || !(await isLargerThan(SMALL, from, name, pace))) continue;
    if (isFolder(name) && canMount)
      hasLayers ??= await canLayer(confinement.bwrap, join(from, textOf(name)), holderOf(checkout));
    if (isFolder(name) && hasLayers && layered.length < MOST_LAYERS) layered.push(name);
    else if (await isLargerThan(isFolder(name) ? LARGEST_FOLDER : LARGEST_FILE, from, name, pace)) uncopied.push(name);
  }

  const warnings: string[] = [];
  const names = await namesWithout(from, wanted, [...secret, ...layered, ...uncopied], pace);
  await copyNames(place, from, checkout.path, names, signal).catch((error) => {
    if (isDiskFull(error) || signal?.aborted) throw error;
    warnings.push(`The checkout lacks some files. ${messageOf(error)}`);
  });
  const readOnly = canMount ? uncopied : [];
  for (const name of [...layered, ...readOnly]) makeMountPoint(join(checkout.path, textOf(name)));
  for (const name of layered) fs.mkdirSync(join(layersOf(checkout), textOf(name)), { recursive: true });
  if (uncopied.length > 0) {
    const fate = canMount ? 'commands can only read' : 'the checkout lacks';
    warnings.push(
      `These are too large to copy, so ${fate} them: ${someOf(uncopied.map(textOf), 5)}. --copy copies one.`,
    );
  }
  const asLent = (name: string) => ({ name: textOf(name).replace(/\/$/, ''), from: join(from, textOf(name), '.') });
  return { layered: layered.map(asLent), readOnly: readOnly.map(asLent), warnings };
}

function makeMountPoint(path: string): void {
  fs.mkdirSync(path.endsWith('/') ? path : dirname(path), { recursive: true });
  if (!path.endsWith('/')) fs.writeFileSync(path, '', { flag: 'wx' });
}
