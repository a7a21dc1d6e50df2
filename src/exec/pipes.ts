/**
 * Real pipes for commands' output. Node's own are sockets, on which `echo > /dev/stderr` fails.
 * A named pipe is used again once its last writer has gone, so most commands cost no `mkfifo`.
 */
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { Socket } from 'node:net';
import { join } from 'node:path';

export class Pipes {
  private readonly free: string[] = [];
  private made = 0;

  constructor(private readonly folder: string) {
    this.remove();
    fs.mkdirSync(folder, { recursive: true });
  }

  /** The caller gives `writer` to a child and closes it. */
  open(): { reader: Socket; writer: number } {
    const path = this.free.pop() ?? this.make();
    const fd = fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NONBLOCK);
    const writer = fs.openSync(path, fs.constants.O_WRONLY);
    const reader = new Socket({ fd, readable: true, writable: false });
    reader.on('error', () => {}).on('end', () => reader.once('close', () => this.free.push(path)));
    return { reader, writer };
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
