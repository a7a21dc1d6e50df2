/** Decides what a refusal means for the task. The first row that matches wins, so error codes come before wording. */

import type { FailureClass } from '../protocol/conversation.js';
import { readOverflow } from './overflow.js';
import type { Refusal } from './refusal.js';

type Test = (refusal: Refusal) => boolean;
type Row = [test: Test, failureClass: FailureClass | ((refusal: Refusal) => FailureClass)];

const says =
  (pattern: RegExp): Test =>
  ({ text }) =>
    pattern.test(text);
const status =
  (...codes: number[]): Test =>
  (refusal) =>
    codes.includes(refusal.status);

const AUTH: FailureClass = { kind: 'person', reason: 'auth' };
const QUOTA: FailureClass = { kind: 'person', reason: 'quota' };
const UNKNOWN_MODEL: FailureClass = { kind: 'final', reason: 'unknown_model' };
const BAD_REQUEST: FailureClass = { kind: 'final', reason: 'bad_request' };
const REFUSED: FailureClass = { kind: 'final', reason: 'refused' };

/** A rate limit that lasts longer than this is a usage window. */
const LONGEST_RATE_LIMIT_MS = 300_000;
/** The longest window is a week's. A limit that lasts much longer is a budget, which a person should look at. */
const LONGEST_WINDOW_MS = 8 * 86_400_000;
/** Every zone is a whole number of these from UTC. */
const QUARTER_HOUR_MS = 900_000;

const RATE_LIMIT =
  /rate[ _-]?limit|per[ _-]?(?:min|sec|hour)|\b[TR]PM\b|concurren|throttl|too many requests|wait before|频繁|频率|限流|并发|每分钟/i;
const PER_MINUTE = /per[ _-]?(?:min|sec)|concurren/i;
const PERIOD_QUOTA =
  /(?:daily|weekly|monthly|usage)[ _](?:\w+[ _])?(?:limit|quota)|(?:limit|quota)[^\n]{0,60}(?:per[ _-]?|this )(?:day|week|month)\b/i;
const ANY_LIMIT = /limit|quota|capacity|allowance|credits?\b|budget|上限|限额|额度/i;
/** Such a window opens within a day, even if the provider does not say when. */
const SHORT_WINDOW =
  /(?:daily|hourly|session|\d[ -]?h(?:our)?s?)[ _](?:\w+[ _])?(?:limit|quota|window)|(?:limit|quota)[^\n]{0,60}(?:per[ _-]?day|for \d+ hours?)\b|^quotaId: .*PerDay|^type: usage_limit_reached$/im;
const NO_CREDIT =
  /(?:insufficient|not enough|out of|no|more) (?:account )?(?:credits?|balance|funds)|(?:credits?|balance) (?:is |are )?(?:too low|exhausted|depleted|insufficient)|(?:spend(?:ing)?|billing|monthly|credit) (?:\w+ )?(?:limit|cap)|(?:budget|key limit) (?:limit |has been )?exceeded|payment required|余额不足|欠费|残高不足|(?:saldo|solde|crédits?) insuff?i|guthaben|недостаточно средств/i;
const BAD_KEY =
  /(?:invalid|incorrect|missing|wrong|expired|no)[ _](?:x-)?api[ _-]?key|api[ _]?key[ _](?:is |has )?(?:not valid|invalid|expired|missing|required)|valid api key|authentication_error|unauthenticated|unauthori[sz]ed/i;
