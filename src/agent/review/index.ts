/**
 * The reviewer is a second loop, with a fresh context for each part of the diff. It takes one step at a time, which is a
 * model call or a tool call. Each is journaled, so none is paid for or started twice.
 */
import { usesAgent } from '../../config/task-settings.js';
import type { StoredTask } from '../../journal/task.js';
import { forgetSession, laneFolder } from '../../model/agents/hosts.js';
import { BYTES_PER_TOKEN } from '../../model/meter.js';
import { keys } from '../../protocol/keys.js';
import { withTotal } from '../../protocol/usage.js';
import { outOfFunds, withReserveReleased } from '../../task/limits.js';
import { labelOf, oneLine } from '../../text/strings.js';
import { type Caller, callModel, learned, learnWindow, type Unanswered } from '../model-call.js';
import { nextBrief } from './brief.js';
import { OVERHEAD_TOKENS, tokensLeft } from './funds.js';
import { isOver, judgedIn, type Part, partUnderWay, reviewSoFar, type SoFar, unreadIn } from './parts.js';
import { messagesOf, requestOf, tokensIn } from './request.js';
import { discardCheckout } from './shell.js';
import { look, toolboxOf } from './tools.js';
import { merged, none, type Outcome } from './verdict.js';

const MOST_CALLS = 8;
/** Each time that a request is too long, the next is half the size. */
const MOST_OVERFLOWS = 4;
/** A request takes this share of the window, which leaves space for the reply and for text that is dense in tokens. */
const SHARE_OF_WINDOW = 0.6;
const LARGEST_REQUEST_BYTES = 320_000;
const SHARE_OF_BRIEF = 0.65;
const RESULT_BYTES = { least: 500, most: 40_000 };

/**
 * Takes the next step, and journals the verdict if there is one by then. Returns a few words for the Temporal UI.
 * If a model call fails, the workflow deals with that as it does for a turn.
 */
export async function review(caller: Caller): Promise<string | Unanswered> {
  const { task, tools, model } = caller;
  const soFar = reviewSoFar(task);
  if (!isOver(soFar)) {
    const limit = outOfFunds(withReserveReleased(tools.family.budgetOf(task)));
    if (limit) return conclude(task, model.endpoint.model, none(limit.message ?? limit.reason));
    await learnWindow(caller);
    const part = partUnderWay(soFar) ?? (await beginPart(caller, soFar));
    const done = (await runNextCall(caller, soFar, part)) ?? (await ask(caller, soFar, part));
    if (done) return done;
  }
  return isOver(reviewSoFar(task)) ? conclude(task, model.endpoint.model) : 'No verdict yet.';
}

/** Ends a review that cannot go on, when neither waiting nor a new key would help. */
export const endWithoutVerdict = (task: StoredTask, why: string): Promise<string> =>
  conclude(task, (task.settings.reviewer ?? task.settings).endpoint.model, none(why));

/** Removes what the latest part worked with: its checkout, and its session if the reviewer is an agent. */
export async function clearAway(task: StoredTask): Promise<void> {
  await discardCheckout(task);
  if (usesAgent(task.settings)) await forgetSession(laneFolder(task.folder.path, 'review'));
}

/** `unjudged` stands for the parts that have no verdict. What the others found still counts. */
async function conclude(task: StoredTask, model: string, unjudged?: Outcome): Promise<string> {
  const { turn, proof } = task.state;
  const soFar = reviewSoFar(task);
  const outcome = merged([...soFar.parts.map((part) => part.outcome), unjudged].flatMap((each) => each ?? []));
  const unread = unreadIn(soFar);
  await clearAway(task);
  await task.record({
    type: 'review',
    key: keys.stage(turn, 'review'),
    turn,
    tree: proof?.tree,
    ...outcome,
    model,
    unread: unread.length > 0 ? unread : undefined,
  });
  return [outcome.verdict, outcome.why, ...(task.state.proof?.review?.findings ?? [])].filter(Boolean).join('\n');
}

