/** One turn: read the inbox, fit the window, call the model, journal its reply. */

import { existsSync } from 'node:fs';
import { goalVerdicts } from '../activities/check.js';
import { withFallback } from '../activities/fallback.js';
import type { OpenTask } from '../activities/open-task.js';
import { stepsOpen } from '../activities/progress.js';
import { honourWait, setback } from '../activities/retry.js';
import { LiveWriter } from '../journal/live.js';
import { endingOf, mustHalt, readLetters } from '../journal/steering.js';
import type { Failure } from '../model/complete.js';
import { fingerprint } from '../os/hash.js';
import { type Done, type Halt, PREVIEW, STALE } from '../protocol/halt.js';
import { keys } from '../protocol/keys.js';
import type { Ending, Model } from '../protocol/task.js';
import type { ReplySummary } from '../protocol/workflow.js';
import { clip } from '../text/strings.js';
import { summarise } from '../tools/calls.js';
import { asPlainMessages, BlockWatch, withBlockAsCall } from '../tools/codeact/blocks.js';
import { hostedGuardrails } from '../tools/library/hosted.js';
import { preparePrompt, toolsOf } from '../tools/registry.js';
import { fittedContext } from './compaction.js';
import { manualTurn, withGivenInputs } from './manual.js';
import { callModel, learn, learned, learnWindow } from './model-call.js';
import { whyUnfinished } from './nudges.js';
import type { Context } from './window.js';

const MAX_OVERFLOWS = 3;
const KEPT_JOBS = 50;
/** A refusal that gives no size is believed only if the request was at least this large. */
const SMALLEST_GUESSED_WINDOW = 4000;

const failed = (reason: Ending['reason'], message: string): Halt => ({
  ending: { stoppedBy: 'error', reason, message },
});

export function think(task: OpenTask, turn: number): Promise<Done<ReplySummary>> {
  return task.once(keys.turn(turn), async () => {
    const halt = task.turn(turn) ? undefined : await takeTurn(task, turn);
    const entry = turn === task.state.turn ? task.turn(turn) : undefined;
    if (!entry) return halt ?? STALE;
    const { reply } = entry;
    const { checks, limits, manual } = task.settings;
    if (limits.cost && entry.usage.cost === undefined) {
      return failed(
        'unknown_price',
        'The endpoint reports no cost, so --max-cost cannot hold. Put its prices in the config file.',
      );
    }
    const unfinished =
      reply.calls.length > 0 || manual ? undefined : whyUnfinished(reply, task.journal.entries, checks.length > 0);
    return { value: { text: clip(reply.text, PREVIEW), calls: summarise(task, entry), unfinished } };
  });
}

async function takeTurn(task: OpenTask, turn: number): Promise<Halt | undefined> {
  const ending = endingOf(task);
  if (ending) return ending;
  if (turn !== task.state.turn + 1 || task.isMidTurn) return STALE;
  await readLetters(task);
  const halt = (await mustHalt(task)) ?? (await hostedGuardrails(task));
  if (halt) return halt;
  honourWait(task);
  const { workspace } = task.settings;
  if (!existsSync(workspace))
    return failed('workspace_missing', `The workspace ${workspace} is gone. Put it back, then resume.`);
  await task.todo.restore(task.state.plan);
  forgetOldCommands(task);
  await preparePrompt(task);
  const { manual } = task.settings;
  if (manual && (turn > 1 || manual.missing.length === 0)) return manualTurn(task, turn, manual);

  const taken = await withFallback(task, (model) => fittedRequest(task, model, turn));
  if ('failure' in taken) return setback(task, taken.failure);
  return 'value' in taken ? undefined : taken;
}

async function fittedRequest(
  task: OpenTask,
  model: Model,
  turn: number,
): Promise<Done<undefined> | { failure: Failure }> {
  const unserved = await learnWindow(task, model);
  if (unserved) return { failure: unserved };
  for (let overflows = 0; ; overflows++) {
    const context = await fittedContext(task, model, overflows > 0);
    if (!('value' in context)) return context;
    const failure = await request(task, model, turn, context.value);
    if (!failure) return { value: undefined };
    if (failure.kind !== 'overflow' || overflows === MAX_OVERFLOWS) return { failure };
    const { tokens } = context.value;
    const window = failure.window ?? (tokens > SMALLEST_GUESSED_WINDOW ? tokens : undefined);
    if (window && window < (learned(task, model).window ?? Infinity)) learn(task, model, { window });
  }
}

/** The last turn's records stay, in case the journal's tail is lost. So do the latest jobs', for `wait`. */
function forgetOldCommands({ commands, state }: OpenTask): void {
  commands.forgetSoon((key) =>
    key.startsWith('job-')
      ? Number(key.slice(4)) <= state.jobs - KEPT_JOBS && commands.hasEnded(key)
      : Number.parseInt(key, 10) < state.turn,
  );
}

function forced(task: OpenTask, turn: number): string | true | undefined {
  const { manual, planning } = task.settings;
  if (manual) return manual.action;
  if (turn === 1) return planning === 'first' && toolsOf(task).toolbox.has('plan') ? 'plan' : undefined;
  // It talks instead of acting. Only once in a row, so that it can still say that the goal cannot be met.
  const nudge = task.journal.get('nudge', keys.nudge(turn - 1));
  if (nudge?.cause !== 'not_done' || task.state.sentBack.idle !== 1) return undefined;
  return stepsOpen(task) > 0 || goalVerdicts(task, turn - 1).some((verdict) => verdict?.passed === false) || undefined;
}

async function request(task: OpenTask, model: Model, turn: number, context: Context): Promise<Failure | undefined> {
  const { settings, journal } = task;
  const { manual, mode, limits } = settings;
  // A cost limit with no prices needs the provider's own count, which comes last.
  const block = mode === 'codeact' && (model.prices || model.listed || !limits.cost) ? new BlockWatch() : undefined;
  const history = [context.first, ...context.exchanges.map(({ message }) => message)];
  const live = new LiveWriter(task.folder.live, turn);
  const began = Date.now();
  try {
    const outcome = await callModel(task, model, {
      system: (await preparePrompt(task)).system,
      messages: mode === 'codeact' ? history.flatMap(asPlainMessages) : history,
      history: task.history,
      // It tells the provider nothing about the task.
      cacheKey: `dogged-${fingerprint(settings.id, task.state.createdAt).toString(16)}`,
      tools: toolsOf(task).specs,
      force: forced(task, turn),
      serial: settings.serial,
      promptTokens: context.tokens,
      onText(text) {
        live.write(text);
        block?.add(text, Date.now());
      },
      enough: () => block?.isOverdue(Date.now()) ?? false,
    });
    if ('failure' in outcome) return outcome.failure;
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
  }
}
