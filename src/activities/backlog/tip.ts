/** The tip is the latest commit of a backlog's branch. This module keeps track of it, and of how the checks fare there. */
import type { Backlog } from '../../config/backlog/items.js';
import type { TaskSettings } from '../../config/task-settings.js';
import { itemsIn } from '../../journal/backlog.js';
import { endingOf } from '../../journal/steering.js';
import type { StoredTask } from '../../journal/task.js';
import { DoggedError } from '../../protocol/errors.js';
import { type Done, failed, type Halt, isHalt, STALE } from '../../protocol/halt.js';
import type { CheckOutcome } from '../../protocol/items.js';
import type { Draft } from '../../protocol/journal.js';
import type { CheckResult } from '../../protocol/task.js';
import { clip } from '../../text/strings.js';
import { checkingIn, copyOf } from '../../tools/shell/copy.js';
import { baselineWarning } from '../../verdict/checks.js';
import { checkCopy, heldOutFiles } from '../../verdict/clean-room.js';
import { installCommands } from '../../verdict/dependencies.js';
import { checkAll } from '../../verdict/merged.js';
import { missingModulesIn } from '../../verdict/old-source/failures.js';
import { withSpool } from '../../verdict/old-source/run.js';
import { whyCannotRun } from '../../verdict/runnable.js';
import { type OnBranch, onBranch, tipOf } from '../../workspace/checkout/branch.js';
import { isAncestor, resetTo } from '../../workspace/checkout/merge.js';
import { recordOf, saveRecord } from '../../workspace/checkout/record.js';
import { placeOf } from '../../workspace/place.js';
import { projectOf } from '../delivery.js';
import type { OpenTask } from '../open-task.js';
import { dependenciesAfter } from './dependencies.js';
import { bindingChecks, listIn } from './list.js';
import { isSplitting } from './own-task.js';

/** Checking the tip and landing both use the backlog's checkout, so they share this effect's key. */
export const AT_THE_BRANCH = 'branch';

export function branchOfBacklog({ settings, folder }: StoredTask): OnBranch {
  const own = onBranch(settings, placeOf(settings, folder.path));
  if (!own) throw new DoggedError(`The backlog ${settings.id} has no checkout.`);
  return own;
}

/** The journal has each command with its secrets masked. */
export const outcomeAtTip = (task: StoredTask, command: string): CheckOutcome | undefined =>
  itemsIn(task).atTip.get(task.mask.text(command));

export const failingAtTip = (task: StoredTask, checks: string[]): CheckOutcome[] =>
  checks.flatMap((command) => {
    const outcome = outcomeAtTip(task, command);
    return outcome?.passed === false ? { ...outcome, command } : [];
  });

export const asResult = ({ command, passed, output = '' }: CheckOutcome): CheckResult => ({
  command,
  passed,
  exitCode: passed ? 0 : null,
  output,
});

export function installsFor(settings: TaskSettings, dependencies: string[] | undefined): string[] {
  if (settings.setup) return [settings.setup];
  return dependencies && settings.policy.network ? installCommands(dependencies, projectOf(settings)) : [];
}

/** Runs checks on a tree as the person would get it. `unchecked` has the output of an install that failed. */
export async function checkTree(
  { task, effects }: OpenTask,
  tree: string,
  checks: string[],
  dependencies: string[] | undefined,
): Promise<{ outcomes: CheckOutcome[] } | { unchecked: string } | Halt> {
  if (checks.length === 0) return { outcomes: [] };
  const { settings, folder } = task;
  const copy = copyOf(settings, folder.path, effects.signal, { hasFreshHome: true, tree });
  const ran = await checkAll(withSpool(copy, checkingIn(folder.path)), installsFor(settings, dependencies), checks);
  if ('outcomes' in ran) return ran;
  return ran.stopped.verdict === 'fail' ? { unchecked: clip(ran.stopped.message, 4000) } : (endingOf(task) ?? STALE);
}

/** Says in the journal that checks are being run, and then how they went. */
export async function announced<Ran extends object>(
  task: StoredTask,
  label: string,
  run: () => Promise<Ran>,
  isPass: (ran: Ran) => boolean,
): Promise<Ran> {
  const began = Date.now();
  task.note({ type: 'checking', turn: 0, command: label });
  const ran = await run();
  const result = asResult({ command: label, passed: isPass(ran) });
  if (!isHalt(ran)) task.note({ type: 'check', turn: 0, of: 'delivery', ...result, ms: Date.now() - began });
  return ran;
}

/** Gives the person's commit, if they have moved the branch and it should be followed there. */
export async function personsTip(task: StoredTask): Promise<string | undefined> {
  const { checkout, branch, theirs } = branchOfBacklog(task);
  const { published, publishing } = recordOf(checkout);
  const ours = task.state.tip ?? published;
  const moved = await tipOf(theirs, branch);
  if (!moved || [ours, published, publishing].includes(moved)) return undefined;
  // Work that has landed but that they have not been given would be lost.
  return ours === published || (await isAncestor(theirs, ours, moved)) ? moved : undefined;
}

export const uncheckedAtTip = (task: StoredTask, list: Backlog): string[] =>
  bindingChecks(task.settings, list, itemsIn(task)).filter((command) => !outcomeAtTip(task, command));

