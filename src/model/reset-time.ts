/**
 * Reads when a limit ends, from an error's text. The text may be prose, JSON or `name: value` lines, from a provider or
 * from another program. Everything here is a pure function of the text and the time.
 */
import { readMoment } from '../text/moment.js';

export interface Reset {
  /** This is in milliseconds since the epoch. It may be in the past. */
  at: number;
  /** This is false for a time with no zone, which is read in this machine's, and for a rough span such as "3 days". */
  isExact: boolean;
}

const DAY_MS = 86_400_000;
/** The first pattern that fits a unit's whole name gives its length. */
const UNITS: [name: RegExp, ms: number][] = [
  [/^(?:ms|milli\w*)$/, 1],
  [/^(?:s|secs?|seconds?|秒)$/, 1000],
  [/^(?:m|mins?|minutes?|分钟?)$/, 60_000],
  [/^(?:h|hrs?|hours?|小时)$/, 3_600_000],
  [/^(?:d|days?|天)$/, DAY_MS],
  [/^(?:w|weeks?)$/, 7 * DAY_MS],
];
/** A count of seconds or of milliseconds that is larger than its bound here is a date, from 2001 on. */
const EPOCH = { seconds: 1e9, ms: 1e12 };

/** Such a field is `resets_at`, `resetsInSeconds`, `quotaResetDelay`, `X-RateLimit-Reset` or `retry_after`. */
const FIELD =
  /(?<![\w-])([\w-]{0,40}(?<!p)(?:reset|retry[_-]?(?:after|delay|at))[\w-]{0,20})\\?["']?\s?[:=]\s?\\?["']?/gi;
/** In prose, the time follows one of these. The last is Claude Code's `usage limit reached|1750000000`. */
const CUE =
  /\b(?:resets?|renews?|refresh(?:e[sd])?|again|retry|wait|(?:regain|restored?) access|restored|available|resumes?|until)\b(?: (?:time|date)(?: is)?)?:?(?: (?:in|after|for|at|on|by)\b:?)? ?|[将请](?:在|于) ?|reached\|/gi;
const ROUGHLY = /^(?:~|about|approximately|around|roughly) ?/i;
const SPAN_PART = /(\d+(?:\.\d+)?|an?(?= )|one(?= )) ?([a-z]+|秒|分钟?|小时|天)(?:,? and |,? )?/giy;
/** No time takes more characters than this. */
const LONGEST_TIME = 80;

/** A field is believed before prose, and an exact time before a rough one. */
export function readReset(text: string, now: number): Reset | undefined {
  // A terminal may have wrapped the line in the middle of the time.
  const line = text.replace(/\s+/g, ' ');
  const after = ({ index, 0: cue }: RegExpExecArray): string =>
    line.slice(index + cue.length, index + cue.length + LONGEST_TIME);
  const found = [
    ...[...line.matchAll(FIELD)].map((field) => resetInField(field[1] ?? '', after(field), now)),
    ...[...line.matchAll(CUE)].map((cue) => resetInWords(after(cue), now)),
  ];
  return found.find((reset) => reset?.isExact) ?? found.find(Boolean);
}

/** Reads the value of a field or a header, in which a bare number is a date or a span. */
export function resetInField(name: string, value: string, now: number): Reset | undefined {
  const amount = /^\d+(?:\.\d+)?(?![\w.:/-])/.exec(value)?.[0];
  const inWords = resetInWords(value, now);
  if (inWords || !Number(amount)) return inWords;
  return { at: now + Math.ceil(Number(amount) * (/(?:ms|millis\w*)$/i.test(name) ? 1 : 1000)), isExact: true };
}

/** Reads the date, the time or the span with which the text begins. */
function resetInWords(text: string, now: number): Reset | undefined {
  const count = Number(/^\d{10,13}(?:\.\d+)?\b/.exec(text)?.[0]);
  if (count > EPOCH.seconds) return { at: Math.ceil(count > EPOCH.ms ? count : count * 1000), isExact: true };
  const plain = text.replace(ROUGHLY, '');
  const moment = readMoment(plain, now);
  if (moment) return { at: moment.at, isExact: moment.hasZone && plain === text };
  const span = readSpan(plain);
  return span && { at: now + span.ms, isExact: span.smallestUnitMs < DAY_MS && plain === text };
}

/** Reads a span such as "2.5s", "2h7m23s", "5hr 41min" or "1 hour and 20 minutes". */
function readSpan(text: string): { ms: number; smallestUnitMs: number } | undefined {
  let ms = 0;
  let smallestUnitMs = 0;
  for (const [, amount = '', unit = ''] of text.matchAll(SPAN_PART)) {
    const unitMs = UNITS.find(([name]) => name.test(unit.toLowerCase()))?.[1];
    if (!unitMs) break;
    ms += (/^\d/.test(amount) ? Number(amount) : 1) * unitMs;
    smallestUnitMs = unitMs;
  }
  return ms > 0 ? { ms: Math.ceil(ms), smallestUnitMs } : undefined;
}
