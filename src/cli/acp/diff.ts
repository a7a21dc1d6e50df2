/** An editor takes a change as a file's old and new text. Some show only a call's first diff, so a call has only one. */
import { readFileSync, statSync } from 'node:fs';
import type { Diff } from '@agentclientprotocol/sdk';
import { type Hunk, hunksIn } from '../../text/hunks.js';
import { counted } from '../../text/strings.js';

const MAX_BYTES = 2 ** 20;
const NO_NEWLINE = '\\ No newline at end of file';

/** Gives a hunk's old or new lines, each with its line end. */
const sideOf = ({ lines }: Hunk, mark: '-' | '+'): string[] =>
  lines.flatMap((line, index) =>
    line[0] === ' ' || line[0] === mark ? line.slice(1) + (lines[index + 1] === NO_NEWLINE ? '' : '\n') : [],
  );

/** Gives undefined for a file that cannot be shown whole. */
export function textIn(path: string): string | undefined {
  try {
    const stats = statSync(path);
    return stats.isFile() && stats.size <= MAX_BYTES ? readFileSync(path, 'utf8') : undefined;
  } catch {
    return undefined;
  }
}

/**
 * If `diff` applies to `original`, the texts are the whole file's. Otherwise they are the hunks', with a line in place
 * of what lies between two. A remark, such as that the diff was cut short, ends the new text, where it must be seen.
 */
export function diffOf(diff: string, original?: string): Pick<Diff, 'oldText' | 'newText'> {
  const hunks = hunksIn(diff);
  const remarks = hunks.flatMap(({ lines }) => lines.filter((line) => line[0] === '\\' && line !== NO_NEWLINE));
  const lines = original
    ?.replace(/^\uFEFF/, '')
    .replaceAll('\r\n', '\n')
    .match(/.*?\n|.+/gs);
  const applies = (hunk: Hunk): boolean =>
    sideOf(hunk, '-').every((line, index) => line === lines?.[hunk.oldStart - 1 + index]);
  const isNew = hunks[0]?.oldStart === 0;
  const file = !isNew && remarks.length === 0 && hunks.every(applies) ? lines : undefined;

  const textOf = (mark: '-' | '+'): string => {
    let next = 0;
    const parts = hunks.flatMap((hunk) => {
      const start = hunk.oldStart - 1;
      const gap = next > 0 && start > next ? [`⋯ ${counted(start - next, 'unchanged line')} ⋯\n`] : [];
      const before = file?.slice(next, start) ?? gap;
      next = start + sideOf(hunk, '-').length;
      return [...before, ...sideOf(hunk, mark)];
    });
    return [...parts, ...(file?.slice(next) ?? [])].join('');
  };
  return {
    oldText: isNew ? null : textOf('-'),
    newText: textOf('+') + remarks.map((remark) => `⋯ ${remark.slice(2)} ⋯\n`).join(''),
  };
}
