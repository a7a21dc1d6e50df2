/** Finds the parts of a job's log that tell why it failed, in bounded memory. */
import { asShown } from '../text/strings.js';

const TIME = /^\uFEFF?\d{4}-\d\d-\d\dT[\d:.]+Z ?/gm;
/** The runner writes this where a step fails. Steps that always run, and the cleaning up, come after it. */
const STEP_FAILED = /##\[error\](Process completed with exit code|The operation was canceled).{0,50}\r?\n/;
const CLEANING_UP = /^Post job cleanup\.$/m;
/** Times and colours are taken out later, so more is kept than will be given. */
const SLACK = 8;
const MOST_STEPS = 3;

function endOf(raw: string, limit: number): string {
  const text = asShown(raw.replace(TIME, '')).replace(/^##\[endgroup\]\n|^##\[group\]/gm, '');
  const whole = text.slice(0, CLEANING_UP.exec(text)?.index || undefined).trim();
  if (whole.length <= limit) return whole;
  const end = whole.slice(-limit + 2);
  const lineStart = end.indexOf('\n') + 1;
  return `…\n${end.slice(lineStart < limit / 4 ? lineStart : 0)}`.toWellFormed();
}

/**
 * Gives at most `limit` characters: the end of each step that failed, or else the end of the log. An earlier step may have
 * been allowed to fail, and a later one may have failed only for the real one, so no single one will do.
 */
export async function endOfLog(chunks: AsyncIterable<Uint8Array>, limit: number): Promise<string> {
  const decoder = new TextDecoder();
  const room = limit * SLACK;
  let failures: string[] = [];
  let rest = '';
  for await (const chunk of chunks) {
    rest += decoder.decode(chunk, { stream: true });
    for (let found = STEP_FAILED.exec(rest); found; found = STEP_FAILED.exec(rest)) {
      const end = found.index + found[0].length;
      failures = [...failures, rest.slice(Math.max(0, end - room), end)].slice(-MOST_STEPS);
      rest = rest.slice(end);
    }
    rest = rest.slice(-room);
  }
  const parts = failures.length > 0 ? failures : [rest];
  return parts.map((part) => endOf(part, Math.floor(limit / parts.length) - 1)).join('\n');
}
