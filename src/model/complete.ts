/**
 * Makes one model call: it builds the body, sends the request, and turns its ending into a reply or a failure. If a
 * refusal names something that we can change, the request is adjusted and sent again at once. The caller does all other
 * retrying.
 */

import { type Failure, type FailureClass, hasAgent, type Quirks } from '../protocol/conversation.js';
import { asNumber, type Fields } from '../text/json.js';
import { adjust } from './adjust.js';
import { APIS, apiNamed } from './apis.js';
import { buildBody } from './body.js';
import { classify } from './classify.js';
import { explain, quote, urlSetting, WINDOW_ADVICE } from './explain.js';
import type { RequestWithHistory } from './history.js';
import { unusableEndpoint } from './http.js';
import { truncation } from './overflow.js';
import { type KnownQuirks, presumedQuirks, withQuirks } from './quirks.js';
import type { RequestEnding, Timeouts } from './reply-reader.js';
import { sendRequest } from './send.js';
import type { Answer, ModelOutcome, ModelRequest, Refresh } from './types.js';
import type { Wire } from './wire/wire.js';

const MAX_ADJUSTMENTS = 12;
const FIRST_TOKEN_S = 600;
const STALL_S = 90;
/** The time for a first token doubles after each time-out, up to this many times what it was. */
const MOST_PATIENCE = 4;
/** While the provider pings, a model may think for this many times the time for a first token. */
const THINKING_FACTOR = 12;
/** Some servers answer an overflow with an empty stream. We suspect that only if the prompt is at least this large. */
const LARGE_PROMPT_TOKENS = 4000;

type Conclusion = { result: Answer | { failure: Failure }; newQuirks?: KnownQuirks; warning?: string };

export async function complete(request: RequestWithHistory): Promise<ModelOutcome> {
  const { endpoint } = request;
  if (hasAgent(endpoint)) return (await import('./agents/ask.js')).askAgent(request, endpoint);
  let { quirks } = request;
  const warnings: string[] = [];
  const unusable = unusableEndpoint(endpoint);
  if (unusable) return { quirks, warnings, failure: unusable };

  for (let adjustments = 0; ; adjustments++) {
    const known: KnownQuirks = { ...presumedQuirks(endpoint), ...quirks };
    const api = apiNamed(known.api ?? endpoint.api);
    const { wire } = await APIS[api].load();
    const sent = buildBody(request, api, wire, known);
    const timeouts = timeoutsFor(request, quirks);
    const { ending, usage } = await sendRequest(request, wire, sent, timeouts);
    const billed = usage && { usage };
    if (ending.type !== 'refused') {
      const { result, newQuirks = {}, warning } = conclude(ending, request, quirks, timeouts);
      if (warning) warnings.push(warning);
      const refresh = refreshOf(request, wire, sent, timeouts);
      return { quirks: withQuirks(quirks, newQuirks), warnings, ...billed, ...result, ...(refresh && { refresh }) };
    }

    const { refusal } = ending;
    const failureClass = classify(refusal);
    const adjustment = adjust({ ...sent, refusal, failureClass, request, wire, quirks: known });
    quirks = withQuirks(quirks, adjustment?.quirks ?? {});
    if (adjustment?.warning) warnings.push(`${adjustment.warning}: ${quote(refusal.message, endpoint)}`);
    if (adjustment && adjustments < MAX_ADJUSTMENTS) {
      if (usage) request.onSpent?.(usage);
      continue;
    }
    // If we ran out of adjustments, the failure is one to retry, and the next call goes on from the quirks so far.
    const status = refusal.status ? `answered ${refusal.status}` : 'reported an error';
    const what = failureClass.kind === 'limit' ? `${status}, since a usage limit is reached for now` : status;
    const failure = explain(adjustment ? { kind: 'retry' } : failureClass, endpoint, what, refusal.message);
    return { quirks, warnings, failure, ...billed };
  }
}

function timeoutsFor({ endpoint }: ModelRequest, quirks: Quirks): Timeouts {
  const patience = asNumber(quirks.patience) ?? 1;
  const firstTokenS = endpoint.firstTokenTimeoutS ?? FIRST_TOKEN_S;
  const quietS = endpoint.stallTimeoutS ?? firstTokenS;
  return {
    firstTokenS: firstTokenS * patience,
    stallS: endpoint.stallTimeoutS ?? asNumber(quirks.stallS) ?? STALL_S,
    quietS: quietS * patience,
    longestQuietS: firstTokenS * THINKING_FACTOR,
  };
}

