/** The deciding run of the checks, on what the person gets. */

import type { TaskSettings } from '../config/task-settings.js';
import { IS_CACHE } from '../ecosystems/index.js';
import { NO_PROOF } from '../journal/proof.js';
import { lstatOrNothing } from '../os/files.js';
import { isExecutable, onPath } from '../os/programs.js';
import type { Flag } from '../protocol/evidence.js';
import { type Halt, isHalt, STALE } from '../protocol/halt.js';
import type { EntryOf } from '../protocol/journal.js';
import { keys } from '../protocol/keys.js';
import { runInWords } from '../protocol/report.js';
import { oneLine } from '../text/strings.js';
import { asDelivered } from '../tools/shell/as-delivered.js';
import { runCheck } from '../verdict/checks.js';
import { checkCopy } from '../verdict/clean-room.js';
import { changedDependencies, installCommands, mayDeclareDependencies, type Project } from '../verdict/dependencies.js';
import { verdictOfRuns, type Wavering, waveringChecks } from '../verdict/flakes.js';
import { filesOfOwnState, uncommittedState, whatIsMissing } from '../verdict/own-state.js';
import { type Survey, survey } from '../verdict/survey.js';
import { inPersonsFolder } from '../workspace/checkout/worktree.js';
import { pathOf } from '../workspace/place.js';
import { candidateOf } from './freeze.js';
import type { OpenTask } from './open-task.js';

/** An install says this if it fails, so that its failure can be told from a check's. */
const INSTALL_FAILED = 'The install failed.';

type Run = EntryOf<'check'> & { installs: string[] };

interface Plan {
  installs: string[];
  /** Otherwise the install is tried only after a failure, in case the person has yet to install the project at all. */
  installsFirst: boolean;
  wavering: Wavering[];
  candidate: EntryOf<'candidate'>;
}

/** Whether `--setup` made an ignored file or folder that the person does not have, as when they never installed the project. */
function lacksSetUpFiles({ task, tools }: OpenTask): boolean {
  const { log, place } = tools.snapshots.shared;
  const { setUpAt = 0 } = task.state;
  const theirs = inPersonsFolder(task.settings);
  const isFromSetUp = (name: string): boolean =>
    (lstatOrNothing(pathOf(place, name))?.birthtimeMs ?? Infinity) <= setUpAt;
  const isTheirsToo = (name: string): boolean => !task.settings.pool && !!lstatOrNothing(pathOf(theirs, name));
  return [...log.ignored, ...log.trackedThoughIgnored].some(
    (name) => !IS_CACHE.test(name) && isFromSetUp(name) && !isTheirsToo(name),
  );
}

export function projectOf({ workspace, policy, env }: TaskSettings): Project {
  return {
    root: policy.checkout?.path ?? workspace,
    workspace,
    isSandboxed: policy.mode !== 'off',
    hasProgram: (name: string): boolean => onPath(name, env).some(isExecutable),
  };
}

/** Gives the commands that install the dependencies which the task has changed in these files. */
export async function installsForChanges({ task, tools }: OpenTask, paths: string[]): Promise<string[]> {
  if (!paths.some(mayDeclareDependencies) || !task.settings.policy.network) return [];
  const { files } = await tools.snapshots.inspect((tracker) => survey(task, tracker, false));
  const changed = changedDependencies(files).filter((path) => paths.includes(path));
  return changed.length > 0 ? installCommands(changed, projectOf(task.settings)) : [];
}

function planOf(open: OpenTask, candidate: EntryOf<'candidate'>, { files, wroteOutsideAt }: Survey): Plan {
  const { task } = open;
  const { setup, policy, checks } = task.settings;
  const changed = changedDependencies(files);
  const project = projectOf(task.settings);
  const installs = setup ? [setup] : installCommands(changed, project);
  const needsSetup = !!setup && (changed.length > 0 || (!!candidate.commitTree && lacksSetUpFiles(open)));
  return {
    installs,
    installsFirst: needsSetup || (installs.length > 0 && changed.length > 0 && policy.network),
    wavering: waveringChecks(checks, task.state.proof ?? NO_PROOF, wroteOutsideAt),
    candidate,
  };
}

