/** The versions that the task or an undo replaced, which a person can ask for again. */
import { isFolder, textOf } from '../place.js';
import type { Version } from '../store/version.js';
import type { ChangeLog } from '../track/log.js';

export interface Copy {
  /** From 1, and never given to another. */
  number: number;
  at: string;
  /** When the files were like this. */
  what: string;
  paths: string[];
}

export type HeldCopy = Copy & { versions: Map<string, Version> };

export function copiesIn({ edits, undos, start }: ChangeLog): HeldCopy[] {
  type Gathered = { at: number; what: string; versions: Map<string, Version> };
  const bySeq = new Map<number, Gathered>([[0, { at: start?.at ?? 0, what: 'at the start', versions: new Map() }]]);
  for (const { seq, at, asked, found } of undos)
    bySeq.set(seq, { at, what: `before ${asked}`, versions: new Map([...found].filter(([name]) => !isFolder(name))) });
  for (const [name, chain] of edits) {
    if (isFolder(name) || chain.every(({ by }) => by === 'person')) continue;
    bySeq.get(0)?.versions.set(name, chain[0]?.from ?? null);
    for (const [index, { by, from, seq, at }] of chain.entries()) {
      const { by: last = 'task', undo = 0 } = chain[index - 1] ?? {};
      if (by === 'task' && from && last !== 'task' && !undos[undo - 1]?.isDrop)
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
