/** A conversation is held either at a prompt or over a pipe. */
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { indented } from '../../client/words/format.js';
import type { Dogged } from '../../client.js';
import { until } from '../../os/process.js';
import { printable } from '../../text/strings.js';
import { EXIT, print } from '../output.js';
import { interruption } from '../signals.js';
import { completer } from '../terminal/completer.js';
import { Editor } from '../terminal/editor.js';
import { LiveView } from '../terminal/live-view.js';
import { Screen } from '../terminal/screen.js';
import { PlainView } from '../view.js';
import { runOwn } from './own-command.js';
import { Session, type SessionOptions } from './session.js';
import { commandsWith, isSlash, runSlash } from './slash.js';

/** Returns the exit code. */
type Conversation = (
  dogged: Dogged,
  options: Pick<SessionOptions, 'fresh' | 'resumed' | 'flags'>,
  begin: (session: Session) => Promise<void>,
) => Promise<number>;

async function runOwnCommand(session: Session, command: string): Promise<void> {
  session.say(session.paint('bold', indented(command, '! ')));
  session.asides.push(
    await session.inForeground((signal) => runOwn(command, session.workspace, (text) => session.say(text), signal)),
  );
}

export const atPrompt: Conversation = async (dogged, options, begin) => {
  const screen = new Screen(process.stderr);
  const session = new Session(dogged, {
    ...options,
    newView: () => new LiveView(screen, options.flags, 'Esc interrupts'),
    clearScreen: () => screen.clear(),
  });
  const complain = (error: unknown): void => session.complain(error);
  const interrupt = (): boolean => {
    const { isBusy } = session;
    if (isBusy) session.interrupt().catch(complain);
    return isBusy;
  };
  await begin(session);
  await new Promise<void>((onClose) => {
    const editor = new Editor(screen, {
      historyFile: join(dogged.home.path, 'prompts.jsonl'),
      completer: completer({
        commands: async () => commandsWith(await dogged.skills(session.workspace)),
        workspace: () => session.workspace,
      }),
      keys: { escape: interrupt, 'shift+tab': () => void runSlash(session, '/approve') },
      onClose,
      onMessage(text) {
        // Several lines are most often a paste, whose first character means nothing to us.
        if (/^!.+$/.test(text)) runOwnCommand(session, text.slice(1).trim()).catch(complain);
        else if (isSlash(text)) void runSlash(session, text).then((next) => next && editor.close());
        else void session.send(text);
      },
      onInterrupt(lineIsEmpty) {
        if (!session.isBusy && lineIsEmpty) session.note('Nothing is running. Ctrl-D leaves.');
        return interrupt();
      },
    });
    interruption().addEventListener('abort', () => editor.close());
  });
  await session.sent();
  session.leave(true);
  return 0;
};

/** Each line is a message or a command, and waits for the one before it. */
export const overPipe: Conversation = async (dogged, options, begin) => {
  const onAnswer = (answer: string): void => void print(printable(answer).trim());
  const session = new Session(dogged, { ...options, newView: () => new PlainView(options.flags), onAnswer });
  const interrupt = interruption();
  interrupt.addEventListener('abort', () => session.interrupt().catch((error) => session.complain(error)));
  const settled = async (): Promise<unknown> => {
    await session.task?.wait().catch(() => {});
    return until(() => !session.working && (!session.task || session.last !== undefined), Infinity);
  };
  await begin(session);
  await settled();
  for await (const line of createInterface({ input: process.stdin, signal: interrupt })) {
    const text = line.trim();
    if (interrupt.aborted || (isSlash(text) && (await runSlash(session, text)))) break;
    if (text && !isSlash(text)) await session.send(text);
    await settled();
  }
  const { last } = session;
  session.leave(true);
  return interrupt.aborted ? EXIT.cancelled : EXIT[last?.stoppedBy ?? 'model'];
};
