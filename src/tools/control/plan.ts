/** The `plan` and `finish_step` tools. */

import * as z from 'zod';
import { isSmallModel } from '../../config/model-size.js';
import { isChecked, type TaskSettings } from '../../config/task-settings.js';
import { isHalt } from '../../protocol/halt.js';
import { keys } from '../../protocol/keys.js';
import { checklist, MAX_STEPS, MAX_TITLE } from '../../protocol/plan.js';
import type { CheckResult, Step } from '../../protocol/task.js';
import { counted, oneLine } from '../../text/strings.js';
import { runCheck } from '../../verdict/checks.js';
import { tickOf } from '../../verdict/steps.js';
import { defineTool, type ToolContext } from '../tool.js';

/** bash exits with these for a syntax error and for an unknown program, as when a check is written in prose. */
const NOT_A_COMMAND = [2, 127];

const PlannedStep = z.preprocess(
  (step) => (typeof step === 'string' ? { title: step } : step),
  z.object({
    title: z.string().trim().min(1),
    check: z
      .string()
      .max(10_000)
      .optional()
      .describe('A shell command that changes nothing, and exits 0 only once the step is done'),
  }),
);

/** A step keeps its tick only if neither its title nor its check changed. */
export function revise(before: Step[], steps: { title: string; check?: string }[]): Step[] {
  const unmatched = [...before];
  return steps.map((step) => {
    const fresh = { title: oneLine(step.title, MAX_TITLE), check: step.check?.trim() || undefined };
    const index = unmatched.findIndex(({ title, check }) => title === fresh.title && check === fresh.check);
    return index < 0 ? fresh : { ...fresh, ...unmatched.splice(index, 1)[0] };
  });
}

/** Only a task that nothing checks is told outright to answer, since a tick says nothing of the goal's checks. */
function howToEnd(settings: TaskSettings): string {
  return isChecked(settings)
    ? "If the work is done, say what you did and call nothing. The goal's checks then run, and you are told if one fails."
    : 'Give your final answer.';
}

function whatNext(steps: Step[], settings: TaskSettings, justDone?: number): string {
  const next = steps.findIndex(({ tick }, index) => !tick && index + 1 !== justDone);
  if (next < 0) return `No step is open. ${howToEnd(settings)}`;
  const step = `step ${next + 1}: ${steps[next]?.title}`;
  return isSmallModel(settings.endpoint)
    ? `Now do ${step}\nMake the change with ${settings.mode === 'codeact' ? 'a Python block' : 'a tool call'}. Then call finish_step, which runs its check.`
    : `Next is ${step}`;
}

type Seen = Pick<ToolContext, 'task' | 'snapshots'>;

/** Small models write a change out in their reply, and then assume that it has been made. */
const needsReminder = async ({ task, snapshots }: Seen): Promise<boolean> =>
  isSmallModel(task.settings.endpoint) && (await snapshots.isUntouched());

const makeChangeAdvice = ({ mode }: TaskSettings): string =>
  `make it now, with ${mode === 'codeact' ? 'a Python block' : 'edit, write or bash'}. Text in a reply changes nothing.`;

/**
 * A step's check may pass with no work done.
 * The model is then warned, rather than told to give an answer that must fail.
 */
async function whyNotAnswer(seen: Seen): Promise<string | undefined> {
  const { task } = seen;
  const failing = task.settings.checks.find((check) => task.state.proof?.before[check]?.passed === false);
  if (!failing || !(await needsReminder(seen))) return undefined;
  return `But no file has changed yet, and the goal's check failed before any work: ${failing}\nIf the goal needs a change, ${makeChangeAdvice(task.settings)}`;
}

function adviceToSmallModel(failed: CheckResult, hasFailedBefore: boolean): string {
  if (NOT_A_COMMAND.includes(failed.exitCode ?? 0))
    return 'If that check is not a working shell command, call plan again with one that is, or with none.';
  return hasFailedBefore
    ? "It failed in the same way before. If the step's work is done, the check that you wrote is wrong: call plan again, and correct it or leave it out."
    : 'A check only tests. Make the change that the step needs, or revise the plan if the check is wrong.';
}

