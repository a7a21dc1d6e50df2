/**
 * A ratchet keeps its starting tree and its best one built, each in a checkout of its own, and makes one more for each
 * candidate. All are made and run in the same way, so that nothing but their files sets them apart.
 */
import { createHash } from 'node:crypto';
import { join } from 'node:path';
import type { StoredTask } from '../../journal/task.js';
import { listFolder, removeTreeAsync } from '../../os/files.js';
import { randomHex } from '../../os/random.js';
import type { Alteration } from '../../verdict/clean-room.js';
import type { CommandResult } from '../../verdict/observer.js';
import type { Snapshot } from '../../workspace/checkout/align.js';
import { checkingIn, copyOf, snapshotIn, stop } from './copy.js';

/** All names have one length, since even the length of a path can change a program's speed. */
export const builtName = (key: string): string => createHash('sha256').update(key).digest('hex').slice(0, 10);

interface Making {
  homeOf?: string;
  withTmp?: boolean;
  alterations?: Alteration[];
}

export class BuiltTrees {
  private readonly top: string;

  constructor(
    private readonly task: StoredTask,
    private readonly signal: AbortSignal,
  ) {
    this.top = task.folder.file('built');
  }

  get(name: string | undefined): Snapshot | undefined {
    return name ? snapshotIn(join(this.top, name)) : undefined;
  }

  /**
   * Copies the workspace as it is. With `homeOf`, the copy gets that tree's home and /tmp.
   * Otherwise it gets the task's own home, and the task's /tmp only `withTmp`.
   */
  async make(name: string, { homeOf, withTmp, alterations = [] }: Making = {}): Promise<void> {
    const { settings, folder } = this.task;
    const homeFrom = homeOf && checkingIn(join(this.top, homeOf));
    const options = { keptIn: join(this.top, name), homeFrom, withTmp: withTmp || homeOf !== undefined };
    await copyOf(settings, folder.path, this.signal, options).make(alterations);
  }

  async run(name: string, bash: string): Promise<CommandResult> {
    const { settings, folder } = this.task;
    const copy = copyOf(settings, folder.path, this.signal, { keptIn: join(this.top, name) });
    const ran = await copy.run(randomHex(6), bash);
    // A server that one tree left running would answer for the other.
    if (ran.leftRunning) await this.rest(name);
    return ran;
  }

  /** Stops every tree's processes. */
  async restAll(): Promise<void> {
    await Promise.all(listFolder(this.top).map((name) => this.rest(name)));
  }

  async keepOnly(...names: (string | undefined)[]): Promise<void> {
    await this.restAll();
    for (const name of listFolder(this.top)) if (!names.includes(name)) await removeTreeAsync(join(this.top, name));
  }

  private async rest(name: string): Promise<void> {
    const checking = checkingIn(join(this.top, name));
    const spent = (): string[] => listFolder(checking).filter((entry) => entry !== 'layers' && entry !== 'tmp');
    if (spent().length > 0) await stop(checking);
    for (const entry of spent()) await removeTreeAsync(join(checking, entry));
  }
}
