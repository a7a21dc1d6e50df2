/** These activities call a model: to take a turn, to compact the conversation, or to review an answer. */

import { existsSync } from 'node:fs';
import { compactIfDue, compactNow } from '../agent/compaction.js';
import { type Caller, noteFailure, type Unanswered } from '../agent/model-call.js';
import { tellTheModel, warnThePerson } from '../agent/news.js';
import { whyNoAnswer } from '../agent/nudges.js';
import { awaitPrecheck, tellOfPrecheck } from '../agent/precheck.js';
import { clearAway, review as takeReviewTurn } from '../agent/review/index.js';
import { takeTurn } from '../agent/turn.js';
import { roundsSoFar } from '../journal/rounds.js';
import { endingOf, mustHalt, readInbox } from '../journal/steering.js';
import type { StoredTask } from '../journal/task.js';
import { type Done, ended, failed, type Halt, isHalt, PREVIEW, STALE, waiting } from '../protocol/halt.js';
import { keys } from '../protocol/keys.js';
import type { Failed, ModelRef, Thought } from '../protocol/workflow.js';
import { limitReached } from '../task/limits.js';
import { clip } from '../text/strings.js';
import { summarise } from '../tools/calls.js';
import { hostedGuardrails } from '../tools/library/hosted.js';
import type { Family } from '../tools/tool.js';
import { refreshRefs } from './checkout.js';
import { withStatedWindow } from './model-window.js';
import type { OpenTask } from './open-task.js';
import { stageOf } from './prove.js';

const KEPT_JOBS = 50;

/** The fallback model takes the turns during an outage of the task's own model, unless `own` is set. */
function callerOf({ task, tools, history, effects, host }: OpenTask, own = false): Caller {
  const { fallback } = task.settings;
  const isOut = !own && (task.state.outage?.until ?? 0) > Date.now();
  const model = fallback && isOut ? { ...fallback, isFallback: true } : task.settings;
  return { task, tools, history, model, localModels: host.models, signal: effects.signal };
}

const hasBacklogWorked = ({ itemOf }: StoredTask['settings'], family: Family): boolean =>
  itemOf !== undefined && family.spentBy(itemOf).usage.outputTokens > 0;

async function recordFailure(caller: Caller, unanswered: Unanswered, began: number): Promise<{ value: Failed }> {
  const { task, model } = caller;
  const { failure } = unanswered;
  noteFailure(caller, unanswered);
  await task.journal.sync();
  const { turn, failing, waiting, outage } = task.state;
  return {
    value: {
      failure: { ...failure, message: clip(failure.message, PREVIEW) },
      tookMs: Date.now() - began,
      model: model.isReviewer ? undefined : task.settings.fallback && (model.isFallback ? 'fallback' : 'own'),
      // An item that begins during an outage waits it out, as the items before it would have.
      worked: turn > 0 || hasBacklogWorked(task.settings, caller.tools.family),
      heard: failing?.heard ?? false,
      inARow: failing?.count ?? 1,
      waits: waiting?.failures ?? 0,
      outages: outage?.count ?? 0,
    },
  };
}

export function think(open: OpenTask, { turn, own, seen }: ModelRef): Promise<Done<Thought>> {
  const { task, tools } = open;
  return open.effects.once(keys.turn(turn), async () => {
    if (!task.turn(turn)) {
      // A wake makes the workflow ask again, and it may have missed a failure. A new request would skip the back-off.
      if (open.lastFailure && open.lastFailure.seq > seen) return { value: open.lastFailure.value };
      const halt = await beforeTurn(open, turn);
      if (halt) return halt;
      open.cache.stop();
      const caller = await withStatedWindow(callerOf(open, own));
      const began = Date.now();
      const untaken = await takeTurn({ ...caller, onCached: (cached) => open.cache.keep(caller, cached) }, turn);
      if (untaken && 'failure' in untaken) {
        const { value } = await recordFailure(caller, untaken, began);
        open.lastFailure = { seq: task.state.seq, value };
        return { value };
      }
      if (untaken) return isHalt(untaken) ? untaken : { value: untaken };
    }
    const entry = turn === task.state.turn ? task.turn(turn) : undefined;
    if (!entry) return STALE;
    const { reply } = entry;
    const unpriced = entry.usage.cost === undefined && haltIfUnpriced(task, entry.fallback);
    if (unpriced) return unpriced;
    const unfinished = reply.calls.length > 0 || task.settings.manual ? undefined : whyNoAnswer(task, reply);
    return { value: { text: clip(reply.text, PREVIEW), calls: summarise(tools, entry), unfinished } };
  });
}

