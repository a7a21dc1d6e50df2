/** Following a task to its end, for `run`, `attach` and the commands that take `--follow`. */

import { createInterface } from 'node:readline';
import type { AnyTask, TaskEvent, TaskResult } from '../client.js';
import { messageOf } from '../protocol/errors.js';
import { counted, printable } from '../text/strings.js';
import { decisionIn } from './ask.js';
import { evidenceLines, evidenceRows } from './evidence.js';
import type { ViewFlags } from './flags.js';
import { asking, changes, heading, landing, losses, STATE_COLOUR, spending, verdict } from './format.js';
import { EXIT, isTerminal, painter, print } from './output.js';
import type { Screen } from './screen.js';
import { JsonView, PlainView, type View } from './view.js';

export interface Watch extends ViewFlags {
  /** Whether Ctrl-C and SIGTERM cancel the task, or only leave it. */
  owned: boolean;
  interrupt: AbortSignal;
  /** Start after this entry of the journal. */
  after?: number;
  /** Say nothing of a task that ends well but its answer. */
  quiet?: boolean;
  /** The task is about to be deleted, so name no command for it. */
  temporary?: boolean;
  onEvent?(event: TaskEvent, view: View): void;
}

async function openView({ json, verbose, owned }: Watch): Promise<{ view: View; screen?: Screen }> {
  if (json) return { view: new JsonView() };
  if (!isTerminal(process.stderr)) return { view: new PlainView(verbose) };
  const [{ LiveView }, { Screen }] = await Promise.all([import('./live-view.js'), import('./screen.js')]);
  const screen = new Screen(process.stderr);
  return { view: new LiveView(screen, verbose, owned ? 'Ctrl-C cancels' : 'Ctrl-C leaves'), screen };
}

/** Returns the exit code. */
export async function watch(task: AnyTask, options: Watch): Promise<number> {
  const { owned, interrupt, after } = options;
  const { view, screen } = await openView(options);
  const paint = painter(process.stderr);
  if (!options.json) view.say(paint('dim', heading(task)));
  const cancel = (): void => {
    const reason = interrupt.reason === 'SIGTERM' ? 'The run was sent SIGTERM.' : 'Interrupted from the terminal.';
    task.cancel(reason).catch((error) => view.say(printable(messageOf(error))));
  };
  if (owned && interrupt.aborted) cancel();
  else if (owned) interrupt.addEventListener('abort', cancel);

  let stopAsking = (): void => {};
  try {
    for await (const event of task.events({ after, forever: true, signal: owned ? undefined : interrupt })) {
      view.show(event);
      options.onEvent?.(event, view);
      if (['answer', 'decision', 'resumed', 'stopped', 'action'].includes(event.type)) stopAsking();
      if (event.type !== 'result') continue;
      if (event.stoppedBy !== 'needs_input' || !screen || !process.stdin.isTTY) {
        view.close();
        return await conclude(event, options, view.hasShown(event) && isTerminal(process.stdout));
      }
      const question = asking(event);
      view.say(paint('yellow', question ?? verdict(event)));
      stopAsking();
      if (question)
        stopAsking = ask(screen, view, (line) =>
          event.reason === 'approval' ? task.decide(decisionIn(line)) : task.say(line),
        );
    }
  } finally {
    stopAsking();
    view.close();
  }
  view.say(`Left task ${task.id} as it was. To follow it again: dogged attach ${task.id}`);
  return EXIT.cancelled;
}

/** Takes an answer at a prompt, until the function that it returns is called. */
function ask(screen: Screen, view: View, answer: (line: string) => Promise<unknown>): () => void {
  const editor = createInterface({ input: process.stdin, output: process.stderr, prompt: '> ' });
  editor.once('close', () => screen.setPrompt(undefined));
  editor.on('SIGINT', () => process.kill(process.pid, 'SIGINT'));
  editor.on('line', (line) => {
    screen.retract(`> ${line}`);
    if (line.trim()) answer(line).catch((error) => view.say(printable(messageOf(error))));
  });
  screen.setPrompt(editor);
  return () => editor.close();
}

/** Says how the task stopped, prints its answer, and gives the exit code. */
export async function conclude(
  result: TaskResult,
  { json, quiet, temporary }: Pick<Watch, 'json' | 'quiet' | 'temporary'>,
  answerShown = false,
): Promise<number> {
  const paint = painter(process.stderr);
  const { stoppedBy, iterations, usage, answer } = result;
  if (!json && answer.trim() && !answerShown) await print(printable(answer).trim());
  if (!(json || quiet) || EXIT[stoppedBy] !== 0 || (!json && result.flags?.length > 0)) {
    const notes = [
      changes(result, !temporary),
      usage.totalTokens > 0 && `${counted(iterations, 'turn')}, ${spending(usage)}`,
    ];
    for (const line of [
      paint(STATE_COLOUR[stoppedBy], verdict(result)),
      ...evidenceLines(evidenceRows(result), paint),
      ...notes.flatMap((note) => (note ? paint('dim', note) : [])),
    ])
      process.stderr.write(`${line}\n`);
  }
  const [landed, lost] = [landing(result), losses(result)];
  if (landed && !json) process.stderr.write(`${landed}\n`);
  if (lost) process.stderr.write(`${paint('yellow', lost)}\n`);
  return EXIT[stoppedBy];
}
