/**
 * Commands do not sync what they write, so their supervisor flushes it soon after each. Until then it keeps a dirty
 * marker in `commands/`. A marker that outlives its supervisor means that a power cut may have taken that work.
 */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { listFolder, removeFile } from '../os/files.js';
import { flush } from '../os/flush.js';
import type { ProcessId } from '../os/process.js';

const EVERY_MS = 2000;
const PREFIX = 'unsynced-';

const markerName = ({ pid, start }: ProcessId): string => `${PREFIX}${pid}-${start}`;

/** The dirty markers in `folder`, except those of `supervisors`. */
export function dirtyMarkersIn(folder: string, supervisors: ProcessId[] = []): string[] {
  const theirs = supervisors.map(markerName);
  return listFolder(folder)
    .filter((name) => name.startsWith(PREFIX) && !theirs.includes(name))
    .map((name) => join(folder, name));
}

export class DirtyMarker {
  isSet = false;
  private readonly path: string;
  private readonly written = new Set<string>();
  private commands = 0;
  private flushedAt = 0;
  private waiting: NodeJS.Timeout | undefined;
  private flushing: Promise<void> = Promise.resolve();

  constructor(
    folder: string,
    supervisor: ProcessId,
    private readonly isBusy: () => boolean,
  ) {
    this.path = join(folder, markerName(supervisor));
  }

  /** The supervisor calls this before it claims a command, so that the claim's sync takes the marker to disk too. */
  set(paths: string[]): void {
    if (!this.isSet) writeFileSync(this.path, '');
    this.isSet = true;
    this.commands++;
    for (const path of paths) this.written.add(path);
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
      await flush([...this.written]);
      // A process that ran during the flush may have written more.
      if (wasBusy || commands !== this.commands) return;
      removeFile(this.path);
      this.isSet = false;
    } catch {
      // The marker stays, and the worker's own flush reports the error.
    }
  }
}