const NO_MODEL =
  /\b(?:model|deployment)\b[^\n]{0,120}(?:not found|not exist|n't exist|unknown|decommissioned|deprecated|retired|shut down|no longer)|(?:unknown|invalid|no such|unsupported|not a valid|not find(?: the)?)[ _]model|models\/\S+ is not found|no endpoints found for|^model: |no models? loaded|not a chat model|only supported in \S*responses/im;
/** The server could not parse what the model wrote. Its error may quote the model's text, so this is tested first. */
const UNPARSED_OUTPUT =
  /tool_use_failed|output_parse_failed|pars(?:e|ing) (?:the )?(?:tool[ _]call|input at pos)|tool call validation|malformed_function_call|output that does not match/i;
const LOADING = /\bmodel\b[^\n]{0,80}(?:is (?:\w+ )?loading|being loaded|not (?:yet )?ready|warming up)/i;
export const NO_TOOLS =
  /(?:not|n't) support (?:tool|function)(?!.choice)|support tool use|--jinja|--enable-auto-tool-choice/i;
const FILTERED =
  /flagged|moderation|guardrail|content[ _](?:management )?(?:filter|policy)|usage polic|^code: \w+_policy$/im;

const ROWS: Row[] = [
  [says(/\bmisalignment_policy_violation\b/), { kind: 'halted' }],
  [says(UNPARSED_OUTPUT), { kind: 'garbled' }],
  [says(/^(?:code|type): (?:context_length_exceeded|exceed_context_size_error)$/m), overflow],
  // A limit of nothing stays so, whenever it resets.
  [says(/\blimit: 0\b/), QUOTA],
  [isUsageWindow, usageWindow],
  [says(/^(?:code|type): (?:insufficient_quota|billing_\w+)$/m), QUOTA],
  [says(/model_not_found|DeploymentNotFound/), UNKNOWN_MODEL],
  // Credit that is only reserved for other requests comes back when they end.
  [says(/in_flight_budget_exhausted/), retry],
  [status(402), QUOTA],
  [(refusal) => limitBelowRequest(refusal) !== undefined, (refusal) => overflow(refusal, limitBelowRequest(refusal))],
  [(refusal) => NO_CREDIT.test(refusal.text) && !isTemporary(refusal), QUOTA],
  [(refusal) => /quota[^\n]*billing/i.test(refusal.text) && !isTemporary(refusal), QUOTA],
  [(refusal) => refusal.status < 500 && PERIOD_QUOTA.test(refusal.text) && !isTemporary(refusal), QUOTA],
  [status(401, 407), AUTH],
  [says(RATE_LIMIT), retry],
  // "Too many tokens" at 429 is a rate limit, unless the error names the context window.
  [({ text }) => /context[ _](?:length|window|size)/i.test(text) && readOverflow(text) !== undefined, overflow],
  [status(429), retry],
  [says(LOADING), retry],
  [says(/no user query found/i), { kind: 'final', reason: 'small_window' }],
  [({ status, text }) => status === 413 || readOverflow(text) !== undefined, overflow],
  [({ status, text }) => status < 500 && /quota[^\n]{0,40}(?:exceed|exhaust|used up)/i.test(text), QUOTA],
  [({ status, text }) => (status === 400 || status === 403) && FILTERED.test(text), REFUSED],
  [({ status, text }) => status === 403 || (status < 500 && BAD_KEY.test(text)), AUTH],
  [says(NO_TOOLS), BAD_REQUEST],
  [({ status, text }) => status < 500 && NO_MODEL.test(text), UNKNOWN_MODEL],
  [status(301, 302, 303, 307, 308, 404, 405, 410, 501), { kind: 'final', reason: 'bad_endpoint' }],
  [says(/jinja exception|requires more system memory/i), BAD_REQUEST],
  [({ status }) => status >= 498 || [408, 409, 423, 424, 425].includes(status), retry],
  [says(/overloaded|(?:try again|retry) (?:later|shortly|in)|temporar(?:il)?y/i), retry],
  [status(0), { kind: 'garbled' }],
];

export function classify(refusal: Refusal): FailureClass {
  const failureClass = ROWS.find(([test]) => test(refusal))?.[1] ?? BAD_REQUEST;
  return typeof failureClass === 'function' ? failureClass(refusal) : failureClass;
}

function retry({ afterMs }: Refusal): FailureClass {
  return { kind: 'retry', ...(afterMs !== undefined && { afterMs }) };
}

/** Providers give a usage window any of several statuses, so it is known by its words and by its length. */
function isUsageWindow(refusal: Refusal): boolean {
  const { status, text, afterMs, roughMs } = refusal;
  const isLimit = status === 429 || (![401, 404].includes(status) && ANY_LIMIT.test(text));
  if (!isLimit || limitBelowRequest(refusal) !== undefined || /in_flight_budget/.test(text)) return false;
  const isPerMinute = PER_MINUTE.test(text);
  const isShortWindow = SHORT_WINDOW.test(text) && !isPerMinute;
  if (afterMs !== undefined) return afterMs > LONGEST_RATE_LIMIT_MS || isShortWindow || namesQuota(refusal);
  return isShortWindow || (roughMs !== undefined && !isPerMinute);
}

/** Without the time that it states, such a refusal might pass for a bad key or a lack of credit. */
function namesQuota({ status, text }: Refusal): boolean {
  const isOtherLimit = RATE_LIMIT.test(text) || /context|prompt/i.test(text);
  return status === 402 || PERIOD_QUOTA.test(text) || (status < 500 && ANY_LIMIT.test(text) && !isOtherLimit);
}

function usageWindow({ text, afterMs, roughMs }: Refusal): FailureClass {
  if ((afterMs ?? roughMs ?? 0) > LONGEST_WINDOW_MS) return QUOTA;
  // Gemini asks for a wait of seconds even when a whole day's quota is gone.
  const isMisleading = /^quotaId: .*PerDay/m.test(text) && (afterMs ?? 0) < LONGEST_RATE_LIMIT_MS;
  if (afterMs && !isMisleading) return { kind: 'limit', afterMs };
  if (roughMs === undefined) return { kind: 'limit' };
  const offsetMs = roughMs % QUARTER_HOUR_MS;
  return { kind: 'limit', guessMs: offsetMs > 0 ? offsetMs : offsetMs + QUARTER_HOUR_MS };
}

function overflow({ text }: Refusal, window = readOverflow(text)?.window): FailureClass {
  return { kind: 'overflow', ...(window !== undefined && { window }) };
}

function isTemporary({ text, afterMs }: Refusal): boolean {
  return afterMs !== undefined || PER_MINUTE.test(text);
}

/** Returns the rate limit on tokens if this one request is larger than it. No wait can help such a request. */
function limitBelowRequest({ text }: Refusal): number | undefined {
  const stated = (pattern: RegExp) => Number(pattern.exec(text)?.[1]?.replaceAll(',', ''));
  const limit = stated(/\blimit:? (\d[\d,]*)/i);
  return /token/i.test(text) && limit > 0 && stated(/\brequested:? ~?(\d[\d,]*)/i) > limit ? limit : undefined;
}
