/** These are the prompt's slash commands. Each acts at once, whatever the task is doing. */
import { homedir } from 'node:os';
import type { Skill } from '../../client.js';
import { UsageError } from '../../protocol/errors.js';
import { attach } from '../../task/attach.js';
import { imageLabel, oneLine, printable } from '../../text/strings.js';
import { taskTable } from '../reports.js';
import { commandOf, invocation, splitCommand } from '../skills.js';
import { current, type Slash } from './command.js';
import type { Session } from './session.js';
import { SETTINGS_COMMANDS } from './settings.js';
import { WORK_COMMANDS } from './work.js';

const LISTED = 15;
const KEYS = `Type while it works to steer it. Esc interrupts, and Ctrl-D leaves it running.
@ completes a file. !COMMAND runs it in your shell, and shows the model too.
For a new line, press Alt-Enter, or end the line with \\.`;

async function afresh(session: Session): Promise<void> {
  await session.sent();
  session.leave();
  session.asides = [];
  session.note('The next message starts a new task.');
}

const SLASHES: Record<string, Slash> = {
  '/help': {
    help: 'show this',
    run(session) {
      const rows = Object.entries(SLASHES).map(
        ([name, { help, argument = '', aliases }]) =>
          `  ${`${name} ${argument}`.padEnd(21)}${help}${aliases ? ` (${aliases.join(', ')})` : ''}`,
      );
      session.say([...rows, '', KEYS].join('\n'));
    },
  },
  ...WORK_COMMANDS,
  ...SETTINGS_COMMANDS,
  '/new': { help: 'start afresh; work in hand goes on by itself', run: afresh },
  '/clear': {
    help: 'the same, on a clear screen',
    run(session) {
      session.options.clearScreen?.();
      return afresh(session);
    },
  },
  '/list': {
    help: 'list the latest tasks',
    run(session) {
      const tasks = session.dogged.overview().slice(0, LISTED);
      session.say(tasks.length > 0 ? taskTable(tasks, process.stderr.columns, session.paint) : 'There are no tasks.');
    },
  },
  '/resume': {
    help: 'turn to that task; with no ID, make this one go on',
    argument: '[ID]',
    async run(session, id) {
      if (id) await session.takeUp(session.dogged.task(id));
      else if (!(await current(session).resume())) session.note('This task is done. Type a message to give it more.');
    },
  },
  '/image': {
    help: 'send that image with the next message',
    argument: 'PATH',
    run(session, typed) {
      if (!typed) throw new UsageError('Name the file: /image screenshot.png');
      // A terminal quotes or escapes the path of a file that is dropped on it, so that is undone.
      const path = (/^(['"])(.*)\1$/.exec(typed)?.[2] ?? typed.replace(/\\(.)/g, '$1')).replace(/^~(?=\/)/, homedir());
      const attached = attach([...session.images, path]);
      session.images.push(path);
      session.note(`${attached.map(({ image }) => imageLabel(image)).join(' ')} will go with the next message.`);
    },
  },
  '/compact': {
    help: 'summarise the older turns to make room',
    async run(session) {
      const task = current(session);
      session.note(session.working ? 'Compacting before the next model call.' : 'Compacting…');
      await task.compact();
    },
  },
  '/skills': {
    help: 'list the skills; /NAME uses one',
    async run(session) {
      const skills = await session.dogged.skills(session.workspace, (warning) => session.complain(warning));
      const rows = skills.map(
        ({ name, description }) => `  ${session.paint('bold', name)}  ${oneLine(description, 200)}`,
      );
      session.say(rows.join('\n') || 'There are no skills. Add one as .agents/skills/NAME/SKILL.md');
    },
  },
  '/detach': { help: 'leave, and let the task go on', run: () => 'leave' },
  '/exit': {
    help: 'stop the work that you began here, and leave',
    aliases: ['/quit', '/q'],
    async run(session) {
      if (session.working && session.ours) {
        await session.cancel();
        session.working = false;
      }
      return 'leave';
    },
  },
};

const slashNamed = (name: string): Slash | undefined =>
  Object.entries(SLASHES).find(([own, { aliases = [] }]) => [own, ...aliases].includes(name))?.[1];

/** Lists the commands for completion. A skill never takes the name of a command. */
export function commandsWith(skills: Skill[]): { name: string; help: string }[] {
  const own = Object.entries(SLASHES).flatMap(([name, { help, aliases = [] }]) =>
    [name, ...aliases].map((each) => ({ name: each, help })),
  );
  const more = skills.map((skill) => ({ name: commandOf(skill), help: oneLine(skill.description, 100) }));
  return [...own, ...more.filter(({ name }) => !slashNamed(name))];
}

/** A path such as /etc/hosts starts a message, and is no command. */
export const isSlash = (text: string): boolean => /^\/[a-z][\w:-]*(\s|$)/i.test(text);

/** Says whether the session is to end. */
export async function runSlash(session: Session, text: string): Promise<boolean> {
  const [name, argument] = splitCommand(text);
  const slash = slashNamed(name);
  try {
    const meant = slash ? undefined : invocation(text, await session.dogged.skills(session.workspace));
    // A name such as /my-folder may begin a message, and so may any name in a paste of several lines.
    const isMessage = text.includes('\n') || (!slash && /[^/a-z]/.test(name));
    if (meant || isMessage) return await session.send(text, meant).then(() => false);
    session.note(`> ${oneLine(text, 200)}`);
    if (!slash) throw new UsageError(`There is no command ${printable(name)}. See /help.`);
    return (await slash.run(session, argument)) === 'leave';
  } catch (error) {
    session.complain(error);
    return false;
  }
}
