/** Journals what the workflow has decided to do about a failed model call. */

import { endWithoutVerdict } from '../agent/review/index.js';
import { holderOf } from '../config/task-kind.js';
import { notify } from '../journal/notify.js';
import { hold } from '../journal/steering.js';
import { type Done, failed } from '../protocol/halt.js';
import type { Entry, EntryOf } from '../protocol/journal.js';
import type { Reaction } from '../protocol/workflow.js';
import { standingOf } from '../verdict/standing.js';
import type { OpenTask } from './open-task.js';

/** The error's text is read from the journal, so that it need not cross Temporal and cannot be forged there. */
export async function recover({ task }: OpenTask, reaction: Reaction, both: boolean): Promise<Done<null>> {
  const { entries } = task.journal;
  const isNews = ({ type }: Entry): boolean =>
    ['failure', 'waiting', 'hold', 'fallback', 'resumed', 'review'].includes(type);
  if (entries.findLast(isNews)?.type !== 'failure' || task.state.result) return { value: null };
  const said = (fallback: boolean): string | undefined =>
    entries.findLast((entry): entry is EntryOf<'failure'> => entry.type === 'failure' && entry.fallback === fallback)
      ?.message;
  const fromFallback = both ? said(true) : undefined;
  // The failure of the task's own model may be from before a compaction, and so no longer at hand.
  const words = [said(false) ?? task.state.outage?.message, fromFallback && `The fallback failed too: ${fromFallback}`];
  const message = words.filter(Boolean).join('\n');
  const { waiting, outage } = task.state;

  if ('stop' in reaction) {
    const isReviewing = task.state.answering && standingOf(task).next === 'review';
    if (!isReviewing) return failed(reaction.stop, message);
    await endWithoutVerdict(task, message);
  } else if ('ask' in reaction) {
    const { agent, apiKey } = task.settings.endpoint;
    const from = agent && !apiKey ? '' : ', from a shell that has the key';
    const advice = `When that is mended${from}: dogged resume ${holderOf(task.settings)}`;
    await hold(task, { reason: reaction.ask, message: `${message}\n${advice}` });
  } else if ('waitMs' in reaction) {
    const until = Date.now() + reaction.waitMs;
    await task.record({ type: 'waiting', message, until, failures: (waiting?.failures ?? 0) + 1 });
    if (reaction.isLong && !wasTold(entries)) {
      const next = `The task waits, and tries again by itself from ${new Date(until).toISOString()}.`;
      await notify(task, { stoppedBy: '', reason: 'usage_limit', message: `${message}\n${next}` });
    }
  } else {
    const model = task.settings.fallback?.endpoint.model ?? '';
    await task.record({
      type: 'fallback',
      model,
      message,
      until: Date.now() + reaction.restMs,
      count: (outage?.count ?? 0) + 1,
    });
  }
  return { value: null };
}

/** The person is told once of each stretch in which no model replies. */
function wasTold(entries: Entry[]): boolean {
  const isMark = ({ type }: Entry): boolean => ['notified', 'turn', 'review_turn', 'resumed'].includes(type);
  return entries.findLast(isMark)?.type === 'notified';
}
