/** This module asks the model for a summary of the turns that compaction drops. */
import type { Usage } from '../protocol/conversation.js';
import { ended, type Halt, isHalt } from '../protocol/halt.js';
import { NO_USAGE } from '../protocol/usage.js';
import { outOfFunds } from '../task/limits.js';
import { withBlockAsCall } from '../tools/codeact/blocks.js';
import type { Exchange } from './conversation.js';
import { type Caller, type CallRequest, callModel, type Unanswered } from './model-call.js';
import { requestOf } from './request.js';
import { inlineSummaryRequest, SUMMARY_SYSTEM, summaryRequest, usableSummary } from './summary.js';
import type { Context } from './window.js';

const TRIES = 3;

/** With no `summary`, the model wrote none that can be used. `usage` is that of the request that gave it. */
type Summarised = { summary?: string; usage: Usage };

/**
 * Repeats the last request, which is known to fit, and asks for the summary at its end.
 * That is cheap only if the provider has the request in its cache.
 * It is not done with a local model, which costs nothing and would more likely go on with the task.
 * Nor is it done with an agent, whose session cannot go back to an earlier request.
 */
async function fromTheCache(caller: Caller, context: Context, dropped: number): Promise<CallRequest | undefined> {
  const { task, model } = caller;
  const last = task.journal.last('turn');
  const { local, agent } = model.endpoint;
  if (!last?.usage.cachedTokens || local || agent || task.state.failing?.kind === 'overflow') return undefined;
  const sent = context.exchanges.filter(({ seq }) => seq < last.seq);
  if (sent.length < dropped || last.context.tokens > context.budget) return undefined;
  const bytes = context.exchanges.slice(sent.length).reduce((sum, { bytes }) => sum + bytes, 0);
  const tokens = Math.ceil(context.tokens - bytes * context.tokensPerByte);
  const request = await requestOf(caller, { ...context, exchanges: sent, tokens });
  return {
    ...request,
    force: false,
    messages: [...request.messages, { role: 'user', text: inlineSummaryRequest(context) }],
  };
}

/** Makes one request, if the budget allows it. An unusable reply is still billed, so its usage is journaled. */
async function tryToSummarise(caller: Caller, request: CallRequest): Promise<Summarised | Unanswered | Halt> {
  const { task, tools } = caller;
  const limit = outOfFunds(tools.family.budgetOf(task));
  if (limit) return ended(limit);
  const outcome = await callModel(caller, request);
  const { usage } = outcome;
  // A reply to the conversation itself may hold a block of code, which is a call and no summary.
  const mayHoldCode = task.settings.mode === 'codeact' && request.system !== SUMMARY_SYSTEM;
  const summary = 'reply' in outcome && usableSummary(mayHoldCode ? withBlockAsCall(outcome.reply) : outcome.reply);
  if (summary && usage) return { summary, usage };
  if (usage) task.note({ type: 'spent', usage });
  return 'failure' in outcome ? { failure: outcome.failure } : { usage: NO_USAGE };
}

/** A failure is returned for the workflow to retry, since no error of the provider's is a reason to lose the turns. */
export async function summarise(
  caller: Caller,
  context: Context,
  dropped: Exchange[],
): Promise<Summarised | Unanswered | Halt> {
  const { settings, journal } = caller.task;
  const cached = await fromTheCache(caller, context, dropped.length);
  if (cached) {
    const tried = await tryToSummarise(caller, cached);
    const mayDoBetter =
      !isHalt(tried) && ('failure' in tried ? ['overflow', 'final'].includes(tried.failure.kind) : !tried.summary);
    if (!mayDoBetter) return tried;
  }

  const about = { goal: settings.goal, before: journal.last('compaction') };
  let limitBytes = (context.budget / context.tokensPerByte) * 0.9;
  for (let tries = 1; ; tries++) {
    const text = summaryRequest(context, dropped, about, limitBytes);
    const promptTokens = Math.ceil(Buffer.byteLength(SUMMARY_SYSTEM + text) * context.tokensPerByte);
    const messages = [{ role: 'user' as const, text }];
    const tried = await tryToSummarise(caller, { system: SUMMARY_SYSTEM, messages, tools: [], promptTokens });
    if (isHalt(tried) || tries === TRIES) return tried;
    if ('failure' in tried ? tried.failure.kind !== 'overflow' : tried.summary) return tried;
    if ('failure' in tried) limitBytes = Math.min(limitBytes, Buffer.byteLength(text)) / 2;
  }
}
