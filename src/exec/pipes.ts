/**
 * Real pipes for commands' output. Node's own are sockets, on which `echo > /dev/stderr` fails.
 * A named pipe is used again once its last writer has gone, so most commands cost no `mkfifo`.
 */
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { codeOf } from '../protocol/errors.js';

/** How long output is awaited from background children after the command itself has exited. */
const DRAIN_MS = 150;

/** The longest that a quiet pipe goes unread. */
const QUIET_MS = 25;
/** A writer that has just filled the pipe will fill it again sooner than any timer fires. */
const BUSY_MS = 2;
const SMALLEST_PIPE = 4096;
const READS_AT_A_TIME = 16;
const buffer = Buffer.allocUnsafe(64 * 1024);

/** Polls the pipe, since on macOS the event loop reports neither a named pipe's end nor all of its data. */
class Reader {
  readonly ended: Promise<void>;
  isOpen = true;
  private readonly fd: number;
  private end = (): void => {};
  private heardAt = performance.now();
  private fullAt = -Infinity;
  private cancel = (): void => {};

  constructor(
    path: string,
    public onOutput: (chunk: Buffer) => void,
  ) {
    this.fd = fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
    this.ended = new Promise((resolve) => {
      this.end = resolve;
    });
    this.pollIn(1);
  }

  poll(): void {
    this.cancel();
    if (!this.isOpen) return;
    let length: number | undefined;
    for (let reads = 0; reads < READS_AT_A_TIME && (reads === 0 || length); reads++) {
      length = this.read();
      if (length) this.onOutput(Buffer.from(buffer.subarray(0, length)));
      if (length) this.heardAt = performance.now();
      if (length && length >= SMALLEST_PIPE) this.fullAt = this.heardAt;
    }
    if (length === 0) {
      this.isOpen = false;
      fs.closeSync(this.fd);
      this.end();
      return;
    }
    const now = performance.now();
    this.pollIn(now - this.fullAt < BUSY_MS ? 0 : Math.min(QUIET_MS, 1 + (now - this.heardAt) / 4));
  }

  /** Gives the number of bytes read: nothing if the pipe is empty, and 0 at its end. */
  private read(): number | undefined {
    try {
      return fs.readSync(this.fd, buffer);
    } catch (error) {
      return codeOf(error) === 'EAGAIN' ? undefined : 0;
    }
  }

  private pollIn(ms: number): void {
    if (ms === 0) {
      const immediate = setImmediate(() => this.poll());
      this.cancel = () => clearImmediate(immediate);
    } else {
      const timer = setTimeout(() => this.poll(), ms);
      this.cancel = () => clearTimeout(timer);
    }
  }
}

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
    const reader = new Reader(path, onOutput);
    // We hold the pipe open until the command has ended, or it would seem to end before the command had opened it.
    const writer = fs.openSync(path, fs.constants.O_WRONLY);
    void reader.ended.then(() => this.free.push(path));
    const value = await use(path).finally(() => {
      fs.closeSync(writer);
      reader.poll();
    });

    let patience: NodeJS.Timeout | undefined;
    const waited = new Promise((resolve) => {
      patience = setTimeout(resolve, DRAIN_MS);
    });
    await Promise.race([reader.ended, waited]);
    clearTimeout(patience);
    reader.poll();
    // The pipe stays open and is emptied, so that a background child is neither blocked nor killed by it.
    reader.onOutput = () => {};
    return { value, stillOpen: reader.isOpen };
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
