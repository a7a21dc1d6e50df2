/**
 * Runs the checks on the starting source, with the tests as the task left them. A new test that fails there shows the
 * task's change. `verdict/old-source/` decides whether to run, what the old source is, and what a failure shows.
 */
import type { TaskSettings } from '../config/task-settings.js';
import { VENDORED_PACKAGES } from '../ecosystems/test-runs.js';
import { NO_PROOF } from '../journal/proof.js';
import { isExecutable, onPath } from '../os/programs.js';
import type { Flag, OldSource } from '../protocol/evidence.js';
import { type Halt, isHalt } from '../protocol/halt.js';
import { keys } from '../protocol/keys.js';
import { someOf } from '../text/strings.js';
import { checkingIn, copyOf } from '../tools/shell/copy.js';
import { checkTimes } from '../verdict/check-times.js';
import { goalVerdicts, runCheck } from '../verdict/checks.js';
import { changedDependencies, installCommands } from '../verdict/dependencies.js';
import { judged, type Ran, summedUp } from '../verdict/old-source/judge.js';
import { passingFlags, planOf, unrunFlag } from '../verdict/old-source/plan.js';
import { type Order, runInCopy, type SpooledCopy, withSpool } from '../verdict/old-source/run.js';
import { oldFilesOf } from '../verdict/old-source/sources.js';
import { alterationsFor, builtFrom, otherTestsIn, readChecks, readTests } from '../verdict/old-source/workspace.js';
import { survey } from '../verdict/survey.js';
import type { Tracker } from '../workspace/track/tracker.js';
import type { OpenTask } from './open-task.js';

/** No language can load a file that holds this. */
const UNLOADABLE = ')]} dogged wrote this, to see whether the checks load this file.\n';
/** A new test may hang on the old source, so a run there gets only so many times what the checks took, or a minimum. */
const PATIENCE = { times: 10, minimumS: 300 };

interface Found {
  run?: OldSource;
  flags: Flag[];
}

type Study = NonNullable<Awaited<ReturnType<typeof study>>>;

/** Gives nothing if the task's changes could not all be read, since the old source is then not known. */
async function study({ task }: OpenTask, turn: number, tracker: Tracker) {
  const { checks: commands, precheck, policy } = task.settings;
  const { before, cleanRoom } = task.state.proof ?? NO_PROOF;
  const failedAtStart = commands.some((command) => Object.hasOwn(before, command) && !before[command]?.passed);
  const { files, flags, wroteOutsideAt } = await survey(task, tracker, failedAtStart);
  if (flags.some(({ kind }) => kind === 'not_examined')) return undefined;
  const otherTests = otherTestsIn(tracker, files);
  const inTests = await readTests(tracker, files, otherTests);
  const { called, running } = await readChecks(tracker, commands);
  const canInstall = policy.network && !tracker.log.versionOf(VENDORED_PACKAGES);
  const old = oldFilesOf(files, inTests, { running, canInstall });
  const tests = { ...inTests, files: [...inTests.files, ...old.examples] };
  const verdicts = goalVerdicts(task, turn);
  const checks = commands.map((command, index) => ({
    command,
    before: Object.hasOwn(before, command) ? before[command] : undefined,
    after: verdicts[index],
    called: called[index] ?? [],
  }));
  const plan = planOf({
    checks,
    tests,
    precheck,
    changesSource: old.changesSource,
    upgrades: old.upgrades.length > 0,
    cleanRoomFailed: cleanRoom?.passed === false,
    wroteOutside: wroteOutsideAt !== undefined,
  });
  return { files, otherTests, tests, old, checks, plan };
}

function spooledCopy({ task, effects }: OpenTask, { checks }: Study): SpooledCopy {
  const { settings, folder } = task;
  const longestS = Math.max(...checks.map(({ after }) => after?.ms ?? 0)) / 1000;
  const checkTimeoutS = Math.min(settings.checkTimeoutS, Math.max(PATIENCE.minimumS, PATIENCE.times * longestS));
  const copy = copyOf({ ...settings, checkTimeoutS }, folder.path, effects.signal);
  return withSpool(copy, checkingIn(folder.path));
}

/** Gives each check's run. There are none if the copy could not be made. */
async function runOnce(
  open: OpenTask,
  turn: number,
  studied: Study,
  { label, ...order }: Order & { label: string },
): Promise<Ran[] | Halt> {
  const { checks } = open.task.settings;
  const runs: Ran[] = [];
  const isEnough = (ran: Ran): boolean => {
    runs.push(ran);
    return order.isEnough(ran);
  };
  const run = () => {
    runs.length = 0;
    return runInCopy(spooledCopy(open, studied), checks, { ...order, isEnough });
  };
  // The journal has too little of the output to judge by, so a run that a crash left unjudged is made again.
  let number = 1;
  const keyOf = (): string => keys.sample(keys.stage(turn, 'old_source'), number);
  while (open.task.journal.get('check', keyOf())) number++;
  const done = await runCheck(open.tools, keyOf(), turn, { of: 'old_source', command: label }, run);
  return isHalt(done) ? done : runs;
}

