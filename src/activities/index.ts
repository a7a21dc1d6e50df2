/** The activities' entry points. Each takes a reference, is safe to retry, and answers from the journal when it can. */

import { ApplicationFailure, CancelledFailure, Context } from '@temporalio/activity';
import * as z from 'zod';
import { endingOf } from '../journal/steering.js';
import { isDiskFull } from '../os/files.js';
import { messageOf } from '../protocol/errors.js';
import { Stage } from '../protocol/evidence.js';
import type { Done } from '../protocol/halt.js';
import { NudgeCause } from '../protocol/journal.js';
import { Ending, StoppedBy, TaskId } from '../protocol/task.js';
import type { Activities, Outcome, TaskRef } from '../protocol/workflow.js';
import type { Workflows } from '../temporal/workflows.js';
import { act } from './act.js';
import { awaitAttempts } from './attempts.js';
import { baseline } from './baseline.js';
import { check } from './check.js';
import { close } from './close.js';
import { beating } from './heartbeat.js';
import { nudge } from './nudge.js';
import { open } from './open.js';
import type { OpenTask } from './open-task.js';
import type { OpenTasks } from './open-tasks.js';
import { progressOf } from './progress.js';
import { prove } from './prove.js';
import { recover } from './recover.js';
import { redacted, type ValueOf } from './redact.js';
import { beginRound, endRound } from './round.js';
import { setUp } from './setup.js';
import { compact, review, think } from './think.js';

const ms = z.number().min(0).max(1e12);
const counter = z.number().int().nonnegative().optional();
/** Temporal's port has no login, so what comes through it is checked like any other input. */
const Reference = z.object({
  id: TaskId,
  turn: counter,
  call: counter,
  check: counter,
  round: counter,
  cause: NudgeCause.optional(),
  stage: Stage.optional(),
  reaction: z
    .union(
      [
        z.object({ waitMs: ms }),
        z.object({ restMs: ms }),
        z.object({ ask: z.enum(['auth', 'quota']) }),
        z.object({ stop: Ending.shape.reason }),
      ].map((each) => each.strict()),
    )
    .optional(),
  ending: z.strictObject({ ...Ending.shape, stoppedBy: StoppedBy.exclude(['needs_input']) }).optional(),
});

export function createActivities(tasks: OpenTasks, runs: Pick<Workflows, 'requestCancel'>): Activities {
  const troubled = new Set<string>();

  function activity<
    Name extends keyof Activities,
    Ref extends TaskRef & Parameters<Activities[Name]>[0] = Parameters<Activities[Name]>[0],
  >(
    name: Name,
    work: (open: OpenTask, ref: Ref, run: string) => Promise<Done<ValueOf<Name>>>,
    anyRunMay: (ref: Ref) => boolean = () => false,
  ): (ref: Ref) => Promise<Outcome<ValueOf<Name>>> {
    return async (ref) => {
      const { workflowId, runId: run = '' } = Context.current().info.workflowExecution ?? {};
      const folder = Reference.safeParse(ref).success && workflowId === ref.id ? tasks.store.folder(ref.id) : undefined;
      if (!folder?.exists())
        throw ApplicationFailure.nonRetryable('This home has no such task. Start tasks with dogged run.');

      let secret = false;
      const working = tasks.use(ref.id, async (open): Promise<Outcome<ValueOf<Name>>> => {
        const { task, tools, effects } = open;
        if (task.state.owner !== run && !anyRunMay(ref)) return { stale: true };
        secret = task.settings.private === true;
        const done = await work(open, ref, run).catch(
          (error) => (effects.signal.aborted && endingOf(task)) || Promise.reject(error),
        );
        await task.journal.synced();
        if ('wait' in done) tools.commands.rest();
        return 'stale' in done
          ? done
          : { ...(secret ? redacted(name, task, done) : done), progress: progressOf(task, tasks, ref.seen) };
      });
      try {
        const outcome = await beating(working);
        if (troubled.delete(ref.id) || anyRunMay(ref)) folder.setTrouble('');
        return outcome;
      } catch (error) {
        if (error instanceof CancelledFailure) throw error;
        troubled.add(ref.id);
        folder.setTrouble(
          isDiskFull(error)
            ? `The disk is full (${messageOf(error)}). Free some space, and the task goes on.`
            : messageOf(error),
        );
        throw secret ? ApplicationFailure.retryable('See: dogged status') : error;
      }
    };
  }

  return {
    open: activity(
      'open',
      (task, _ref, run) => open(task, run),
      () => true,
    ),
    think: activity('think', think),
    compact: activity('compact', compact),
    recover: activity('recover', (task, { reaction, both }) => recover(task, reaction, both)),
    act: activity('act', (task, { turn, call }) => act(task, turn, call)),
    check: activity('check', check),
    prove: activity('prove', (task, { turn, stage }) => prove(task, turn, stage)),
    review: activity('review', (task, { turn }) => review(task, turn)),
    nudge: activity('nudge', (task, { turn, cause }) => nudge(task, turn, cause)),
    awaitAttempts: activity('awaitAttempts', awaitAttempts),
    setUp: activity('setUp', setUp),
    baseline: activity('baseline', baseline),
    beginRound: activity('beginRound', (task, { round }) => beginRound(task, round)),
    endRound: activity('endRound', (task, { round }) => endRound(task, round)),
    // A person's cancel holds whichever run it reached.
    close: activity(
      'close',
      async (open, { id, ending }, run) => {
        const done = await close(open, ending);
        // Temporal shows a run as Canceled only if that was requested, and a run cannot request it of itself.
        if (open.task.state.result?.stoppedBy === 'cancelled') await runs.requestCancel(id, run).catch(() => {});
        return done;
      },
      ({ ending }) => ending.stoppedBy === 'cancelled',
    ),
  };
}
