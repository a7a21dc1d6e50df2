/** A home that a released dogged left at work goes on under this build. The release is built from git's history. */
import fs from 'node:fs';
import { join } from 'node:path';
import { execa, execaSync } from 'execa';
import { expect, test } from 'vitest';
import { eventually, GATED, type Machine, ROOT, type TestTask } from '../support/machine.js';
import { ownMachine } from '../support/machines.js';
import { bash, call, plan, refusal } from '../support/scripted-model.js';

const RELEASES = ['272a103'];

// A tarball of the source has no history.
const isInHistory = (commit: string) =>
  !execaSync('git', ['cat-file', '-e', commit], { cwd: ROOT, reject: false }).failed;

/** With our own node_modules, which is why string-width and wrap-ansi are development dependencies. */
async function build(commit: string, folder: string) {
  fs.mkdirSync(folder);
  await execa('git', ['archive', commit], { cwd: ROOT }).pipe('tar', ['-xC', folder]);
  fs.symlinkSync(join(ROOT, 'node_modules'), join(folder, 'node_modules'));
  await execa('node', ['scripts/build.mjs'], { cwd: folder });
  const stamp = join(folder, 'dist/build.json');
  fs.writeFileSync(stamp, JSON.stringify({ ...JSON.parse(fs.readFileSync(stamp, 'utf8')), builtAt: 1 }));
  return join(folder, 'dist/cli/main.js');
}

async function cliOf(commit: string, machine: Machine) {
  const cli = await build(commit, join(machine.folder, 'old'));
  return (task: TestTask, ...args: string[]) =>
    execa('node', [cli, ...args], {
      cwd: task.workspace,
      env: { ...machine.env, OPENAI_BASE_URL: task.model.url },
      extendEnv: false,
      stdin: 'ignore',
    });
}

for (const commit of RELEASES) {
  test.skipIf(!isInHistory(commit))(`tasks in every state, and a schedule, go on from ${commit}`, async () => {
    const machine = ownMachine();
    const old = await cliOf(commit, machine);
    const begin = async (script, ...flags: string[]) => {
      const task = await machine.task(script);
      await old(task, 'run', task.goal, '-d', '--id', task.id, ...flags);
      return task;
    };

    let isDown = true;
    const running = await begin([bash(GATED), 'Done.'], '--check', 'test -e go');
    const asleep = await begin([call('wait', { seconds: 86_400 }), 'Done.'], '--max-time', '3d');
    const asking = await begin([bash('echo approved >> ledger'), 'Done.'], '--approve', 'writes');
    const retrying = await begin(() => (isDown ? refusal(503, 'Overloaded', {}, { 'retry-after': '3600' }) : 'Done.'));
    const delegating = await begin(({ turn, raw }) =>
      turn > 0 ? 'Done.' : raw.includes('Do the thing') ? call('delegate', { goal: 'A part' }) : bash(GATED),
    );
    const scheduled = await machine.task([bash('echo fired >> ledger'), 'Done.']);
    await old(scheduled, 'schedule', 'add', 'nightly', 'Update', '--every', '24h');
    await eventually(() => running.read('ledger') && delegating.read('ledger'));
    await eventually(() => asleep.entries('started')[0] && asking.entries('hold')[0] && retrying.entries('waiting')[0]);
    const before = machine.pid('worker');

    const { workerPid, taskQueue } = await machine.json('up');
    expect(workerPid).not.toBe(before);
    const tasks = [running, asleep, asking, retrying, delegating];
    expect(await Promise.all(tasks.map(async (task) => (await task.status()).state))).toEqual([
      'running',
      'running',
      'needs_input',
      'waiting',
      'running',
    ]);

    isDown = false;
    for (const task of [running, delegating]) task.write('go');
    await Promise.all([asleep.do('say', 'Wake up.'), asking.do('approve'), retrying.do('resume')]);
    await machine.temporal('schedule', 'trigger', '-s', `${taskQueue}:nightly`);
    for (const task of tasks) expect(await task.wait()).toMatchObject({ exitCode: 0, answer: 'Done.' });
    await eventually(() => scheduled.model.requests.length === 2);

    expect([running, delegating, asking, scheduled].map((task) => task.read('ledger'))).toEqual([
      'started\n',
      'started\n',
      'approved\n',
      'fired\n',
    ]);
    expect(running.model.last.last).toBe('so-far\nreal-output\n[exit code 0]');
    expect(delegating.model.last.last).toMatch(/Sub-task .* says that it is done/);
    // Each history replayed, so no task needed a second run.
    expect(tasks.map((task) => task.entries('opened').length)).toEqual([1, 1, 1, 1, 1]);
  });

  test.skipIf(!isInHistory(commit))(`the snapshots and the undo of ${commit} can be seen and taken back`, async () => {
    const machine = ownMachine();
    const old = await cliOf(commit, machine);
    const steps = [
      plan('One'),
      bash('echo 1 > a; rm b'),
      call('finish_step', { step: 1 }),
      bash('mkdir d; echo 2 | tee a d/c'),
    ];
    const begin = async (last = 'Done.') => {
      const task = await machine.task([...steps, last, 'Done.'], { a: 'a', b: 'b', '.gitignore': '.env', '.env': 'e' });
      await old(task, 'run', task.goal, '-d', '--id', task.id);
      return task;
    };
    const ended = await begin();
    const undone = await begin();
    const open = await begin(bash(GATED));
    await old(ended, 'wait', ended.id, undone.id);
    await eventually(() => open.read('ledger'));
    const { stdout: patch } = await old(ended, 'diff', ended.id);
    undone.write('a', 'mine');
    await old(undone, 'undo', undone.id, '--yes');
    const files = (task: TestTask) => ['a', 'b', 'd/c', '.env', 'later'].map((name) => task.read(name));

    await machine.json('up');
    ended.write('later', 'mine');
    expect((await ended.do('diff')).stdout).toBe(patch);
    await ended.do('say', 'Thanks.');
    expect((await ended.wait()).changedFiles).toEqual(['a', 'b', 'd/c']);
    await ended.do('undo', '--step', '1', '--yes');
    expect([...files(ended), ended.has('d')]).toEqual(['1\n', '', '', 'e', 'mine', false]);

    await undone.do('undo', '--redo', '--yes');
    expect(files(undone)).toEqual(['mine', '', '2\n', 'e', '']);

    open.write('go');
    expect((await open.wait()).changedFiles).toEqual(expect.arrayContaining(['a', 'b', 'd/c', 'ledger']));
    await open.do('undo', '--yes');
    expect(files(open)).toEqual(['a', 'b', '', 'e', '']);
  });
}
