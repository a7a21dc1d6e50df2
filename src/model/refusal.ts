/** A refusal is an error from the provider. This file reads one out of whatever envelope it came in. */
import { asNumber, asString, isFields, parseJson } from '../text/json.js';
import { readReset, resetInField } from './reset-time.js';

export interface Refusal {
  /** This is the HTTP status. An error inside a 200 has the status that its body gives, or else 0. */
  status: number;
  /** These are the provider's own words, to be shown to a person. */
  message: string;
  /** This is all that the body says, codes included, as `name: value` lines for patterns to match. */
  text: string;
  /** The provider asks us to wait this long. */
  afterMs: number | undefined;
  /** It names a time this far off, but the time is rough, has no zone or has passed. */
  roughMs: number | undefined;
}

type Leaf = { name: string; value: string };
type HeaderMap = Record<string, string | undefined>;

/** These fields are skipped. They quote our request or the model's reply, which may say anything. */
const QUOTING = new Set(['input', 'failed_generation', 'flagged_input', 'request', 'messages', 'model', 'usage']);
const PROSE = new Set(['', 'message', 'msg', 'detail', 'error', 'errors', 'error_message', 'raw', 'title', 'loc']);
const MAX_LEAVES = 200;
const MAX_LEAF_CHARS = 2000;
/** The groups are the parts of the name that the other headers of the same limit share. */
const RESET_HEADER = /^(.*(?:rate-?limit|codex).*)reset(.*)$/;

export function readRefusal(status: number, raw: string, headers: HeaderMap = {}, now = Date.now()): Refusal {
  const leaves: Leaf[] = [];
  collect(raw, '', leaves, 0);
  const prose = leaves.filter(({ name }) => PROSE.has(name)).map(({ value }) => value);
  const text = leaves.map(({ name, value }) => (PROSE.has(name) ? value : `${name}: ${value}`)).join('\n');
  const asked = retryAfter(headers, now) ?? (status === 429 ? untilLimitsReset(headers, now) : undefined);
  const reset = readReset(text, now);
  const statedMs = reset && reset.at - now;
  const isUsable = reset?.isExact && reset.at > now;
  return {
    status: status === 200 ? innerStatus(leaves, text) : status,
    message: [...new Set(prose)].join(': ') || text,
    text,
    afterMs: asked ?? (isUsable ? statedMs : undefined),
    roughMs: isUsable ? undefined : statedMs,
  };
}

function collect(value: unknown, name: string, leaves: Leaf[], depth: number): void {
  if (value === null || leaves.length >= MAX_LEAVES || depth > 16) return;
  if (Array.isArray(value)) {
    if (name === 'loc') leaves.push({ name, value: value.join('.') });
    else for (const item of value) collect(item, name, leaves, depth + 1);
  } else if (isFields(value)) {
    for (const [key, item] of Object.entries(value)) {
      if (!QUOTING.has(key)) collect(item, key === 'Message' ? 'message' : key, leaves, depth + 1);
    }
  } else {
    // Gateways pass on the provider's body as a string.
    const inner = /^\s*[{[]/.test(asString(value)) ? parseJson(asString(value)) : undefined;
    if (inner !== undefined) collect(inner, name, leaves, depth + 1);
    else if (value !== '') leaves.push({ name, value: withoutHtml(String(value)).slice(0, MAX_LEAF_CHARS) });
  }
}

function withoutHtml(text: string): string {
  if (!/^\s*<(?:!doctype|html|head|body|h1)/i.test(text)) return text;
  const page = text.slice(0, 20_000);
  return /<title[^>]*>([^<]+)/i.exec(page)?.[1] ?? page.replace(/<[^<>]*>/g, ' ');
}

function innerStatus(leaves: Leaf[], text: string): number {
  const code = leaves.find(({ name, value }) => /code|status/i.test(name) && /^[45]\d\d$/.test(value));
  if (code) return Number(code.value);
  if (/invalid_(?:request|argument|prompt|image)|bad_?request|^code: \w+_policy/im.test(text)) return 400;
  return /overloaded|server_?error|api_error|timeout_error|internal|unavailable|time(?:d )?out/i.test(text) ? 500 : 0;
}

function retryAfter(headers: HeaderMap, now: number): number | undefined {
  const after = headers['retry-after'] ?? '';
  const seconds = asNumber(after);
  const untilDate = /[a-z]/i.test(after) ? Date.parse(after) - now : Number.NaN;
  const ms = asNumber(headers['retry-after-ms']) ?? (seconds === undefined ? untilDate : seconds * 1000);
  return ms >= 0 ? Math.ceil(ms) : undefined;
}

/**
 * Providers describe all their limits in every response, so a limit counts only if its other headers show that it is
 * used up, or if it has no others.
 */
function untilLimitsReset(headers: HeaderMap, now: number): number | undefined {
  const waits = Object.entries(headers).flatMap(([name, value = '']) => {
    const [, before, after] = RESET_HEADER.exec(name) ?? [];
    const left = headers[`${before}remaining${after}`] ?? headers[`${before}status${after}`] ?? '0';
    const percent = asNumber(headers[`${before}used-percent`]) ?? 100;
    const isUsedUp = before && !before.includes('overage') && ['0', 'rejected'].includes(left) && percent >= 100;
    const reset = isUsedUp ? resetInField(name, value, now) : undefined;
    return reset?.isExact && reset.at > now ? [reset.at - now] : [];
  });
  return waits.length > 0 ? Math.max(...waits) : undefined;
}
