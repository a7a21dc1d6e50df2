/** This module makes a backlog of a new task. It is made like any task with a worktree, and has its list in its folder. */
import { basename } from 'node:path';
import { type Backlog, backlogPath } from '../config/backlog/items.js';
import { withHostsIn } from '../config/reach.js';
import { flagOf } from '../config/settings.js';
import type { StartOptions, TaskOptions } from '../config/task-options.js';
import type { TaskSettings } from '../config/task-settings.js';
import { UsageError } from '../protocol/errors.js';
import type { GitHubSettings } from '../protocol/github.js';

/** An item's id must fit after the backlog's, and a sub-task's after that. */
const LONGEST_ID = 50;

export interface Planned {
  options: TaskOptions;
  /**
   * Only a backlog has this. `write` puts the list in its folder, unless the model is to write it.
   * With `isData`, the person did not write the items.
   */
  list?: Backlog & { write?(folder: string): void; isData?: true };
  github?: GitHubSettings;
  /** This is the whole goal, where it has more than the person's own words in `options`. */
  goal?: string;
  /** This says why there is no work. It is no fault of the options, since there may be some tomorrow. */
  nothingToDo?: string;
}

export function checkOptions(options: StartOptions, flag = flagOf(options.split ? 'split' : 'backlog')): void {
  if (options.split && options.backlog !== undefined)
    throw new UsageError('With --split the model writes the list, so it cannot go with --backlog.');
  const stray = (['attempts', 'minimize', 'maximize'] as const).find((name) => options[name] !== undefined);
  if (stray) throw new UsageError(`${flagOf(stray)} is for a task with one goal, so it cannot go with ${flag}.`);
  if (options.action) throw new UsageError(`An action is one piece of work, so it cannot go with ${flag}.`);
  if ((options.id?.length ?? 0) > LONGEST_ID)
    throw new UsageError(`A backlog's --id may have ${LONGEST_ID} characters, since each item's is added to it.`);
}

/** Reads the list that the options name, if they name one. `tell` gets remarks on how it was understood. */
export async function withList(given: StartOptions, tell: (line: string) => void = () => {}): Promise<Planned> {
  const { backlog: path, goal = '' } = given;
  if (path === undefined && !given.split) {
    if (given.jobs !== undefined)
      throw new UsageError('--jobs is for a backlog. Give --backlog FILE, --label or --split too.');
    return { options: given as TaskOptions };
  }
  checkOptions(given);
  if (path === undefined) return { options: { ...given, goal, worktree: true }, list: { items: [] } };
  const [{ readBacklogFile }, { paragraphs }, { writeBacklog }] = await Promise.all([
    import('../config/backlog/file.js'),
    import('../config/backlog/items.js'),
    import('../config/backlog/stored.js'),
  ]);
  const { notes, items, goal: ofFile } = readBacklogFile(path);
  notes.forEach((note) => void tell(note));
  const list = { items, goal: paragraphs(goal.trim(), ofFile) || undefined };
  const title = goal.trim() || ofFile?.split('\n')[0] || `Work through ${basename(path)}`;
  return {
    options: { ...given, goal: title, worktree: true },
    list: { ...list, write: (folder) => writeBacklog(folder, list) },
  };
}

export const whereListWillBe = (folder: string): string =>
  `The model writes the items to ${backlogPath(folder)}. You can edit those that have not started.`;

/** If the person wrote the list, a host that it names may be reached, as one that a goal names may. */
export function asBacklog(
  settings: TaskSettings,
  { goal = '', items, isData }: NonNullable<Planned['list']>,
): TaskSettings {
  const texts = isData ? [] : items.flatMap(({ goal, checks }) => [goal, ...checks]);
  return withHostsIn({ ...settings, isBacklog: true }, [goal, ...texts].join('\n'));
}
