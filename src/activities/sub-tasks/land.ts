/**
 * Lands the work of a sub-task that has a checkout, in its parent's files. A parent's landings take turns.
 * A verdict is journaled before any of the parent's files moves, and all that follows it can be done twice.
 */
import { TASKS_IN_WORKSPACE } from '../../config/paths.js';
import { asLanded, type Placed } from '../../config/sub-task-place.js';
import type { Posted } from '../../journal/inbox.js';
import { mustHalt } from '../../journal/steering.js';
import type { StoredTask } from '../../journal/task.js';
import { failpoint } from '../../os/failpoint.js';
import { isDiskFull, removeTreeAsync } from '../../os/files.js';
import { holderOf } from '../../protocol/checkout.js';
import { type Halt, isHalt } from '../../protocol/halt.js';
import { keys } from '../../protocol/keys.js';
import { someOf } from '../../text/strings.js';
import { discardCopy } from '../../tools/shell/copy.js';
import type { Landing } from '../../tools/tool.js';
import { isDone } from '../../verdict/judge.js';
import { diffOf } from '../../workspace/changes/diff.js';
import { wasSeen } from '../../workspace/origin/catch-up.js';
import { mergeRound } from '../../workspace/origin/merge.js';
import { bringOutput, outputOf } from '../../workspace/origin/output.js';
import { textOf } from '../../workspace/place.js';
import { leaveSharedStore } from '../../workspace/store/shared.js';
import type { OpenTask } from '../open-task.js';
import { type Binding, gate, type Pair, type Verdict, withBothLogs } from './gate.js';

const MOST_RETURNS = 3;
const NAMED_FILES = 10;

type Use = <Value>(id: string, work: (open: OpenTask) => Promise<Value>) => Promise<Value>;

/** `left` says what could not be merged, of which the checkout then has the only copy. */
type Merged = { task: string; installs: string[]; left: string[] };

/** A sub-task gets a verdict for each of its endings. */
const verdictKey = (action: string, resumption: number): string => `${action}.verdict.${resumption}`;
const mergedKey = (action: string): string => `${action}.merged`;

const verdictOn = ({ journal }: StoredTask, action: string, resumption: number): Verdict | undefined =>
  journal.get('intent', verdictKey(action, resumption))?.intent as Verdict | undefined;

const mergedBy = ({ journal }: StoredTask, action: string): Merged | undefined =>
  journal.get('intent', mergedKey(action))?.intent as Merged | undefined;

function pairOf(parent: OpenTask, child: OpenTask): Pair | undefined {
  const { place }: Placed = child.task.settings;
  return place && { parent, child, checkout: place.checkout };
}

function bindingIn(task: StoredTask): Binding {
  const { turn } = task.state;
  const landed = (task.turn(turn)?.reply.calls ?? []).flatMap(
    (_, index) => mergedBy(task, keys.action(turn, index + 1)) ?? [],
  );
  return {
    checks: task.folder.others(landed.map((each) => each.task)).flatMap((sibling) => sibling.settings().checks),
    installs: landed.flatMap(({ installs }) => installs),
  };
}

async function merge(pair: Pair): Promise<string[]> {
  const { parent, child, checkout } = pair;
  const subTasks = [child.task.settings.id];
  // The ignored files that it brings count as a command's output.
  return parent.tools.snapshots.aroundCall(() =>
    withBothLogs(pair, async (own, theirs) => {
      const left = await mergeRound(own, theirs, (name) => ({ subTasks, seen: wasSeen(own.log, name) }));
      const output = await outputOf(own, theirs, checkout, child.task.state.createdAt);
      await bringOutput(own, output);
      return [
        ...left,
        ...output.heldBack.map((name) => `${textOf(name)} is ignored or very large, and was there already`),
      ];
    }),
  );
}

const isFollowUp = (posted: Posted): boolean =>
  (posted.type === 'message' || posted.type === 'resume') && !posted.isRelayed;

/** Carries out a verdict that lets a sub-task land. The family's lock keeps a message from making it go on meanwhile. */
async function carryOut(pair: Pair, action: string): Promise<void> {
  const { task } = pair.parent;
  const { task: child } = pair.child;
  const hasMerged = await task.folder.exclusively(async () => {
    const { place, ...settings }: Placed = child.folder.settings();
    const verdict = verdictOn(task, action, child.state.resumption);
    if (!place || !verdict || 'message' in verdict || !child.state.result) return false;
    if (!mergedBy(task, action)) {
      if (child.folder.inbox.read().some(isFollowUp)) return false;
      const intent: Merged = { task: settings.id, installs: verdict.installs, left: await merge(pair) };
      failpoint('sub-task-merged');
      await task.record({ type: 'intent', key: mergedKey(action), intent });
    }
    child.folder.saveSettings(asLanded(settings, place));
    return true;
  });
  if (!hasMerged) return;
  await leaveSharedStore(child.folder.path);
  await removeTreeAsync(child.folder.file('snapshots'));
  if (mergedBy(task, action)?.left.length === 0) await removeTreeAsync(holderOf(pair.checkout));
}

