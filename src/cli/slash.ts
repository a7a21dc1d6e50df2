/** The commands of the prompt. Each acts at once, whatever the task is doing. */
import { homedir } from 'node:os';
import { readSkills } from '../agent/skills.js';
import { attach } from '../client/attach.js';
import type { Task } from '../client.js';
import { configFolder, homePath } from '../config/paths.js';
import { UsageError } from '../protocol/errors.js';
import { imageLabel, oneLine, printable } from '../text/strings.js';
import { planLines } from './lines.js';
import { statusReport, taskTable } from './reports.js';
import type { Session } from './session.js';

const LISTED = 15;
const KEYS = `Type while it works to steer it. Ctrl-C interrupts the work.
Ctrl-D leaves it running. End a line with \\ to go on in the next.`;

interface Slash {
  help: string;
  argument?: string;
  aliases?: string[];
  /** Gives `leave` to end the session. */
  run(session: Session, argument: string): unknown;
}

function current({ task }: Session): Task {
  if (!task) throw new UsageError('There is no task yet. Type a goal to start one, or /resume ID.');
  return task;
}

const SLASHES: Record<string, Slash> = {
  '/help': {
    help: 'show this',
    run(session) {
      const rows = Object.entries(SLASHES).map(
        ([name, { help, argument = '', aliases }]) =>
          `  ${`${name} ${argument}`.padEnd(14)}${help}${aliases ? ` (${aliases.join(', ')})` : ''}`,
      );
      session.say([...rows, '', KEYS].join('\n'));
    },
  },
  '/new': {
    help: 'start afresh; work in hand goes on by itself',
    async run(session) {
      await session.sent();
      session.leave();
      session.note('The next message starts a new task.');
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
      // As a terminal writes the path of a file that is dropped on it.
      const path = (/^(['"])(.*)\1$/.exec(typed)?.[2] ?? typed.replace(/\\(.)/g, '$1')).replace(/^~(?=\/)/, homedir());
      const attached = attach([...session.images, path]);
      session.images.push(path);
      session.note(`${attached.map(({ image }) => imageLabel(image)).join(' ')} will go with the next message.`);
    },
  },
  '/plan': {
    help: 'show the plan',
    run: (session) =>
      session.say(planLines(current(session).status().plan, { paint: session.paint, cut: (text) => text }).join('\n')),
  },
  '/compact': {
    help: 'summarise the older turns to make room',
    async run(session) {
      const task = current(session);
      session.note(session.working ? 'Compacting before the next model call.' : 'Compacting…');
      await task.compact();
    },
  },
  '/stats': {
    help: 'show turns, tokens, cost and context',
    run: (session) => session.say(statusReport(current(session).status(), current(session).uiUrl, session.paint)),
  },
  '/skills': {
    help: 'list the skills',
    run(session) {
      const workspace = session.task?.status().workspace ?? session.options.fresh.workspace;
      const skills = readSkills(workspace, configFolder(process.env), {
        warn: (warning) => session.complain(warning),
        userHome: homedir(),
        home: homePath(process.env),
      });
      const rows = skills.map(
        ({ name, description }) => `  ${session.paint('bold', name)}  ${oneLine(description, 200)}`,
      );
      session.say(rows.join('\n') || 'There are no skills. Add one as .agents/skills/NAME/SKILL.md');
    },
  },
  '/detach': { help: 'leave, and let the task go on', run: () => 'leave' },
  '/exit': {
    help: 'stop the work that you started here, and leave',
    aliases: ['/quit', '/q'],
    async run(session) {
      if (session.working && session.ours) {
        await session.interrupt();
        session.working = false;
      }
      return 'leave';
    },
  },
};

export const SLASH_NAMES = Object.keys(SLASHES);

/** A path such as /etc/hosts starts a message, and is no command. */
export const isSlash = (text: string): boolean => /^\/[a-z]+(\s|$)/i.test(text);

/** Says whether the session is to end. */
export async function runSlash(session: Session, text: string): Promise<boolean> {
  const [, name = '', argument = ''] = /^(\S+)\s*(.*)$/s.exec(text) ?? [];
  const slash = Object.entries(SLASHES).find(([own, { aliases = [] }]) =>
    [own, ...aliases].includes(name.toLowerCase()),
  )?.[1];
  session.note(`> ${oneLine(text, 200)}`);
  try {
    if (!slash) throw new UsageError(`There is no command ${printable(name)}. See /help.`);
    return (await slash.run(session, argument)) === 'leave';
  } catch (error) {
    session.complain(error);
    return false;
  }
}