async function adviceOn(failed: CheckResult, seen: Seen): Promise<string> {
  const { journal, settings } = seen.task;
  const times = journal.entries.filter(
    (entry) => entry.type === 'check' && entry.command === failed.command && entry.output === failed.output,
  );
  const isUntouched = await needsReminder(seen);
  const advice = settings.checks.includes(failed.command)
    ? "That is the person's own check, which must pass in the end. Make the change that it needs."
    : isSmallModel(settings.endpoint)
      ? adviceToSmallModel(failed, times.length > 1 && !isUntouched)
      : 'If the check itself is wrong, correct it with plan.';
  return isUntouched
    ? `${advice}\nYou have changed no file yet. If the step needs a change, ${makeChangeAdvice(settings)}`
    : advice;
}

export const plan = defineTool({
  kind: 'alone',
  name: 'plan',
  description: 'Set the plan, or replace it with a revised one. Steps that stay the same keep their ticks.',
  schema: z.object({ steps: z.array(PlannedStep).min(1).max(MAX_STEPS) }),
  harmless: true,
  // A plan whose steps cannot be finished is of no use.
  goesWith: 'finish_step',
  subject: ({ steps }) => counted(steps.length, 'step'),
  async run(args, { task }) {
    const steps = revise(task.state.plan, args.steps);
    // The checks are left out, since small models that see them again run them instead of doing the work.
    const titles = steps.map(({ title, tick }) => ({ title, tick }));
    const output = `The plan is now:\n${checklist(titles, { numbered: true })}\n${whatNext(steps, task.settings)}`;
    return { status: 'success', output, entries: [{ type: 'plan', steps }] };
  },
});

export const finishStep = defineTool({
  kind: 'alone',
  name: 'finish_step',
  description: "Say that a step of the plan is done. This runs the step's check, and ticks the step if it passes.",
  schema: z.object({ step: z.number().int().describe('From 1') }),
  subject: ({ step }) => `step ${step}`,
  goesWith: 'plan',
  checksStep: ({ step }) => step,
  async run({ step: number }, context) {
    const { task, turn, key, snapshots, shell } = context;
    const { plan: steps, planned } = task.state;
    const step = steps[number - 1];
    if (!step)
      return {
        status: 'error',
        output: `There is no step ${number}. The plan is:\n${checklist(steps, { numbered: true })}`,
      };
    if (!planned) return { status: 'success', output: `The goal is the only step. ${howToEnd(task.settings)}` };

    const isLast = steps.every(({ tick }, index) => tick || index + 1 === number);
    const next = async (): Promise<string> =>
      (isLast && (await whyNotAnswer(context))) || whatNext(steps, task.settings, number);
    if (step.tick) return { status: 'success', output: `Step ${number} is ticked. ${await next()}` };

    if (shell.commands.orphanedDirtyMarkers().length > 0)
      return {
        status: 'error',
        output: `Step ${number} is not ticked, since a crash came first. Look at its work, then finish it again.`,
      };

    // The workflow has usually run it already. Its verdict is taken from the journal, never from the workflow.
    const check = step.check
      ? await runCheck(context, keys.stepCheck(key), turn, { of: 'step', command: step.check, step: number })
      : undefined;
    if (check && isHalt(check)) return check;
    if (check && !check.passed) {
      const advice = await adviceOn(check, context);
      return {
        status: 'error',
        output: `Step ${number} is not done. This check failed: ${check.command}\n${check.output}\n${advice}`,
      };
    }
    const output = `Step ${number} is ticked: ${check ? 'its check passed' : 'it had no check'}. ${await next()}`;
    await Promise.all([snapshots.flush(), snapshots.mark(number)]);
    return { status: 'success', output, entries: [tickOf(number, step.check, task.settings)] };
  },
});
