/** The activities' entry points. Each takes a reference, is safe to retry, and answers from the journal when it can. */

import { ApplicationFailure, CancelledFailure, Context } from '@temporalio/activity';
import * as z from 'zod';
import { compactNow } from '../agent/compaction.js';
import { think } from '../agent/turn.js';
import { endingOf } from '../journal/steering.js';
import { isDiskFull } from '../os/files.js';
import { messageOf } from '../protocol/errors.js';
import { type Done, STALE } from '../protocol/halt.js';
import { NudgeCause } from '../protocol/journal.js';
import { Ending, StoppedBy, TaskId } from '../protocol/task.js';
import type { Activities, Outcome, TaskRef } from '../protocol/workflow.js';
import { act } from './act.js';
import { check } from './check.js';
import { close } from './close.js';
import { nudge } from './nudge.js';
import { open } from './open.js';
import type { OpenTask } from './open-task.js';
import type { OpenTasks } from './open-tasks.js';
import { progressOf } from './progress.js';
import { type ValueOf, veiled, veiledError } from './redact.js';

const HEARTBEAT_MS = 2000;

const counter = z.number().int().nonnegative().optional();
/** Temporal's port has no login, so what comes through it is checked like any other input. */
const Reference = z.object({
  id: TaskId,
  turn: counter,
  call: counter,
  check: counter,
  cause: NudgeCause.optional(),
  ending: z.strictObject({ ...Ending.shape, stoppedBy: StoppedBy.exclude(['needs_input']) }).optional(),
});

/** What activities ask of Temporal itself. */
export interface Runs {
  requestCancel(id: string, run: string): Promise<void>;
}

export function createActivities(tasks: OpenTasks, runs: Runs): Activities {
  const troubled = new Set<string>();

  function activity<
    Name extends keyof Activities,
    Ref extends TaskRef & Parameters<Activities[Name]>[0] = Parameters<Activities[Name]>[0],
  >(
    name: Name,
    work: (task: OpenTask, ref: Ref, run: string) => Promise<Done<ValueOf<Name>>>,
    anyRunMay: (ref: Ref) => boolean = () => false,
  ): (ref: Ref) => Promise<Outcome<ValueOf<Name>>> {
    return async (ref) => {
      const context = Context.current();
      const { workflowId, runId: run = '' } = context.info.workflowExecution ?? {};
      const folder = Reference.safeParse(ref).success && workflowId === ref.id ? tasks.store.folder(ref.id) : undefined;
      if (!folder?.exists())
        throw ApplicationFailure.nonRetryable('This home has no such task. Start tasks with dogged run.');

      let secret = false;
      const working = tasks.use(ref.id, async (task): Promise<Outcome<ValueOf<Name>>> => {
        if (task.state.owner !== run && !anyRunMay(ref)) return STALE;
        const { signal } = task;
        secret = task.settings.private === true;
        const done = await work(task, ref, run).catch(
          (error) => (signal.aborted && endingOf(task)) || Promise.reject(error),
        );
        await task.journal.synced();
        if ('wait' in done) task.commands.rest();
        return 'stale' in done
          ? done
          : { ...(secret ? veiled(name, task, done) : done), progress: progressOf(task, ref.seen) };
      });
      const heartbeat = setInterval(() => context.heartbeat(), HEARTBEAT_MS);
      try {
        // A shutdown, a time-out and a Terminate look alike from here, so a cancelled activity only detaches.
        const outcome = await Promise.race([working, context.cancelled]);
        if (troubled.delete(ref.id) || anyRunMay(ref)) folder.setTrouble('');
        return outcome;
      } catch (error) {
        if (error instanceof CancelledFailure) throw error;
        const told = secret ? veiledError(error) : error;
        if (error instanceof ApplicationFailure) throw told;
        troubled.add(ref.id);
        folder.setTrouble(
          isDiskFull(error)
            ? `The disk is full (${messageOf(error)}). Free some space, and the task goes on.`
            : messageOf(error),
        );
        throw told;
      } finally {
        clearInterval(heartbeat);
      }
    };
  }

  return {
    open: activity(
      'open',
      (task, _ref, run) => open(task, run),
      () => true,
    ),
    think: activity('think', (task, { turn }) => think(task, turn)),
    act: activity('act', (task, { turn, call }) => act(task, turn, call)),
    check: activity('check', check),
    nudge: activity('nudge', (task, { turn, cause }) => nudge(task, turn, cause)),
    compact: activity('compact', compactNow),
    // A person's cancel holds whichever run it reached.
    close: activity(
      'close',
      async (task, { id, ending }, run) => {
        const done = await close(task, ending);
        // Temporal shows a run as Canceled only if that was requested, and a run cannot request it of itself.
        if (task.state.result?.stoppedBy === 'cancelled') await runs.requestCancel(id, run).catch(() => {});
        return done;
      },
      ({ ending }) => ending.stoppedBy === 'cancelled',
    ),
  };
}
