/**
 * Commands do not sync what they write, so their supervisor does, soon after each. Until then a file in `commands/`
 * says that it has not. One that outlives its supervisor means that a power cut may have taken that work.
 */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { listFolder, removeFile } from '../os/files.js';
import { flush } from '../os/flush.js';
import type { ProcessId } from '../os/process.js';

const EVERY_MS = 2000;
const PREFIX = 'unsynced-';

const flagOf = ({ pid, start }: ProcessId): string => `${PREFIX}${pid}-${start}`;

/** The dirty markers in `folder`, except those of `supervisors`. */
export function dirtyMarkersIn(folder: string, supervisors: ProcessId[] = []): string[] {
  const theirs = supervisors.map(flagOf);
  return listFolder(folder)
    .filter((name) => name.startsWith(PREFIX) && !theirs.includes(name))
    .map((name) => join(folder, name));
}

export class Unsynced {
  isFlagged = false;
  private readonly flag: string;
  private readonly paths = new Set<string>();
  private commands = 0;
  private flushedAt = 0;
  private waiting: NodeJS.Timeout | undefined;
  private flushing: Promise<void> = Promise.resolve();

  constructor(
    folder: string,
    supervisor: ProcessId,
    private readonly isBusy: () => boolean,
  ) {
    this.flag = join(folder, flagOf(supervisor));
  }

  /** Called before a command's claim, whose sync takes the flag to disk too. */
  raise(paths: string[]): void {
    if (!this.isFlagged) writeFileSync(this.flag, '');
    this.isFlagged = true;
    this.commands++;
    for (const path of paths) this.paths.add(path);
  }

  flushSoon(): void {
    this.waiting ??= setTimeout(
      () => {
        this.flushing = this.flushing.then(() => this.flush());
      },
      Math.max(0, this.flushedAt + EVERY_MS - Date.now()),
    );
  }

  private async flush(): Promise<void> {
    const commands = this.commands;
    const wasBusy = this.isBusy();
    this.waiting = undefined;
    this.flushedAt = Date.now();
    try {
      await flush([...this.paths]);
      if (wasBusy || commands !== this.commands) return;
      removeFile(this.flag);
      this.isFlagged = false;
    } catch {
      // The flag stays, and the worker's own flush reports the error.
    }
  }
}
