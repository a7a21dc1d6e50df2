/**
 * This module reads the task that `run` and `schedule add` are given: the goal, from wherever it comes, and the
 * options.
 */
import { existsSync } from 'node:fs';
import type { PoolTaskOptions, TaskOptions } from '../client.js';
import { namesIssues } from '../config/task-options.js';
import { UsageError } from '../protocol/errors.js';
import { type TaskFlags, taskOptions } from './flags.js';
import { textFrom, wordsOrInput } from './input.js';

export interface GoalFlags extends TaskFlags {
  file?: string;
  pool?: string;
  repo?: string;
  push?: boolean;
}

const isGoal = (text: string): boolean => /\s/.test(text) && !/\.gguf$/i.test(text) && !existsSync(text);

export async function wholeTask(words: string[], flags: GoalFlags): Promise<TaskOptions | PoolTaskOptions> {
  const { file, local, pool, repo, push } = flags;
  // In `run --local "a goal"`, the goal was parsed as the value of --local.
  if (words.length === 0 && file === undefined && typeof local === 'string' && isGoal(local))
    return wholeTask([local], { ...flags, local: true });
  if (file !== undefined && words.some((word) => word !== '-'))
    throw new UsageError('Give the goal as an argument or with --file, not both.');
  if (pool === undefined && (repo ?? push) !== undefined)
    throw new UsageError('--repo and --push go with --pool. For a folder of this machine, give -C.');
  // The options come first, since --system may take standard input for itself.
  const given = await taskOptions(flags);
  const hasOtherWork = given.backlog !== undefined || namesIssues(given);
  const needsNoGoal = hasOtherWork && words.length === 0 && file === undefined;
  const goal = needsNoGoal ? '' : await wordsOrInput(file === undefined ? words : [await textFrom(file), ...words]);
  if (!goal.trim() && !needsNoGoal)
    throw new UsageError('The goal is empty. For example: dogged run "fix the failing test" --check "npm test"');
  const options = { ...given, checks: flags.check, goal };
  return pool === undefined ? options : { ...options, pool, repo: repo as string, push };
}
