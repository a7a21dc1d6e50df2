import * as z from 'zod';
import { DEFAULT_TIMEOUT_S } from '../../protocol/actions.js';
import { defineTool } from '../tool.js';
import { askForHosts } from './ask-for-hosts.js';

/** A background job is waited for this long, which is enough to report one that fails as it starts. */
const STARTUP_WAIT_MS = 200;

export const timeout = z.number().positive().optional().describe(`Default ${DEFAULT_TIMEOUT_S}`);

export const bash = defineTool({
  name: 'bash',
  description:
    'Run a command in a fresh bash in the workspace, with no stdin. Returns its output and exit code. Raise timeout_s for long work.',
  schema: z.object({
    command: z.string().min(1),
    timeout_s: timeout,
    background: z.boolean().optional().describe('Return a job at once, for a server or work to wait for later'),
  }),
  kind: 'command',
  subject: ({ command }) => command,
  script: ({ command }) => command,
  async run({ command, timeout_s, background }, context) {
    const { key, shell, newJob } = context;
    if (!background) {
      const ran = await shell.run(key, { bash: command }, { timeoutS: timeout_s ?? DEFAULT_TIMEOUT_S });
      return askForHosts(context, { ...ran, patient: /\bsleep\s+[\d.]/.test(command) && ran.exitCode !== null });
    }
    const job = await newJob();
    const ran = await shell.run(job, { bash: command }, { timeoutS: timeout_s, patienceMs: STARTUP_WAIT_MS });
    const news = ran.running
      ? `Started ${job}. It runs until it ends or the task does; wait for it to see its output.`
      : `${job} has already ended.`;
    return { status: ran.status, output: `${news}\n${ran.output}` };
  },
});