async function followPerson(task: StoredTask): Promise<void> {
  const own = branchOfBacklog(task);
  const before = itemsIn(task).tip ?? { commit: recordOf(own.checkout).start, dependencies: undefined };
  const moved = await personsTip(task);
  if (moved) {
    const dependencies = await dependenciesAfter(task.settings, own.ours, before, moved);
    await task.record({ type: 'tip', commit: moved, outcomes: [], dependencies });
    saveRecord(own.checkout, { ...recordOf(own.checkout), published: moved, publishing: undefined });
  } else if (!task.state.tip) {
    // With --no-precheck, the checks are taken to pass.
    const outcomes = task.settings.precheck ? [] : task.settings.checks.map((command) => ({ command, passed: true }));
    await task.record({ type: 'tip', commit: before.commit, outcomes });
  }
}

const lacksPackages = (outcome: CheckOutcome): boolean =>
  !outcome.passed &&
  (whyCannotRun(asResult(outcome)) !== undefined ||
    missingModulesIn(outcome.output ?? '').some((name) => !/^[./]/.test(name)));

/** The person may never have installed the project. The install is kept only if it changes how the checks fare. */
async function checkWithPackages(
  open: OpenTask,
  commit: string,
  checks: string[],
  dependencies: string[] | undefined,
): Promise<Awaited<ReturnType<typeof checkTree>> & { dependencies?: string[] }> {
  const { settings } = open.task;
  const plain = { ...(await checkTree(open, commit, checks, dependencies)), dependencies };
  const lacking = 'outcomes' in plain ? plain.outcomes.filter(lacksPackages).length : 0;
  if (lacking === 0 || dependencies || settings.setup || installsFor(settings, []).length === 0) return plain;
  const installed = await checkTree(open, commit, checks, []);
  const hasHelped = 'outcomes' in installed && installed.outcomes.filter(lacksPackages).length < lacking;
  return hasHelped ? { ...installed, dependencies: [] } : plain;
}

/** Follows the person's commits, and runs each binding check whose outcome at the tip is not known. */
export async function learnTip(open: OpenTask, list: Backlog): Promise<Halt | undefined> {
  const { task } = open;
  await followPerson(task);
  const { tip, atStart } = itemsIn(task);
  const checks = uncheckedAtTip(task, list);
  if (!tip || checks.length === 0) return undefined;
  await resetTo(branchOfBacklog(task), tip.commit);
  const began = Date.now();
  task.note({ type: 'checking', turn: 0, command: clip(checks.join('; '), 200) });
  const ran = await checkWithPackages(open, tip.commit, checks, tip.dependencies);
  if (isHalt(ran)) return ran;
  if ('unchecked' in ran)
    return failed(
      'setup_failed',
      `The install failed:\n${ran.unchecked}\nTo try again: dogged resume ${task.settings.id}`,
    );
  const { outcomes, dependencies } = ran;
  const of = atStart.size === 0 ? 'baseline' : 'delivery';
  for (const outcome of of === 'baseline' ? outcomes : []) {
    const warning = baselineWarning(asResult(outcome));
    if (warning) task.warn(warning);
  }
  const ms = Date.now() - began;
  const entries = outcomes.map(
    (each): Draft => ({ type: 'check', turn: 0, of, ...asResult(each), counts: each.counts, ms }),
  );
  await task.record(...entries, { type: 'tip', commit: tip.commit, outcomes, dependencies });
  return undefined;
}

/** The output is not kept, since an item's model must learn nothing of the held-out tests. */
async function runHeldOut({ task, tools, effects }: OpenTask): Promise<Halt | undefined> {
  const { settings, folder } = task;
  const { tip } = itemsIn(task);
  const { folder: tests, checks = settings.checks } = settings.holdout ?? {};
  if (!tip) return undefined;
  await resetTo(branchOfBacklog(task), tip.commit);
  // A held-out run reaches no registry, so the packages are installed in the checkout that it copies.
  for (const [index, bash] of installsFor(settings, tip.dependencies).entries())
    await tools.shell.run(`0.install-${tip.commit}-${index}`, { bash }, { timeoutS: settings.checkTimeoutS });
  const copy = copyOf(settings, folder.path, effects.signal, { isHeldOut: true });
  const run = () => checkCopy(copy, async () => (tests ? heldOutFiles(tests) : []), checks);
  const { verdict } = await announced(task, 'the held-out checks', run, (ran) => ran.verdict === 'pass');
  if (verdict === 'cancelled' || verdict === 'interrupted') return endingOf(task) ?? STALE;
  await task.record({ type: 'tip', ...tip, outcomes: [], heldOut: verdict === 'pass' });
  return undefined;
}

export function awaitsHeldOut(task: StoredTask): boolean {
  const { all, landed, tip } = itemsIn(task);
  const haveAllLanded = landed.length === all.size && !isSplitting(task);
  return task.settings.holdout !== undefined && haveAllLanded && tip?.heldOut === undefined;
}

export function checkBranch(open: OpenTask): Promise<Done<string>> {
  const { task, effects } = open;
  return effects.once(AT_THE_BRANCH, async () => {
    const list = isSplitting(task) ? { items: [] } : listIn(task.folder);
    if ('fault' in list) return { value: '' };
    const halt = endingOf(task) ?? (await learnTip(open, list)) ?? (awaitsHeldOut(task) && (await runHeldOut(open)));
    return halt || { value: task.state.tip ?? '' };
  });
}
