/** Changing what a task is held to, after it has begun. */
import * as z from 'zod';
import { canCountCost } from '../config/models.js';
import { type NamesOf, ROWS, SETTINGS } from '../config/settings.js';
import { type Options, optionsOf, parseOptions } from '../config/task-options.js';
import type { TaskSettings } from '../config/task-settings.js';
import type { TaskFolder } from '../journal/folder.js';
import { readTail } from '../journal/read.js';
import { UsageError } from '../protocol/errors.js';
import { bulleted } from '../protocol/report.js';
import { oneLine } from '../text/strings.js';
import { childrenOf, hasEnded, type Post } from './orders.js';
import { protectedFiles, refuseWithoutMetric } from './settings.js';

export type Amendment = Options<NamesOf<{ amend: true }>> & {
  /** Each is a check's command, or its number from 1. */
  dropChecks?: string[];
};

const Amendment = z.lazy(() =>
  z.strictObject({ ...optionsOf(({ amend }) => amend), dropChecks: z.array(z.string()).optional() }),
) as z.ZodType<Amendment>;

export const readAmendment = (given: unknown): Amendment => parseOptions(Amendment, given);

function withLimits(settings: TaskSettings, given: Amendment): TaskSettings {
  const { turns, tokens, cost, seconds } = settings.limits;
  const { maxTurns = turns, maxTokens = tokens, maxCost = cost, maxTimeS = seconds } = given;
  return {
    ...settings,
    limits: { turns: maxTurns, tokens: maxTokens, cost: maxCost, seconds: maxTimeS },
    checkTimeoutS: given.checkTimeoutS ?? settings.checkTimeoutS,
    approval: { ...settings.approval, mode: given.approve ?? settings.approval.mode },
  };
}

function checkNamed(name: string, { id, checks }: TaskSettings): string {
  const found =
    checks.find((check) => check.trim() === name.trim()) ?? (/^\d+$/.test(name) ? checks[Number(name) - 1] : undefined);
  if (found !== undefined) return found;
  const known = checks.map((check, index) => `\n  ${index + 1}. ${oneLine(check, 200)}`).join('');
  throw new UsageError(
    `Task ${id} has no check "${oneLine(name, 200)}". ${known ? `Give one of these, or its number:${known}` : 'It has none.'}`,
  );
}

/** `name` tells an amendment that is delivered twice. */
export async function amended(before: TaskSettings, given: Amendment, name: string): Promise<TaskSettings> {
  const { amendments = [], protectGlobs = [] } = before;
  if (amendments.some((each) => each.name === name)) return before;
  if (
    Object.values(given)
      .flat()
      .every((value) => value === undefined)
  )
    throw new UsageError('Give something to change: --check, --drop-check, --protect, --approve or a limit.');
  refuseWithoutMetric(given, before);
  if (given.maxCost && !canCountCost(before))
    throw new UsageError(
      `--max-cost needs the price of ${before.endpoint.model}. Add it to the config file, and give the limit to resume.`,
    );

  const dropped = (given.dropChecks ?? []).map((each) => checkNamed(each, before));
  const checks = [...new Set([...before.checks.filter((check) => !dropped.includes(check)), ...(given.checks ?? [])])];
  if (checks.length > SETTINGS.checks.most) throw new UsageError(`A task may have ${SETTINGS.checks.most} checks.`);
  const changes = [
    ...dropped.filter((check) => !checks.includes(check)).map((check) => `This check no longer counts: ${check}`),
    ...(given.checks ?? []).map((check) => `This check must exit 0: ${check}`),
    ...(given.protect ?? []).map((pattern) => `Change no file that matches this, and add none: ${pattern}`),
    ...ROWS.flatMap(([setting, { amend, of, flag = '', kind }]) => {
      const value = given[setting as keyof Amendment];
      // Whom the task asks is no concern of the model's.
      return amend && of === 'task' && setting !== 'approve' && value !== undefined
        ? `${flag.split(' ')[0]} is now ${value}${kind === 'duration' ? 's' : ''}`
        : [];
    }),
  ];
  return {
    ...withLimits(before, given),
    target: given.target ?? before.target,
    rounds: given.rounds ?? before.rounds,
    patience: given.patience ?? before.patience,
    checks,
    // A file that is protected already is still held to how it was then.
    protect: { ...(await protectedFiles(before.workspace, given.protect ?? [])), ...before.protect },
    protectGlobs: [...new Set([...protectGlobs, ...(given.protect ?? [])])],
    amendments:
      changes.length > 0
        ? [...amendments, { name, text: `The task is amended:\n${bulleted(changes)}` }]
        : before.amendments,
  };
}

/** Tells the task, and its sub-tasks, which share the limits. The time limit is the parent's to keep. */
export async function passOn(folder: TaskFolder, amendment: Amendment, post: Post): Promise<void> {
  for (const child of folder.settings().attempts ? [] : childrenOf(folder)) {
    child.saveSettings(withLimits(child.settings(), { ...amendment, maxTimeS: undefined }));
    await passOn(child, amendment, post);
  }
  // One that has ended reads its settings when it goes on.
  if (hasEnded(folder)) return;
  // An action that waits is weighed again by the new mode.
  const asksAgain = amendment.approve && readTail(folder.journal).state.hold?.reason === 'approval';
  await post(folder, { type: asksAgain ? 'resume' : 'amend' });
}

/** The model has had no turn since. */
export function isNewlyAmended(folder: TaskFolder): boolean {
  const { amended, turn } = readTail(folder.journal).state;
  return (folder.settings().amendments?.length ?? 0) > (amended?.count ?? 0) || amended?.turn === turn;
}
