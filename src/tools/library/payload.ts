/** Finds the JSON that a command meant as its result, among its banners and log lines. */
import { parseJson } from '../../text/json.js';

/** Bounds the scanning of text that is all opening brackets. */
const MAX_STEPS = 5_000_000;

function parse(text: string): { value: unknown } | undefined {
  const value = parseJson(text);
  return value === undefined ? undefined : { value };
}

/** Finds the position just past the bracket that closes the one at `start`, or where it became clear that none does. */
function scan(text: string, start: number): { end: number; closed: boolean } {
  let depth = 0;
  let quoted = false;
  for (let at = start; at < text.length; at++) {
    const char = text[at];
    if (quoted && char === '\n') return { end: at, closed: false };
    if (quoted && char === '\\') at++;
    else if (char === '"') quoted = !quoted;
    else if (!quoted && (char === '{' || char === '[')) depth++;
    else if (!quoted && (char === '}' || char === ']') && --depth === 0) return { end: at + 1, closed: true };
  }
  return { end: text.length, closed: false };
}

/**
 * Scores how much a value looks like a result, by the text around it.
 * 0 rules it out, as for the `[1]` and `[2024]` in logs.
 */
function rank(value: object, before: string, after: string): number {
  const isArray = Array.isArray(value);
  const isLogLine = !isArray && ('level' in value || 'severity' in value) && ('msg' in value || 'message' in value);
  const isPartOfBrokenJson = /^\s*,\s*$/.test(after) || /("\s*:|[[,])\s*$/.test(before);
  if (isLogLine || isPartOfBrokenJson) return 0;
  const substantial = isArray ? value.some((item) => typeof item !== 'number') : Object.keys(value).length > 0;
  if (!before.trim() && !after.trim()) return substantial ? 5 : 3;
  if (!after.trim() && (substantial || /[:=]\s*$/.test(before))) return substantial ? 4 : 1;
  return substantial && !isArray ? 2 : 0;
}

/** Gives the best candidate. Of several that are equally good, it gives the last. */
export function findPayload(text: string): { value: unknown } | undefined {
  const whole = parse(text);
  // A bare number is left as it was printed, since "1.10" may be a version.
  if (whole) return typeof whole.value === 'object' && whole.value !== null ? whole : undefined;
  let best: { value: unknown; rank: number } | undefined;
  const opening = /[{[]/g;
  let steps = 0;
  for (let found = opening.exec(text); found && steps < MAX_STEPS; found = opening.exec(text)) {
    const { end, closed } = scan(text, found.index);
    steps += end - found.index;
    const candidate = closed ? parse(text.slice(found.index, end)) : undefined;
    if (!candidate) continue;
    opening.lastIndex = end;
    const before = text.slice(Math.max(text.lastIndexOf('\n', found.index) + 1, found.index - 200), found.index);
    const inList = /[[,]\s*$/.test(text.slice(Math.max(0, found.index - 200), found.index)) && /^\s+$/.test(before);
    const score = inList ? 0 : rank(candidate.value as object, before, text.slice(end, end + 200).split('\n')[0] ?? '');
    if (score > 0 && score >= (best?.rank ?? 0)) best = { ...candidate, rank: score };
  }
  return best && { value: best.value };
}
