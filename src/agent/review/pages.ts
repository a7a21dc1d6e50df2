/** These pure functions fit a result into the space that it has. Each cut comes with the way to get the rest. */
import { numbered } from '../../tools/files/text.js';
import { clipTogether } from '../conversation.js';

/** Keeps the numbered lines that fit. The text may end in notes of its own, which hold only if no line is cut. */
export function pageOfLines(text: string, bytes: number): string {
  if (Buffer.byteLength(text) <= bytes) return text;
  const start = Buffer.from(text).toString('utf8', 0, bytes);
  const whole = start.split('\n').slice(0, -1);
  const lines = whole.filter((line) => /^\d+\t/.test(line));
  const last = Number.parseInt(lines.at(-1) ?? start, 10);
  if (lines.length > 0) return [...lines, `[Cut here. Continue with offset=${last + 1}.]`].join('\n');
  return `${start}\n[Line ${last} is cut here. diff gives a changed line whole. Continue with offset=${last + 1}.]`;
}

/** Numbers the lines of a text from `first`, as `read` does for a file. */
export function numberedFrom(text: string, first: number, limit: number): string {
  const all = text === '' ? [] : text.replace(/\n$/, '').split('\n');
  const next = first + limit;
  const lines = all.slice(first - 1, next - 1).map((line, index) => numbered(first + index, line));
  if (lines.length === 0) return `[There are only ${all.length} lines.]`;
  return [...lines, ...(next <= all.length ? [`[Continue with offset=${next}.]`] : [])].join('\n');
}

/** Keeps the start and the end of a command's output. */
export function pageOfOutput(output: string, bytes: number, advice: string): string {
  const [page = ''] = clipTogether([output], bytes);
  return /^\[… \d+ (bytes|characters) left out …\]$/m.test(page) ? `${page}\n[${advice}]` : page;
}
