/** Remembers when the person's checks ran. What a check writes is not the model's doing. */
import fs from 'node:fs';
import type { StoredTask } from '../journal/task.js';
import { lineOf, type Stretch, stretchesIn } from '../os/stretches.js';
import type { EntryOf } from '../protocol/journal.js';

const PERSONS_CHECKS: EntryOf<'check'>['of'][] = ['goal', 'baseline', 'delivery', 'metric', 'best'];

/** The times have a file of their own, since only the journal's latest entries are at hand after a compaction. */
const FILE = 'checked';

export function noteCheckTime({ folder }: StoredTask, of: EntryOf<'check'>['of'], stretch: Stretch): void {
  if (PERSONS_CHECKS.includes(of)) fs.appendFileSync(folder.file(FILE), lineOf(stretch));
}

/** The file is not synced, so the journal makes up for what a power cut took from it. */
export const checkTimes = ({ journal, folder }: StoredTask): Stretch[] => [
  ...stretchesIn(folder.file(FILE), 0),
  ...journal.entries.flatMap((entry): Stretch[] =>
    entry.type === 'check' && PERSONS_CHECKS.includes(entry.of) ? [[entry.at - entry.ms, entry.at]] : [],
  ),
];
