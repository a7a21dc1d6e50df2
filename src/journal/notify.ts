/** Runs the person's `--notify` command, with the facts in its environment and never in its text. */
import { existsSync } from 'node:fs';
import { branchOf, personsFolderOf, type TaskSettings } from '../config/task-settings.js';
import { messageOf } from '../protocol/errors.js';
import type { Flag, Grade } from '../protocol/evidence.js';
import { flagLines } from '../protocol/flags.js';
import { hasLanded } from '../protocol/tally.js';
import type { Ending, TaskResult } from '../protocol/task.js';
import { type StateOf, spentByFamily } from '../task/budget.js';
import { oneLine } from '../text/strings.js';
import { readTail } from './read.js';
import type { StoredTask } from './task.js';
import { linkOf } from './thread.js';

const TIMEOUT_MS = 30_000;
const LONGEST_FACT = 10_000;
/** This many lines of flags fit in one fact, so none is cut off without being counted. */
const SHOWN_FLAGS = 18;

/** A task that waits for a usage limit has not stopped. */
type Waiting = { stoppedBy: ''; reason: 'usage_limit'; message: string };
type News = (Ending | Waiting) & {
  answer?: string;
  flags?: Flag[];
  proof?: Grade;
  items?: TaskResult['items'];
  url?: string;
  branch?: string;
  cost?: number;
};

/** Gives a line for each item. Those that did not land come first, since a long list is cut. */
function itemLines(items: NonNullable<News['items']>): string {
  const lines = items
    .toSorted((a, b) => Number(hasLanded(a)) - Number(hasLanded(b)))
    .map(({ id, state }) => `${state} ${id}\n`);
  const text = lines.join('');
  return text.slice(0, Math.max(0, text.lastIndexOf('\n', LONGEST_FACT)));
}

/** `id` is the task, or an item of it. The cost is that of the whole family. */
export function whereAndCost(task: StoredTask, id?: string): Pick<News, 'url' | 'branch' | 'cost'> {
  const { folder, settings, state } = task;
  const stateOf: StateOf = (each) => folder.others([each]).map(({ journal }) => readTail(journal).state)[0];
  const lineage = [...folder.above(), folder].map((each) => each.id);
  const { cost } = spentByFamily(lineage, stateOf).usage;
  return {
    url: linkOf(task, id),
    branch: state.result?.commit?.branch ?? branchOf(folder.above()[0]?.settings() ?? settings),
    cost,
  };
}

export async function notify(task: StoredTask, news: News): Promise<void> {
  const { settings } = task;
  if (!settings.notify) return;
  const about = { ...settings, goal: task.mask.text(settings.goal), workspace: personsFolderOf(settings) };
  const facts = { ...task.mask.record(news), ...whereAndCost(task) };
  await runNotifyCommand(settings.notify, about, facts, () => task.record({ type: 'notified' }));
}

/**
 * The task need not exist, since a failure to start one is notified too. `beforeStart` runs just before the command.
 */
export async function runNotifyCommand(
  wanted: NonNullable<TaskSettings['notify']>,
  { id, goal, workspace, itemOf, isBacklog }: Pick<TaskSettings, 'id' | 'goal' | 'workspace' | 'itemOf' | 'isBacklog'>,
  facts: News,
  beforeStart?: () => Promise<void>,
): Promise<void> {
  const told = {
    DOGGED_TASK_ID: id,
    DOGGED_STOPPED_BY: facts.stoppedBy,
    DOGGED_REASON: facts.reason,
    DOGGED_MESSAGE: facts.message ?? '',
    DOGGED_ANSWER: facts.answer ?? '',
    DOGGED_PROOF: facts.proof ?? '',
    DOGGED_FLAGS: flagLines(facts.flags ?? [], SHOWN_FLAGS).join('\n'),
    DOGGED_GOAL: goal,
    DOGGED_WORKSPACE: workspace,
    DOGGED_URL: facts.url ?? '',
    DOGGED_BRANCH: facts.branch ?? '',
    DOGGED_COST: facts.cost?.toFixed(4) ?? '',
    DOGGED_BACKLOG: itemOf ?? (isBacklog ? id : ''),
    DOGGED_ITEMS: itemLines(facts.items ?? []),
  };
  const env = { ...wanted.env };
  for (const [name, fact] of Object.entries(told)) env[name] = fact.replaceAll('\0', '').slice(0, LONGEST_FACT);
  const { execa } = await import('execa');
  await beforeStart?.();
  const running = execa('bash', ['-c', '--', wanted.command], {
    cwd: existsSync(workspace) ? workspace : '/',
    env,
    extendEnv: false,
    detached: true,
    stdin: 'ignore',
    stdout: 'ignore',
    maxBuffer: 100_000,
    timeout: TIMEOUT_MS,
  });
  // The task does not wait for it, and its failure is no failure of the task.
  running.catch((error) => console.error(`The notify command of task ${id} failed: ${oneLine(messageOf(error), 500)}`));
}
