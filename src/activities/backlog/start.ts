/** Starts an item, or makes one that has stopped go on. */
import type { Backlog, Item } from '../../config/backlog/items.js';
import { itemsIn } from '../../journal/backlog.js';
import { type ItemRecord, itemTaskId } from '../../journal/items.js';
import { endingOf, readInbox } from '../../journal/steering.js';
import type { StoredTask } from '../../journal/task.js';
import { failpoint } from '../../os/failpoint.js';
import { UsageError } from '../../protocol/errors.js';
import type { Done } from '../../protocol/halt.js';
import { keys } from '../../protocol/keys.js';
import { summaryOf } from '../../protocol/markdown.js';
import type { Child } from '../../protocol/workflow.js';
import { isDone } from '../../verdict/judge.js';
import type { OpenTask } from '../open-task.js';
import { briefOf, fromThePerson, notesFor } from './brief.js';
import type { Crew, Work } from './crew.js';
import { listIn } from './list.js';
import { journalNews } from './news.js';
import { crewOf } from './pool/crew.js';
import { failingAtTip, installsFor } from './tip.js';

/** One item may use at most a third of each limit. */
const MOST_SHARES = 3;

function workOf(task: StoredTask, list: Backlog, item: Item, { origin }: ItemRecord): Work {
  const { settings } = task;
  const { all, landed, messages, tip } = itemsIn(task);
  const failing = failingAtTip(task, settings.checks).filter(({ command }) => !item.checks.includes(command));
  const installs = installsFor(settings, tip?.dependencies).map((command) => `(${command})`);
  return {
    id: itemTaskId(settings.id, item.id),
    goal: item.goal,
    checks: item.checks,
    excused: failing.map(({ command }) => command),
    install: installs.join(' && ') || undefined,
    isHeldOut: origin === 'holdout' || undefined,
    brief: briefOf(list.goal, messages),
    notes: notesFor(item, landed, failing),
    shares: Math.min(MOST_SHARES, all.size),
  };
}

/**
 * Tells an item what it has missed since `heard`, and journals that it is at work.
 * The lock sees to it that each message of the person's is either in this word, or finds the item among the open ones.
 */
function setToWork(task: StoredTask, crew: Crew, id: string, heard: number, isNew: boolean): Promise<void> {
  return task.folder.exclusively(async () => {
    await readInbox(task);
    const { all, messages } = itemsIn(task);
    const row = all.get(id);
    if (row?.state !== 'waiting') return;
    const own = itemTaskId(task.settings.id, id);
    const seen = crew.look(own);
    const missed = fromThePerson(messages.filter(({ seq }) => seq > heard));
    const text = [row.text ?? [], missed].flat().join('\n\n');
    // After a crash, the item may have had this word already. Proved work that has missed nothing only has to land.
    const hasStopped = seen.is === 'ended' && seen.facts.resumption === row.resumption;
    if (hasStopped ? text || !isDone(seen.result) : text && seen.is === 'unstarted')
      crew.send(own, { text, isReturn: missed.length === 0 });
    failpoint('item-sent');
    // What a removed task had used stays in the backlog's own count.
    await journalNews(task, row, { event: 'started', task: own, usage: isNew ? undefined : row.usage });
  });
}

/** Gives the child workflow to start, if the item is new. */
export function startItem(open: OpenTask, id: string): Promise<Done<Child | null>> {
  const { task, effects } = open;
  const crew = crewOf(open);
  return effects.once(`start ${id}`, async () => {
    const stop = endingOf(task);
    if (stop) return stop;
    const { all, tip, seq } = itemsIn(task);
    const row = all.get(id);
    const list = listIn(task.folder);
    const item = 'items' in list ? list.items.find((each) => each.id === id) : undefined;
    if (row?.state !== 'waiting' || !tip || !item || 'fault' in list) return { value: null };
    const work = workOf(task, list, item, row);
    if (!(await crew.hasRoom(work.id))) return { value: null };
    const isNew = !row.task || crew.look(row.task).is === 'removed';
    try {
      if (isNew) await crew.make(work, tip.commit, keys.intent(`${id}.${row.seq}`));
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      await journalNews(task, row, { event: 'failed', reason: 'not_accepted', message: error.message });
      return { value: null };
    }
    await setToWork(task, crew, id, isNew ? seq : row.seq, isNew);
    return {
      value:
        isNew && crew.launch(work.id)
          ? { id: work.id, summary: summaryOf({ ...task.settings, goal: item.goal }) }
          : null,
    };
  });
}
