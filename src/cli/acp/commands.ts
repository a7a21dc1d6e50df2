/** An editor offers these slash commands beside the skills. Each answers in Markdown, and calls no model. */

import { asMarkdown } from '../../client/report/markdown.js';
import type { Task, TaskOptions } from '../../client.js';
import { UsageError } from '../../protocol/errors.js';
import { escaped, verbatim } from '../../text/markdown/index.js';
import { oneLine } from '../../text/strings.js';

interface Command {
  description: string;
  hint?: string;
  run(
    session: { task: Task | undefined; fresh: Pick<TaskOptions, 'checks'> },
    argument: string,
    signal: AbortSignal,
  ): Promise<string>;
}

function current(task: Task | undefined): Task {
  if (task) return task;
  throw new UsageError('There is no task yet. Send a goal first.');
}

export const COMMANDS: Record<string, Command> = {
  '/check': {
    description: 'Add a command that every answer must pass, or run the checks',
    hint: 'npm test',
    async run({ task, fresh }, command, signal) {
      if (!command) {
        const results = await current(task).check(signal);
        const said = results.map(
          ({ command, passed, output }) =>
            `${passed ? '✓' : '✗'} ${escaped(oneLine(command, 200))}${passed ? '' : `\n${verbatim(output)}`}`,
        );
        return said.join('\n\n') || 'There are no checks.';
      }
      if (task) await task.amend({ checks: [command] });
      else fresh.checks = [...(fresh.checks ?? []), command];
      return `An answer must now pass:\n${verbatim(command)}`;
    },
  },
  '/report': {
    description: 'Say what was done, and whether to trust it',
    run: async ({ task }) => asMarkdown(await current(task).report()),
  },
};