/** A crash may have left a sibling's work half merged, and no other may be judged on that. */
async function finishMerges(parent: OpenTask, use: Use): Promise<void> {
  const { task, tools } = parent;
  for (const [action, id] of Object.entries(task.state.children)) {
    const verdict = task.folder.others([id]).length > 0 && verdictOn(task, action, tools.family.stateOf(id).resumption);
    if (!verdict || 'message' in verdict) continue;
    await use(id, async (child) => {
      const pair = pairOf(parent, child);
      if (pair) await carryOut(pair, action);
    });
  }
}

/** The parent's commands cannot see the checkout, so its model gets the work as a patch. */
async function kept({ parent, child }: Pair, why: string): Promise<Landing> {
  const { settings } = child.task;
  const { task, tools } = parent;
  const path = `${TASKS_IN_WORKSPACE}/${task.settings.id}/${settings.id}.patch`;
  try {
    const { patch } = await diffOf(child.tools.snapshots.shared, true, {});
    await tools.workspace.keep(path, Buffer.from(child.task.mask.text(patch.toString('latin1')), 'latin1'));
    return { isLanded: false, notes: [why, `Its work is in ${path}, and in the checkout ${settings.workspace}`] };
  } catch (error) {
    if (isDiskFull(error)) throw error;
    return { isLanded: false, notes: [why, `Its work is in the checkout ${settings.workspace}`] };
  }
}

/** The message has the same name at each try, so it is read once. */
function sendBack({ parent, child }: Pair, action: string, text: string): void {
  const { folder, state } = child.task;
  const at = parent.task.journal.get('intent', verdictKey(action, state.resumption))?.at;
  folder.markOpen();
  folder.inbox.post({ type: 'message', text, isReturn: true }, `${at}-return`);
  folder.ring();
}

async function verdictFor(pair: Pair, action: string): Promise<Verdict | Halt> {
  const { task } = pair.parent;
  const { state, settings } = pair.child.task;
  const key = verdictKey(action, state.resumption);
  const decide = async (intent: Verdict): Promise<void> => {
    if (!task.journal.has(key)) await task.record({ type: 'intent', key, intent });
  };
  const known = verdictOn(task, action, state.resumption);
  // A sub-task with no change and no check has nothing to be judged on, though it may bring ignored files.
  const isEmpty = state.result?.changedFiles?.length === 0 && settings.checks.length === 0;
  const judge = async (): Promise<Verdict | Halt> => (isEmpty ? { installs: [] } : gate(pair, bindingIn(task), decide));
  const verdict = known ?? (await mustHalt(task)) ?? (await judge());
  if (!isHalt(verdict)) await decide(verdict);
  return verdict;
}

function landed({ task }: OpenTask, action: string, workspace: string): Landing | undefined {
  const merged = mergedBy(task, action);
  if (!merged) return undefined;
  const { left, installs } = merged;
  const notes = [
    left.length > 0 ? `Left in the checkout ${workspace}: ${someOf(left, NAMED_FILES)}` : [],
    installs.length > 0 ? `It changed the dependencies. To install them here: ${installs.join('; ')}` : [],
  ];
  return { isLanded: true, notes: notes.flat() };
}

async function decideOn(pair: Pair, action: string, closing: boolean): Promise<Landing | Halt | undefined> {
  const { parent, child } = pair;
  const { folder, state } = child.task;
  const { result, resumption } = state;
  if (!result) return undefined;
  if (closing) {
    folder.inbox.remove(folder.inbox.read().filter((each) => each.type === 'message' && each.isReturn));
    await discardCopy(folder.path);
  }
  if (result.changedFiles === null) return kept(pair, 'It is not known what it changed.');
  const isFinished = isDone(result) && !closing;
  if (!isFinished && result.changedFiles.length > 0) return kept(pair, 'Only finished work lands.');
  if (!isFinished) return { isLanded: false, notes: [] };
  const verdict = await verdictFor(pair, action);
  if (isHalt(verdict)) return verdict;
  // The person may have made it go on meanwhile.
  if (child.task.state.resumption !== resumption) return undefined;
  if (!('message' in verdict)) return carryOut(pair, action).then(() => undefined);
  const objection = [verdict.message, verdict.detail].filter(Boolean).join('\n');
  const earlier = Array.from({ length: resumption }, (_, each) => verdictOn(parent.task, action, each) ?? []).flat();
  if (earlier.filter((each) => 'message' in each).length >= MOST_RETURNS)
    return kept(pair, verdict.checks ? objection : verdict.message);
  sendBack(pair, action, `Your work has not landed yet. ${objection}`);
  return undefined;
}

const turns = new WeakMap<StoredTask, Promise<unknown>>();

/** Returns undefined if the sub-task goes on working, as when it is sent back. */
export function landSubTask(
  parent: OpenTask,
  action: string,
  closing: boolean,
  use: Use,
): Promise<Landing | Halt | undefined> {
  const { task } = parent;
  const land = async (): Promise<Landing | Halt | undefined> => {
    await finishMerges(parent, use);
    const [folder] = task.folder.others([task.state.children[action] ?? []].flat());
    if (!folder) return undefined;
    return use(folder.id, async (child) => {
      const pair = pairOf(parent, child);
      if (!pair) return undefined;
      const outcome = mergedBy(task, action) ? undefined : await decideOn(pair, action, closing);
      return landed(parent, action, pair.checkout.path) ?? outcome;
    });
  };
  const done = (turns.get(task) ?? Promise.resolve()).then(land, land);
  turns.set(task, done);
  return done;
}
