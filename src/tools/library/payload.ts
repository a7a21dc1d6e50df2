/** Finding the JSON that a command meant as its result, among its banners and log lines. */
import { parseJson } from '../../text/json.js';

/** Bounds the scanning of text that is all opening brackets. */
const MAX_STEPS = 5_000_000;

function parse(text: string): { value: unknown } | undefined {
  const value = parseJson(text);
  return value === undefined ? undefined : { value };
}

/** Just past the bracket that closes the one at `start`, or where it became plain that none does. */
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

/** How much a value looks like a result, from where it stands. 0 is not at all: `[1]` and `[2024]` fill logs. */
function rank(value: object, before: string, after: string): number {
  const isArray = Array.isArray(value);
  const isLogLine = !isArray && ('level' in value || 'severity' in value) && ('msg' in value || 'message' in value);
  // It is a member of some larger JSON that is broken or cut off.
  if (isLogLine || /^\s*,\s*$/.test(after) || /("\s*:|[[,])\s*$/.test(before)) return 0;
  const substantial = isArray ? value.some((item) => typeof item !== 'number') : Object.keys(value).length > 0;
  if (!before.trim() && !after.trim()) return substantial ? 5 : 3;
  if (!after.trim() && (substantial || /[:=]\s*$/.test(before))) return substantial ? 4 : 1;
  return substantial && !isArray ? 2 : 0;
}

/** The best candidate, and the last of those that are equally good. */
export function findPayload(text: string): { value: unknown } | undefined {
  const whole = parse(text);
  // A bare number is left as it was printed: "1.10" is a version.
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
    const own = inList ? 0 : rank(candidate.value as object, before, text.slice(end, end + 200).split('\n')[0] ?? '');
    if (own > 0 && own >= (best?.rank ?? 0)) best = { ...candidate, rank: own };
  }
  return best && { value: best.value };
}
