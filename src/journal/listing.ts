/**
 * A line for each task that has ended, so that a list of thousands reads one file rather than thousands.
 * A task that is open, or has no line, is read from its folder.
 */
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { asListed, type Dated, type ListedTask } from '../protocol/listed.js';
import type { TaskFolder } from './folder.js';
import { LineCache } from './line-cache.js';
import { statusOf, type TaskStatus } from './status.js';

/** A line that a reader `found` never replaces the worker's, which may be newer. */
type Line = ListedTask & { found?: true };
type Whole = { stamp: string; json: string };
/** A status is kept as text, since to parse thousands only to print them again would be most of a list's time. */
export type StatusText = Dated & { json: string };

/** So few are read sooner from their folders. */
const FEW = 50;

export type OnDamage = (id: string, error: unknown) => void;

const hasEnded = ({ state, stoppedBy }: TaskStatus): boolean => stoppedBy !== null && state !== 'needs_input';

export class Listing {
  private readonly brief: LineCache<Line>;
  private readonly whole: LineCache<Whole>;

  constructor(
    private readonly store: { ids(): string[]; openIds(): string[]; folder(id: string): TaskFolder },
    private readonly tasksFolder: string,
  ) {
    this.brief = new LineCache(join(tasksFolder, '.listing-v1.jsonl'));
    this.whole = new LineCache(join(tasksFolder, '.statuses-v1.jsonl'));
  }

  /** Every task, in no order. */
  read(engineUp: boolean, onDamage?: OnDamage): ListedTask[] {
    const ids = this.store.ids();
    const open = new Set(this.store.openIds());
    const known = this.lines(ids.length);
    const found: Line[] = [];
    const all = ids.flatMap((id) => {
      const line = open.has(id) ? undefined : known.get(id);
      if (line) return line;
      try {
        const status = statusOf(this.store.folder(id), engineUp);
        if (!open.has(id) && hasEnded(status)) found.push({ ...asListed(status), found: true });
        return asListed(status);
      } catch (error) {
        onDamage?.(id, error);
        return [];
      }
    });
    if (found.length > 0) this.brief.append(() => found);
    return all;
  }

  /** Called while the task still counts as open, so that no reader is given its old line. */
  noteEnded(folder: TaskFolder): void {
    this.brief.append(() => [statusOf(folder, true)].filter(hasEnded).map(asListed));
  }

  /** The whole status of each of `listed`. Another `build` of dogged may put other things in one. */
  statuses(listed: ListedTask[], engineUp: boolean, build: number, onDamage?: OnDamage): StatusText[] {
    const open = new Set(this.store.openIds());
    const lines = listed.length > FEW ? this.whole.read(this.store.ids().length) : [];
    const known = new Map(lines.map((line) => [line.stamp, line.json]));
    const found: Whole[] = [];
    const all = listed.flatMap(({ id, updatedAt }) => {
      try {
        // Only its folder's time tells that a task was amended after its end.
        const stamp = open.has(id)
          ? ''
          : `${id} ${updatedAt} ${statSync(`${this.tasksFolder}/${id}`).mtimeMs} ${build}`;
        const kept = known.get(stamp);
        if (kept) return { id, updatedAt, json: kept };
        const status = statusOf(this.store.folder(id), engineUp);
        const json = JSON.stringify(status);
        // An attempt may go on after its task has ended.
        if (stamp && hasEnded(status) && status.subTasks.length === 0) found.push({ stamp, json });
        return { id, updatedAt: status.updatedAt, json };
      } catch (error) {
        onDamage?.(id, error);
        return [];
      }
    });
    if (found.length > 0 && listed.length > FEW) this.whole.append(() => found);
    return all;
  }

  /** They hold goals, so they go when any task does. */
  discard(): void {
    this.brief.discard();
    this.whole.discard();
  }

  private lines(tasks: number): Map<string, ListedTask> {
    const known = new Map<string, ListedTask>();
    for (const line of this.brief.read(tasks)) {
      if (!line.found || !known.has(line.id)) known.set(line.id, line);
      line.found = undefined;
    }
    return known;
  }
}
