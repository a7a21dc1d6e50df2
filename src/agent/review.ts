/**
 * The reviewer is a second loop, with a fresh context. Each of its model calls is journaled, so none is paid for twice.
 */

import { metricOf } from '../config/task-settings.js';
import type { StoredTask } from '../journal/task.js';
import { BYTES_PER_TOKEN } from '../model/meter.js';
import type { Message, Reply } from '../protocol/conversation.js';
import type { Review } from '../protocol/evidence.js';
import type { EntryOf } from '../protocol/journal.js';
import { keys } from '../protocol/keys.js';
import { outOfFunds } from '../task/limits.js';
import { parseJson } from '../text/json.js';
import { clip, oneLine } from '../text/strings.js';
import type { Toolbox } from '../tools/toolbox.js';
import { bytesOf, clipTogether } from './conversation.js';
import { type Agent, callModel, learned, learnWindow, type Unanswered } from './model-call.js';
import { briefOf, REVIEWER, ROUND_REVIEWER } from './review-brief.js';
import { look, reviewersToolbox, Verdict } from './review-tools.js';

const MOST_TURNS = 12;
const MOST_CALLS = 8;
/** The review ends after this many replies that neither read nor decide. */
const MOST_IDLE = 2;
/** Each time that a request is too long, the next is half the size. */
const MOST_OVERFLOWS = 4;
const LARGEST_BRIEF = 200_000;
const FINDINGS = { most: 20, length: 1000 };
const DECIDE = 'Call verdict now. If you cannot call tools, write only its arguments: {"accept": …, "findings": […]}';

type Turn = EntryOf<'review_turn'>;
type Outcome = Omit<Review, 'model'>;

const none = (why: string): Outcome => ({ verdict: 'none', findings: [], why: oneLine(why, 300) });

function turnsOf({ journal, state }: StoredTask): Turn[] {
  const turns: Turn[] = [];
  for (;;) {
    const next = journal.get('review_turn', keys.reviewTurn(state.turn, turns.length + 1));
    if (!next) return turns;
    turns.push(next);
  }
}

/** A model that cannot call tools may write its verdict out. */
function verdictIn({ calls, text }: Reply, toolbox: Toolbox): Outcome | undefined {
  const called = calls.filter(({ name }) => name === 'verdict').map((call) => toolbox.read(call, false));
  const written = calls.length === 0 ? [parseJson(text.slice(text.indexOf('{'), text.lastIndexOf('}') + 1))] : [];
  const given = [...called.map((call) => 'args' in call && call.args), ...written]
    .map((args) => Verdict.safeParse(args).data)
    .find(Boolean);
  if (!given) return undefined;
  const findings = given.findings
    .filter((each) => each.trim())
    .slice(0, FINDINGS.most)
    .map((each) => clip(each.trim(), FINDINGS.length));
  const unexplained = clip(text.trim(), FINDINGS.length) || 'The goal is not met. No reason was given.';
  return {
    verdict: given.accept ? 'accepted' : 'refused',
    findings: given.accept || findings.length > 0 ? findings : [unexplained],
  };
}

const isIdle = ({ calls }: Reply): boolean => !calls.some(({ name }) => name === 'read' || name === 'search');

/** Returns undefined while the review goes on. */
function outcomeOf(turns: Turn[], toolbox: Toolbox): Outcome | undefined {
  const replies = turns.flatMap(({ answered }) => answered?.reply ?? []);
  const { answered } = turns.at(-1) ?? {};
  const isSpent = replies.length >= MOST_TURNS || replies.filter(isIdle).length >= MOST_IDLE;
  return (
    answered && (verdictIn(answered.reply, toolbox) ?? (isSpent ? none('The reviewer gave no verdict.') : undefined))
  );
}

async function conclude(task: StoredTask, outcome: Outcome, model: string): Promise<string> {
  const { turn } = task.state;
  await task.record({ type: 'review', key: keys.stage(turn, 'review'), turn, ...outcome, model });
  return [outcome.verdict, outcome.why, ...(task.state.proof?.review?.findings ?? [])].filter(Boolean).join('\n');
}

