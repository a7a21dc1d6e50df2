/**
 * This module runs one action, whether the model called it or it is a part of another.
 * It journals the start, runs the tool, and journals the result.
 */
import { rmSync } from 'node:fs';
import { attachment, storeImage } from '../journal/images.js';
import { mustHalt, settle } from '../journal/steering.js';
import { isDiskFull } from '../os/files.js';
import { fingerprint } from '../os/hash.js';
import { codeOf, messageOf, ToolError, UsageError } from '../protocol/errors.js';
import { type Halt, isHalt, STALE } from '../protocol/halt.js';
import type { EntryOf } from '../protocol/journal.js';
import { keys } from '../protocol/keys.js';
import { withoutTimes } from '../text/strings.js';
import { consent, fingerprintOf } from './consent.js';
import { refuseLabels } from './files/unmask.js';
import { guidanceFor } from './guidance.js';
import type { Call, ToolContext, ToolResult } from './tool.js';
import type { Toolkit } from './toolkit.js';

const NOT_RUN: ToolResult = {
  status: 'cancelled',
  output: 'Cancelled: the task was stopped before this action started.',
};
const CUT_SHORT: ToolResult = {
  status: 'cancelled',
  output: 'Cancelled: the task was stopped while this action was waiting.',
};

export interface Place {
  key: string;
  turn: number;
  /** The action is this call of the reply, or a part of it. */
  call: number;
  parent?: string;
}

type Attempt = Pick<ToolContext, 'closing' | 'signal'>;

/** When `closing`, nothing new starts, but what has started is followed to its real result. */
export async function runAction(
  tools: Toolkit,
  place: Place,
  call: Call,
  attempt: Attempt,
): Promise<EntryOf<'action'> | Halt> {
  const { task } = tools;
  const { closing } = attempt;
  const { journal } = task;
  const { key, ...where } = place;
  const done = journal.get('action', key);
  if (done) return done;

  const about = { ...where, name: call.name, subject: call.subject };
  const toolType = ('tool' in call && call.tool.type) || 'built_in';
  // Only a part stores its inputs, since a call's own arguments are in its turn.
  const inputs = place.parent && 'args' in call ? call.args : undefined;
  const start = { type: 'started', key: keys.started(key), action: key, ...about, toolType, inputs } as const;
  if (!journal.has(start.key)) {
    const unrun = closing || task.state.proof?.gaveUp ? NOT_RUN : await beforeStart(tools, place, call);
    if (unrun && isHalt(unrun)) return unrun;
    task.note({ ...start, step: task.state.plan.findIndex(({ tick }) => !tick) + 1 || undefined, unrun });
  }
  const started = journal.get('started', start.key);
  if (!started) return STALE;

  const context = contextOf(tools, place, started.at, attempt);
  let result: ToolResult | Halt = started.unrun ?? (await runTool(call, context));
  if (isHalt(result)) {
    if (!closing) return settle(task, result);
    result = CUT_SHORT;
  }
  // The shell has looked after a command. Any other tool may have written or read a new secret too.
  if ('tool' in call && (call.tool.type || call.tool.kind !== 'command')) await tools.snapshots.secrets.look();
  const { status, output, diff, images, value, observation, spent, patient, entries = [] } = result;
  // A call that waited gets a unique fingerprint, so that polling does not count as repetition.
  const print = fingerprint(
    call.name,
    'args' in call ? call.args : call.subject,
    // Timings are left out, since a command that fails in the same way takes a different time on each turn.
    status === 'error' ? withoutTimes(output) : output,
    patient && key,
    ...(images ?? []),
  );
  const ms = Date.now() - started.at;
  // The model does not see the output of an action's parts.
  const { guidance, shown = '' } =
    'args' in call && !place.parent && !started.unrun ? guidanceFor(task, call.args) : {};
  await task.record(...entries, {
    type: 'action',
    key,
    ...about,
    status,
    output: output + shown,
    diff,
    guidance,
    images,
    value,
    observation,
    spent,
    deed: status === 'unknown' ? fingerprintOf(call) : undefined,
    ms,
    fingerprint: print,
  });
  if ('tool' in call && call.tool.kind === 'change') rmSync(context.scratch, { recursive: true, force: true });
  return journal.get('action', key) ?? STALE;
}

/** Returns undefined if the action may start. */
async function beforeStart(tools: Toolkit, { key, parent }: Place, call: Call): Promise<ToolResult | Halt | undefined> {
  const { task, snapshots } = tools;
  const findObstacle = async (): Promise<ToolResult | Halt | undefined> =>
    (await mustHalt(task)) ?? (await consent(tools, key, call, parent !== undefined));
  const obstacle = await findObstacle();
  const mayChange = 'tool' in call && call.tool.kind !== 'read' && !call.tool.harmless;
  if (obstacle || !mayChange) return obstacle;
  // The first snapshot may take a long time, so orders are checked again after it.
  await snapshots.start();
  return findObstacle();
}

function contextOf(tools: Toolkit, place: Place, startedAt: number, attempt: Attempt): ToolContext {
  const { task, workspace, shell, snapshots, family } = tools;
  const { key, turn } = place;
  return {
    task,
    turn,
    key,
    startedAt,
    ...attempt,
    scratch: task.folder.file(`scratch/${key}`),
    workspace,
    shell,
    snapshots,
    files: snapshots.files,
    family,
    observers: tools.extensions.observers,
    mask: task.mask,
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
    child: (number, call) => runAction(tools, { ...place, key: keys.child(key, number), parent: key }, call, attempt),
  };
}

async function runTool(call: Call, context: ToolContext): Promise<ToolResult | Halt> {
  if ('problem' in call) return { status: 'error', output: call.problem };
  try {
    const { tool, args } = call;
    if (tool.name === 'bash' || tool.name === 'python') refuseLabels(call.subject, context.mask);
    // Only MCP and hosted tools need watching here. The shell watches a command, and a file tool knows what it changes.
    const isOpaque = (tool.type === 'mcp' || tool.type === 'hosted') && tool.kind !== 'read';
    return await (isOpaque ? context.snapshots.aroundCall(() => tool.run(args, context)) : tool.run(args, context));
  } catch (error) {
    if (error instanceof ToolError) return { status: 'error', output: error.message };
    // An error is not the action's result if it is our own fault, or if a command may still be running.
    // The activity is retried instead.
    const onlyFiles = !call.tool.type && (call.tool.kind === 'read' || call.tool.kind === 'change');
    if (!onlyFiles || context.signal.aborted || isDiskFull(error) || codeOf(error) === 'EIO') throw error;
    return { status: 'error', output: `${call.name} failed: ${messageOf(error)}` };
  }
}