function refreshOf(
  request: ModelRequest,
  wire: Wire,
  sent: { body: Fields; source: string },
  timeouts: Timeouts,
): Refresh | undefined {
  if (!wire.refreshFields) return undefined;
  const again = { ...sent, body: { ...sent.body, ...wire.refreshFields } };
  const { endpoint, quirks, system, messages, tools, promptTokens } = request;
  return async (signal) =>
    (await sendRequest({ endpoint, quirks, system, messages, tools, promptTokens, signal }, wire, again, timeouts))
      .usage;
}

function conclude(
  ending: Exclude<RequestEnding, { type: 'refused' }>,
  request: ModelRequest,
  quirks: KnownQuirks,
  { firstTokenS, stallS }: Timeouts,
): Conclusion {
  const { endpoint, promptTokens } = request;
  const fail = (failureClass: FailureClass, what: string, message?: string) => ({
    result: { failure: explain(failureClass, endpoint, what, message) },
  });
  const morePatience = { patience: Math.min((asNumber(quirks.patience) ?? 1) * 2, MOST_PATIENCE) };
  switch (ending.type) {
    case 'answered':
      return concludeAnswer(ending, request, quirks);
    case 'unreachable':
      return fail({ kind: 'unreachable' }, 'cannot be reached', ending.cause);
    case 'silent':
      return {
        ...fail({ kind: 'retry' }, `began no reply within ${firstTokenS} s (first_token_timeout_s)`),
        // Some servers send nothing while their model thinks, so the same limit might cut it off every time.
        newQuirks: endpoint.firstTokenTimeoutS === undefined ? morePatience : {},
      };
    case 'thinking':
      return { ...fail({ kind: 'slow' }, `was still thinking after ${ending.seconds} s`), newQuirks: morePatience };
    case 'stalled': {
      // Some servers send nothing until a long call is whole. They would time out every time, so the limit grows.
      const newQuirks = endpoint.stallTimeoutS === undefined ? { stallS: Math.min(stallS * 2, FIRST_TOKEN_S) } : {};
      return {
        ...fail({ kind: 'retry' }, `stalled for ${ending.seconds} s in mid-reply (stall_timeout_s)`),
        newQuirks,
      };
    }
    case 'empty': {
      const emptyStreams = (asNumber(quirks.emptyStreams) ?? 0) + 1;
      const mayBeOverflow = emptyStreams === 2 && promptTokens >= LARGE_PROMPT_TOKENS;
      const kind = mayBeOverflow ? 'overflow' : 'garbled';
      return { ...fail({ kind }, 'sent an empty stream'), newQuirks: { emptyStreams } };
    }
    case 'broken':
      return fail({ kind: 'garbled' }, 'ended its answer before the reply was complete');
    case 'junk':
      return fail({ kind: 'garbled' }, `sent no model's reply (check ${urlSetting(endpoint)})`, ending.message);
  }
}

function concludeAnswer(
  { answer, finish, filterReason }: Extract<RequestEnding, { type: 'answered' }>,
  { endpoint, promptTokens }: ModelRequest,
  quirks: KnownQuirks,
): Conclusion {
  const newQuirks: KnownQuirks = quirks.emptyStreams ? { emptyStreams: 0 } : {};
  if (finish === 'filtered' || finish === 'invalid') {
    const failure =
      finish === 'filtered'
        ? explain({ kind: 'final', reason: 'refused' }, endpoint, 'refused to reply', filterReason)
        : explain({ kind: 'garbled' }, endpoint, 'sent a reply that failed its schema, which is discarded');
    return { result: { failure }, newQuirks };
  }
  const truncated = truncation(answer.usage, promptTokens);
  const shortfall = `read only ${answer.usage.inputTokens} of about ${promptTokens} prompt tokens`;
  if (truncated === 'certain') {
    const failureClass = { kind: 'final', reason: 'small_window' } as const;
    return { result: { failure: explain(failureClass, endpoint, `${shortfall}, so its window is too small`) } };
  }
  if (truncated === 'possible' && !quirks.warnedOfLowUsage) {
    const warning = `The endpoint says that it ${shortfall}. ${WINDOW_ADVICE}`;
    return { result: answer, newQuirks: { ...newQuirks, warnedOfLowUsage: true }, warning };
  }
  return { result: answer, newQuirks };
}
