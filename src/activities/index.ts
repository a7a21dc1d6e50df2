/**
 * These are the activities' entry points.
 * Each takes a reference, is safe to retry, and answers from the journal when it can.
 */
import { ApplicationFailure, CancelledFailure, Context } from '@temporalio/activity';
import * as z from 'zod';
import { endingOf } from '../journal/steering.js';
import type { StoredTask } from '../journal/task.js';
import { messageOf } from '../protocol/errors.js';
import { Stage } from '../protocol/evidence.js';
import type { Done } from '../protocol/halt.js';
import { NudgeCause } from '../protocol/journal.js';
import { Ending, StoppedBy, TaskId } from '../protocol/task.js';
import type { Activities, Outcome, TaskRef } from '../protocol/workflow.js';
import type { Door } from '../task/door.js';
import type { Workflows } from '../temporal/workflows.js';
import { act } from './act.js';
import { awaitAttempts } from './attempts.js';
import { landItem } from './backlog/land.js';
import { nextUp } from './backlog/next.js';
import { startItem } from './backlog/start.js';
import { checkBranch } from './backlog/tip.js';
import { check } from './check.js';
import { close } from './close.js';
import { inWords, isMachineFault, MOST_FAULTS, stopAfterFaults } from './faults.js';
import { look } from './github/look.js';
import { withHeartbeat } from './heartbeat.js';
import { nudge } from './nudge.js';
import { open } from './open.js';
import type { OpenTask } from './open-task.js';
import type { OpenTasks } from './open-tasks.js';
import { progressOf } from './progress.js';
import { prove } from './prove.js';
import { baseline } from './ratchet/baseline.js';
import { recover } from './recover.js';
import { redacted, type ValueOf } from './redact.js';
import { beginRound, endRound } from './round.js';
import { setUp } from './setup.js';
import { compact, review, think } from './think.js';

const SEE_STATUS = 'See: dogged status';

const ms = z.number().min(0).max(1e12);
const counter = z.number().int().nonnegative().optional();
/** Temporal's port has no login, so what comes through it is checked like any other input. */
const Reference = z.object({
  id: TaskId,
  own: z.boolean().optional(),
  turn: counter,
  call: counter,
  check: counter,
  round: counter,
  item: TaskId.optional(),
  isLanding: z.boolean().optional(),
  leaves: z.boolean().optional(),
  cause: NudgeCause.optional(),
  stage: Stage.optional(),
  reaction: z
    .union(
      [
        z.object({ waitMs: ms, isLong: z.boolean().optional() }),
        z.object({ restMs: ms }),
        z.object({ ask: z.enum(['auth', 'quota']) }),
        z.object({ stop: Ending.shape.reason }),
      ].map((each) => each.strict()),
    )
    .optional(),
  ending: z.strictObject({ ...Ending.shape, stoppedBy: StoppedBy.exclude(['needs_input']) }).optional(),
});

/** A backlog can use the slot of an item that waits for a person, and a task on GitHub posts what is asked below it. */
function concernedByHold({ settings, folder }: StoredTask): string | undefined {
  if (settings.github) return folder.above()[0]?.id;
  return settings.role ? settings.ancestors[0] : settings.itemOf;
}

export function createActivities(tasks: OpenTasks, runs: Pick<Workflows, 'requestCancel'>, door: Door): Activities {
  /** For each task, this counts how many times in a row each activity call has thrown. */
  const faults = new Map<string, Map<string, number>>();

  function activity<
    Name extends keyof Activities,
    Ref extends TaskRef & Parameters<Activities[Name]>[0] = Parameters<Activities[Name]>[0],
  >(
    name: Name,
    work: (open: OpenTask, ref: Ref, run: string) => Promise<Done<ValueOf<Name>>>,
    allowsAnyRun: (ref: Ref) => boolean = () => false,
  ): (ref: Ref) => Promise<Outcome<ValueOf<Name>>> {
    return async (ref) => {
      const { workflowId, runId: run = '' } = Context.current().info.workflowExecution ?? {};
      const folder = Reference.safeParse(ref).success && workflowId === ref.id ? tasks.store.folder(ref.id) : undefined;
      if (!folder?.exists())
        throw ApplicationFailure.nonRetryable('This home has no such task. Start tasks with dogged run.');

      let isPrivate = false;
      let wasOpened = false;
      const working = tasks.use(ref.id, async (open): Promise<Outcome<ValueOf<Name>>> => {
        const { task, tools, effects } = open;
        if (task.state.owner !== run && !allowsAnyRun(ref)) return { stale: true };
        isPrivate = task.settings.private === true;
        wasOpened = true;
        await tools.snapshots.secrets.look('near');
        const done = await work(open, ref, run).catch(
          (error) => (effects.signal.aborted && endingOf(task)) || Promise.reject(error),
        );
        await task.journal.synced();
        if ('wait' in done) tools.commands.rest();
        const above = 'wait' in done && done.wait.ms === undefined && concernedByHold(task);
        if (above) tasks.wake(above);
        if ('stale' in done) return done;
        // The plan and the settings are not masked where they are kept.
        const shown = isPrivate ? redacted(name, task, done) : done;
        return task.mask.record({ ...shown, progress: progressOf(task, tasks, ref.seen) });
      });
      const callKey = JSON.stringify([name, { ...ref, seen: 0 }]);
      try {
        const outcome = await withHeartbeat(working);
        if (faults.get(ref.id)?.delete(callKey) || allowsAnyRun(ref)) folder.setTrouble('');
        if (faults.get(ref.id)?.size === 0) faults.delete(ref.id);
        return outcome;
      } catch (error) {
        if (error instanceof CancelledFailure) throw error;
        folder.setTrouble(inWords(error));
        const counts = faults.get(ref.id) ?? new Map<string, number>();
        // A task that cannot be opened has no journal to write an ending to, so it waits for the person to restore its
        // files.
        const count = wasOpened && !isMachineFault(error) ? (counts.get(callKey) ?? 0) + 1 : 0;
        faults.set(ref.id, counts.set(callKey, count));
        if (count < MOST_FAULTS) throw isPrivate ? ApplicationFailure.retryable(SEE_STATUS) : error;
        console.error(`Task ${ref.id} is stopped, since its ${name} activity keeps failing.`, error);
        await withHeartbeat(tasks.use(ref.id, (open) => stopAfterFaults(open, name, error)));
        faults.delete(ref.id);
        folder.setTrouble('');
        throw ApplicationFailure.nonRetryable(isPrivate ? SEE_STATUS : messageOf(error), 'internal_error');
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
    review: activity('review', review),
    nudge: activity('nudge', (task, { turn, cause }) => nudge(task, turn, cause)),
    awaitAttempts: activity('awaitAttempts', awaitAttempts),
    nextUp: activity('nextUp', (task, { isLanding }) => nextUp(task, isLanding)),
    startItem: activity('startItem', (task, { item }) => startItem(task, item)),
    landItem: activity('landItem', (task, { item }) => landItem(task, item)),
    checkBranch: activity('checkBranch', checkBranch),
    setUp: activity('setUp', setUp),
    baseline: activity('baseline', baseline),
    beginRound: activity('beginRound', (task, { round }) => beginRound(task, round)),
    endRound: activity('endRound', (task, { round }) => endRound(task, round)),
    look: activity('look', (task, { leaves }) => look(task, door, leaves)),
    // Any run may close a cancelled task, since a person's cancel holds whichever run it reached.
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
