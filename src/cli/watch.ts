/** This module follows a task to its end, for `run`, `attach` and the commands that take `--follow`. */

import { evidenceRows } from '../client/words/evidence.js';
import { changes, jobsStopped, landing, losses, STATE_COLOUR, spending, verdict } from '../client/words/format.js';
import type { AnyTask, TaskEvent, TaskResult } from '../client.js';
import { messageOf, UsageError } from '../protocol/errors.js';
import type { ItemRow } from '../protocol/items.js';
import { askerIn, tallyOf } from '../protocol/tally.js';
import { counted, printable } from '../text/strings.js';
import { asking, choices, decisionIn } from './approval.js';
import { connect } from './connect.js';
import type { ViewFlags } from './flags.js';
import { needLines } from './item-lines.js';
import { EXIT, isTerminal, painter, print } from './output.js';
import { evidenceLines, heading } from './task-lines.js';
import { JsonView, PlainView, type View } from './view.js';

export interface Watch extends ViewFlags {
  /** If this is true, Ctrl-C and SIGTERM cancel the task. Otherwise they only stop following it. */
  owned: boolean;
  interrupt: AbortSignal;
  /** Start after this entry of the journal. */
  after?: number;
  /** With this, only the answer is printed for a task that ends well. */
  quiet?: boolean;
  /** The task is about to be deleted, so no command is suggested for it. */
  temporary?: boolean;
  onEvent?(event: TaskEvent, view: View): void;
}

/** A pool's task is polled less often, since each status goes through Temporal. */
const CONSULT_POOL_MS = 2000;

/** Takes an answer at a prompt, until the function that it returns is called. */
type Ask = (answer: (line: string) => void) => () => void;

async function openView(options: Watch): Promise<{ view: View; ask?: Ask }> {
  if (options.json) return { view: new JsonView() };
  if (!isTerminal(process.stderr)) return { view: new PlainView(options) };
  const [{ LiveView }, { Screen }, { Editor }] = await Promise.all([
    import('./terminal/live-view.js'),
    import('./terminal/screen.js'),
    import('./terminal/editor.js'),
  ]);
  const screen = new Screen(process.stderr);
  const ask: Ask = (onMessage) => {
    const editor = new Editor(screen, { onMessage, onInterrupt: () => process.kill(process.pid, 'SIGINT') });
    return () => editor.close();
  };
  const view = new LiveView(screen, options, options.owned ? 'Ctrl-C cancels' : 'Ctrl-C leaves');
  return { view, ask: process.stdin.isTTY ? ask : undefined };
}

/** A backlog's result has only the state of each item, and its status has the rest. */
const itemsOf = async (task: AnyTask, { items }: TaskResult): Promise<ItemRow[] | undefined> =>
  items && (await task.status()).items;

/** An answer goes to the item that asked, since a message to its backlog would reach all the items. */
async function answer(followed: AnyTask, result: TaskResult, line: string): Promise<void> {
  const { reason, approval } = result;
  const asker = askerIn(result, await itemsOf(followed, result))?.task;
  const task = asker ? await connect().find(asker) : followed;
  if (reason !== 'approval') return task.say(line);
  const decision = decisionIn(line, approval);
  if (!decision) throw new UsageError(choices(approval));
  await task.decide(decision);
}

/** Returns the exit code. */
export async function watch(task: AnyTask, options: Watch): Promise<number> {
  const { owned, interrupt, after, reasoning } = options;
  const { view, ask } = await openView(options);
  const paint = painter(process.stderr);
  if (!options.json) view.say(paint('dim', heading(task)));
  view.consult?.(() => task.status(), 'undo' in task ? undefined : CONSULT_POOL_MS);
  const complain = (error: unknown): void => view.say(printable(messageOf(error)));
  const cancel = (): void => {
    const reason = interrupt.reason === 'SIGTERM' ? 'The run was sent SIGTERM.' : 'Interrupted from the terminal.';
    task.cancel(reason).catch(complain);
  };
  if (owned && interrupt.aborted) cancel();
  else if (owned) interrupt.addEventListener('abort', cancel);

  let stopAsking = (): void => {};
  try {
    for await (const event of task.events({ after, reasoning, forever: true, signal: owned ? undefined : interrupt })) {
      view.show(event);
      options.onEvent?.(event, view);
      if (['answer', 'decision', 'resumed', 'stopped', 'action', 'state'].includes(event.type)) stopAsking();
      if (event.type !== 'result') continue;
      if (event.stoppedBy !== 'needs_input' || !ask) {
        stopAsking();
        view.close();
        return await conclude(task, event, options, view.hasShown(event) && isTerminal(process.stdout));
      }
      const question = asking(event, paint);
      view.say(question ?? paint('yellow', verdict(event)));
      stopAsking();
      if (question) stopAsking = ask((line) => void answer(task, event, line).catch(complain));
    }
  } finally {
    stopAsking();
    view.close();
  }
  view.say(`Left task ${task.id} as it was. To follow it again: dogged attach ${task.id}`);
  return EXIT.cancelled;
}

/** Says how the task stopped, prints its answer, and gives the exit code. */
export async function conclude(
  task: AnyTask,
  result: TaskResult,
  { json, quiet, temporary }: Pick<Watch, 'json' | 'quiet' | 'temporary'>,
  answerShown = false,
): Promise<number> {
  const paint = painter(process.stderr);
  const { stoppedBy, iterations, usage, answer } = result;
  if (!json && answer.trim() && !answerShown) await print(printable(answer).trim());
  if (!(json || quiet) || EXIT[stoppedBy] !== 0 || (!json && result.flags?.length > 0)) {
    const items = await itemsOf(task, result);
    // The backlog would only repeat what its item asks.
    const headline = items && askerIn(result, items) ? `? ${tallyOf(items)}.` : verdict(result);
    const notes = [
      ...(isTerminal(process.stderr) ? jobsStopped(result) : []),
      changes(result, !temporary),
      usage.totalTokens > 0 && `${counted(iterations, 'turn')}, ${spending(usage)}`,
      items && !temporary && `To read about each item: dogged report ${result.id}`,
    ];
    for (const line of [
      paint(STATE_COLOUR[stoppedBy], headline),
      ...evidenceLines(evidenceRows(result), paint),
      ...needLines(result.id, items ?? [], paint),
      ...notes.flatMap((note) => (note ? paint('dim', note) : [])),
    ])
      process.stderr.write(`${line}\n`);
  }
  const landed = landing(result);
  const lost = losses(result);
  if (landed && !json) process.stderr.write(`${landed}\n`);
  if (lost) process.stderr.write(`${paint('yellow', lost)}\n`);
  return EXIT[stoppedBy];
}
