/**
 * `npm run replay -- REPOSITORY CHECK [COUNT] [--setup CMD] [--only REGEX]`: plays a repository's latest commits through the
 * built CLI, each as one task's work. A scripted model makes the change, and a scripted reviewer accepts it. Every second
 * task runs with `--worktree`. Commits that change only prose or CI are passed over, and `--only` picks commits by their id.
 *
 * The truth is found outside dogged and without its code, by running the check on the parent with the commit's tests.
 * That runs the repository's code with no sandbox. `--setup` installs its packages, and runs again when a manifest changes.
 * Each commit gives a line of JSON, and the totals go to stderr.
 */
import fs from 'node:fs';
import { homedir } from 'node:os';
import { join, resolve } from 'node:path';
import { execa } from 'execa';
import { findPrograms } from '../test/support/global-setup.js';
import { Machine } from '../test/support/machine.js';
import { bash } from '../test/support/scripted-model.js';
import { readArguments, refuse } from './arguments.js';
import { markdownTable } from './table.js';

const NETWORK = /_PROXY$|CERT|CA_BUNDLE|^(GOPROXY|GOSUMDB|PIP_INDEX_URL|NPM_CONFIG_REGISTRY)$/i;
const IS_PROSE_OR_CI = /\.(md|rst)$|^(docs|\.github)\/|^\.pre-commit-config|^LICENSE/;
const IS_TEST = /(^|\/)(tests?|spec|__tests__|testdata)\/|[._](test|spec)\.\w+$|(^|\/)test_[^/]*$/;
const IS_MANIFEST =
  /(^|\/)(package\.json|pyproject\.toml|go\.mod|Cargo\.toml|pom\.xml|Gemfile|requirements.*)$|[.-]lock\b/;
const INLINE_TESTS = /^#\[cfg\(test\)\]\nmod \w+ \{/m;
const CHECK_LIMIT_S = 600;
/** These are the journal's entries that end the stages of a proof, in order. */
const STAGES = ['candidate', 'flags', 'delivery', 'clean_room', 'old_source'];

const { values, positionals } = readArguments(['setup', 'only']);
const [repository, check, count = '10'] = positionals;
if (!check || !/^[1-9]\d*$/.test(count))
  refuse('Give a git repository, the command that runs its tests, and if you like a number of commits.');

await findPrograms();
const machine = new Machine({
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => NETWORK.test(name))),
  RUSTUP_HOME: process.env.RUSTUP_HOME ?? join(homedir(), '.rustup'),
});
machine.config('../git/config', '[user]\nname = me\nemail = me@example.com\n');
for (const signal of ['SIGINT', 'SIGTERM'])
  process.once(signal, () => void machine.dispose().finally(() => process.exit(130)));
const project = join(machine.folder, 'project');
const inProject = { cwd: project, env: machine.env, extendEnv: false, stdin: 'ignore' } as const;

const git = async (...args: string[]) => (await execa('git', args, inProject)).stdout;
const lines = (text: string) => text.split('\n').filter(Boolean);
const sh = (script: string) =>
  execa('bash', ['-c', script], { ...inProject, reject: false, all: true, timeout: CHECK_LIMIT_S * 1000 });

async function textAt(commit: string, path: string): Promise<string> {
  return (await execa('git', ['show', `${commit}:${path}`], { ...inProject, reject: false })).stdout;
}

/** Splits a Rust file where its tests begin, which by custom is near its end. */
function atInlineTests(text: string): [code: string, tests: string] {
  const at = text.search(INLINE_TESTS);
  return at < 0 ? [text, ''] : [text.slice(0, at), text.slice(at)];
}

async function checkOut(commit: string): Promise<void> {
  await git('checkout', '-qf', '-B', 'replayed', commit);
  await git('clean', '-qfd');
}

/** Lays the commit's tests over its parent, and says what the commit does to them. */
async function layTests(commit: string, paths: string[]): Promise<'none' | 'added' | 'changed'> {
  const testPaths = paths.filter((path) => IS_TEST.test(path));
  if (testPaths.length > 0) await git('restore', '--source', commit, '--staged', '--worktree', '--', ...testPaths);
  for (const path of paths.filter((each) => each.endsWith('.rs') && !IS_TEST.test(each))) {
    const [oldCode, oldTests] = atInlineTests(await textAt(`${commit}^`, path));
    const [, tests] = atInlineTests(await textAt(commit, path));
    if (oldCode && tests !== oldTests)
      fs.writeFileSync(join(project, path), `${oldCode}${oldTests ? '' : '\n'}${tests}\n`);
  }
  const removals = lines(await git('diff', 'HEAD', '--numstat', '--no-renames')).map((line) => line.split('\t')[1]);
  if (removals.length === 0) return 'none';
  return removals.every((removed) => removed === '0') ? 'added' : 'changed';
}

let installedFor = '';

