/** Plans what an undo does to ignored files and to git's folders. It brings things back, and never over newer work. */
import { isRunOutput } from '../../ecosystems/index.js';
import { SIDECAR } from '../keep/keeper.js';
import { foldersAbove, isFolder, textOf } from '../place.js';
import { isUncopied } from '../store/version.js';
import type { Edit } from '../track/lines.js';
import type { Tracker } from '../track/tracker.js';
import { idIn } from './destroyed.js';
import { applyEdits, reversed, standsAt } from './edits.js';
import { gitLossesIn } from './git-losses.js';
import type { Move, Plan } from './move.js';

export const changedSinceNote = (name: string): string =>
  `${textOf(name)} is left as it is: you have changed it since. For the earlier version, see --list.`;

export async function planGit({ place, log }: Tracker, since = 0): Promise<Plan> {
  const losses = await gitLossesIn(place, log, since);
  return { moves: losses.flatMap(({ moves }) => moves), notes: losses.flatMap(({ note }) => note ?? []) };
}

/**
 * Restores the ignored files that the task changed after line `since`. What it made is only output, and stays, but for
 * a file that comes back under its old name. `unsure` lists the files that are left since `takesOut` refused an edit.
 */
export async function planIgnored(
  { log, objects }: Tracker,
  since: number,
  takesOut: (edit: Edit) => boolean,
  others: Move[],
): Promise<Plan & { unsure: string[] }> {
  const plan = { moves: [] as Move[], notes: [] as string[], unsure: [] as string[] };
  const made: Move[] = [];
  for (const [name, chain] of log.keptEdits) {
    if (log.gitFolderOf(name) !== undefined) continue;
    const standing = chain.filter((edit) => edit.seq > since && standsAt(Infinity)(edit));
    const out = standing.filter(takesOut);
    const isWorthNaming = !isFolder(name) && !isRunOutput(name);
    if (out.length < standing.length && chain[0]?.from && isWorthNaming) plan.unsure.push(name);
    if (out.length === 0) continue;
    const from = log.versionOf(name);
    const { version: to, clashed } = await applyEdits(objects, from, reversed(out));
    const move = { name, from, to, clashed, out: out.map(({ seq }) => seq) };
    const isRemade = from && out.at(-1)?.to === null && from !== out[0]?.from;
    if (!to || log.isTasksOwn(name)) {
      if (from && !to && !clashed && !isUncopied(from)) made.push(move);
    } else if (!clashed && !(isRemade && to === from)) plan.moves.push(move);
    else if (isWorthNaming) plan.notes.push(changedSinceNote(name));
  }

  const restored = [...others, ...plan.moves].filter(({ name, from, to }) => to && to !== from && !isFolder(name));
  const names = new Set(restored.map(({ name }) => name));
  const ids = new Set(restored.map(({ to }) => idIn(to)));
  const removed = made.filter(
    ({ name, from }) => !isFolder(name) && (ids.has(idIn(from)) || names.has(name.replace(SIDECAR, ''))),
  );
  // A folder is removed only if it is empty by then.
  const emptied = new Set(removed.flatMap(({ name }) => foldersAbove(name)));
  const inTheWay = ({ name }: Move): boolean => names.has(name.slice(0, -1));
  const folders = made.filter((move) => isFolder(move.name) && (emptied.has(move.name) || inTheWay(move)));
  return { ...plan, moves: [...plan.moves, ...removed, ...folders] };
}
