/** The reviewer: the loop again, with a fresh context. Each of its model calls is journaled, so none is paid for twice. */

import { metricOf } from '../config/task-settings.js';
import type { StoredTask } from '../journal/task.js';
import type { Failure, Message, Reply } from '../protocol/conversation.js';
import type { Review } from '../protocol/evidence.js';
import { type Halt, waiting } from '../protocol/halt.js';
import type { EntryOf } from '../protocol/journal.js';
import { keys } from '../protocol/keys.js';
import type { Model } from '../protocol/task.js';
import { parseJson } from '../text/json.js';
import { clip, oneLine } from '../text/strings.js';
import type { Toolbox } from '../tools/toolbox.js';
import { bytesOf, clipTogether } from './conversation.js';
import { type Agent, callModel, learned, learnWindow } from './model-call.js';
import { briefOf, REVIEWER, ROUND_REVIEWER } from './review-brief.js';
import { look, reviewersToolbox, Verdict } from './review-tools.js';
import { BYTES_PER_TOKEN } from './window.js';

const MOST_TURNS = 12;
const MOST_CALLS = 8;
/** Replies that neither read nor decide. */
const MOST_IDLE = 2;
const MOST_FAILURES = 7;
const FIRST_WAIT_MS = 500;
const LONGEST_WAIT_MS = 600_000;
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

/** Nothing while the review goes on. */
function outcomeOf(turns: Turn[], toolbox: Toolbox): Outcome | undefined {
  const replies = turns.flatMap(({ answered }) => answered?.reply ?? []);
  const { answered, failed } = turns.at(-1) ?? {};
  if (failed) return failed.nextAt === undefined ? none(failed.message) : undefined;
  const isSpent = replies.length >= MOST_TURNS || replies.filter(isIdle).length >= MOST_IDLE;
  return (
    answered && (verdictIn(answered.reply, toolbox) ?? (isSpent ? none('The reviewer gave no verdict.') : undefined))
  );
}

/** When to try again, if at all. */
function nextAt(failure: Failure, failures: number, hasAnother: boolean): number | undefined {
  const mayPass = ['retry', 'unreachable', 'garbled', 'overflow'].includes(failure.kind);
  if (failures >= MOST_FAILURES || !(mayPass || hasAnother)) return undefined;
  const backOff = failure.kind === 'overflow' || !mayPass ? 0 : FIRST_WAIT_MS * 2 ** (failures - 1);
  const waitMs = (failure.kind === 'retry' && failure.afterMs) || backOff;
  return waitMs > LONGEST_WAIT_MS ? undefined : Date.now() + waitMs;
}

/** With no model of its own, it takes the task's, and by turns its fallback if that fails. */
function modelOf({ settings, state }: StoredTask, failures: number): Model {
  const { reviewer, fallback } = settings;
  if (reviewer) return { ...reviewer, isReviewer: true };
  const isOut = (state.outage?.until ?? 0) > Date.now();
  return fallback && isOut !== (failures % 2 === 1) ? { ...fallback, isFallback: true } : settings;
}

/** Makes one model call, and journals the verdict if there is one by then. Gives a few words on how it stands. */
export async function review(given: Omit<Agent, 'model'>): Promise<string | Halt> {
  const { task, tools } = given;
  const { turn, usage } = task.state;
  const { tokens, cost } = task.settings.limits;
  const toolbox = reviewersToolbox(tools);
  const earlier = turnsOf(task);
  const agent = { ...given, model: modelOf(task, earlier.filter(({ failed }) => failed).length) };
  const isOverBudget =
    usage.inputTokens + usage.outputTokens >= (tokens ?? Infinity) || (usage.cost ?? 0) >= (cost ?? Infinity);
  let outcome =
    outcomeOf(earlier, toolbox) ??
    (isOverBudget ? none('The limit of --max-tokens or --max-cost was reached.') : undefined);
  if (!outcome) {
    const ms = (earlier.at(-1)?.failed?.nextAt ?? 0) - Date.now();
    if (ms > 0) return waiting({ why: "the reviewer's provider", ms });
    await ask(agent, earlier, toolbox);
    outcome = outcomeOf(turnsOf(task), toolbox);
  }
  if (!outcome) return turnsOf(task).at(-1)?.failed?.message ?? 'No verdict yet.';
  await task.record({
    type: 'review',
    key: keys.stage(turn, 'review'),
    turn,
    ...outcome,
    model: agent.model.endpoint.model,
  });
  return [outcome.verdict, outcome.why, ...(task.state.proof?.review?.findings ?? [])].filter(Boolean).join('\n');
}

/** It is journaled, so that every request of one review begins alike. */
async function brief({ task, tools }: Agent, bytes: number): Promise<string> {
  const key = keys.intent(keys.stage(task.state.turn, 'review'));
  if (!task.journal.has(key))
    await task.record({ type: 'intent', key, intent: await briefOf(task, tools.snapshots.shared, bytes) });
  return String(task.journal.get('intent', key)?.intent);
}

async function ask(agent: Agent, earlier: Turn[], toolbox: Toolbox): Promise<void> {
  const { task, tools, signal, model } = agent;
  const { turn } = agent.task.state;
  const key = keys.reviewTurn(turn, earlier.length + 1);
  const answered = earlier.flatMap((each) => each.answered ?? []);
  await learnWindow(agent);
  const overflows = earlier.filter(({ failed }) => failed?.kind === 'overflow').length;
  const room =
    (Math.min(model.contextTokens, learned(agent).window ?? Infinity) * BYTES_PER_TOKEN * 0.6) / 2 ** overflows;
  const opening = clip(await brief(agent, Math.min(room * 0.7, LARGEST_BRIEF)), room * 0.7);
  const results = clipTogether(
    answered.flatMap((each) => each.results),
    Math.max(1000, room - Buffer.byteLength(opening)),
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
    const { failure } = outcome;
    const failures = earlier.length - answered.length + 1;
    const hasAnother = failures === 1 && !task.settings.reviewer && task.settings.fallback !== undefined;
    return task.record({
      type: 'review_turn',
      key,
      turn,
      failed: { kind: failure.kind, message: failure.message, nextAt: nextAt(failure, failures, hasAnother) },
    });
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
}
