/**
 * The record of each command, in the task's `commands` folder: a claim, synced before the spawn; then the process;
 * then how it ended. A key that has a claim is never started again.
 */

import fs from 'node:fs';
import { join } from 'node:path';
import { listFolder, removeFile, syncFolder, unlessMissing } from '../os/files.js';
import { isAlive, type ProcessId } from '../os/process.js';
import { parseJson } from '../text/json.js';
import type { Finished } from './command.js';

export interface Claim {
  version?: number;
  supervisor?: ProcessId;
  label?: string;
  at?: number;
  process?: ProcessId;
  finished?: Finished;
}

export type Running = Claim & { key: string };

export class Claims {
  readonly folder: string;

  constructor(taskFolder: string) {
    this.folder = join(taskFolder, 'commands');
  }

  spool(key: string): string {
    return join(this.folder, `${key}.out`);
  }

  read(key: string): Claim | undefined {
    const text = unlessMissing(() => fs.readFileSync(this.path(key), 'utf8'));
    if (text === undefined) return undefined;
    // A line torn by a crash says nothing.
    return Object.assign({}, ...text.split('\n').map(parseJson));
  }

  keys(): string[] {
    return listFolder(this.folder).flatMap((name) => (name.endsWith('.claim') ? [name.slice(0, -6)] : []));
  }

  /** Gives the commands that a live supervisor is running, oldest first. */
  running(): Running[] {
    return this.keys()
      .map((key) => ({ ...this.read(key), key }))
      .filter(({ finished, supervisor }) => !finished && isAlive(supervisor))
      .sort((a, b) => (a.at ?? 0) - (b.at ?? 0));
  }

  claim(key: string, supervisor: ProcessId, label?: string): void {
    const fd = fs.openSync(this.path(key), 'wx', 0o600);
    try {
      fs.writeFileSync(fd, JSON.stringify({ version: 1, supervisor, label, at: Date.now() }));
      fs.fdatasyncSync(fd);
      syncFolder(this.folder);
    } catch (error) {
      // Nothing was started, so the key is free for the retry.
      removeFile(this.path(key));
      throw error;
    } finally {
      fs.closeSync(fd);
    }
  }

  /** Gives false if the facts could not be written, as on a full disk. */
  add(key: string, facts: Claim): boolean {
    try {
      fs.appendFileSync(this.path(key), `\n${JSON.stringify(facts)}`);
      return true;
    } catch {
      return false;
    }
  }

  remove(key: string): void {
    removeFile(this.spool(key));
    removeFile(this.path(key));
  }

  async removeSoon(key: string): Promise<void> {
    await fs.promises.unlink(this.spool(key)).catch(() => {});
    await fs.promises.unlink(this.path(key));
  }

  private path(key: string): string {
    return join(this.folder, `${key}.claim`);
  }
}
