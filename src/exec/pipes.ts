/**
 * Real pipes for commands' output. Node's own are sockets, on which `echo > /dev/stderr` fails.
 * A named pipe is used again once its last writer has gone, so most commands cost no `mkfifo`.
 */
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { Socket } from 'node:net';
import { join } from 'node:path';

/** How long output is awaited from background children after the command itself has exited. */
const DRAIN_MS = 150;

export class Pipes {
  private readonly free: string[] = [];
  private made = 0;

  constructor(readonly folder: string) {
    this.remove();
    fs.mkdirSync(folder, { recursive: true });
  }

  /** Passes on what is written to a pipe during `use`. `stillOpen` says that a background child holds it. */
  async listen<Value>(
    use: (path: string) => Promise<Value>,
    onOutput: (chunk: Buffer) => void,
  ): Promise<{ value: Value; stillOpen: boolean }> {
    const path = this.free.pop() ?? this.make();
    const reader = new Socket({
      fd: fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK),
      readable: true,
      writable: false,
    });
    // Ours until the command has ended, or the pipe would seem to end before the command had opened it.
    const writer = fs.openSync(path, fs.constants.O_WRONLY);
    const drained = new Promise((resolve) => reader.once('close', resolve));
    reader.on('data', onOutput).on('error', () => {});
    void drained.then(() => this.free.push(path));
    const value = await use(path).finally(() => fs.closeSync(writer));

    let patience: NodeJS.Timeout | undefined;
    // The extra turn of the event loop reads what is already in the pipe, should the timer have fired late.
    const waited = new Promise((resolve) => {
      patience = setTimeout(() => setImmediate(resolve), DRAIN_MS);
    });
    await Promise.race([drained, waited]);
    clearTimeout(patience);
    // The pipe stays open and is emptied, so that a background child is neither blocked nor killed by it.
    reader.off('data', onOutput).resume();
    return { value, stillOpen: !reader.destroyed };
  }

  remove(): void {
    fs.rmSync(this.folder, { recursive: true, force: true });
  }

  private make(): string {
    const path = join(this.folder, `${this.made++}`);
    execFileSync('mkfifo', ['-m', '600', path], { stdio: 'pipe' });
    return path;
  }
}
