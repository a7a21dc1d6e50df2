/** A refusal is an error from the provider. This file reads one out of whatever envelope it came in. */
import { asNumber, asString, isFields, parseJson } from '../text/json.js';

export interface Refusal {
  /** This is the HTTP status. An error inside a 200 has the status that its body gives, or else 0. */
  status: number;
  /** These are the provider's own words, to be shown to a person. */
  message: string;
  /** This is all that the body says, codes included, as `name: value` lines for patterns to match. */
  text: string;
  /** The provider asks us to wait this long. */
  afterMs: number | undefined;
}

type Leaf = { name: string; value: string };
type HeaderReader = { get(name: string): string | null };

/** These fields are skipped. They quote our request or the model's reply, which may say anything. */
const QUOTING = new Set(['input', 'failed_generation', 'flagged_input', 'request', 'messages', 'model', 'usage']);
const PROSE = new Set(['', 'message', 'msg', 'detail', 'error', 'errors', 'error_message', 'raw', 'title', 'loc']);
const MAX_LEAVES = 200;
const MAX_LEAF_CHARS = 2000;
const UNIT_MS: Record<string, number> = { ms: 1, mil: 1, s: 1000, sec: 1000, m: 60e3, min: 60e3, h: 36e5, hou: 36e5 };

export function readRefusal(status: number, raw: string, headers?: HeaderReader, now = Date.now()): Refusal {
  const leaves: Leaf[] = [];
  collect(raw, '', leaves, 0);
  const prose = leaves.filter(({ name }) => PROSE.has(name)).map(({ value }) => value);
  const text = leaves.map(({ name, value }) => (PROSE.has(name) ? value : `${name}: ${value}`)).join('\n');
  return {
    status: status === 200 ? innerStatus(leaves, text) : status,
    message: [...new Set(prose)].join(': ') || text,
    text,
    afterMs: (headers && waitInHeaders(headers, now)) ?? waitInWords(text),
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

function waitInHeaders(headers: HeaderReader, now: number): number | undefined {
  const after = headers.get('retry-after') ?? '';
  const seconds = asNumber(after);
  const untilDate = /[a-z]/i.test(after) ? Date.parse(after) - now : Number.NaN;
  const ms = asNumber(headers.get('retry-after-ms')) ?? (seconds === undefined ? untilDate : seconds * 1000);
  return ms >= 0 ? Math.ceil(ms) : undefined;
}

/** Reads a wait from words such as "retry in 2.5s", "try again in 1m30s", "retryDelay: 7s" or "retry_after: 3". */
function waitInWords(text: string): number | undefined {
  const phrase = /(?:(?:retry|again|resets?) (?:in|after)|retry_?delay:|wait(?: for)?) ((?:[\d.]+ ?[a-z]+ ?){1,3})/i;
  const spans = [...(phrase.exec(text)?.[1] ?? '').toLowerCase().matchAll(/([\d.]+) ?([a-z]{1,3})/g)];
  const ms = spans.reduce((sum, [, amount, unit = '']) => sum + Number(amount) * (UNIT_MS[unit] ?? 0), 0);
  return Math.ceil(ms || Number(/retry_?after(?:_seconds)?: ([\d.]+)/i.exec(text)?.[1]) * 1000) || undefined;
}
