/** With `--split`, a sub-task reads the repository and writes the list, before any item starts. */
import { backlogPath } from '../../config/backlog/items.js';
import { itemsIn } from '../../journal/backlog.js';
import type { StoredTask } from '../../journal/task.js';
import { ended, type Halt } from '../../protocol/halt.js';
import type { Ending } from '../../protocol/task.js';
import { clip, counted, someOf } from '../../text/strings.js';
import { isDone } from '../../verdict/judge.js';
import type { OpenTask } from '../open-task.js';
import { fromThePerson } from './brief.js';
import { attend, finishing, isSplitting, type OwnWork, restOf, SPLIT, stopOf } from './own-task.js';
import { failingAtTip } from './tip.js';

const HOW = `Do not do this work yourself: you can only read. Study the repository, then call write_items with a list that together does all of the goal.
- Each item goes to another agent, which sees the person's goal, its own item and the files, and nothing that you have read. So name the files and interfaces, and the decisions that items must share.
- Each is merged as one commit, and must leave the project working. Make it a piece that can be tested, with its tests, and that one sitting can finish. A small goal is one item.
- Items may be worked on at the same time. Keep them to different files where you can, and use after where one needs another's work.
- Give an item a check where a command can show that it is done, most often the run of the tests that it adds. A check that passes already proves nothing.`;

function workOf(task: StoredTask): OwnWork {
  const { goal, checks, protectGlobs = [], images } = task.settings;
  const brief = [
    HOW,
    checks.length > 0 &&
      `The person's own checks are run for every item, and must pass at the end, so do not repeat them:\n${checks.join('\n')}`,
    ...failingAtTip(task, checks).map(
      ({ command, output = '' }) => `This one fails now: ${command}\n${clip(output, 2000)}`,
    ),
    protectGlobs.length > 0 && `No item may change or add a file that matches: ${someOf(protectGlobs, 10)}`,
    ...fromThePerson(itemsIn(task).messages),
  ];
  return {
    role: 'split',
    goal: `Write the list of items for this goal:\n${goal}`,
    brief: brief.filter(Boolean).join('\n\n'),
    images,
  };
}

/** The backlog ends as the splitter did, if that stopped with no list. */
export function splitEnding(open: OpenTask): Ending | undefined {
  const stop = isSplitting(open.task) ? stopOf(open, SPLIT) : undefined;
  if (!stop || isDone(stop)) return undefined;
  return { ...stop, message: ['The goal was not split into items.', stop.message].filter(Boolean).join(' ') };
}

/** Makes the list final once the splitter has answered. The caller holds the family's lock. */
export async function settleSplit(open: OpenTask): Promise<void> {
  const { task } = open;
  if (!isSplitting(task) || !isDone(restOf(open, SPLIT))) return;
  const subject = `${counted(itemsIn(task).all.size, 'item')}, in ${backlogPath(task.folder.path)}`;
  await task.record(finishing(open, SPLIT, { name: SPLIT, subject, status: 'success' }));
}

export async function split(open: OpenTask): Promise<Halt> {
  const ending = splitEnding(open);
  return ending ? ended(ending) : attend(open, SPLIT, () => workOf(open.task));
}
