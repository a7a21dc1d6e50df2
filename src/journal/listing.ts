/**
 * The listing has a line for each task that has ended, so that a list of thousands reads one file rather than
 * thousands. A task that is open, or has no line, is read from its folder.
 * The file is only a cache, so it is discarded at the first fault, and may be deleted at any time.
 */
import fs from 'node:fs';
import { join } from 'node:path';
import { removeFile, unlessMissing } from '../os/files.js';
import { asListed, type ListedTask } from '../protocol/listed.js';
import type { TaskFolder } from './folder.js';
import { statusOf, type TaskStatus } from './status.js';

/** A line that a reader `found` never replaces the worker's, which may be newer. */
type Line = ListedTask & { found?: true };

export type OnDamage = (id: string, error: unknown) => void;

export const hasEnded = ({ state, stoppedBy }: TaskStatus): boolean => stoppedBy !== null && state !== 'needs_input';

export class Listing {
  /** This is where the whole statuses of ended tasks are cached. */
  readonly statusesPath: string;
  private readonly path: string;

  constructor(
    private readonly store: { ids(): string[]; openIds(): string[]; folder(id: string): TaskFolder },
    private readonly tasksFolder: string,
  ) {
    this.path = join(tasksFolder, '.listing-v1.jsonl');
    this.statusesPath = join(tasksFolder, '.statuses-v2.json');
  }

  /** Lists every task, in no order. */
  read(engineUp: boolean, onDamage?: OnDamage): ListedTask[] {
    const ids = this.store.ids();
    const open = new Set(this.store.openIds());
    const known = this.latestLines(ids.length);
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
    if (found.length > 0) this.append(() => found);
    return all;
  }

  /** This must be called while the task still counts as open, so that no reader is given its old line. */
  noteEnded(folder: TaskFolder): void {
    this.append(() => [statusOf(folder, true)].filter(hasEnded).map(asListed));
  }

  /** Deletes the caches, and an older release's too. They hold goals, so they must go whenever a task is removed. */
  discard(): void {
    removeFile(this.path);
    removeFile(this.statusesPath);
    removeFile(join(this.tasksFolder, '.statuses-v1.jsonl'));
  }

  private latestLines(taskCount: number): Map<string, ListedTask> {
    const known = new Map<string, ListedTask>();
    try {
      const text = unlessMissing(() => fs.readFileSync(this.path, 'utf8')) ?? '';
      // One parse is far quicker than one a line. A last line that is still being written is left out.
      const lines: Line[] = JSON.parse(`[${text.slice(0, Math.max(0, text.lastIndexOf('\n'))).replaceAll('\n', ',')}]`);
      for (const line of lines) {
        if (!line.found || !known.has(line.id)) known.set(line.id, line);
        line.found = undefined;
      }
      // Each follow-up adds a line, so the file is discarded once most lines are out of date.
      if (lines.length > 2 * taskCount + 1000) this.discard();
    } catch {
      known.clear();
      this.discard();
    }
    return known;
  }

  private append(lines: () => Line[]): void {
    try {
      const text = lines().map((line) => `${JSON.stringify(line)}\n`);
      fs.appendFileSync(this.path, text.join(''), { mode: 0o600, flush: true });
    } catch {
      this.discard();
    }
  }
}