/** Ends a review that cannot go on, when neither waiting nor a new key would help. */
export const endWithoutVerdict = (task: StoredTask, why: string): Promise<string> =>
  conclude(task, none(why), (task.settings.reviewer ?? task.settings).endpoint.model);

/**
 * Makes one model call, and journals the verdict if there is one by then. Returns a few words for the Temporal UI.
 * If the call fails, the workflow deals with that as it does for a turn.
 */
export async function review(agent: Agent): Promise<string | Unanswered> {
  const { task, tools, model } = agent;
  const toolbox = reviewersToolbox(tools);
  const earlier = turnsOf(task);
  if (!outcomeOf(earlier, toolbox)) {
    if (outOfFunds(tools.family.budgetOf(task)))
      return endWithoutVerdict(task, 'The limit of --max-tokens or --max-cost was reached.');
    const unanswered = await ask(agent, earlier, toolbox);
    if (unanswered) return unanswered;
  }
  const outcome = outcomeOf(turnsOf(task), toolbox);
  return outcome ? conclude(task, outcome, model.endpoint.model) : 'No verdict yet.';
}

/** The brief is journaled, so that every request of one review begins in the same way. */
async function brief({ task, tools }: Agent, bytes: number): Promise<string> {
  const key = keys.intent(keys.stage(task.state.turn, 'review'));
  if (!task.journal.has(key))
    await task.record({ type: 'intent', key, intent: await briefOf(task, tools.snapshots.shared, bytes) });
  return String(task.journal.get('intent', key)?.intent);
}

async function ask(agent: Agent, earlier: Turn[], toolbox: Toolbox): Promise<Unanswered | undefined> {
  const { task, tools, signal, model } = agent;
  const { turn } = agent.task.state;
  const key = keys.reviewTurn(turn, earlier.length + 1);
  const answered = earlier.flatMap((each) => each.answered ?? []);
  await learnWindow(agent);
  const overflows = earlier.filter(({ failed }) => failed?.kind === 'overflow').length;
  const maxBytes =
    (Math.min(model.contextTokens, learned(agent).window ?? Infinity) * BYTES_PER_TOKEN * 0.6) / 2 ** overflows;
  const opening = clip(await brief(agent, Math.min(maxBytes * 0.7, LARGEST_BRIEF)), maxBytes * 0.7);
  const results = clipTogether(
    answered.flatMap((each) => each.results),
    Math.max(1000, maxBytes - Buffer.byteLength(opening)),
  );
  const isLast = answered.length >= MOST_TURNS - 1;
  const mustDecide = isLast || answered.some(({ reply }) => isIdle(reply));
  const messages: Message[] = [
    { role: 'user', text: opening },
    ...answered.map(
      ({ reply }): Message => ({ role: 'assistant', reply, results: results.splice(0, reply.calls.length) }),
    ),
    ...(mustDecide ? [{ role: 'user' as const, text: DECIDE }] : []),
  ];
  const outcome = await callModel(agent, {
    system: metricOf(task.settings) ? ROUND_REVIEWER : REVIEWER,
    messages,
    tools: toolbox.specs,
    // llama.cpp can force a call, but not one to a given tool.
    force: isLast ? 'verdict' : mustDecide || undefined,
    cacheKey: 'dogged-review',
    promptTokens: Math.ceil(
      messages.reduce((sum, message) => sum + bytesOf(message), REVIEWER.length) / BYTES_PER_TOKEN,
    ),
  });
  if ('failure' in outcome) {
    const { failure, usage } = outcome;
    if (failure.kind !== 'overflow' || overflows >= MOST_OVERFLOWS) return outcome;
    await task.record({
      type: 'review_turn',
      key,
      turn,
      failed: { kind: failure.kind, message: failure.message },
      usage,
    });
    return undefined;
  }
  const { reply, usage } = outcome;
  const found: string[] = [];
  for (const [index, call] of verdictIn(reply, toolbox) ? [] : reply.calls.entries())
    found.push(
      index < MOST_CALLS
        ? await look(tools, call, keys.child(key, index + 1), signal)
        : `Not run: at most ${MOST_CALLS} calls in a reply.`,
    );
  await task.record({ type: 'review_turn', key, turn, answered: { reply, results: found }, usage });
  return undefined;
}