/**
 * Handles a reply whose cost is unknown.
 * If the person gave this task a cost limit, the task stops, since the limit cannot be enforced.
 * A default limit only causes a warning.
 */
function haltIfUnpriced(task: StoredTask, fallbackModel: string | undefined): Halt | undefined {
  const { limits, costFrom, endpoint, fallback, manual } = task.settings;
  if (!limits.cost) return undefined;
  if (!costFrom)
    return failed(
      'unknown_price',
      'The endpoint reports no cost, so --max-cost cannot hold. Put its prices in the config file.',
    );
  const { model, local } = (fallbackModel && fallback?.endpoint) || endpoint;
  if (!local && !manual)
    task.warn(`The cost of ${model} is unknown, so it does not count towards the limit of $${limits.cost}.`);
  return undefined;
}

async function beforeTurn(open: OpenTask, turn: number): Promise<Halt | undefined> {
  const { task, tools, todo, effects } = open;
  const ending = endingOf(task);
  if (ending) return ending;
  if (turn !== task.state.turn + 1 || task.isMidTurn || roundsSoFar(task.state, task.settings)?.isBetween) return STALE;
  // A message or an amendment may have cut the last answer's review short.
  await clearAway(task);
  await tools.snapshots.settled();
  if (turn === 1) await awaitPrecheck(task, effects.signal);
  if (turn === 2) tellOfPrecheck(task);
  warnThePerson(tools);
  // Other news goes in before the inbox, so that the person's messages are the last thing that the model reads.
  await tellTheModel(tools);
  await readInbox(task);
  const halt = (await mustHalt(task)) ?? (await hostedGuardrails(task, tools.extensions.guardrails, effects.signal));
  if (halt) return halt;
  // Since the workflow last looked, a limit may have been lowered, or others of the family may have spent the rest.
  const limit = limitReached(tools.family.budgetOf(task));
  const obstacle = limit ? ended(limit) : providerBackOff(task);
  if (obstacle) return obstacle;
  const { workspace } = task.settings;
  if (!existsSync(workspace))
    return failed('workspace_missing', `The workspace ${workspace} is gone. Put it back, then resume.`);
  if (turn > 1 && task.state.messageTurn === turn - 1) await refreshRefs(open);
  await todo.restore(task.state.plan);
  // Old command records are deleted.
  // The last turn's are kept in case the journal's tail is lost, and the latest jobs' are kept for `wait`.
  const { jobs } = task.state;
  tools.commands.forgetSoon((key) =>
    keys.isJob(key)
      ? Number(key.slice(4)) <= jobs - KEPT_JOBS && tools.commands.hasEnded(key)
      : Number.parseInt(key, 10) < turn - 1,
  );
  return undefined;
}

/** A back-off is in the journal, so it holds across restarts and wakes. Only `resume` cuts it short. */
function providerBackOff({ state }: StoredTask): Halt | undefined {
  const ms = (state.waiting?.until ?? 0) - Date.now();
  return ms > 0 ? waiting({ why: 'the provider', ms }) : undefined;
}

export function review(open: OpenTask, { turn, own }: ModelRef): Promise<Done<Failed | string>> {
  const { task } = open;
  return stageOf(open, turn, 'review', async () => {
    const halt = (await mustHalt(task)) ?? providerBackOff(task);
    if (halt) return halt;
    const { reviewer } = task.settings;
    const model = reviewer && { model: { ...reviewer, isReviewer: true } };
    const caller = await withStatedWindow({ ...callerOf(open, own), ...model });
    const began = Date.now();
    const done = await takeReviewTurn(caller);
    return typeof done === 'string' ? done : recordFailure(caller, done, began);
  });
}

export function compact(open: OpenTask, { own }: ModelRef): Promise<Done<Failed | { compacted: boolean }>> {
  return open.effects.once('compact', async () => {
    const caller = await withStatedWindow(callerOf(open, own));
    const began = Date.now();
    if (open.task.state.result) return { value: await compactNow(caller) };
    const done = endingOf(open.task) ?? (await compactIfDue(caller));
    return isHalt(done) ? done : 'failure' in done ? recordFailure(caller, done, began) : { value: done };
  });
}
