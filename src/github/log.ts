/** Finds the end of a job's log that tells why it failed, in bounded memory. */
import { asShown } from '../text/strings.js';

const TIME = /^\uFEFF?\d{4}-\d\d-\d\dT[\d:.]+Z ?/gm;
/** The runner writes this where a step fails. Steps that always run, and the cleaning up, come after it. */
const STEP_FAILED =
  /##\[error\](Process completed with exit code|The operation was canceled|The job .* exceeded)[^\n]*\n/;
const CLEANING_UP = /^Post job cleanup\.$/m;
/** Times and colours are taken out later, so more is kept than will be given. */
const SLACK = 8;

function tidied(raw: string, limit: number, isCut: boolean): string {
  const text = asShown(raw.replace(TIME, '')).replace(/^##\[endgroup\]\n|^##\[group\]/gm, '');
  const whole = text.slice(0, CLEANING_UP.exec(text)?.index || undefined).trim();
  if (!isCut && whole.length <= limit) return whole;
  const end = whole.slice(-limit + 2);
  return `…\n${end.slice(end.indexOf('\n') + 1)}`.toWellFormed();
}

/** Gives at most `limit` characters. They end where the first step failed, or else before the cleaning up. */
export async function endOfLog(chunks: AsyncIterable<Uint8Array>, limit: number): Promise<string> {
  const decoder = new TextDecoder();
  const room = limit * SLACK;
  let kept = '';
  let isCut = false;
  for await (const chunk of chunks) {
    kept += decoder.decode(chunk, { stream: true });
    const failure = STEP_FAILED.exec(kept);
    if (failure) kept = kept.slice(0, failure.index + failure[0].length);
    isCut ||= kept.length > room;
    kept = kept.slice(-room);
    if (failure) break;
  }
  return tidied(kept, limit, isCut);
}
