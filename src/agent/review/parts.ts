/**
 * A review has one part, or several if the diff is large. Each part is a conversation of its own.
 * This module reads them from the journal, so that a review goes on from wherever it was.
 */
import * as z from 'zod';
import type { StoredTask } from '../../journal/task.js';
import type { Reply, ToolCall, Usage } from '../../protocol/conversation.js';
import { type Looked, Piece } from '../../protocol/journal.js';
import { keys } from '../../protocol/keys.js';
import { counted } from '../../text/strings.js';
import { notShownWhole } from './split.js';
import { none, type Outcome, verdictIn } from './verdict.js';

export const MOST_TURNS = 12;
/** A part ends after this many replies that neither look nor decide. */
const MOST_IDLE = 2;
/** The list of unread files is in every checkpoint of the journal, so it has a limit. */
const MOST_UNREAD = 1000;
const LOOKS = ['read', 'diff', 'search', 'bash', 'facts'];

/** A brief is journaled, so that every request of a part begins in the same way. */
const Brief = z.object({
  text: z.string(),
  /** The text has only some of the facts. */
  isAbridged: z.boolean().default(false),
  shown: z.array(Piece).default([]),
  /** Neither this brief nor an earlier one has shown these files whole. */
  unshown: z.array(z.string()).default([]),
  /** The first requests of the parts that are to follow will take about this much. It is 0 in the last part. */
  laterBytes: z.number().default(0),
});
export type Brief = z.infer<typeof Brief>;

export interface Exchange {
  reply: Reply;
  usage?: Usage;
  /** A call has no `result` until it has been run. */
  calls: { key: string; call: ToolCall; result?: Looked }[];
}

export interface Part {
  number: number;
  brief: Brief;
  exchanges: Exchange[];
  /** The latest request was too long, so the part is given up for smaller ones. */
  overflowed: boolean;
  outcome?: Outcome;
}

export interface SoFar {
  parts: Part[];
  /** This counts the journaled model calls of all the parts. */
  requests: number;
}

export const isIdle = ({ reply }: Exchange): boolean => !reply.calls.some(({ name }) => LOOKS.includes(name));

function outcomeOf(exchanges: Exchange[]): Outcome | undefined {
  const last = exchanges.at(-1);
  const isSpent = exchanges.length >= MOST_TURNS || exchanges.filter(isIdle).length >= MOST_IDLE;
  return (last && verdictIn(last.reply)) ?? (isSpent ? none('The reviewer gave no verdict.') : undefined);
}

export function reviewSoFar({ journal, state: { turn } }: StoredTask): SoFar {
  const parts: Part[] = [];
  for (let number = 1; journal.has(keys.reviewBrief(turn, number)); number++) {
    const intent = journal.get('intent', keys.reviewBrief(turn, number))?.intent;
    // An earlier release journaled only the text.
    const brief = Brief.parse(typeof intent === 'string' ? { text: intent } : intent);
    parts.push({ number, brief, exchanges: [], overflowed: false });
  }
  let requests = 0;
  while (journal.has(keys.reviewTurn(turn, requests + 1))) {
    const turnKey = keys.reviewTurn(turn, ++requests);
    const { answered, failed, usage, part: number = 1 } = journal.get('review_turn', turnKey) ?? {};
    const part = parts[number - 1];
    if (part) part.overflowed = failed !== undefined;
    if (!part || !answered) continue;
    const calls = answered.reply.calls.map((call, index) => {
      const key = keys.child(turnKey, index + 1);
      const output = answered.results?.[index];
      return { key, call, result: output === undefined ? journal.get('review_turn', key)?.looked : { output } };
    });
    part.exchanges.push({ reply: answered.reply, usage, calls });
  }
  return { parts: parts.map((part) => ({ ...part, outcome: outcomeOf(part.exchanges) })), requests };
}

export const judgedIn = ({ parts }: SoFar): Part[] => parts.filter(({ outcome }) => outcome);

export function partUnderWay({ parts }: SoFar): Part | undefined {
  const last = parts.at(-1);
  return last && !last.outcome && !last.overflowed ? last : undefined;
}

/** A part with no verdict and no findings ends the review, since no later part could make that a success. */
export function isOver({ parts }: SoFar): boolean {
  const { outcome, brief } = parts.at(-1) ?? {};
  if (!outcome) return false;
  return brief?.laterBytes === 0 || (outcome.verdict === 'none' && outcome.findings.length === 0);
}

/** Lists the changed files that no part was shown whole, whether in its brief or by its own calls. */
export function unreadIn(review: SoFar): string[] {
  const judged = judgedIn(review);
  const shown = judged.flatMap(({ brief, exchanges }) => [
    ...brief.shown,
    ...exchanges.flatMap(({ calls }) => calls.flatMap(({ result }) => result?.shown ?? [])),
  ]);
  const unread = notShownWhole(judged.at(-1)?.brief.unshown ?? [], shown);
  const more = unread.length - MOST_UNREAD;
  return more > 0 ? [...unread.slice(0, MOST_UNREAD), `(${counted(more, 'more file')})`] : unread;
}
