/**
 * Events are what a task's followers see: the journal's entries without the bookkeeping, each with a line to display.
 */

import { flagCount } from '../protocol/flags.js';
import type { Entry, EntryOf } from '../protocol/journal.js';
import { fateOf, withUnit } from '../protocol/rounds.js';
import type { TaskState } from '../protocol/state.js';
import type { Step, TaskResult } from '../protocol/task.js';
import { counted, labelOf, oneLine, withoutThread } from '../text/strings.js';

const INTERNAL_TYPES = [
  'checkpoint',
  'opened',
  'intent',
  'job',
  'snapshot',
  'learned',
  'failure',
  'spent',
  'notified',
  'note',
  'gave_up',
  'review_turn',
  'candidate',
  'pair',
  'settled',
  'compact_requested',
  'masked',
  'tip',
] as const;

const ITEM_EVENTS: Record<string, string> = {
  started: 'is at work',
  answered: 'is answered',
  held: 'waits for you',
  proved: 'is proved',
  returned: 'is sent back',
  landed: 'landed',
  failed: 'failed',
  blocked: 'gave up',
};

type BareEvent =
  | Exclude<Entry, { type: (typeof INTERNAL_TYPES)[number] | 'result' }>
  /** An ending from which the task may since have gone on. */
  | (Omit<EntryOf<'result'>, 'type'> & { type: 'stopped' })
  /**
   * This says where the task stands. It comes after the past events, and again when a sub-task's approval is decided.
   */
  | { type: 'state'; turn: number; plan: Step[]; usage: TaskState['usage'] }
  /** Something about the engine or the disk, which is not in the journal. */
  | { type: 'notice'; message: string };

export type TaskEvent =
  | (BareEvent & {
      display: string;
      /** The first open step of the plan. */
      planStep: { number: number; title: string } | null;
    })
  /**
   * This is a part of the reply that is streaming. With `restart`, the text so far belonged to a request that failed.
   */
  | { type: 'text'; turn: number; text: string; restart: boolean }
  /** This streams the reasoning in the same way, for followers that ask for it. */
  | { type: 'reasoning'; turn: number; text: string; restart: boolean }
  | ({ type: 'result' } & TaskResult);

function displayOf(event: BareEvent): string {
  switch (event.type) {
    case 'task':
      return withoutThread(event.goal);
    case 'message':
    case 'answer':
    case 'nudge':
      return event.text;
    case 'turn':
      return event.reply.text || `turn ${event.turn}`;
    case 'state':
      return `turn ${event.turn}`;
    case 'started':
      return labelOf(event);
    case 'action':
      return `${event.status}: ${labelOf(event)}`;
    case 'delegated':
      return `sub-task ${event.task}`;
    case 'attempt':
      return `attempt ${event.task}${event.ending ? `: ${event.ending}` : ''}`;
    case 'listed':
      return `${counted(event.items.length, 'item')} listed`;
    case 'item':
      return `${event.item} ${ITEM_EVENTS[event.event]}: ${event.message ?? event.goal}`;
    case 'forked':
      return `forked from ${event.from}${event.step ? `, at step ${event.step}` : ''}`;
    case 'observation':
      return `${event.label}: not yet (try ${event.try})`;
    case 'plan':
      return `plan of ${counted(event.steps.length, 'step')}`;
    case 'tick':
      return `step ${event.step} is done`;
    case 'checking':
      return `check: ${event.command}`;
    case 'check':
      return `${event.passed ? 'passed' : 'failed'}: ${event.command}`;
    case 'flags':
    case 'delivery':
    case 'old_source':
      return counted(flagCount(event.flags), 'flag');
    case 'review':
      return event.verdict === 'none' ? 'not reviewed' : `the reviewer ${event.verdict} it`;
    case 'setup':
      return `${event.passed ? 'set up' : 'set-up failed'}: ${event.command}`;
    case 'baseline':
      return `the metric is ${withUnit(event.value, event.began?.readAs?.unit)}`;
    case 'measured':
      return event.why;
    case 'round_started':
      return `round ${event.round}`;
    case 'round':
      return `round ${event.round} ${fateOf(event)}: ${event.why}`;
    case 'compaction':
      return `compacted to ${counted(event.tokens.after, 'token')}`;
    case 'decision':
      return event.approved ? 'approved' : `denied${event.text ? `: ${event.text}` : ''}`;
    case 'fallback':
      return `falling back to ${event.model}`;
    case 'resumed':
      return 'resumed';
    case 'stopped':
      return `stopped: ${event.reason}`;
    case 'github':
      return event.message ?? event.event;
    case 'waiting':
    case 'hold':
    case 'warning':
    case 'notice':
      return event.message;
  }
}

export function described(event: BareEvent, plan: Step[]): TaskEvent {
  const index = plan.findIndex(({ tick }) => !tick);
  const title = plan[index]?.title;
  return {
    ...event,
    display: oneLine(displayOf(event), 100),
    planStep: title === undefined ? null : { number: index + 1, title },
  };
}

export function eventOf(entry: Entry | undefined, plan: Step[]): TaskEvent | undefined {
  if (!entry || INTERNAL_TYPES.some((type) => type === entry.type)) return undefined;
  // An event on GitHub that has no message is only bookkeeping.
  if (entry.type === 'github' && !entry.message) return undefined;
  return described(entry.type === 'result' ? { ...entry, type: 'stopped' } : (entry as BareEvent), plan);
}

/** Returns the first result. The events end without one only if `signal` is aborted. */
export async function resultIn(events: AsyncIterable<TaskEvent>, signal?: AbortSignal): Promise<TaskResult> {
  for await (const event of events) {
    if (event.type !== 'result') continue;
    const { type, ...result } = event;
    return result;
  }
  throw signal?.reason;
}
