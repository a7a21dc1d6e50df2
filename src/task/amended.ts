/** This module validates an amendment and applies it to one task's settings. */
import * as z from 'zod';
import { withGivenLimits } from '../config/limits.js';
import { canCountCost } from '../config/prices.js';
import { protectedFiles } from '../config/protected-files.js';
import { withHostsIn } from '../config/reach.js';
import { flagOf, ROWS, SETTINGS } from '../config/settings.js';
import { isContest } from '../config/task-kind.js';
import { namesGiven, optionsOf, parseOptions, refuseWithoutMetric } from '../config/task-options.js';
import { isChecked, type TaskSettings } from '../config/task-settings.js';
import { words } from '../config/values.js';
import { UsageError } from '../protocol/errors.js';
import { bulleted } from '../protocol/report.js';
import { oneLine } from '../text/strings.js';
import type { Amendment } from './order.js';

const schema = z.lazy(() =>
  z.strictObject({
    ...optionsOf(({ amend }) => amend),
    dropChecks: z.array(z.string()).optional(),
    add: z.array(words).optional(),
  }),
) as z.ZodType<Amendment>;

export function readAmendment(given: unknown): Amendment {
  const amendment = parseOptions(schema, given);
  if (namesGiven(amendment).length > 0 || amendment.dropChecks?.length || amendment.add?.length) return amendment;
  throw new UsageError('Give something to change: --check, --drop-check, --protect, --approve or a limit.');
}

/** Returns the command of the check that a person named by its command or its number. */
export function checkNamed(name: string, { id, checks }: TaskSettings): string {
  const found =
    checks.find((check) => check.trim() === name.trim()) ?? (/^\d+$/.test(name) ? checks[Number(name) - 1] : undefined);
  if (found !== undefined) return found;
  const known = checks.map((check, index) => `\n  ${index + 1}. ${oneLine(check, 200)}`).join('');
  throw new UsageError(
    `Task ${id} has no check "${oneLine(name, 200)}". ${known ? `Give one of these, or its number:${known}` : 'It has none.'}`,
  );
}

export const protectionsIn = ({ protect = [] }: Amendment): string[] =>
  protect.map((pattern) => `Change no file that matches this, and add none: ${pattern}`);

function changesInWords(given: Amendment, dropped: string[]): string[] {
  const newLimits = ROWS.flatMap(([name, { amend, of, kind }]) => {
    const value = given[name as keyof Amendment];
    // The model is not told the mode of approval or the number of jobs, which concern only the person.
    if (!amend || of !== 'task' || name === 'approve' || name === 'jobs' || value === undefined) return [];
    return `${flagOf(name)} is now ${value}${kind === 'duration' && value !== 'none' ? 's' : ''}`;
  });
  return [
    ...dropped.map((check) => `This check no longer counts: ${check}`),
    ...(given.checks ?? []).map((check) => `This check must exit 0: ${check}`),
    ...protectionsIn(given),
    ...newLimits,
  ];
}

function validateAmended(after: TaskSettings, given: Amendment): void {
  refuseWithoutMetric(given, after);
  if (given.jobs && !after.isBacklog) throw new UsageError('--jobs is for a backlog.');
  if (typeof given.maxCost === 'number' && !canCountCost(after))
    throw new UsageError(
      `--max-cost needs the price of ${after.endpoint.model}. Add it to the config file, and give the limit to resume.`,
    );
  if (after.checks.length > SETTINGS.checks.most)
    throw new UsageError(`A task may have ${SETTINGS.checks.most} checks.`);
  if (after.holdout && (after.holdout.checks ?? after.checks).length === 0)
    throw new UsageError('That would leave the held-out tests with no command to run. Give a --check in its place.');
  if (isContest(after) && !isChecked(after))
    throw new UsageError('That would leave nothing to tell which attempt wins. Give a --check in its place.');
}

/**
 * Returns the amended settings. `dropChecks` must already be commands rather than numbers.
 * `name` identifies the amendment, so that one which is delivered twice is applied once.
 */
export async function amended(before: TaskSettings, given: Amendment, name: string): Promise<TaskSettings> {
  const { amendments = [], protectGlobs = [] } = before;
  if (amendments.some((each) => each.name === name)) return before;
  const kept = before.checks.filter((check) => !given.dropChecks?.includes(check));
  const checks = [...new Set([...kept, ...(given.checks ?? [])])];
  const changes = changesInWords(
    given,
    before.checks.filter((check) => !checks.includes(check)),
  );
  const after: TaskSettings = {
    ...before,
    ...withGivenLimits(before, given),
    checkTimeoutS: given.checkTimeoutS ?? before.checkTimeoutS,
    approval: { ...before.approval, mode: given.approve ?? before.approval.mode },
    target: given.target ?? before.target,
    rounds: given.rounds ?? before.rounds,
    patience: given.patience ?? before.patience,
    jobs: given.jobs ?? before.jobs,
    checks,
    // A file that was already protected is still compared with what it held then.
    protect: { ...(await protectedFiles(before.workspace, given.protect ?? [])), ...before.protect },
    protectGlobs: [...new Set([...protectGlobs, ...(given.protect ?? [])])],
    amendments:
      changes.length > 0
        ? [...amendments, { name, text: `The task is amended:\n${bulleted(changes)}` }]
        : before.amendments,
  };
  validateAmended(after, given);
  return withHostsIn(after, ...(given.checks ?? []));
}
