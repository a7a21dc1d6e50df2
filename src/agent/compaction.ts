/** This module keeps the conversation within the window. The journal still has whatever the model no longer sees. */

import { presumedQuirks } from '../model/quirks.js';
import { failed, type Halt, isHalt } from '../protocol/halt.js';
import type { Entry } from '../protocol/journal.js';
import { NO_USAGE } from '../protocol/usage.js';
import { planShortening, type Shortening } from './masking.js';
import { type Caller, learned, noteFailure, type Unanswered } from './model-call.js';
import { preparePrompt } from './prepare.js';
import { summarise } from './summarise.js';
import { recapOf } from './summary.js';
import { type Context, contextOf, keepByCount, keepBySize } from './window.js';

/** With less than this left for the conversation, no work can be done. */
const LEAST_CONVERSATION_BYTES = 1000;

const windowOf = (caller: Caller): number => Math.min(caller.model.contextTokens, learned(caller).window ?? Infinity);

const bindsReasoning = (caller: Caller): boolean =>
  Boolean({ ...presumedQuirks(caller.model.endpoint), ...learned(caller).quirks }.boundReasoning);

async function measure(caller: Caller, entries?: Entry[]): Promise<Context> {
  const prompt = await preparePrompt(caller);
  const { task, tools } = caller;
  return contextOf(
    entries ?? task.journal.entries,
    prompt,
    tools.offered.specs,
    windowOf(caller),
    bindsReasoning(caller),
  );
}

/**
 * Plans how to shorten old turns before the window is full.
 * That is done only if the model can read the output again, and the person has not turned it off.
 */
function compactionPlan(caller: Caller, { exchanges, tokens, budget }: Context): Shortening | undefined {
  const { settings, prompt, journal } = caller.task;
  // An agent's session holds the old output, whatever we would send.
  if (settings.keepOutput || settings.maxMessages || caller.model.endpoint.agent) return undefined;
  const shortening = planShortening(exchanges, {
    isCached: journal.entries.some((entry) => entry.type === 'turn' && entry.usage.cachedTokens > 0),
    bindsReasoning: bindsReasoning(caller),
    isFull: tokens > budget,
  });
  return shortening && prompt && caller.tools.toolboxWith(prompt).has('read') ? shortening : undefined;
}

/** Says how many of the latest exchanges may stay. */
function toKeep(caller: Caller, context: Context, overflowed = false): number {
  const { settings, state } = caller.task;
  const { exchanges, messages, tokens, budget } = context;
  if (exchanges.length === 0) return 0;
  const shortening = compactionPlan(caller, context);
  return Math.min(
    exchanges.length,
    shortening?.by === 'summary' ? shortening.keep : Infinity,
    messages > (settings.maxMessages ?? Infinity) ? keepByCount(exchanges, settings.maxMessages ?? 0) : Infinity,
    overflowed || state.compactRequested || tokens > budget ? keepBySize(context) : Infinity,
  );
}

/** Returns the context of the next request, unless it must be compacted first or can never fit. */
export async function fittedContext(caller: Caller): Promise<Context | { full: true } | Halt> {
  const { task } = caller;
  let context = await measure(caller);
  const shortening = compactionPlan(caller, context);
  if (shortening?.by === 'mask' && !task.state.compactRequested) {
    task.note({ type: 'masked', before: context.exchanges.at(-shortening.keep)?.seq ?? 0 });
    context = await measure(caller);
  }
  if (context.availableBytes < LEAST_CONVERSATION_BYTES) return tooLarge(caller);
  if (toKeep(caller, context) < context.exchanges.length) return { full: true };
  if (task.state.compactRequested) await task.record({ type: 'compact_requested', pending: false });
  return context.tokens > windowOf(caller) ? tooLarge(caller) : context;
}

/** The journal says whether compaction is due, so that a retry drops nothing more. */
export async function compactIfDue(caller: Caller): Promise<Unanswered | Halt | { compacted: boolean }> {
  const context = await measure(caller);
  const keep = toKeep(caller, context, caller.task.state.failing?.kind === 'overflow');
  if (context.availableBytes < LEAST_CONVERSATION_BYTES || keep === context.exchanges.length)
    return { compacted: false };
  return (await compact(caller, context, keep)) ?? { compacted: true };
}

/** Compacts a stopped task at a person's request. A failure is only reported, since nothing depends on it. */
export async function compactNow(caller: Caller): Promise<{ compacted: boolean }> {
  const { task } = caller;
  if (!task.state.compactRequested) return { compacted: false };
  const context = await measure(caller);
  const isShort = context.exchanges.length < 2;
  const obstacle = isShort ? undefined : await compact(caller, context, keepBySize(context));
  if (!isShort && !obstacle) return { compacted: true };
  let why: string | undefined = 'The conversation is too short.';
  if (obstacle && 'failure' in obstacle) {
    noteFailure(caller, obstacle);
    why = obstacle.failure.message;
  } else if (obstacle?.status === 'ended') why = obstacle.ending.message;
  const message = `Not compacted. ${why}`;
  await task.record({ type: 'warning', message }, { type: 'compact_requested', pending: false });
  return { compacted: false };
}

async function compact(caller: Caller, context: Context, keep: number): Promise<Unanswered | Halt | undefined> {
  const { task } = caller;
  const dropped = context.exchanges.slice(0, context.exchanges.length - keep);
  const trimOnly = task.settings.maxMessages !== undefined;
  const summarised = trimOnly ? { summary: undefined, usage: NO_USAGE } : await summarise(caller, context, dropped);
  if (isHalt(summarised) || 'failure' in summarised) return summarised;
  const { summary, usage } = summarised;
  if (!summary && !trimOnly) {
    task.note({
      type: 'warning',
      message: 'The model wrote no usable summary, so the oldest turns were trimmed instead.',
    });
  }
  const { state, journal } = task;
  const keepFrom = context.exchanges[dropped.length]?.seq ?? state.seq + 1;
  const guidance = journal.entries.flatMap(
    (entry) => (entry.type === 'action' && entry.seq < keepFrom && entry.guidance) || [],
  );
  const recap = recapOf(context, keep, { before: journal.last('compaction'), summary, plan: state.plan, guidance });
  const draft = {
    type: 'compaction',
    keepFrom,
    ...recap,
    usage,
    tokens: { before: context.tokens, after: 0 },
  } as const;
  const kept = journal.entries.filter(({ seq }) => seq >= keepFrom);
  const { tokens: after } = await measure(caller, [...kept, { ...draft, seq: Infinity, at: 0 }]);
  await task.record({ ...draft, tokens: { before: context.tokens, after } });
  return undefined;
}

async function tooLarge(caller: Caller): Promise<Halt> {
  const { instructions, opening } = await preparePrompt(caller);
  const parts = Object.entries({
    ...instructions,
    'the goal': opening.length,
    'the tools': JSON.stringify(caller.tools.offered.specs).length,
  });
  const [name, size] = parts.reduce((largest, part) => (part[1] > largest[1] ? part : largest));
  const message =
    `The prompt leaves no room to work in a context window of ${windowOf(caller)} tokens. Its largest part is ${name}, at ${size} characters. ` +
    'Shorten that, or resume with a larger window (DOGGED_MAX_CONTEXT_TOKENS) or model.';
  return failed('context_overflow', message);
}
