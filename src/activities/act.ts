/** One action: read the call from the journal, journal that it has started, run its tool, journal the result. */
import { rmSync } from 'node:fs';
import { isDiskFull } from '../os/files.js';
import { fingerprint } from '../os/hash.js';
import { codeOf, messageOf } from '../protocol/errors.js';
import type { EntryOf } from '../protocol/journal.js';
import { keys } from '../protocol/keys.js';
import { clip } from '../protocol/text.js';
import { ToolError } from '../tools/tool.js';
import type { ActionContext, ActionResult } from './action-tool.js';
import { type Call, readCall } from './calls.js';
import type { OpenTask } from './open-task.js';
import { mustHalt } from './steering.js';
import { type Done, type Halt, PREVIEW, STALE } from './step.js';

type Acted = Done<Pick<EntryOf<'action'>, 'status' | 'output'>>;

const NOT_RUN: ActionResult = {
  status: 'cancelled',
  output: 'Cancelled: the task was stopped before this action started.',
};

/** When `closing`, nothing new starts, but what has started is followed to its real result. */
export function act(task: OpenTask, turn: number, number: number, closing = false): Promise<Acted> {
  const key = keys.action(turn, number);
  return task.once(key, async () => {
    const halt = task.journal.has(key) ? undefined : await perform(task, turn, number, closing);
    const action = task.journal.get('action', key);
    return action ? { value: { status: action.status, output: clip(action.output, PREVIEW) } } : (halt ?? STALE);
  });
}

async function perform(task: OpenTask, turn: number, number: number, closing: boolean): Promise<Halt | undefined> {
  const entry = turn === task.state.turn ? task.turn(turn) : undefined;
  const call = entry && readCall(task, entry, number);
  if (!entry || !call) return STALE;
  const key = keys.action(turn, number);
  const about = { turn, call: number, name: call.name, subject: call.subject };

  let started = task.journal.get('started', keys.started(turn, number));
  if (!started && !closing) {
    const halt = (await afterEarlierChanges(task, entry, number, call)) ?? (await mustHalt(task));
    if (halt) return halt;
    task.note({ type: 'started', key: keys.started(turn, number), ...about });
    started = task.journal.get('started', keys.started(turn, number));
  }
  const scratch = task.folder.file(`scratch/${key}`);
  const result = !started
    ? NOT_RUN
    : await runTool(call, {
        task,
        turn,
        call: number,
        key,
        scratch,
        workspace: task.workspace,
        shell: task.shell,
        signal: task.signal,
        intent: task.journal.get('intent', keys.intent(turn, number))?.intent,
        intend: (intent) => task.record({ type: 'intent', key: keys.intent(turn, number), intent }),
      });
  if (!('status' in result)) return result;

  const { status, output, entries = [] } = result;
  await task.record(...entries, {
    type: 'action',
    key,
    ...about,
    status,
    output,
    ms: started ? Date.now() - started.at : 0,
    fingerprint: fingerprint(call.name, 'args' in call ? call.args : call.subject, output),
  });
  if ('tool' in call && call.tool.kind === 'change') rmSync(scratch, { recursive: true, force: true });
  return undefined;
}

async function runTool(call: Call, context: ActionContext): Promise<ActionResult | Halt> {
  if ('problem' in call) return { status: 'error', output: call.problem };
  try {
    return await call.tool.run(call.args, context);
  } catch (error) {
    if (error instanceof ToolError) return { status: 'error', output: error.message };
    // Our own trouble, or a command that may be running, is no result: the activity is retried.
    if (context.signal.aborted || call.tool.kind === 'command' || isDiskFull(error) || codeOf(error) === 'EIO')
      throw error;
    return { status: 'error', output: `${call.name} failed: ${messageOf(error)}` };
  }
}

/** Changes run concurrently, but those to one real file keep the order of the reply. */
async function afterEarlierChanges(
  task: OpenTask,
  turn: EntryOf<'turn'>,
  number: number,
  call: Call,
): Promise<Halt | undefined> {
  const fileOf = async (each: Call | undefined): Promise<string | undefined> => {
    const path = each && 'tool' in each ? each.tool.target?.(each.args) : undefined;
    return path === undefined ? undefined : task.workspace.identity(path);
  };
  const file = number > 1 ? await fileOf(call) : undefined;
  for (let earlier = number - 1; file && earlier >= 1; earlier--) {
    if (task.journal.has(keys.action(turn.turn, earlier)) || (await fileOf(readCall(task, turn, earlier))) !== file)
      continue;
    const done = await act(task, turn.turn, earlier);
    return 'value' in done ? undefined : done;
  }
  return undefined;
}
