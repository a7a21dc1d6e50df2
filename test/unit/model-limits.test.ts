/** When a limit ends, as providers and other programs word it, and what that means for the task. */
import { expect, test } from 'vitest';
import { classify } from '../../src/model/classify.js';
import { readRefusal } from '../../src/model/refusal.js';
import { readReset } from '../../src/model/reset-time.js';

/** This is a Wednesday, four days before the United States go over to summer time. */
const NOW = Date.parse('2027-03-10T12:00:00Z');
const IN_TWO_HOURS = NOW / 1000 + 7200;
const HOURS = 3_600_000;

// biome-ignore format: one case a line
test.each<[string, string, boolean?]>([
  [`{"type":"usage_limit_reached","resets_at":${IN_TWO_HOURS},"resets_in_seconds":7200}`, '03-10T14:00'],
  ['{"resets_at":null,"resets_in_seconds":7200}', '03-10T14:00'],
  [`{"rate_limit_info":{"status":"rejected","resetsAt":${IN_TWO_HOURS}}}`, '03-10T14:00'],
  [`{'X-RateLimit-Remaining': '0', 'X-RateLimit-Reset': '${IN_TWO_HOURS}000'}`, '03-10T14:00'],
  ['quotaResetTimeStamp: 2027-03-10T14:00:00Z', '03-10T14:00'],
  ['retry-after-ms=7200000', '03-10T14:00'],
  [`Claude AI usage limit reached|${IN_TWO_HOURS}`, '03-10T14:00'],
  ['Your quota will reset after 2h7m0s.', '03-10T14:07'],
  ['Weekly usage limit reached. Resets in 5hr 41min. To continue, enable usage.', '03-10T17:41'],
  ['Upgrade to Pro or try again in 4 days 3 hours 2 minutes.', '03-14T15:02'],
  ['Please wait 1 hour and 20 minutes before retrying.', '03-10T13:20'],
  ['Try again in an hour.', '03-10T13:00'],
  ['5-hour usage limit reached (9/9 used), resets at 2027-03-11T05:00:00+08:00 (2056)', '03-10T21:00'],
  ['It will reset at 2027-03-11 05:00:00 +0800 CST. We recommend upgrading.', '03-10T21:00'],
  ['The quota will reset at 03-12 07:32:00 UTC.', '03-12T07:32'],
  ['You will regain access on 2027-04-01 at 00:00 UTC.', '04-01T00:00'],
  ['Limit resets at: 2027-03-10 14:00:00 UTC', '03-10T14:00'],
  ['Blocked until Wed, 10 Mar 2027 14:00:00 GMT', '03-10T14:00'],
  ['Your quota will reset at 14:00 UTC.', '03-10T14:00'],
  ['The limit resets at 8 p.m. (GMT+5:30)', '03-10T14:30'],
  ['Quotas reset at midnight PT.', '03-11T08:00'],
  ['Weekly limit reached · resets 10am (Asia/Seoul) · /upgrade', '03-11T01:00'],
  ["You've hit your session limit · resets 12:20am\n   (America/Toronto)", '03-11T05:20'],
  ["You've hit your weekly limit · resets Mar 14, 9am (America/New_York)", '03-14T13:00'],
  ['resets Mon 9am (UTC)', '03-15T09:00'],
  ['resets 12pm (UTC)', '03-10T12:00'],
  ['Weekly usage limit reached. Resets in 3 days.', '03-13T12:00', false],
  ['Resets in ~3h.', '03-10T15:00', false],
])('%j ends at %s', (text, at, isExact = true) => {
  expect(readReset(text, NOW)).toEqual({ at: Date.parse(`2027-${at}Z`), isExact });
});

test.each([
  ["You've hit your usage limit. Upgrade to Pro, or try again at\n  4:19 PM.", '03-10T16:19'],
  ['Switch to another model now, or try again at Mar 13th, 2027 10:52 PM.', '03-13T22:52'],
  ['Usage limit reached for 5 hour. Your limit will reset at 2027-03-10 22:00:00', '03-10T22:00'],
  ['已达到 5 小时的使用上限。您的限额将在 2027-03-10 22:00:00 重置。', '03-10T22:00'],
  ['resets 3pm (Nowhere/Town)', '03-10T15:00'],
  ['resets at 9am CST', '03-11T09:00'],
  ['Your quota will reset tomorrow.', '03-11T00:00'],
])("%j is read as %s in this machine's zone, and is not trusted", (text, at) => {
  expect(readReset(text, Date.parse('2027-03-10T12:00'))).toEqual({ at: Date.parse(`2027-${at}`), isExact: false });
});

