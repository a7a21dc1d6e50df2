/**
 * One streamed call: build the body, make an attempt, say what came of it. A refusal that names
 * something we can change is adjusted for and sent again at once; all other retrying is the caller's.
 */

import type { Failure, FailureClass, Quirks } from '../protocol/conversation.js';
import { asNumber } from '../text/json.js';
import { adjust } from './adjust.js';
import { APIS, apiNamed } from './apis.js';
import { type Attempt, attempt, type Patience } from './attempt.js';
import { buildBody } from './body.js';
import { classify } from './classify.js';
import { explain, quote, urlSetting, WINDOW_ADVICE } from './explain.js';
import type { RequestWithHistory } from './history.js';
import { checkEndpoint } from './http.js';
import { truncation } from './overflow.js';
import { type Known, learn, presumed } from './quirks.js';
import type { Answer, ModelOutcome, ModelRequest } from './types.js';

const MAX_ADJUSTMENTS = 12;
const FIRST_TOKEN_S = 600;
const STALL_S = 90;
/** Below this, an empty stream is unlikely to be a server's way of saying "too long". */
const LARGE_PROMPT_TOKENS = 4000;

type Conclusion = { result: Answer | { failure: Failure }; lesson?: Known; warning?: string };

export async function complete(request: RequestWithHistory): Promise<ModelOutcome> {
  const { endpoint } = request;
  let { quirks } = request;
  const warnings: string[] = [];
  const unusable = checkEndpoint(endpoint);
  if (unusable) return { quirks, warnings, failure: unusable };

  for (let adjustments = 0; ; adjustments++) {
    const known: Known = { ...presumed(endpoint), ...quirks };
    const api = apiNamed(known.api ?? endpoint.api);
    const { wire } = await APIS[api].load();
    const sent = buildBody(request, api, wire, known);
    const patience = patienceFor(request, quirks);
    const tried = await attempt(request, wire, sent, patience);
    const billed = tried.usage && { usage: tried.usage };
    if (tried.type !== 'refused') {
      const { result, lesson = {}, warning } = conclude(tried, request, quirks, patience);
      if (warning) warnings.push(warning);
      return { quirks: learn(quirks, lesson), warnings, ...billed, ...result };
    }

    const { refusal } = tried;
    const verdict = classify(refusal);
    const adjusted = adjust({ ...sent, refusal, verdict, request, wire, quirks: known });
    quirks = learn(quirks, adjusted?.quirks ?? {});
    if (adjusted?.warning) warnings.push(`${adjusted.warning}: ${quote(refusal.said, endpoint)}`);
    if (adjusted && adjustments < MAX_ADJUSTMENTS) {
      if (tried.usage) request.onSpent?.(tried.usage);
      continue;
    }
    // Out of adjustments but still learning: the caller's next attempt carries on from here.
    const what = refusal.status ? `answered ${refusal.status}` : 'reported an error';
    const failure = explain(adjusted ? { kind: 'retry' } : verdict, endpoint, what, refusal.said);
    return { quirks, warnings, failure, ...billed };
  }
}

function patienceFor({ endpoint }: ModelRequest, quirks: Quirks): Patience {
  const firstTokenS = endpoint.firstTokenTimeoutS ?? FIRST_TOKEN_S;
  return {
    firstTokenS,
    stallS: endpoint.stallTimeoutS ?? asNumber(quirks.stallS) ?? STALL_S,
    quietS: endpoint.stallTimeoutS ?? firstTokenS,
  };
}

function conclude(
  tried: Exclude<Attempt, { type: 'refused' }>,
  request: ModelRequest,
  quirks: Known,
  { firstTokenS, stallS }: Patience,
): Conclusion {
  const { endpoint, promptTokens } = request;
  const fail = (verdict: FailureClass, what: string, said?: string) => ({
    result: { failure: explain(verdict, endpoint, what, said) },
  });
  switch (tried.type) {
    case 'answered':
      return accept(tried, request, quirks);
    case 'unreachable':
      return fail({ kind: 'unreachable' }, 'cannot be reached', tried.cause);
    case 'silent':
      return fail({ kind: 'retry' }, `began no reply within ${firstTokenS} s (first_token_timeout_s)`);
    case 'stalled': {
      // Some servers say nothing while they gather a long call, and would miss the same limit every time.
      const lesson = endpoint.stallTimeoutS === undefined ? { stallS: Math.min(stallS * 2, FIRST_TOKEN_S) } : {};
      return { ...fail({ kind: 'retry' }, `stalled for ${tried.seconds} s in mid-reply (stall_timeout_s)`), lesson };
    }
    case 'empty': {
      const emptyStreams = (asNumber(quirks.emptyStreams) ?? 0) + 1;
      const kind = emptyStreams === 2 && promptTokens >= LARGE_PROMPT_TOKENS ? 'overflow' : 'garbled';
      return { ...fail({ kind }, 'sent an empty stream'), lesson: { emptyStreams } };
    }
    case 'broken':
      return fail({ kind: 'garbled' }, 'ended its answer before the reply was complete');
    case 'junk':
      return fail({ kind: 'garbled' }, `sent no model's reply (check ${urlSetting(endpoint)})`, tried.said);
  }
}

function accept(
  { answer, finish, filteredFor }: Extract<Attempt, { type: 'answered' }>,
  { endpoint, promptTokens }: ModelRequest,
  quirks: Known,
): Conclusion {
  const lesson: Known = quirks.emptyStreams ? { emptyStreams: 0 } : {};
  const truncated = truncation(answer.usage, promptTokens);
  const shortfall = `read only ${answer.usage.inputTokens} of about ${promptTokens} prompt tokens`;
  if (truncated === 'certain') {
    const verdict = { kind: 'final', reason: 'small_window' } as const;
    return { result: { failure: explain(verdict, endpoint, `${shortfall}, so its window is too small`) } };
  }
  if (truncated === 'possible' && !quirks.warnedOfLowUsage) {
    const warning = `The endpoint says that it ${shortfall}. ${WINDOW_ADVICE}`;
    return { result: answer, lesson: { ...lesson, warnedOfLowUsage: true }, warning };
  }
  const why = filteredFor ? `: ${quote(filteredFor, endpoint)}` : '.';
  return {
    result: answer,
    lesson,
    warning: finish === 'filtered' ? `The provider's content filter ended the reply${why}` : undefined,
  };
}
