/** The `wait` tool. It sleeps on the workflow's durable timers, so it costs no model call and holds no process. */

import * as z from 'zod';
import { endingOf, readInbox } from '../../journal/steering.js';
import { awakeSince } from '../../os/sleeps.js';
import { backstopMs, waiting } from '../../protocol/halt.js';
import { keys } from '../../protocol/keys.js';
import { clip } from '../../text/strings.js';
import { defineTool, type ToolContext, type ToolResult } from '../tool.js';

const DEFAULT_EVERY_S = 10;
const DEFAULT_TIMEOUT_S = 3600;
const POLL_TIMEOUT_S = 120;
const LAST_OUTPUT = 8000;

const Arguments = z
  .object({
    seconds: z
      .number()
      .nonnegative()
      .max(366 * 86_400)
      .optional(),
    job: z.string().optional().describe('Until this background job ends'),
    until: z.string().optional().describe('Until this shell command exits 0'),
    every_s: z.number().nonnegative().optional().describe(`How often to run it. Default ${DEFAULT_EVERY_S}`),
    timeout_s: z.number().nonnegative().optional().describe(`Default ${DEFAULT_TIMEOUT_S}`),
  })
  // Some models fill in every argument, with an empty text or a zero for those that they do not mean.
  .refine(
    ({ seconds, job, until }) => (job || until ? !(job && until) : seconds !== undefined),
    'give exactly one of seconds, job and until',
  );

/** Either the wait is over, or this gives the latest output and when to look again. */
type Standing = { over: ToolResult } | { lastOutput?: string; againMs: number };

async function lookAtJob(given: string, { task, shell, family, startedAt }: ToolContext): Promise<Standing> {
  const number = Number(/^(?:job[-_ ]?)?(\d+)$/i.exec(given.trim())?.[1]);
  const job = keys.job(number);
  if (!shell.commands.knows(job)) {
    const known =
      task.state.jobs > 0 ? `The latest is ${keys.job(task.state.jobs)}.` : 'Start one with bash and background.';
    return { over: { status: 'error', output: `There is no job "${clip(given, 80)}". ${known}` } };
  }
  const { running, status, output } = await shell.peek(job);
  if (!running) return { over: { status, output: `${job} has ended.\n${output}` } };
  shell.commands.whenEnded(job, () => family.wake(task.settings.id));
  return { lastOutput: output, againMs: backstopMs(startedAt) };
}

/** Polls are not journaled, so a wait of days stores nothing. Like a check, one that is interrupted is run again. */
async function poll(
  command: string,
  everyS: number,
  secondsLeft: number,
  { shell, key }: ToolContext,
): Promise<Standing> {
  const pollKey = `${key}.poll`;
  const { status, output } = await shell.run(
    pollKey,
    { bash: command },
    { timeoutS: Math.min(POLL_TIMEOUT_S, Math.max(secondsLeft, 5)) },
  );
  if (status === 'success') return { over: { status, output: `The command succeeded.\n${output}` } };
  shell.commands.forget((each) => each === pollKey);
  return { lastOutput: output, againMs: everyS * 1000 };
}

export const wait = defineTool({
  kind: 'alone',
  name: 'wait',
  description:
    'Wait at no cost, for seconds or days, instead of polling. Give one of seconds, job and until. Returns the last output.',
  schema: Arguments,
  subject: ({ seconds, job, until }) => (job ? `for ${job}` : until ? `until ${until}` : `${seconds} s`),
  script: ({ until }) => until,
  async run({ seconds, job, until, every_s, timeout_s }, context) {
    const { task, turn, startedAt } = context;
    const ending = endingOf(task);
    if (ending) return ending;
    const isSleep = !job && !until;
    // Beside a job or a command, `seconds` can only mean how long to wait for it.
    const limitS = isSleep
      ? Math.min(seconds ?? 0, timeout_s || Infinity)
      : (timeout_s ?? (seconds || DEFAULT_TIMEOUT_S));
    // A wait for a time is for the world outside, which goes on while the machine sleeps. A job does not.
    const leftMs = (): number => limitS * 1000 - (isSleep ? Date.now() - startedAt : awakeSince(startedAt));
    const standing: Standing = job
      ? await lookAtJob(job, context)
      : until
        ? await poll(until, every_s || DEFAULT_EVERY_S, leftMs() / 1000, context)
        : { againMs: Infinity };
    if ('over' in standing) return { ...standing.over, patient: Date.now() - startedAt > 1000 };

    const over = (status: ToolResult['status'], news: string): ToolResult => ({
      status,
      output: standing.lastOutput ? `${news} The last output:\n${clip(standing.lastOutput, LAST_OUTPUT)}` : news,
      patient: limitS > 0,
    });
    if (!task.folder.stop()) await readInbox(task);
    if (task.state.messageTurn === turn)
      return over(
        'success',
        `Woken after ${Math.round((Date.now() - startedAt) / 1000)} s by a message, which follows.`,
      );
    if (leftMs() <= 0)
      return isSleep
        ? over('success', `Waited ${limitS} s.`)
        : over('error', `Timed out after ${limitS} s of waiting.`);
    return waiting({ why: 'wait', ms: Math.min(leftMs(), standing.againMs) });
  },
});