/** Each run is journaled, so a crash costs at most one. */
async function runUntilDecided(open: OpenTask, turn: number, plan: Plan): Promise<Run[] | Halt> {
  const { task, tools, effects } = open;
  const isOffline = tools.commands.jobs().length > 0;
  let installs = plan.installsFirst ? plan.installs : [];
  let runs: Run[] = [];
  for (let number = 1; verdictOfRuns(runs, plan.wavering.length > 0) === undefined; number++) {
    const copy = asDelivered(
      tools,
      { tree: plan.candidate.commitTree, installs: installs.length > 0, isOffline },
      effects.signal,
    );
    const installing = installs.map((each) => `(\n${each}\n) || { echo '${INSTALL_FAILED}'; exit 1; }`);
    const run = () => checkCopy(copy, async () => [], [...installing, ...task.settings.checks]);
    const key = keys.sample(keys.stage(turn, 'delivery'), number);
    const command = installs.length > 0 ? 'as delivered, after an install' : 'as delivered';
    const done = await runCheck(tools, key, turn, { of: 'delivery', command }, run);
    if (isHalt(done)) return done;
    // A failure that the install then cured was only for want of the packages.
    if (done.passed) runs = runs.filter((each) => each.installs === installs);
    runs.push({ ...done, installs });
    if (number === 1 && !done.passed && !plan.candidate.isAsDelivered && plan.installs.length > 0)
      installs = plan.installs;
  }
  return runs;
}

/** With `isMixed`, one of the runs failed where the same checks had passed. */
function flakeFlags(wavering: Wavering[], runs: Run[], isMixed: boolean): Flag[] {
  const passes = runs.filter(({ passed }) => passed).length;
  const flakes = wavering.filter(({ isFlake }) => isFlake).map(({ command }) => command);
  if (!isMixed && flakes.length === 0) return [];
  const which = flakes.length > 0 ? `: ${oneLine(flakes.join('; '), 200)}` : '';
  const detail = `A check both passed and failed on the same files, and passed ${passes} of ${runs.length} further runs${which}`;
  return [{ kind: 'flaky_check', path: '', detail }];
}

async function missingFlag({ task, tools }: OpenTask, { candidate }: Plan, failure: Run, found: Survey): Promise<Flag> {
  const ignored = candidate.commitTree
    ? await tools.snapshots.inspect((tracker) => uncommittedState(task, tracker))
    : [];
  const lacking = { files: [...ignored, ...(await filesOfOwnState(task))], jobs: candidate.jobs };
  const text = [...task.settings.checks, ...found.files.map(({ after }) => after ?? '')].join('\n');
  const detail = failure.output.includes(INSTALL_FAILED)
    ? `The dependencies cannot be installed as they are declared: ${oneLine(failure.installs.join('; '), 200)} fails`
    : whatIsMissing(lacking, failure.output, text);
  return { kind: 'needs_own_state', path: '', detail };
}

export async function checkAsDelivered(open: OpenTask, turn: number): Promise<string | Halt> {
  const { task, tools } = open;
  const key = keys.stage(turn, 'delivery');
  const candidate = candidateOf(task);
  if (!candidate) return STALE;
  // Only a check that has wavered needs the slow look at installed packages.
  const isDeep = waveringChecks(task.settings.checks, task.state.proof ?? NO_PROOF).length > 0;
  const found = await tools.snapshots.inspect((tracker) => survey(task, tracker, isDeep));
  const plan = planOf(open, candidate, found);
  if (candidate.isAsDelivered && !plan.installsFirst && plan.wavering.length === 0) {
    await task.record({ type: 'delivery', key, turn, run: { passed: true }, output: '', flags: [] });
    return 'The checks have already run on what is delivered.';
  }
  const runs = await runUntilDecided(open, turn, plan);
  if (isHalt(runs)) return runs;
  const passed = verdictOfRuns(runs, false) === true;
  const told = runs.find((each) => each.passed === passed);
  if (!told) return STALE;
  const needsOwnState = runs.every((each) => !each.passed) && (!candidate.isAsDelivered || plan.installsFirst);
  const flags = [
    ...(needsOwnState ? [await missingFlag(open, plan, told, found)] : []),
    ...flakeFlags(plan.wavering, runs, !needsOwnState && runs.some((each) => !each.passed)),
  ];
  const installed = told.installs.length > 0 ? oneLine(told.installs.join('; '), 300) : undefined;
  const run = { passed, counts: told.counts, installed };
  await task.record({ type: 'delivery', key, turn, run, output: passed ? '' : told.output, flags });
  return runInWords(run);
}
