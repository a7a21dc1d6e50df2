/**
 * Hides Temporal's cost behind the model's. After a reply, its actions and the next model call begin here, as soon as
 * the workflow's own rules allow them. The workflow then asks for each as ever, and its activity attaches.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import type { Done } from '../protocol/halt.js';
import type { CallSummary, ModelRef, Thought } from '../protocol/workflow.js';
import type { Workflows } from '../temporal/workflows.js';
import { batches } from '../workflows/batches.js';
import { guardrails, isRepeating } from '../workflows/guardrails.js';
import { act } from './act.js';
import type { OpenTask } from './open-task.js';
import type { OpenTasks } from './open-tasks.js';
import { progressOf } from './progress.js';
import { think } from './think.js';

/** Temporal is told of a reply this late at most, so that its work leaves the processor to the action's. */
const LONGEST_DELAY_MS = 100;
/** With more at work the processor is what is short, and asking Temporal would only add to its load. */
const MOST_TASKS = 8;
/** The others mostly wait, and the workflow does the waiting. */
const QUICK_KINDS = ['read', 'change', 'command'];

export function thinkingAhead(
  tasks: OpenTasks,
  runs: Pick<Workflows, 'isUndisturbed'>,
): (open: OpenTask, ref: ModelRef, run: string) => Promise<Done<Thought>> {
  async function runAhead(open: OpenTask, { id, turn }: ModelRef, run: string, calls: CallSummary[]): Promise<void> {
    const { task, ahead } = open;
    const { signal } = open.effects;
    const mayGoOn = async (): Promise<boolean> => {
      const progress = progressOf(task, tasks, Infinity);
      // Only Temporal knows of a cancel that came as a signal.
      const allowed = !guardrails(progress) && !isRepeating(progress) && (await runs.isUndisturbed(id, run));
      return allowed && !signal.aborted && task.state.owner === run && ahead.asked === turn;
    };
    if (!(await mayGoOn())) return;
    const acted = await Promise.allSettled(calls.map(({ call }) => act(open, turn, call)));
    if (!acted.every((each) => each.status === 'fulfilled' && 'value' in each.value) || !(await mayGoOn())) return;
    ahead.thought = think(open, { id, seen: 0, turn: turn + 1 });
    await ahead.thought;
  }

  return async (open, ref, run) => {
    const { task, ahead } = open;
    // A failure must reach the workflow, which backs off. A halt may be out of date, and costs nothing to find again.
    const begun = ref.turn === ahead.asked + 1 ? ahead.thought : undefined;
    if (ref.turn > ahead.asked) {
      ahead.asked = ref.turn;
      ahead.thought = undefined;
    }
    const early = await begun?.catch(() => undefined);
    const done = early && 'value' in early ? early : await think(open, ref);

    const calls = 'value' in done && 'calls' in done.value ? done.value.calls : [];
    const isPlain =
      batches(calls).length === 1 && calls.every(({ kind, checksStep }) => QUICK_KINDS.includes(kind) && !checksStep);
    // The first action waits for the checks' first run.
    if (!isPlain || ref.turn <= Math.max(1, ahead.after) || tasks.busyIds().length > MOST_TASKS) return done;
    ahead.after = ref.turn;
    // What fails here fails again in its activity, which reports it.
    const running = tasks.use(ref.id, () => runAhead(open, ref, run, calls)).catch(() => {});
    await Promise.race([running, sleep(Math.min(LONGEST_DELAY_MS, (task.turn(ref.turn)?.ms ?? 0) / 3))]);
    return done;
  };
}
