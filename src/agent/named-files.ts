/** The small files that a goal names go in the first message. That saves a turn, and no model edits them unseen. */
import { isUtf8 } from 'node:buffer';
import type { FileHandle } from 'node:fs/promises';

const CANDIDATES = 30;
const FILE_BYTES = 2000;
/** They stay in every request, so all of them together get little of the window. */
const SHARE_OF_WINDOW = 0.04;
const MOST_BYTES = 4000;
/** A goal may name such a file just to say that it must be left alone. */
const SENSITIVE = /(^|\/)\.|secret|credential|passw|token|key|\.(env|pem|p12|tfvars)\b/i;

export function namesIn(goal: string): string[] {
  const names = goal.slice(0, 5000).match(/(?<![\p{L}\p{N}_./~-])(?:\.\/)?[\p{L}\p{N}_][\p{L}\p{N}_./-]*\.\w+/gu) ?? [];
  return [...new Set(names.map((name) => name.replace(/^\.\//, '')))]
    .filter((name) => !SENSITIVE.test(name))
    .slice(0, CANDIDATES);
}

async function smallText(file: FileHandle): Promise<string | undefined> {
  try {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(FILE_BYTES + 1), 0, FILE_BYTES + 1, 0);
    const bytes = buffer.subarray(0, bytesRead);
    return bytesRead > 0 && bytesRead <= FILE_BYTES && isUtf8(bytes) && !bytes.includes(0)
      ? bytes.toString()
      : undefined;
  } finally {
    await file.close();
  }
}

/** `open` applies the task's policy. */
export async function namedFiles(
  goal: string,
  windowTokens: number,
  open: (path: string) => Promise<FileHandle>,
): Promise<string[]> {
  let room = Math.min(MOST_BYTES, windowTokens * 4 * SHARE_OF_WINDOW);
  const shown: string[] = [];
  for (const name of namesIn(goal)) {
    const text = await open(name)
      .then(smallText)
      .catch(() => undefined);
    if (!text || text.length > room || text.includes('</file>')) continue;
    room -= text.length;
    shown.push(
      `<file path="${name}">\n${text
        .replace(/^\ufeff/, '')
        .replaceAll('\r\n', '\n')
        .replace(/\n$/, '')}\n</file>`,
    );
  }
  return shown;
}
