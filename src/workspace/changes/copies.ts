/** Lists the versions that the task or an undo replaced, which the person can bring back with `undo --copy`. */
import { isFolder, textOf } from '../place.js';
import type { Version } from '../store/version.js';
import type { ChangeLog } from '../track/log.js';

export interface Copy {
  /** Numbers start at 1, and are never reused. */
  number: number;
  at: string;
  /** Says in words when the files were like this, such as "at the start". */
  what: string;
  paths: string[];
}

export type CopyWithVersions = Copy & { versions: Map<string, Version> };

export function copiesIn(log: ChangeLog): CopyWithVersions[] {
  const { undos, start } = log;
  const isFile = (name: string): boolean => !isFolder(name) && log.gitFolderOf(name) === undefined;
  const edits = [...log.edits, ...[...log.keptEdits].filter(([name]) => isFile(name) && !log.isTasksOwn(name))];
  type Gathered = { at: number; what: string; versions: Map<string, Version> };
  const bySeq = new Map<number, Gathered>([[0, { at: start?.at ?? 0, what: 'at the start', versions: new Map() }]]);
  for (const { seq, at, asked, found } of undos)
    bySeq.set(seq, { at, what: `before ${asked}`, versions: new Map([...found].filter(([name]) => isFile(name))) });
  for (const [name, chain] of edits) {
    if (isFolder(name) || chain.every(({ by }) => by === 'person')) continue;
    bySeq.get(0)?.versions.set(name, chain[0]?.from ?? null);
    for (const [index, { by, from, seq, at, unsure }] of chain.entries()) {
      const { by: previousAuthor = 'task', undo = 0, unsure: wasUnsure } = chain[index - 1] ?? {};
      // The person left the file so, by an edit or by an undo. A dropped round is not their doing.
      const followsPerson = (previousAuthor !== 'task' && !undos[undo - 1]?.isDrop) || (wasUnsure && !unsure);
      if (by === 'task' && from && followsPerson)
        bySeq.set(seq, { at, what: 'as you left it, before the task changed it', versions: new Map([[name, from]]) });
    }
  }
  return [...bySeq]
    .sort(([a], [b]) => a - b)
    .map(([, { at, what, versions }], index) => ({
      number: index + 1,
      at: new Date(at).toISOString(),
      what,
      paths: [...versions].flatMap(([name, version]) => (version ? textOf(name) : [])).sort(),
      versions,
    }));
}
