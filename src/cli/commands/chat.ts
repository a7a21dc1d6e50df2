/** `dogged` with no command holds a conversation: at a prompt, over a pipe, or of one message. */
import { findWorkspace } from '../../client/settings.js';
import type { Dogged, ResumeOptions, Task } from '../../client.js';
import { BUILD } from '../../engine/build.js';
import { UsageError } from '../../protocol/errors.js';
import { printable } from '../../text/strings.js';
import { connect } from '../connect.js';
import { goingOnOptions, resumeOptions, type TaskFlags, taskOptions, type ViewFlags } from '../flags.js';
import { wordsOrInput } from '../input.js';
import { isTerminal, tell } from '../output.js';
import { atPrompt, overPipe } from '../prompt/conversation.js';
import { optionsFor } from '../prompt/session.js';
import { interruption } from '../signals.js';
import { watch } from '../watch.js';
import { run } from './run.js';

type ChatFlags = TaskFlags & ViewFlags & { prompt?: string; continue?: boolean; resume?: string };

export async function chat(dash: '-' | undefined, flags: ChatFlags): Promise<number> {
  if (flags.continue && flags.resume) throw new UsageError('Give --continue or --resume, not both.');
  if (flags.json && flags.prompt === undefined)
    throw new UsageError('--json needs -p PROMPT, or a command such as run.');
  // Once there is a prompt, all output must go through it, or the screen would be garbled.
  let say = tell;
  const dogged = connect((line) => say(line));
  const workspace = findWorkspace(flags.cwd ?? '.');
  const task =
    flags.resume === undefined ? (flags.continue ? latest(dogged, workspace) : undefined) : dogged.task(flags.resume);
  const resumed = task ? goingOnOptions(flags, task.status().workspace) : resumeOptions(flags);
  // Small talk needs no plan, so the model may plan but is not made to.
  if (flags.prompt !== undefined) {
    const words = dash ? [flags.prompt, dash] : [flags.prompt];
    return task ? followUp(task, words, resumed, flags) : run(words, { check: [], ...flags, plan: false });
  }

  const { images, ...given } = await taskOptions(flags);
  const fresh = { ...given, workspace, plan: false, ask: true };
  const options = { fresh, resumed: { ...resumed, ask: true }, flags };
  // A wrong setting is reported now, rather than after the first message has been typed.
  if (task) await task.configure(optionsFor(task, options.resumed));
  const { model, sandbox, approve } = task ? task.status() : await dogged.preview(fresh);
  const converse = process.stdin.isTTY && isTerminal(process.stderr) ? atPrompt : overPipe;
  return converse(dogged, options, async (session) => {
    say = (line) => session.note(printable(line));
    session.facts = { model, approve };
    session.images = images ?? [];
    const facts = [
      `Workspace  ${workspace}`,
      `Model      ${model}`,
      `Sandbox    ${sandbox}`,
      `Task       ${task ? task.id : 'new'}`,
    ];
    session.say(`${session.paint('bold', `dogged ${BUILD.version}`)}\n${printable(facts.join('\n'))}`);
    session.note('Type a goal or a question. /help lists the commands.\n');
    if (task) await session.takeUp(task);
  });
}

function latest(dogged: Dogged, workspace: string): Task {
  const found = dogged.overview().find((task) => task.workspace === workspace);
  if (!found) throw new UsageError(`No task has run in ${workspace}. Start one with: dogged`);
  return dogged.task(found.id);
}

async function followUp(task: Task, words: string[], resumed: ResumeOptions, flags: ChatFlags): Promise<number> {
  const text = await wordsOrInput(words);
  const { seq, reason } = task.status();
  await task.configure(resumed);
  const interrupt = interruption();
  await task.say(text, { images: flags.image });
  if (reason === 'paused') await task.resume();
  return watch(task, { ...flags, owned: true, interrupt, after: seq });
}
