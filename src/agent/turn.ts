/** A turn checks that the conversation fits, calls the model, and journals its reply. */
import { isSmallModel } from '../config/model-size.js';
import { LiveWriter } from '../journal/live.js';
import type { Halt } from '../protocol/halt.js';
import { keys } from '../protocol/keys.js';
import { BlockWatch, withBlockAsCall } from '../tools/codeact/blocks.js';
import { fittedContext } from './compaction.js';
import { manualTurn, turnWithoutModel, withGivenInputs } from './manual.js';
import { type Caller, callModel, learn, learned, learnWindow, type Unanswered } from './model-call.js';
import { preparePrompt } from './prepare.js';
import { requestOf } from './request.js';
import type { Context } from './window.js';

/** An overflow error that gives no size is used to guess the window only if the request was larger than this. */
const SMALLEST_GUESSED_WINDOW = 4000;

/** Returns undefined once the reply is in the journal. */
export async function takeTurn(caller: Caller, turn: number): Promise<Halt | Unanswered | { full: true } | undefined> {
  const { task } = caller;
  // A backlog's reviewer has no work to do, so it goes straight to the review of its answer.
  if (task.settings.role === 'review') return turnWithoutModel(task, turn, { text: 'All has landed.', calls: [] });
  await preparePrompt(caller);
  const { manual } = task.settings;
  if (manual && (turn > 1 || manual.missing.length === 0)) return manualTurn(task, turn, manual);

  const context = (await learnWindow(caller)) ?? (await fittedContext(caller));
  if (!('exchanges' in context)) return context;
  const unanswered = await request(caller, turn, context);
  const { failure } = unanswered ?? {};
  if (failure?.kind === 'overflow') {
    const window = failure.window ?? (context.tokens > SMALLEST_GUESSED_WINDOW ? context.tokens : undefined);
    if (window && window < (learned(caller).window ?? Infinity)) learn(caller, { window });
  }
  return unanswered;
}

/** Names the tool that the model must call, if any. A forced call takes a whole turn, so a strong model is spared it. */
function forced({ task, tools, model }: Caller, turn: number): string | undefined {
  const { manual, planning } = task.settings;
  if (manual) return manual.action;
  // A small model that is given the choice does not plan at all.
  const mustPlan = planning === 'first' && isSmallModel(model.endpoint) && !task.state.planned;
  const isFirstOfRound = turn === (task.state.rounds?.from ?? 0) + 1;
  const isDue = isFirstOfRound && (turn === 1 || !tools.snapshots.hasChanges);
  return mustPlan && isDue && tools.offered.toolbox.has('plan') ? 'plan' : undefined;
}

async function request(caller: Caller, turn: number, context: Context): Promise<Unanswered | undefined> {
  const { task, model } = caller;
  const { settings, journal } = task;
  const { manual, mode, limits } = settings;
  // A reply is not stopped early under a cost limit with no prices, since the provider's own count comes at its end.
  const block = mode === 'codeact' && (model.prices || model.listed || !limits.cost) ? new BlockWatch() : undefined;
  const live = new LiveWriter(task.folder.live, turn, task.mask);
  const reasoning = new LiveWriter(task.folder.liveReasoning, turn, task.mask);
  const began = Date.now();
  try {
    const outcome = await callModel(caller, {
      ...(await requestOf(caller, context)),
      lane: model.isFallback ? 'fallback' : 'work',
      force: forced(caller, turn),
      onReasoning: (text) => reasoning.write(text),
      onText(text) {
        live.write(text);
        block?.add(text, Date.now());
      },
      enough: () => block?.isOverdue(Date.now()) ?? false,
    });
    if ('failure' in outcome) return outcome;
    const { tokens, bytes, messages } = context;
    const cut = (journal.last('compaction')?.seq ?? 0) > (journal.last('turn')?.seq ?? 0);
    const ms = Date.now() - began;
    const reply = manual
      ? withGivenInputs(outcome.reply, manual)
      : mode === 'codeact'
        ? withBlockAsCall({ ...outcome.reply, text: block?.trim(outcome.reply.text, Date.now()) ?? outcome.reply.text })
        : outcome.reply;
    await task.record({
      type: 'turn',
      key: keys.turn(turn),
      turn,
      ...outcome,
      reply,
      fallback: model.isFallback ? model.endpoint.model : undefined,
      context: { tokens, bytes, messages, cut },
      ms,
    });
    return undefined;
  } finally {
    live.end();
    reasoning.end();
  }
}
