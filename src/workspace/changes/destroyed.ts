/** The rules for whether a change destroyed a file's content, which tracked and ignored files share. */
import { partsOf, type Version } from '../store/version.js';
import type { ChangeLog } from '../track/log.js';

/** Only this many files are compared by content. The rest go by their versions alone. */
export const MAX_COMPARED_FILES = 100;

export const idIn = (version: Version): string | null => version && partsOf(version).id;

/** Gives the contents of the files that are new. A file whose content is among them was moved, and is not lost. */
export function addedIdsIn(log: ChangeLog): Set<string | null> {
  const added = [...log.edits, ...log.keptEdits].filter(([name, [first]]) => !first?.from && !log.gitFolderOf(name));
  return new Set(added.flatMap(([name]) => idIn(log.versionOf(name)) ?? []));
}

/** Spacing is removed from the lines, so that running a formatter does not count as destroying work. */
const linesOf = (bytes: Buffer | undefined): Set<string> =>
  new Set(
    bytes
      ?.toString('latin1')
      .replace(/[^\S\n]/g, '')
      .split('\n')
      .filter(Boolean),
  );

/** Whether at least half of the lines that `theirs` added to `prior`, and that were there `before`, are in no `after`. */
export function isMostlyGone(
  prior: Buffer | undefined,
  theirs: Buffer | undefined,
  before: Buffer | undefined,
  after: Buffer[],
): boolean {
  const priorLines = linesOf(prior);
  const beforeLines = linesOf(before);
  const afterLines = after.map(linesOf);
  const added = [...linesOf(theirs)].filter((line) => !priorLines.has(line) && beforeLines.has(line));
  const gone = added.filter((line) => !afterLines.some((lines) => lines.has(line)));
  return gone.length > 0 && gone.length * 2 >= added.length;
}
