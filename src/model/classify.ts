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

const RATE_LIMIT =
  /rate[ _-]?limit|per[ _-]?(?:min|sec|hour)|\b[TR]PM\b|concurren|throttl|too many requests|wait before|频繁|频率|限流|并发|每分钟/i;
const PERIOD_QUOTA =
  /(?:daily|weekly|monthly|usage)[ _](?:\w+[ _])?(?:limit|quota)|(?:limit|quota)[^\n]{0,60}(?:per[ _-]?|this )(?:day|week|month)\b/i;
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
export const FILTERED = /flagged|moderation|guardrail|content[ _](?:management )?(?:filter|policy)|usage polic/i;

const ROWS: Row[] = [
  [says(UNPARSED_OUTPUT), { kind: 'garbled' }],
  [says(/^(?:code|type): (?:context_length_exceeded|exceed_context_size_error)$/m), overflow],
  [says(/^(?:code|type): (?:insufficient_quota|billing_\w+)$|\blimit: 0\b|^quotaId: .*PerDay/m), QUOTA],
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
  [({ status, text }) => (status === 400 || status === 403) && FILTERED.test(text), BAD_REQUEST],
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

function overflow({ text }: Refusal, window = readOverflow(text)?.window): FailureClass {
  return { kind: 'overflow', ...(window !== undefined && { window }) };
}

function isTemporary({ text, afterMs }: Refusal): boolean {
  return afterMs !== undefined || /per[ _-]?(?:min|sec)|concurren/i.test(text);
}

/** Returns the rate limit on tokens if this one request is larger than it. No wait can help such a request. */
function limitBelowRequest({ text }: Refusal): number | undefined {
  const stated = (pattern: RegExp) => Number(pattern.exec(text)?.[1]?.replaceAll(',', ''));
  const limit = stated(/\blimit:? (\d[\d,]*)/i);
  return /token/i.test(text) && limit > 0 && stated(/\brequested:? ~?(\d[\d,]*)/i) > limit ? limit : undefined;
}
