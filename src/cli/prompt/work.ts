/** These slash commands look at the work, or take it back. */

import { asMarkdown } from '../../client/report/markdown.js';
import { amount, duration, indented, spending } from '../../client/words/format.js';
import { UsageError } from '../../protocol/errors.js';
import { counted, oneLine, printable } from '../../text/strings.js';
import { marksOf } from '../commands/diff.js';
import { show } from '../commands/undo.js';
import { patchLines } from '../diffs.js';
import { planLines } from '../lines.js';
import { commandInWords, statusReport } from '../reports.js';
import { current, type Slash } from './command.js';
import type { Session } from './session.js';

const FAILURE_LINES = 20;
const UNDOS = new Map([
  ['', { last: true }],
  ['all', {}],
  ['redo', { redo: true }],
]);

async function changeChecks(session: Session, argument: string): Promise<void> {
  await session.sent();
  const { task, options } = session;
  const dropped = /^drop\s+(.+)/s.exec(argument)?.[1];
  if (task) await task.amend(dropped ? { dropChecks: [dropped] } : { checks: [argument] });
  else if (!dropped) options.fresh.checks = [...(options.fresh.checks ?? []), argument];
  else
    options.fresh.checks = options.fresh.checks?.filter((check, index) => ![check, `${index + 1}`].includes(dropped));
}

async function runChecks(session: Session): Promise<void> {
  const { paint } = session;
  for (const { command, passed, output } of await session.inForeground((signal) => current(session).check(signal))) {
    session.say(`${passed ? paint('green', '✓') : paint('red', '✗')} ${oneLine(command, 200)}`);
    if (!passed) session.note(indented(output, '    ', FAILURE_LINES));
  }
}

export const WORK_COMMANDS: Record<string, Slash> = {
  '/diff': {
    help: 'show what the task has changed',
    async run(session) {
      const { files, patch, notes = [] } = await current(session).diff();
      session.say(files.length > 0 ? patchLines(patch, session.paint).join('\n') : 'No file was changed by the task.');
      for (const note of [...marksOf(files), ...notes]) session.note(printable(note));
    },
  },
  '/undo': {
    help: "take back the last message's work, or all",
    argument: '[all|redo]',
    async run(session, which) {
      const task = current(session);
      const wish = UNDOS.get(which);
      if (!wish) throw new UsageError('Give /undo, /undo all or /undo redo.');
      if (session.working) throw new UsageError('The task is at work. Press Esc first.');
      const note = (line: string): void => session.note(printable(line));
      const changes = (await task.undo({ ...wish, note })) ?? [];
      show(changes, note);
      const back = which === 'redo' ? '' : ' To take this back: /undo redo';
      session.say(
        changes.length > 0 ? `Put back ${counted(changes.length, 'file')}.${back}` : 'There is nothing to undo.',
      );
    },
  },
  '/check': {
    help: 'run the checks; add one; or drop one',
    argument: '[CMD|drop N]',
    async run(session, argument) {
      if (argument) await changeChecks(session, argument);
      const checks = session.task?.status().checks ?? session.options.fresh.checks ?? [];
      const listed = checks.map((check, index) => `  ${index + 1}. ${oneLine(check, 200)}`);
      session.note(
        listed.length > 0
          ? ['An answer must pass:', ...listed].join('\n')
          : 'There are no checks. Add one: /check npm test',
      );
      if (!argument && session.task && checks.length > 0) await runChecks(session);
    },
  },
  '/report': {
    help: 'say what was done, and whether to trust it',
    run: async (session) => session.render(asMarkdown(await current(session).report())),
  },
  '/cost': {
    help: 'show what the task has cost',
    run(session) {
      const { usage, turn, workedSeconds, model } = current(session).status();
      const unpriced =
        usage.cost === undefined ? ` The price of ${oneLine(model, 100)} is not known: add it to the config file.` : '';
      session.say(
        `${spending(usage)}: ${amount(usage.inputTokens)} in and ${amount(usage.outputTokens)} out, over ${counted(turn, 'turn')} and ${duration(workedSeconds * 1000)}.${unpriced}`,
      );
    },
  },
  '/plan': {
    help: 'show the plan',
    run: (session) =>
      session.say(planLines(current(session).status().plan, { paint: session.paint, cut: (text) => text }).join('\n')),
  },
  '/stats': {
    help: 'show turns, tokens, cost and context',
    run: (session) => session.say(statusReport(current(session).status(), current(session).uiUrl, session.paint)),
  },
  '/jobs': {
    help: 'show the background jobs',
    run(session) {
      const jobs =
        current(session)
          .status()
          .commands?.filter(({ isJob }) => isJob) ?? [];
      session.say(jobs.map(commandInWords).join('\n') || 'There are no background jobs.');
    },
  },
  '/stop': {
    help: 'stop that background job, or all of them',
    argument: '[N]',
    async run(session, name) {
      const stopped = await current(session).stopJobs(name ? name.replace(/^(?=\d)/, 'job-') : undefined);
      if (name && stopped.length === 0) throw new UsageError(`No job ${oneLine(name, 40)} is running. See /jobs.`);
      session.note(stopped.length > 0 ? `Stopped ${stopped.join(', ')}.` : 'No job is left running.');
    },
  },
};
