/** A stand-in's journal is a copy of the real one, byte for byte, since a checkpoint names offsets. */
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import type { TaskFolder } from '../../../journal/folder.js';
import { readRange, replaceFile } from '../../../os/files.js';
import type { Orders, TaskNews } from './protocol.js';

const DIGESTED_BYTES = 512;

export const digestOf = (data: string | Buffer): string => createHash('sha256').update(data).digest('hex');

function bytesIn({ journal }: TaskFolder, from: number, to: number): Buffer {
  const fd = fs.openSync(journal, 'r');
  try {
    return readRange(fd, from, Math.max(0, to - from));
  } finally {
    fs.closeSync(fd);
  }
}

const sizeOf = ({ journal }: TaskFolder): number => fs.statSync(journal).size;

export function copiedIn(folder: TaskFolder, size = sizeOf(folder)): Orders['copied'] {
  return { size, digest: digestOf(bytesIn(folder, Math.max(0, size - DIGESTED_BYTES), size)) };
}

/** Gives the whole lines that a copy lacks. That is all of them if it differs, as it may after a power cut. */
export function linesAfter(folder: TaskFolder, copied: Orders['copied'] | undefined): Pick<TaskNews, 'from' | 'lines'> {
  const from = copied && copiedIn(folder, copied.size).digest === copied.digest ? copied.size : 0;
  const bytes = bytesIn(folder, from, sizeOf(folder));
  return { from, lines: bytes.subarray(0, bytes.lastIndexOf('\n') + 1).toString('base64') };
}

export function addLines(folder: TaskFolder, { from, lines }: Pick<TaskNews, 'from' | 'lines'>): void {
  const bytes = Buffer.from(lines, 'base64');
  if (bytes.length === 0) return;
  if (from === 0) replaceFile(folder.journal, bytes);
  else if (from === sizeOf(folder)) fs.appendFileSync(folder.journal, bytes, { flush: true });
}
