/** Asking the model for a summary of the turns that compaction drops. */
import type { Failure, Usage } from '../protocol/conversation.js';
import { addUsage, NO_USAGE } from '../protocol/usage.js';
import { withBlockAsCall } from '../tools/codeact/blocks.js';
import type { Exchange } from './conversation.js';
import { type Agent, type AgentRequest, callModel } from './model-call.js';
import { requestOf } from './request.js';
import { SUMMARY_SYSTEM, summaryAside, summaryRequest, usableSummary } from './summary.js';
import type { Context } from './window.js';

const TRIES = 3;

interface Summarised {
  summary?: string;
  usage: Usage;
  /** No error of the provider's is a reason to lose the turns. */
  failure?: Failure;
}

/**
 * The last request again, which is known to fit, with the question at its end. That is cheap only where the provider
 * has it in its cache. A local model costs nothing, and would more likely go on with the task.
 */
async function fromTheCache(agent: Agent, context: Context, dropped: number): Promise<AgentRequest | undefined> {
  const { task, model } = agent;
  const last = task.journal.last('turn');
  if (!last?.usage.cachedTokens || model.endpoint.local || task.state.failing?.kind === 'overflow') return undefined;
  const sent = context.exchanges.filter(({ seq }) => seq < last.seq);
  if (sent.length < dropped || last.context.tokens > context.budget) return undefined;
  const bytes = context.exchanges.slice(sent.length).reduce((sum, { bytes }) => sum + bytes, 0);
  const tokens = Math.ceil(context.tokens - bytes * context.tokensPerByte);
  const request = await requestOf(agent, { ...context, exchanges: sent, tokens });
  return { ...request, force: false, messages: [...request.messages, { role: 'user', text: summaryAside(context) }] };
}

export async function summarise(agent: Agent, context: Context, dropped: Exchange[]): Promise<Summarised> {
  const { settings, journal } = agent.task;
  let usage = NO_USAGE;
  const cached = await fromTheCache(agent, context, dropped.length);
  if (cached) {
    const outcome = await callModel(agent, cached);
    if ('reply' in outcome) {
      usage = outcome.usage;
      const summary = usableSummary(settings.mode === 'codeact' ? withBlockAsCall(outcome.reply) : outcome.reply);
      if (summary) return { summary, usage };
    } else if (outcome.failure.kind !== 'overflow' && outcome.failure.kind !== 'final')
      return { usage, failure: outcome.failure };
  }

  const about = { goal: settings.goal, before: journal.last('compaction') };
  let limitBytes = (context.budget / context.tokensPerByte) * 0.9;
  for (let tries = 1; tries <= TRIES; tries++) {
    const text = summaryRequest(context, dropped, about, limitBytes);
    const promptTokens = Math.ceil(Buffer.byteLength(SUMMARY_SYSTEM + text) * context.tokensPerByte);
    const outcome = await callModel(agent, {
      system: SUMMARY_SYSTEM,
      messages: [{ role: 'user', text }],
      tools: [],
      promptTokens,
    });
    if ('reply' in outcome) {
      usage = addUsage(usage, outcome.usage);
      const summary = usableSummary(outcome.reply);
      if (summary) return { summary, usage };
    } else if (outcome.failure.kind === 'overflow' && tries < TRIES)
      limitBytes = Math.min(limitBytes, Buffer.byteLength(text)) / 2;
    else return { usage, failure: outcome.failure };
  }
  return { usage };
}
