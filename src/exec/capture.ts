/** A command's output in flat memory: the head and the tail for the model, and a capped file for the rest. */
import fs from 'node:fs';
import { readRange, unlessMissing } from '../os/files.js';
import type { Output } from './command.js';

/** With the notes around them, these stay within 50,000 characters. */
const HEAD_BYTES = 20_000;
const TAIL_BYTES = 29_000;
/** A person who watches a running command is shown this much of its latest output. */
const WATCHED_BYTES = 4096;
const SPOOL_BYTES = 10 * 1024 * 1024;

function isContinuation(byte: number | undefined): boolean {
  return byte !== undefined && (byte & 0xc0) === 0x80;
}

/** `head` and `tail` are neighbours in the output if `total` leaves nothing between them. */
function decode(head: Buffer, tail: Buffer, total: number): Output {
  if (head.length + tail.length >= total) {
    return { head: Buffer.concat([head, tail]).toString(), tail: '', omittedBytes: 0 };
  }
  let from = 0;
  while (from < 3 && isContinuation(tail[from])) from++;
  return {
    head: head.toString().replace(/\ufffd$/, ''),
    tail: tail.subarray(from).toString(),
    omittedBytes: total - head.length - tail.length,
  };
}

export class Capture {
  private head: Buffer = Buffer.alloc(0);
  private tail: Buffer = Buffer.alloc(0);
  private total = 0;
  private fd: number | undefined;

  constructor(private readonly spool: string) {}

  write(chunk: Buffer): void {
    if (this.total < SPOOL_BYTES) this.save(chunk.subarray(0, SPOOL_BYTES - this.total));
    this.total += chunk.length;
    const headSpace = HEAD_BYTES - this.head.length;
    if (headSpace > 0) this.head = Buffer.concat([this.head, chunk.subarray(0, headSpace)]);
    const rest = chunk.subarray(headSpace);
    this.tail = (rest.length >= TAIL_BYTES ? rest : Buffer.concat([this.tail, rest])).subarray(-TAIL_BYTES);
    // A full spool still ends in the latest output. `end` writes over that.
    const unsaved = Math.min(this.total - SPOOL_BYTES, WATCHED_BYTES);
    if (unsaved > 0) this.save(this.tail.subarray(-unsaved), SPOOL_BYTES);
  }

  end(): Output {
    const unsaved = this.total - SPOOL_BYTES;
    if (unsaved > TAIL_BYTES) this.save(Buffer.from(`\n[… ${unsaved - TAIL_BYTES} bytes not kept …]\n`));
    if (unsaved > 0) this.save(this.tail.subarray(-unsaved));
    if (this.fd !== undefined) fs.closeSync(this.fd);
    return this.soFar();
  }

  soFar(): Output {
    return decode(this.head, this.tail, this.total);
  }

  private save(bytes: Buffer, at?: number): void {
    try {
      this.fd ??= fs.openSync(this.spool, 'w', 0o600);
      if (at === undefined) fs.writeFileSync(this.fd, bytes);
      else fs.writeSync(this.fd, bytes, 0, bytes.length, at);
    } catch {
      // A full disk must not stop the command. The head and the tail are in memory.
    }
  }
}

function reading<Value>(spool: string, read: (fd: number, size: number) => Value): Value | undefined {
  const fd = unlessMissing(() => fs.openSync(spool, 'r'));
  if (fd === undefined) return undefined;
  try {
    return read(fd, fs.fstatSync(fd).size);
  } finally {
    fs.closeSync(fd);
  }
}

/** The output so far of a command whose supervisor is gone. */
export function readSpool(spool: string): Output {
  const ends = (fd: number, size: number): Output =>
    decode(readRange(fd, 0, HEAD_BYTES), readRange(fd, Math.max(HEAD_BYTES, size - TAIL_BYTES), TAIL_BYTES), size);
  return reading(spool, ends) ?? { head: '', tail: '', omittedBytes: 0 };
}

/** Gives the latest output. It starts at a word, since a key that was cut in two would not be recognised and hidden. */
export function endOfSpool(spool: string): string {
  const end = (fd: number, size: number): string =>
    size > WATCHED_BYTES
      ? `${readRange(fd, size - WATCHED_BYTES, WATCHED_BYTES)}`.replace(/^\S{0,300}/, '')
      : `${readRange(fd, 0, size)}`;
  return reading(spool, end) ?? '';
}