/** If the checks pass though the new tests' files cannot be loaded, they never load them. */
async function probe(open: OpenTask, turn: number, studied: Study): Promise<Found | Halt> {
  const { unsettled } = studied.plan;
  const runs = await runOnce(open, turn, studied, {
    label: 'with the new tests broken, to see that they are run',
    alterations: unsettled.map(({ path }) => ({ path, content: Buffer.from(UNLOADABLE), mode: 0o755 })),
    installs: [],
    isEnough: ({ passed }) => !passed,
  });
  if (isHalt(runs)) return runs;
  const areUnrun = runs.length === studied.checks.length && runs.every(({ passed }) => passed);
  return { flags: areUnrun ? unsettled.map(unrunFlag) : [] };
}

function installsFor({ setup, workspace, policy, env }: TaskSettings, changed: string[]): string[] {
  if (changed.length === 0) return [];
  const root = policy.checkout?.path ?? workspace;
  const hasProgram = (name: string): boolean => onPath(name, env).some(isExecutable);
  return setup
    ? [setup]
    : installCommands(changed, { root, workspace, hasProgram, isSandboxed: policy.mode !== 'off' });
}

async function runOnOld(open: OpenTask, turn: number, studied: Study): Promise<Found | Halt> {
  const { files, otherTests, tests, old, checks, plan } = studied;
  const reverted = old.reverted.map(({ path }) => path);
  // With nothing to put back, the checks have just passed on the old source.
  if (reverted.length === 0) return { run: { passed: true, shows: false, failing: [] }, flags: [] };
  const sources = files.filter(({ path }) => reverted.includes(path));
  const { putBack, built } = await open.tools.snapshots.inspect(async (tracker) => ({
    putBack: await alterationsFor(tracker, old.reverted),
    built: await builtFrom(tracker, sources, checkTimes(open.task)),
  }));
  if (!putBack) return { flags: [] };

  const judge = (ran: Ran) => {
    const { before, after } = checks.find(({ command }) => command === ran.command) ?? {};
    return judged(ran, { tests, reverted: old.reverted, otherTests, before, after });
  };
  const runs = await runOnce(open, turn, studied, {
    label: 'on the old source',
    alterations: [...putBack, ...built.ofNewSources.map((path) => ({ path }))],
    installs: installsFor(open.task.settings, changedDependencies(old.upgrades)),
    isEnough: (ran) => judge(ran).shows,
  });
  if (isHalt(runs)) return runs;
  const summed = summedUp(runs.map(judge), checks.length);
  // The tests may have loaded a build of the new source, and then their passing says nothing.
  if (!summed || (summed.newTestsPass && built.mayBeStale)) return { flags: [] };
  const { newTestsPass, ...run } = summed;
  return { run, flags: newTestsPass && !old.altersSetUp ? passingFlags(plan) : [] };
}

function inWords({ run, flags }: Found): string {
  if (run?.shows) return `Fails without the change: ${someOf(run.failing, 5) || 'the check'}`;
  return flags[0]?.detail ?? (run ? `${run.passed ? 'Passes' : 'Fails'}, which shows nothing.` : 'Nothing to show.');
}

export async function onOldSource(open: OpenTask, turn: number): Promise<string | Halt> {
  const studied = await open.tools.snapshots.inspect((tracker) => study(open, turn, tracker));
  const runner = studied?.plan.run && { old_source: runOnOld, probe }[studied.plan.run];
  const ran: Found | Halt = studied && runner ? await runner(open, turn, studied) : { flags: [] };
  if (isHalt(ran)) return ran;
  // The old source has the task's packages, so it may pass although declaring one was what the checks needed.
  const mayOweItToPackages =
    !!studied &&
    changedDependencies(studied.files).length > 0 &&
    studied.checks.some(({ before }) => before?.passed === false);
  const run = ran.run?.passed && mayOweItToPackages ? undefined : ran.run;
  const found = { run, flags: [...(studied?.plan.unrun.map(unrunFlag) ?? []), ...ran.flags] };
  await open.task.record({ type: 'old_source', key: keys.stage(turn, 'old_source'), turn, ...found });
  return inWords(found);
}
