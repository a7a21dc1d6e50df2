/** Gives a new task what its project's `.dogged/config.yaml` holds. */
import { relative } from 'node:path';
import type { Home } from '../config/paths.js';
import { type ProjectConfig, readProjectConfig } from '../config/project-config.js';
import { leadsOutside } from '../config/protected.js';
import { protectedFiles } from '../config/protected-files.js';
import type { TaskOptions } from '../config/task-options.js';
import { metricOf, type TaskSettings } from '../config/task-settings.js';
import { isWithin } from '../os/paths.js';
import { UsageError } from '../protocol/errors.js';
import { oneLine } from '../text/strings.js';
import { filesToCopy } from '../workspace/checkout/include.js';

type Taken = Record<'check' | 'setup' | 'protect' | 'copy', string[]>;
type Given = Pick<TaskOptions, 'checks' | 'worktree' | 'projectConfig'>;

/** The caller's checks and set-up replace the file's. Only a task that gets a new folder has anything to set up or copy. */
function takenFrom(file: ProjectConfig, given: Given, settings: TaskSettings, isClone: boolean): Taken {
  const hasWorktree = given.worktree || settings.attempts;
  const { check = [], setup, protect = [], copy = [] } = file;
  return {
    check: given.checks || settings.manual ? [] : check,
    setup: setup && !settings.setup && (hasWorktree || isClone) ? [setup] : [],
    protect,
    copy: (hasWorktree || metricOf(settings)) && !isClone ? copy : [],
  };
}

/** A command is shown whole, since the person may never have read the file. */
function inWords(taken: Taken): string[] {
  return Object.entries(taken).flatMap(([key, values]) =>
    values.map((value) => `  ${key.padEnd(9)}${value.trim().replaceAll('\n', `\n${' '.repeat(11)}`)}`),
  );
}

/** A command of one line means what it does after a flag. A longer one stops at its first failing line. */
async function asScript(command: string): Promise<string> {
  const script = command.trim();
  return script.includes('\n') ? (await import('../text/strict-shell.js')).stoppingAtFailure(script) : script;
}

/** Not everyone who works on a project has each ignored file, so a pattern that matches none is left out. */
async function matchingFiles(patterns: string[], settings: TaskSettings): Promise<string[]> {
  const matches = (pattern: string): Promise<string[]> =>
    filesToCopy({ ...settings, copy: [pattern] }).then(
      () => [pattern],
      (error) => (error instanceof UsageError ? [] : Promise.reject(error)),
    );
  return (await Promise.all(patterns.map(matches))).flat();
}

/** This comes after the task's grants have been worked out, so that no host is reached because the file names it. */
export async function withProjectConfig(
  settings: TaskSettings,
  given: Given,
  home: Home,
  tell: (lines: string) => void = () => {},
): Promise<TaskSettings> {
  const { workspace } = settings;
  const file = given.projectConfig !== false && (await readProjectConfig(workspace, (home.lasting ?? home).path, tell));
  if (!file) return settings;
  const wanted = takenFrom(file, given, settings, isWithin(home.clones, workspace));
  const taken = { ...wanted, copy: await matchingFiles(wanted.copy, settings) };
  const ofProtect = `${file.path}: protect:`;
  for (const glob of taken.protect)
    if (await leadsOutside(workspace, glob))
      throw new UsageError(`${ofProtect} ${oneLine(glob, 200)} may name only files of the workspace.`);
  const protect = await protectedFiles(workspace, taken.protect, ofProtect);

  const lines = inWords(taken);
  for (const pattern of wanted.copy.filter((each) => !taken.copy.includes(each)))
    lines.push(`  There is nothing to copy for ${pattern}.`);
  if (file.check?.length && given.checks && !settings.manual)
    lines.push(`  Its check is not used${given.checks.length > 0 ? ', since you gave your own' : ' for this task'}.`);
  if (lines.length > 0) tell([`From ${relative(workspace, file.path)}:`, ...lines].join('\n'));

  const added = (own: string[] | undefined, more: string[]): string[] | undefined =>
    more.length > 0 ? [...new Set([...(own ?? []), ...more])] : own;
  const [setup = settings.setup] = await Promise.all(taken.setup.map(asScript));
  return {
    ...settings,
    checks: [...settings.checks, ...(await Promise.all(taken.check.map(asScript)))],
    setup,
    protect: { ...settings.protect, ...protect },
    protectGlobs: added(settings.protectGlobs, taken.protect),
    copy: added(settings.copy, taken.copy),
  };
}
