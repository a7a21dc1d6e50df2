/** Decides whether an item's work may land: it is merged onto the tip, and the merged tree is checked. */
import type { Backlog } from '../../config/backlog/items.js';
import { filesMatching } from '../../config/protected.js';
import type { TaskSettings } from '../../config/task-settings.js';
import { IS_CACHE } from '../../ecosystems/index.js';
import { itemsIn } from '../../journal/backlog.js';
import { isDiskFull } from '../../os/files.js';
import { messageOf } from '../../protocol/errors.js';
import { type Halt, isHalt } from '../../protocol/halt.js';
import type { CheckOutcome, Tip } from '../../protocol/items.js';
import type { TaskResult } from '../../protocol/task.js';
import { clip, oneLine, someOf } from '../../text/strings.js';
import { brokenBy } from '../../verdict/merged.js';
import { changedBetween, squashOnto, treeOfCommit, withNewMarkers } from '../../workspace/checkout/merge.js';
import type { OpenTask } from '../open-task.js';
import { dependenciesAfter, fromWorkspace } from './dependencies.js';
import { bindingChecks } from './list.js';
import { announced, branchOfBacklog, checkTree, outcomeAtTip } from './tip.js';

const NAMED_FILES = 20;
const SHOWN_FAILURES = 3;

/** `message` is for the person, and `detail` is added for the model. The item's own proof must pass `checks` from now on. */
export interface Objection {
  message: string;
  detail: string;
  checks?: string[];
}

export interface Passed extends Pick<Tip, 'outcomes' | 'dependencies'> {
  tree: string;
  files: string[];
}

/** `work` is the item's commit, and `checks` are its own. */
export interface Offer {
  item: string;
  work: string;
  checks: string[];
  result: TaskResult;
}

const markersIn = (files: string[], message: string): Objection => ({
  message: `${message} ${someOf(files, NAMED_FILES)}`,
  detail: 'Resolve each conflict so that both your work and the work that has landed hold, and leave no marker.',
});

async function protectedAmong(
  { protect, protectGlobs = [], workspace }: TaskSettings,
  files: string[],
): Promise<string[]> {
  const matching = new Set((await Promise.all(protectGlobs.map((glob) => filesMatching(workspace, glob)))).flat());
  return files.filter((path) => Object.hasOwn(protect, path) || (matching.has(path) && !IS_CACHE.test(path)));
}

/** `before` gives how a check fared at the tip, if the item need not make it pass. */
export function objectionTo(
  outcomes: CheckOutcome[],
  before: (command: string) => CheckOutcome | undefined,
  removesTests: boolean,
): Objection | undefined {
  const faults = outcomes.flatMap((outcome) => {
    const earlier = before(outcome.command);
    const isExcused = earlier?.passed === false;
    const broken = isExcused ? brokenBy(earlier, outcome, removesTests) : undefined;
    return outcome.passed || (isExcused && !broken) ? [] : { ...outcome, broken };
  });
  const [first] = faults;
  if (!first) return undefined;
  const what = first.broken
    ? `it breaks tests of \`${oneLine(first.command, 200)}\`. ${first.broken}`
    : `this check fails: ${oneLine(first.command, 200)}`;
  const shown = faults
    .slice(0, SHOWN_FAILURES)
    .map(({ command, broken, output }) => [`$ ${clip(command, 1000)}`, output, broken].filter(Boolean).join('\n'));
  return {
    message: `Merged with what has landed, ${what}`,
    detail: shown.join('\n\n'),
    checks: faults.flatMap(({ command, broken }) => (broken ? [] : command)),
  };
}

/** It leaves the backlog's checkout with the merged files. */
export async function gate(
  open: OpenTask,
  list: Backlog,
  tip: Omit<Tip, 'outcomes'>,
  { item, work, checks, result }: Offer,
): Promise<Passed | Objection | Halt> {
  const { task } = open;
  const { settings } = task;
  const own = branchOfBacklog(task);
  // Work that git cannot merge at all must hold up only its own item.
  const merged = await squashOnto(own, tip.commit, work).catch((error) =>
    isDiskFull(error) ? Promise.reject(error) : { message: 'It cannot be merged.', detail: messageOf(error) },
  );
  if ('message' in merged) return merged;
  if ('conflicts' in merged) return markersIn(merged.conflicts, 'It conflicts with what has landed, in');
  const { tree } = merged;
  const [names, marked, dependencies, provedTree] = await Promise.all([
    changedBetween(own.ours, tip.commit, tree),
    withNewMarkers(own.ours, tip.commit, tree),
    dependenciesAfter(settings, own.ours, tip, tree),
    treeOfCommit(own.ours, work),
  ]);
  if (marked.length > 0) return markersIn(marked, 'It leaves conflict markers in');
  const files = names.map((name) => fromWorkspace(settings, name));
  const touched = await protectedAmong(settings, files);
  if (touched.length > 0)
    return {
      message: `It changes protected files: ${someOf(touched, NAMED_FILES)}`,
      detail: 'Put them back as they were.',
    };

  const isAsProved = tree === provedTree && result.evidence?.delivered?.passed === true;
  const proved = isAsProved ? result.checks.filter(({ passed }) => passed).map(({ command }) => command) : [];
  const binding = files.length > 0 ? bindingChecks(settings, list, itemsIn(task)) : [];
  const due = [...new Set([...checks, ...binding])];
  const toRun = due.filter((command) => !proved.includes(command));
  const before = (command: string) => (checks.includes(command) ? undefined : outcomeAtTip(task, command));
  const removesTests = result.flags.some(({ kind }) => kind === 'test_removed');

  const judge = async (): Promise<Passed | Objection | Halt> => {
    const ran = await checkTree(open, tree, toRun, dependencies);
    if (isHalt(ran)) return ran;
    if ('unchecked' in ran)
      return { message: 'Merged with what has landed, it cannot be installed.', detail: ran.unchecked };
    const countsOf = (command: string) =>
      result.evidence?.checks.find((each) => each.command === command)?.after?.counts;
    const known = due.flatMap((command) =>
      proved.includes(command) ? { command, passed: true, counts: countsOf(command) } : [],
    );
    // The names of failures are compared with the journal's, which are masked.
    const outcomes = ran.outcomes.map((each) => ({ ...task.mask.record(each), command: each.command }));
    // The backlog's own checks are always kept, since its ending gives their counts at the tip.
    const isNews = ({ command, passed }: CheckOutcome): boolean =>
      !passed || !outcomeAtTip(task, command)?.passed || settings.checks.includes(command);
    const passed = { tree, files, dependencies, outcomes: [...known, ...outcomes].filter(isNews) };
    return objectionTo(outcomes, before, removesTests) ?? passed;
  };
  return toRun.length > 0 ? announced(task, `item ${item}, merged`, judge, (verdict) => 'tree' in verdict) : judge();
}