const overflowsIn = ({ parts }: SoFar): number => parts.filter(({ overflowed }) => overflowed).length;

function requestBytes(caller: Caller, soFar: SoFar): number {
  const window = Math.min(caller.model.contextTokens, learned(caller).window ?? Infinity);
  return Math.min(window * BYTES_PER_TOKEN * SHARE_OF_WINDOW, LARGEST_REQUEST_BYTES) / 2 ** overflowsIn(soFar);
}

const spaceForResults = (caller: Caller, soFar: SoFar, { brief }: Part): number =>
  requestBytes(caller, soFar) - Buffer.byteLength(brief.text);

async function beginPart(caller: Caller, soFar: SoFar): Promise<Part> {
  const { task, tools, model } = caller;
  const number = soFar.parts.length + 1;
  const affordableBytes = (await tokensLeft(tools.family.budgetOf(task), model)) * BYTES_PER_TOKEN;
  await clearAway(task);
  const intent = await nextBrief(tools, judgedIn(soFar), requestBytes(caller, soFar) * SHARE_OF_BRIEF, affordableBytes);
  await task.record({ type: 'intent', key: keys.reviewBrief(task.state.turn, number), intent });
  // The journal's copy is the one to send, since it has no secret in it.
  const part = partUnderWay(reviewSoFar(task));
  if (!part) throw new Error("The review's brief was not journaled.");
  return part;
}

/** Returns undefined if every call of the latest reply has its result. */
async function runNextCall(caller: Caller, soFar: SoFar, part: Part): Promise<string | undefined> {
  const { task, tools, signal } = caller;
  const calls = part.exchanges.at(-1)?.calls ?? [];
  const next = calls.find(({ result }) => !result);
  if (!next) return undefined;
  const { key, call } = next;
  const share = Math.floor(spaceForResults(caller, soFar, part) / Math.min(calls.length, MOST_CALLS));
  const bytes = Math.max(RESULT_BYTES.least, Math.min(share, RESULT_BYTES.most));
  const looked =
    calls.indexOf(next) < MOST_CALLS
      ? await look(call, { tools, part, key, bytes, signal })
      : { output: `Not run: at most ${MOST_CALLS} calls in a reply.` };
  await task.record({ type: 'review_turn', key, turn: task.state.turn, part: part.number, looked });
  return oneLine(labelOf({ name: call.name, subject: call.arguments }), 200);
}

async function ask(caller: Caller, soFar: SoFar, part: Part): Promise<Unanswered | undefined> {
  const { task, tools, model } = caller;
  const { turn } = task.state;
  const messages = messagesOf(part, spaceForResults(caller, soFar, part));
  const { usage: lastUsage } = part.exchanges.at(-1) ?? {};
  const tokens = Math.max(tokensIn(messages) + OVERHEAD_TOKENS, lastUsage ? withTotal(lastUsage).totalTokens : 0);
  // The reviewer may look further only if the funds cover this request, the one after it, and the other parts.
  const needed = 2 * tokens + part.brief.laterBytes / BYTES_PER_TOKEN;
  const isShortOfFunds = needed > (await tokensLeft(tools.family.budgetOf(task), model));
  const { specs } = toolboxOf(task.settings, part);
  const outcome = await callModel(caller, requestOf(task.settings, part, { messages, tools: specs, isShortOfFunds }));

  const key = keys.reviewTurn(turn, soFar.requests + 1);
  const entry = { type: 'review_turn', key, turn, part: part.number, usage: outcome.usage } as const;
  if (!('failure' in outcome)) {
    await task.record({ ...entry, answered: { reply: outcome.reply } });
    return undefined;
  }
  const { kind, message } = outcome.failure;
  if (kind !== 'overflow' || overflowsIn(soFar) >= MOST_OVERFLOWS) return outcome;
  await task.record({ ...entry, failed: { kind, message } });
  return undefined;
}
