/**
 * Puts the small files that a goal names in the first message.
 * That saves a turn, and the model never edits them unseen.
 */

import { isUtf8 } from 'node:buffer';
import type { FileHandle } from 'node:fs/promises';
import { decodeText } from '../text/decode.js';

const MAX_CANDIDATES = 30;
const MAX_FILE_BYTES = 2000;
/** The files stay in every request, so together they get only a small share of the window. */
const SHARE_OF_WINDOW = 0.04;
const MAX_TOTAL_BYTES = 4000;
/** Files like these are left out, since a goal may name one only to say that it must be left alone. */
const SENSITIVE = /(^|\/)\.|secret|credential|passw|token|key|\.(env|pem|p12|tfvars)\b/i;

export function namesIn(goal: string): string[] {
  const names = goal.slice(0, 5000).match(/(?<![\p{L}\p{N}_./~-])(?:\.\/)?[\p{L}\p{N}_][\p{L}\p{N}_./-]*\.\w+/gu) ?? [];
  return [...new Set(names.map((name) => name.replace(/^\.\//, '')))]
    .filter((name) => !SENSITIVE.test(name))
    .slice(0, MAX_CANDIDATES);
}

async function smallText(file: FileHandle): Promise<string | undefined> {
  try {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(MAX_FILE_BYTES + 1), 0, MAX_FILE_BYTES + 1, 0);
    const bytes = buffer.subarray(0, bytesRead);
    return bytesRead > 0 && bytesRead <= MAX_FILE_BYTES && isUtf8(bytes) && !bytes.includes(0)
      ? decodeText(bytes)
      : undefined;
  } finally {
    await file.close();
  }
}

/** `open` must apply the task's policy, so that a hidden file is not shown. */
export async function namedFiles(
  goal: string,
  windowTokens: number,
  open: (path: string) => Promise<FileHandle>,
): Promise<string[]> {
  let bytesLeft = Math.min(MAX_TOTAL_BYTES, windowTokens * 4 * SHARE_OF_WINDOW);
  const shown: string[] = [];
  for (const name of namesIn(goal)) {
    const text = await open(name)
      .then(smallText)
      .catch(() => undefined);
    if (!text || text.length > bytesLeft || text.includes('</file>')) continue;
    bytesLeft -= text.length;
    shown.push(`<file path="${name}">\n${text.replace(/\n$/, '')}\n</file>`);
  }
  return shown;
}
