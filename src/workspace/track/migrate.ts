/** Migrates a task of the first release to a change log. Its snapshots are git trees, which its journal names. */
import fs from 'node:fs';
import { join } from 'node:path';
import { readRecord } from '../../os/files.js';
import type { TaskState } from '../../protocol/state.js';
import { namesIn } from '../git.js';
import { foldersAbove } from '../place.js';
import { type Listing, writeListing } from '../store/listing.js';
import { FOLDER } from '../store/version.js';
import type { Line } from './lines.js';
import type { Tracker } from './tracker.js';
import { statsOf } from './walk.js';

async function listingOf({ objects, place }: Tracker, tree: string): Promise<Listing> {
  const listing: Listing = new Map();
  for (const line of namesIn(await objects.git(['ls-tree', '-r', '-l', '-z', tree]))) {
    const [, octal = '', id, size, name = ''] = /^(\d+) blob (\w+) +(\d+)\t(.*)$/s.exec(line) ?? [];
    // A tree records only a file's kind and whether it is executable,
    // so the other permissions come from the file on disk.
    const stored = octal === '120000' ? 0o120777 : Number.parseInt(octal, 8);
    const now = statsOf(place, name)?.mode ?? 0;
    const mode = ((stored ^ now) & (fs.constants.S_IFMT | 0o100)) === 0 ? now : stored;
    listing.set(name, { version: `${mode.toString(8)} ${id} ${size}` });
    for (const folder of foldersAbove(name)) listing.set(folder, { version: FOLDER });
  }
  return listing;
}

/** The first release counted every change as the task's, so the import does too, up to the task's end. */
export async function importTrees(tracker: Tracker, { snapshots, result }: TaskState): Promise<void> {
  const { log, place } = tracker;
  if (log.start || !snapshots.start) return;
  const start = await listingOf(tracker, snapshots.start);
  await writeListing(start, log.listingPath);
  const lines: Line[] = [
    { type: 'ignored', names: readRecord<{ excluded: string[] }>(join(place.store, 'dogged.json'))?.excluded ?? [] },
    { type: 'looked', from: Date.now() },
    { type: 'start', uncommitted: [] },
  ];
  const touched = new Set<string>();
  let before = start;
  const moveTo = async (tree: string, by: 'task' | 'person'): Promise<void> => {
    const after = await listingOf(tracker, tree);
    for (const name of new Set([...before.keys(), ...after.keys()])) {
      const to = after.get(name)?.version ?? null;
      if (to === (before.get(name)?.version ?? null)) continue;
      lines.push({ type: 'change', name, to, by });
      if (by === 'task') touched.add(name);
    }
    before = after;
  };
  const end = result && snapshots.end;
  for (const [of, tree] of [...Object.entries(snapshots.steps), ...(end ? [['end', end] as const] : [])]) {
    await moveTo(tree, 'task');
    lines.push({ type: 'mark', of: of === 'end' ? of : Number(of) });
  }
  const undone = readRecord<{ tree: string }>(join(place.store, 'before-undo.json'));
  if (undone) await moveTo(undone.tree, end ? 'person' : 'task');
  log.add(undone ? [...lines, { type: 'undo', number: 1, asked: 'undo' }] : lines);
  await tracker.look({
    authorOf: (name) =>
      undone && touched.has(name) && (end || !snapshots.end)
        ? { by: 'undo', undo: 1 }
        : { by: end ? 'person' : 'task' },
  });
  if (undone) log.add([{ type: 'undone' }]);
  await tracker.sync();
}
