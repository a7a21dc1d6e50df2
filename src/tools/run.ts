/**
 * One action, whether the model called it or it is a part of another:
 * journal its start, run its tool, journal its result.
 */

import { rmSync } from 'node:fs';
import type { OpenTask } from '../activities/open-task.js';
import { attachment, storeImage } from '../journal/images.js';
import { endingOf, mustHalt, settle } from '../journal/steering.js';
import { isDiskFull } from '../os/files.js';
import { fingerprint } from '../os/hash.js';
import { codeOf, messageOf, UsageError } from '../protocol/errors.js';
import { type Halt, STALE } from '../protocol/halt.js';
import type { EntryOf } from '../protocol/journal.js';
import { keys } from '../protocol/keys.js';
import { keysOf } from '../protocol/task.js';
import { snapshotStart } from '../workspace/task-snapshots.js';
import { type ActionContext, type ActionResult, type Call, isHalt } from './action-tool.js';
import { consent, deedOf } from './consent.js';
import { ToolError } from './tool.js';

const NOT_RUN: ActionResult = {
  status: 'cancelled',
  output: 'Cancelled: the task was stopped before this action started.',
};
const CUT_SHORT: ActionResult = {
  status: 'cancelled',
  output: 'Cancelled: the task was stopped while this action was waiting.',
};

export interface Place {
  key: string;
  turn: number;
  /** The reply's call that this is, or is a part of. */
  call: number;
  parent?: string;
}

/** When `closing`, nothing new starts, but what has started is followed to its real result. */
export async function runAction(
  task: OpenTask,
  place: Place,
  call: Call,
  closing: boolean,
): Promise<EntryOf<'action'> | Halt> {
  const { journal } = task;
  const { key, ...where } = place;
  const done = journal.get('action', key);
  if (done) return done;

  const about = { ...where, name: call.name, subject: call.subject };
  const toolType = ('tool' in call && call.tool.type) || 'built_in';
  // A call's own arguments are in its turn.
  const inputs = place.parent && 'args' in call ? call.args : undefined;
  const start = { type: 'started', key: keys.started(key), action: key, ...about, toolType, inputs } as const;
  if (!journal.has(start.key)) {
    const unrun = closing ? NOT_RUN : await beforeStart(task, place, call);
    if (unrun && isHalt(unrun)) return unrun;
    task.note({ ...start, step: task.state.plan.findIndex(({ tick }) => !tick) + 1 || undefined, unrun });
  }
  const started = journal.get('started', start.key);
  if (!started) return STALE;

  const context = contextOf(task, place, started.at, closing);
  let result: ActionResult | Halt = started.unrun ?? (await runTool(call, context));
  if (isHalt(result)) {
    if (!closing) return settle(task, result);
    result = CUT_SHORT;
  }
  const { status, output, images, value, observation, spent, patient, entries = [] } = result;
  // Waiting for the world to change is no repetition, however alike the turns are.
  const print = fingerprint(
    call.name,
    'args' in call ? call.args : call.subject,
    output,
    patient && key,
    ...(images ?? []),
  );
  const ms = Date.now() - started.at;
  const deed = status === 'unknown' ? deedOf(call) : undefined;
  await task.record(...entries, {
    type: 'action',
    key,
    ...about,
    status,
    output,
    images,
    value,
    observation,
    spent,
    deed,
    ms,
    fingerprint: print,
  });
  if ('tool' in call && call.tool.kind === 'change') rmSync(context.scratch, { recursive: true, force: true });
  return journal.get('action', key) ?? STALE;
}

/** Gives nothing if the action may start. */
async function beforeStart(
  task: OpenTask,
  { key, parent }: Place,
  call: Call,
): Promise<ActionResult | Halt | undefined> {
  const obstacle = (await mustHalt(task)) ?? (await consent(task, key, call, parent !== undefined));
  const mayChange = 'tool' in call && call.tool.kind !== 'read' && !['plan', 'ask_user'].includes(call.name);
  if (obstacle || !mayChange) return obstacle;
  await snapshotStart(task);
  return endingOf(task);
}

function contextOf(task: OpenTask, place: Place, startedAt: number, closing: boolean): ActionContext {
  const { key, turn } = place;
  return {
    task,
    turn,
    key,
    startedAt,
    closing,
    scratch: task.folder.file(`scratch/${key}`),
    workspace: task.workspace,
    shell: task.shell,
    keys: keysOf(task.settings),
    signal: task.signal,
    intent: task.journal.get('intent', keys.intent(key))?.intent,
    intend: (intent) => task.record({ type: 'intent', key: keys.intent(key), intent }),
    keepImage(...given) {
      try {
        return storeImage(task.folder.path, attachment(...given));
      } catch (error) {
        throw error instanceof UsageError ? new ToolError(error.message) : error;
      }
    },
    async newJob() {
      if (!task.journal.has(keys.jobOf(key)))
        await task.record({ type: 'job', key: keys.jobOf(key), job: task.state.jobs + 1 });
      return keys.job(task.journal.get('job', keys.jobOf(key))?.job ?? 0);
    },
    child: (number, call) => runAction(task, { ...place, key: keys.child(key, number), parent: key }, call, closing),
  };
}

async function runTool(call: Call, context: ActionContext): Promise<ActionResult | Halt> {
  if ('problem' in call) return { status: 'error', output: call.problem };
  try {
    return await call.tool.run(call.args, context);
  } catch (error) {
    if (error instanceof ToolError) return { status: 'error', output: error.message };
    // Our own trouble, or a command that may be running, is no result: the activity is retried.
    const onlyFiles = !call.tool.type && (call.tool.kind === 'read' || call.tool.kind === 'change');
    if (!onlyFiles || context.signal.aborted || isDiskFull(error) || codeOf(error) === 'EIO') throw error;
    return { status: 'error', output: `${call.name} failed: ${messageOf(error)}` };
  }
}
