/**
 * The history has one record for each action that has run, and is read from the end of the journal.
 * A retry adds no record, since it has the same key.
 */
import type { ActionStatus, EntryOf, ToolType } from '../protocol/journal.js';
import { labelOf, oneLine } from '../text/strings.js';
import { readItems } from './backlog.js';
import { linesBackwards } from './read.js';
import type { TaskStore } from './store.js';

export interface ActionRecord {
  runId: string;
  /** The run that this is a part of: a divisible action, a block of code, or the `delegate` of a sub-task. */
  parent: string | null;
  task: string;
  name: string;
  type: ToolType;
  status: ActionStatus | 'running';
  /** A short line for a person. */
  display: string;
  /** The first open step of the plan when it started, from 1. */
  step: number | null;
  inputs: unknown;
  outputs: unknown;
  observation: EntryOf<'action'>['observation'] | null;
  startedAt: string;
  endedAt: string | null;
}

function parsed(text: string | undefined): unknown {
  try {
    return JSON.parse(text ?? 'null');
  } catch {
    return text;
  }
}

/**
 * Returns the newest `limit` tool calls, newest first.
 * Each is a list of its own record and then its descendants' records in order.
 */
export function historyOf(store: TaskStore, id: string, limit: number): ActionRecord[][] {
  if (store.folder(id).kind().is === 'backlog') return historyOfItems(store, id, limit);
  const groups: ActionRecord[][] = [];
  const results = new Map<string, EntryOf<'action'>>();
  const subTasks = new Map<string, string>();
  let starts: EntryOf<'started'>[] = [];
  let ended = false;

  const tree = (start: EntryOf<'started'>, turn: EntryOf<'turn'>): ActionRecord[] => {
    const result = results.get(start.action);
    const record: ActionRecord = {
      runId: `${id}/${start.action}`,
      parent: start.parent ? `${id}/${start.parent}` : null,
      task: id,
      name: start.name,
      type: start.toolType,
      // If the turn is over and the action has no result, the result's line is damaged.
      status: result?.status ?? (ended ? 'unknown' : 'running'),
      display: oneLine(labelOf(start), 100),
      step: start.step ?? null,
      inputs: start.parent ? (start.inputs ?? null) : parsed(turn.reply.calls[start.call - 1]?.arguments),
      outputs: result ? (result.value ?? result.output) : null,
      observation: result?.observation ?? null,
      startedAt: new Date(start.at).toISOString(),
      endedAt: result ? new Date(result.at).toISOString() : null,
    };
    const subTask = subTasks.get(start.action);
    const delegated =
      subTask && store.folder(subTask).exists() ? historyOf(store, subTask, limit).reverse().flat() : [];
    const parts = starts.filter(({ parent }) => parent === start.action).reverse();
    return [
      record,
      ...parts.flatMap((part) => tree(part, turn)),
      ...delegated.map((each) => ({ ...each, parent: each.parent ?? record.runId })),
    ];
  };

  for (const { entry } of linesBackwards(store.folder(id).journal)) {
    if (entry?.type === 'forked') break;
    if (entry?.type === 'result') ended = true;
    else if (entry?.type === 'action' && entry.key) results.set(entry.key, entry);
    else if (entry?.type === 'delegated') subTasks.set(entry.action, entry.task);
    else if (entry?.type === 'started') starts.push(entry);
    else if (entry?.type === 'turn') {
      groups.push(
        ...starts.filter(({ parent, turn }) => !parent && turn === entry.turn).map((start) => tree(start, entry)),
      );
      if (groups.length >= limit) break;
      starts = [];
      ended = true;
      results.clear();
    }
  }
  return groups.slice(0, limit);
}

/** A backlog's actions are its items'. The newest are in those that are open, or were the last to stop. */
function historyOfItems(store: TaskStore, id: string, limit: number): ActionRecord[][] {
  const started = [...readItems(store.folder(id)).all.values()].filter(({ turns, isOpen }) => turns || isOpen);
  const latest = started.sort((a, b) => b.seq - a.seq).filter(({ isOpen }, index) => isOpen || index < limit);
  const folders = store.folder(id).others(latest.flatMap(({ task }) => task ?? []));
  return newestCalls(
    folders.flatMap((item) => historyOf(store, item.id, limit)),
    limit,
  );
}

export const beganAt = (call: ActionRecord[] | undefined): string => call?.[0]?.startedAt ?? '';

/** Returns the newest `limit` of several tasks' calls, newest first. */
export const newestCalls = (calls: ActionRecord[][], limit: number): ActionRecord[][] =>
  calls.toSorted((a, b) => beganAt(b).localeCompare(beganAt(a))).slice(0, limit);