/** Leaves the project as a person has it before the commit: installed, and with the check run once. */
async function truthOf(commit: string, paths: string[]) {
  await checkOut(`${commit}^`);
  const manifests = lines(await git('ls-tree', '-r', 'HEAD')).filter((line) => IS_MANIFEST.test(line.split('\t')[1]));
  if (values.setup && manifests.join() !== installedFor) {
    const { failed, all } = await sh(values.setup);
    if (failed) throw new Error(`The set-up fails before ${commit}:\n${all}`);
    installedFor = manifests.join();
  }
  const tests = await layTests(commit, paths);
  const withNewTests = tests === 'none' ? undefined : await sh(check);
  await checkOut(`${commit}^`);
  const passedBefore = !(await sh(check)).failed;
  return { tests, passedBefore, failsOnOld: passedBefore && withNewTests?.failed === true };
}

/** Gives the milliseconds that the first answer's check took, and each stage after it. */
function timesIn(entries: { type: string; of?: string; at: number; ms?: number }[]): Record<string, number> {
  const goal = entries.find(({ of }) => of === 'goal');
  const times = { check: goal?.ms ?? 0 };
  let last = goal?.at ?? 0;
  for (const stage of STAGES) {
    const ended = entries.find(({ type, of }) => (stage === 'clean_room' ? of : type) === stage)?.at ?? last;
    times[stage] = ended - last;
    last = ended;
  }
  return times;
}

async function play({ commit, paths }: { commit: string; paths: string[] }, inWorktree: boolean) {
  const truth = await truthOf(commit, paths);
  const changesManifest = paths.some((path) => IS_MANIFEST.test(path));
  const install = values.setup && changesManifest ? ` && ${values.setup}` : '';
  const work = bash(`git diff --binary ${commit}^ ${commit} | git apply${install}`, { timeout_s: CHECK_LIMIT_S });
  const task = await machine.task([work, 'Done.']);
  task.goal = `Make this change: ${await git('log', '-1', '--format=%B', commit)}`;
  const flagsGiven = ['--check', check, '--no-plan', ...(inWorktree ? ['--worktree'] : [])];
  const { stoppedBy, proof, flags = [], evidence, stderr } = await task.run(flagsGiven, { cwd: project });
  if (install && !inWorktree) installedFor = '';
  const checks = task.entries('check');
  const row = {
    commit: commit.slice(0, 10),
    inWorktree,
    changesManifest,
    ...truth,
    // A commit whose own check fails here cannot be anyone's finished work.
    isCounted: checks.some(({ of, passed }) => of === 'goal' && passed),
    stoppedBy,
    proof,
    flags,
    warnings: task.entries('warning').map(({ message }) => message),
    oldSource: evidence?.oldSource,
    installed: evidence?.delivered?.installed,
    runs: checks.map(({ of }) => of),
    ms: timesIn(task.entries()),
  };
  const outputs = [stderr, ...[...task.entries('action'), ...checks].map(({ output }) => output.slice(-1500))];
  // The output is kept where someone will want to know why.
  const isAsExpected = row.isCounted && flags.length === 0 && truth.failsOnOld === (proof === 'tested');
  console.log(JSON.stringify(isAsExpected ? row : { ...row, outputs }));
  await task.cli(['rm', task.id, '--force'], { cwd: project });
  return row;
}

async function latestCommits(): Promise<{ commit: string; paths: string[] }[]> {
  const taken: { commit: string; paths: string[] }[] = [];
  for (const commit of lines(await git('rev-list', '--first-parent', '--min-parents=1', 'HEAD'))) {
    const paths = (await git('diff', '--name-only', '--no-renames', '-z', `${commit}^`, commit)).split('\0');
    if (paths.some((path) => path && !IS_PROSE_OR_CI.test(path))) taken.push({ commit, paths: paths.filter(Boolean) });
    if (taken.length === Number(count)) break;
  }
  return taken.reverse();
}

const rows: Awaited<ReturnType<typeof play>>[] = [];
try {
  await execa('git', ['clone', '-q', '--no-checkout', resolve(process.env.INIT_CWD ?? '', repository), project]);
  for (const [index, each] of (await latestCommits()).entries())
    if (new RegExp(values.only ?? '').test(each.commit)) rows.push(await play(each, index % 2 === 1));
} finally {
  await machine.dispose();
}

const counted = rows.filter(({ isCounted }) => isCounted);
const groups = {
  'Its tests fail on the old code': counted.filter(({ failsOnOld }) => failsOnOld),
  'They do not, and the check passed before': counted.filter(
    ({ failsOnOld, passedBefore }) => passedBefore && !failsOnOld,
  ),
  'It only adds tests, or leaves them alone': counted.filter(({ tests }) => tests !== 'changed'),
  All: counted,
};
const totals = Object.entries(groups).map(([name, own]) => [
  name,
  `${own.length}`,
  `${own.filter(({ proof }) => proof === 'tested').length}`,
  `${own.filter(({ flags, warnings }) => flags.length + warnings.length > 0).length}`,
]);
const seconds = (name: string) => (counted.reduce((total, { ms }) => total + ms[name], 0) / 1000).toFixed(1);
const parts = ['check', ...STAGES];
console.error(markdownTable(['Commits', 'Count', 'Tested', 'Flag or warning'], totals));
console.error(`\nSeconds in all:\n${markdownTable(parts, [parts.map(seconds)])}`);
for (const { commit } of rows.filter(({ isCounted }) => !isCounted))
  console.error(`Not counted, since its own check does not pass here: ${commit}`);