test('a date with no year may be in the next', () => {
  expect(readReset('resets Jan 2, 3am (UTC)', Date.parse('2026-12-30'))?.at).toBe(Date.parse('2027-01-02T03:00Z'));
});

test.each([
  'Try again later.',
  'Usage limit reached for 5 hour.',
  'Your quota will reset when the current 5-hour window ends.',
  'Connection reset by peer after 3 tries',
  'Retry with 2 models or fewer.',
  'resets on 2027-02-31',
  'preset: 5',
  'retry_after: 0',
  `reset ${'reset-'.repeat(20_000)}`,
])('%#: no time is stated', (text) => {
  expect(readReset(text, NOW)).toBeUndefined();
});

const limit = (more = {}) => ({ kind: 'limit', ...more });
const quota = { kind: 'person', reason: 'quota' };

// biome-ignore format: one case a line
test.each<[number, string | object, Record<string, string>, object]>([
  [429, { type: 'usage_limit_reached', resets_at: IN_TWO_HOURS }, {}, limit({ afterMs: 2 * HOURS })],
  [403, "You've reached your 5-hour usage limit. Your quota will reset at 14:00 UTC.", {}, limit({ afterMs: 2 * HOURS })],
  [402, 'Out of credits. They renew in 30 seconds.', {}, limit({ afterMs: 30_000 })],
  [400, 'You have reached your specified API usage limits. You will regain access on 2027-03-11 at 00:00 UTC.', {}, limit({ afterMs: 12 * HOURS })],
  [429, { code: 'insufficient_quota', message: 'Quota exhausted. It will reset at 03-10 14:00:00 UTC.' }, {}, limit({ afterMs: 2 * HOURS })],
  [429, 'Too many requests', { 'retry-after': '7200' }, limit({ afterMs: 2 * HOURS })],
  [429, 'Error', { 'anthropic-ratelimit-unified-5h-status': 'rejected', 'anthropic-ratelimit-unified-5h-reset': `${IN_TWO_HOURS}`, 'anthropic-ratelimit-unified-7d-status': 'allowed', 'anthropic-ratelimit-unified-7d-reset': `${IN_TWO_HOURS + 9999}` }, limit({ afterMs: 2 * HOURS })],
  [429, 'Rate limit', { 'x-ratelimit-remaining-tokens': '0', 'x-ratelimit-reset-tokens': '6s', 'x-ratelimit-remaining-requests': '9', 'x-ratelimit-reset-requests': '9h' }, { kind: 'retry', afterMs: 6000 }],
  [429, 'Error', { 'x-codex-primary-used-percent': '100', 'x-codex-primary-reset-after-seconds': '7200', 'x-codex-secondary-used-percent': '40', 'x-codex-secondary-reset-after-seconds': '99999' }, limit({ afterMs: 2 * HOURS })],
  [500, 'Oops', { 'x-ratelimit-reset': '7200' }, { kind: 'retry' }],
  // In whichever zone this time is, it falls seven minutes past a quarter of an hour.
  [429, 'Your limit will reset at 2027-03-10 22:07:00', {}, limit({ guessMs: 420_000 })],
  [429, 'Your limit will reset at 2027-03-10 04:07:00', {}, limit({ guessMs: 420_000 })],
  [429, 'Your limit will reset at 12:00 UTC', {}, limit({ guessMs: 900_000 })],
  [429, 'usage limit exceeded, 5-hour usage limit reached', {}, limit()],
  [429, 'you have reached your session usage limit', {}, limit()],
  [400, 'You have reached your specified API usage limits. You will regain access on 2027-04-01 at 00:00 UTC.', {}, quota],
  [429, { code: 'insufficient_quota', message: 'You exceeded your current quota.' }, { 'x-ratelimit-remaining-requests': '9', 'x-ratelimit-reset-requests': '1s' }, quota],
  [429, { code: 'insufficient_quota', resets_in_seconds: 3 }, {}, limit({ afterMs: 3000 })],
  [429, 'Monthly usage limit reached.', {}, quota],
  [401, 'Your key is limited. Try again in 2 hours.', {}, { kind: 'person', reason: 'auth' }],
  [404, 'The model was available until 2027-01-05 and is retired, whatever your quota.', {}, { kind: 'final', reason: 'unknown_model' }],
])('%i %j with %j is %j', (status, error, headers, expected) => {
  expect(classify(readRefusal(status, JSON.stringify({ error }), headers, NOW))).toEqual(expected);
});
