/** Reads a repository's pull-request template. It comes from the starting commit, so the task cannot change it. */
import type { TaskSettings } from '../../config/task-settings.js';
import { decodeText } from '../../text/decode.js';
import { type Git, namesOf, personsGit } from '../checkout/git.js';
import { hasRecord, recordOf } from '../checkout/record.js';
import { gitInRepository } from '../git.js';
import { bytesOf, type Place } from '../place.js';

const MOST_BYTES = 2 ** 20;
/** GitHub looks in these folders in this order, and minds no name's case. */
const FOLDERS = [String.raw`\.github/`, '', 'docs/'];
const NAME = 'pull_request_template';
const EXTENSION = String.raw`(\.(md|markdown|txt))?`;

/** GitHub applies none of a folder of templates unless it is named. We take its default, or its only one. */
export function templateAmong(paths: string[]): string | undefined {
  const matching = (name: string): string[] =>
    FOLDERS.flatMap((folder) => {
      const pattern = new RegExp(`^${folder}${name}${EXTENSION}$`, 'i');
      return paths.filter((path) => pattern.test(path));
    });
  const inFolder = matching(`${NAME}/[^/.]+`);
  return matching(NAME)[0] ?? matching(`${NAME}/default`)[0] ?? (inFolder.length === 1 ? inFolder[0] : undefined);
}

async function templateAt(git: Git, commit: string): Promise<string | undefined> {
  const list = async (...more: string[]): Promise<string[]> =>
    namesOf(await git(['ls-tree', '-z', '--full-tree', ...more]));
  const tops = (await list('--name-only', commit)).filter((name) =>
    /^(\.github|docs|pull_request_template[\w.]*)$/i.test(name),
  );
  const entries = tops.length > 0 ? await list('-r', commit, '--', ...tops) : [];
  const blobs = new Map(
    entries.flatMap((entry) => {
      const [, id, path] = /^100\d+ blob (\w+)\t(.*)$/s.exec(entry) ?? [];
      return id && path ? [[path, id] as const] : [];
    }),
  );
  const id = blobs.get(templateAmong([...blobs.keys()]) ?? '');
  const bytes = id ? bytesOf(await git(['cat-file', 'blob', id])) : undefined;
  return (bytes && decodeText(bytes.subarray(0, MOST_BYTES)).trim()) || undefined;
}

/** `head` gives the starting commit of a task that has no branch of its own. */
export async function templateOf(
  { worktree, policy: { checkout } }: TaskSettings,
  place: Place,
  head: () => Promise<string | undefined>,
): Promise<string | undefined> {
  if (worktree && checkout && hasRecord(checkout))
    return templateAt(personsGit(worktree.repository, place.env), recordOf(checkout).start);
  const { repository } = place;
  const commit = repository && !worktree && (await head());
  if (!commit) return undefined;
  return templateAt(async (args) => (await gitInRepository(place, repository, args)).toString('latin1'), commit);
}
