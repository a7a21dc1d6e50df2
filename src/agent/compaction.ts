/** Keeping the conversation within the window. The journal keeps all that the model no longer sees. */

import type { OpenTask } from '../activities/open-task.js';
import type { Failure } from '../model/complete.js';
import type { Usage } from '../protocol/conversation.js';
import type { Done, Halt } from '../protocol/halt.js';
import type { Entry } from '../protocol/journal.js';
import type { Model } from '../protocol/task.js';
import { addUsage, NO_USAGE } from '../protocol/usage.js';
import { preparePrompt, toolsOf } from '../tools/registry.js';
import type { Exchange } from './conversation.js';
import { callModel, learned } from './model-call.js';
import { recapOf, SUMMARY_SYSTEM, summaryRequest, usableSummary } from './summary.js';
import { type Context, contextOf, keepByCount, keepBySize } from './window.js';

const SUMMARY_TRIES = 3;
/** With less than this left for the conversation, no work can be done. */
const LEAST_ROOM_BYTES = 1000;

const windowOf = (task: OpenTask, model: Model): number =>
  Math.min(model.contextTokens, learned(task, model).window ?? Infinity);

async function measure(task: OpenTask, model: Model, entries?: Entry[]): Promise<Context> {
  const prompt = await preparePrompt(task);
  return contextOf(entries ?? task.journal.entries, prompt, toolsOf(task).specs, windowOf(task, model));
}

/** The context of the next request, compacted first if it is too large, or if `overflowed` says that it was. */
export async function fittedContext(
  task: OpenTask,
  model: Model,
  overflowed: boolean,
): Promise<Done<Context> | { failure: Failure }> {
  let context = await measure(task, model);
  if (context.roomBytes < LEAST_ROOM_BYTES) return tooLarge(task, model);
  const { maxMessages = Infinity } = task.settings;
  let forced = overflowed || task.state.compactRequested;
  while (context.exchanges.length > 0) {
    const { exchanges } = context;
    const byCount = context.messages > maxMessages ? keepByCount(exchanges, maxMessages) : exchanges.length;
    const bySize = forced || context.tokens > context.budget ? keepBySize(context) : exchanges.length;
    const keep = Math.min(byCount, bySize);
    if (keep === exchanges.length) break;
    const failure = await compact(task, model, context, keep);
    if (failure) return { failure };
    forced = false;
    context = await measure(task, model);
  }
  if (task.state.compactRequested) await task.record({ type: 'compact_requested', pending: false });
  return context.tokens > windowOf(task, model) ? tooLarge(task, model) : { value: context };
}

/** For a person who asks while the task is stopped. A failure is only reported, since nothing depends on it. */
export function compactNow(task: OpenTask): Promise<Done<string>> {
  return task.once('compact', async () => {
    if (!task.state.compactRequested) return { value: 'Compacted.' };
    const model = task.settings;
    const context = await measure(task, model);
    const failure =
      context.exchanges.length < 2
        ? { message: 'The conversation is too short.' }
        : await compact(task, model, context, keepBySize(context));
    if (!failure) return { value: 'Compacted.' };
    const message = `Not compacted. ${failure.message}`;
    await task.record({ type: 'warning', message }, { type: 'compact_requested', pending: false });
    return { value: message };
  });
}

async function compact(task: OpenTask, model: Model, context: Context, keep: number): Promise<Failure | undefined> {
  const dropped = context.exchanges.slice(0, context.exchanges.length - keep);
  const trimOnly = task.settings.maxMessages !== undefined;
  const { summary, usage, failure } = trimOnly ? { usage: NO_USAGE } : await summarise(task, model, context, dropped);
  if (failure) {
    await task.record({ type: 'failure', message: failure.message, usage });
    return failure;
  }
  if (!summary && !trimOnly) {
    task.note({
      type: 'warning',
      message: 'The model wrote no usable summary, so the oldest turns were trimmed instead.',
    });
  }
  const { state, journal } = task;
  const keepFrom = context.exchanges[dropped.length]?.seq ?? state.seq + 1;
  const recap = recapOf(context, keep, { before: journal.last('compaction'), summary, plan: state.plan });
  const draft = {
    type: 'compaction',
    keepFrom,
    ...recap,
    usage,
    tokens: { before: context.tokens, after: 0 },
  } as const;
  const kept = journal.entries.filter(({ seq }) => seq >= keepFrom);
  const { tokens: after } = await measure(task, model, [...kept, { ...draft, seq: Infinity, at: 0 }]);
  await task.record({ ...draft, tokens: { before: context.tokens, after } });
  return undefined;
}

interface Summarised {
  summary?: string;
  usage: Usage;
  /** No error of the provider's is a reason to lose the turns. */
  failure?: Failure;
}

async function summarise(task: OpenTask, model: Model, context: Context, dropped: Exchange[]): Promise<Summarised> {
  const about = { goal: task.settings.goal, before: task.journal.last('compaction') };
  let limitBytes = (context.budget / context.tokensPerByte) * 0.9;
  let usage = NO_USAGE;
  for (let tries = 1; tries <= SUMMARY_TRIES; tries++) {
    const text = summaryRequest(context, dropped, about, limitBytes);
    const promptTokens = Math.ceil(Buffer.byteLength(SUMMARY_SYSTEM + text) * context.tokensPerByte);
    const outcome = await callModel(task, model, {
      system: SUMMARY_SYSTEM,
      messages: [{ role: 'user', text }],
      tools: [],
      promptTokens,
    });
    if ('reply' in outcome) {
      usage = addUsage(usage, outcome.usage);
      const summary = usableSummary(outcome.reply);
      if (summary) return { summary, usage };
    } else if (outcome.failure.kind === 'overflow' && tries < SUMMARY_TRIES)
      limitBytes = Math.min(limitBytes, Buffer.byteLength(text)) / 2;
    else return { usage, failure: outcome.failure };
  }
  return { usage };
}

async function tooLarge(task: OpenTask, model: Model): Promise<Halt> {
  const { instructions, opening } = await preparePrompt(task);
  const parts = Object.entries({
    ...instructions,
    'the goal': opening.length,
    'the tools': JSON.stringify(toolsOf(task).specs).length,
  });
  const [name, size] = parts.reduce((largest, part) => (part[1] > largest[1] ? part : largest));
  const message =
    `The prompt leaves no room to work in a context window of ${windowOf(task, model)} tokens. Its largest part is ${name}, at ${size} characters. ` +
    'Shorten that, or resume with a larger window (DOGGED_MAX_CONTEXT_TOKENS) or model.';
  return { ending: { stoppedBy: 'error', reason: 'context_overflow', message } };
}
