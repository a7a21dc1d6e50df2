import fs from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { eventually, GATED, ROOT } from '../support/machine.js';
import { ownMachine } from '../support/machines.js';
import { bash, call } from '../support/scripted-model.js';

const FIXTURES = join(ROOT, 'test/fixtures');

test('a newer CLI replaces an older worker, and a task whose history no longer replays goes on', async () => {
  const machine = ownMachine();
  // An older build, whose workflow set a timer that today's does not.
  const old = join(machine.folder, 'old');
  fs.cpSync(join(ROOT, 'dist'), join(old, 'dist'), { recursive: true });
  fs.copyFileSync(join(ROOT, 'package.json'), join(old, 'package.json'));
  fs.symlinkSync(join(ROOT, 'node_modules'), join(old, 'node_modules'));
  fs.writeFileSync(join(old, 'dist/build.json'), JSON.stringify({ version: '0.0.1', builtAt: Date.now() }));
  const bundle = fs.readFileSync(join(old, 'dist/workflow-bundle.js'), 'utf8');
  const changed = bundle.replace(/await .*enterRound.*/, 'await run.until(() => false, 1); $&');
  expect(changed).not.toBe(bundle);
  fs.writeFileSync(join(old, 'dist/workflow-bundle.js'), changed);
  const oldCli = (...args: string[]) =>
    execa('node', [join(old, 'dist/cli/main.js'), ...args], { env: machine.env, extendEnv: false });

  const task = await machine.task([bash(GATED), 'Done.']);
  await oldCli('run', 'x', '-d', '--id', task.id, '-C', task.workspace, '--base-url', task.model.url);
  await eventually(() => task.read('ledger'));
  const before = JSON.parse((await oldCli('up', '--json')).stdout);
  const after = await machine.json('up');
  expect(after.serverPid).toBe(before.serverPid);
  expect(after.workerPid).not.toBe(before.workerPid);
  expect(JSON.parse((await oldCli('up', '--json')).stdout)).toEqual(after);

  task.write('go');
  expect(await task.wait()).toMatchObject({ stoppedBy: 'model', iterations: 2 });
  expect([task.read('ledger'), task.model.last.last]).toEqual(['started\n', 'so-far\nreal-output\n[exit code 0]']);
  const [{ run }] = task.entries('opened');
  const first = await machine.temporal('workflow', 'describe', '-w', task.id, '-r', run);
  expect(first.workflowExecutionInfo.status).toBe('WORKFLOW_EXECUTION_STATUS_FAILED');
});

test('a recorded task folder, left in mid-command, opens whole and goes on', async () => {
  const machine = ownMachine();
  const task = await machine.task(({ last }) =>
    last === 'Keep it short.' || last.includes('resumed') ? call('finish_step', { step: 2 }) : 'Done.',
  );
  const folder = join(machine.home, 'tasks/recorded');
  fs.cpSync(join(FIXTURES, 'task-v1'), folder, { recursive: true });
  // Git keeps no empty folder.
  fs.mkdirSync(join(folder, 'snapshots/refs'));
  for (const path of ['settings.json', 'git-guard.json'].map((name) => join(folder, name))) {
    fs.writeFileSync(
      path,
      fs
        .readFileSync(path, 'utf8')
        .replaceAll('"/workspace', `"${task.workspace}`)
        .replaceAll('"/machine', `"${machine.folder}`),
    );
  }
  task.write('a', 'one');

  expect(await machine.json('status', 'recorded')).toMatchObject({
    turn: 6,
    plan: [{ tick: 'model' }, { title: 'Build' }],
  });
  expect(await machine.json('log', 'recorded')).toHaveLength(6);
  expect((await task.cli(['log', 'recorded'])).stderr).not.toContain('damaged');
  expect(await task.cli(['resume', 'recorded', '--follow'])).toMatchObject({ exitCode: 0, stdout: 'Done.' });
  expect(task.model.requests[0].results.at(-1)).toMatch(/^so-far\n.outcome unknown/);
  expect(task.has('ledger')).toBe(false);
  expect((await machine.json('diff', 'recorded')).files).toEqual([{ path: 'a', change: 'added' }]);
});

test('a task from a newer dogged is refused, and the others still list', async () => {
  const machine = ownMachine();
  for (const id of ['recorded', 'future'])
    fs.cpSync(join(FIXTURES, 'task-v1'), join(machine.home, 'tasks', id), { recursive: true });
  fs.writeFileSync(join(machine.home, 'tasks/future/settings.json'), '{"version":999}');
  expect(await machine.cli(['status', 'future'])).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('newer dogged'),
  });
  expect(await machine.json('list')).toMatchObject([{ id: 'recorded' }]);
});

test('the service starts the engine with no shell, and holds no key', async () => {
  const machine = ownMachine();
  machine.env.DOGGED_HOME = join(machine.folder, 'a 100% "odd" home');
  // A stand-in for systemctl, which notes what it is asked.
  const bin = join(machine.folder, 'bin');
  machine.write(join(bin, 'systemctl'), `#!/bin/sh\necho "$@" >> ${bin}/asked\n`);
  fs.chmodSync(join(bin, 'systemctl'), 0o755);
  machine.env.PATH = `${bin}:${machine.env.PATH}`;
  const task = await machine.task([bash(GATED), 'Done.']);
  await task.start();
  await eventually(() => task.read('ledger'));

  const path = /Wrote (.*)/.exec((await machine.cli(['service', 'install'])).stderr)?.[1] ?? '';
  const unit = fs.readFileSync(path, 'utf8');
  expect(unit).not.toContain('dummy');
  expect(unit).toContain('KillMode=process');
  await machine.cli(['down']);
  task.write('go');

  const words = (key: string) =>
    [...unit.matchAll(new RegExp(`^${key}=(.*)`, 'gm'))].flatMap(([, line]) =>
      (line.match(/"(\\.|[^"])*"/g) ?? []).map((word) => JSON.parse(word).replaceAll('%%', '%')),
    );
  const [program, ...args] = words('ExecStart');
  const keeper = execa(program, args, {
    env: Object.fromEntries(words('Environment').map((pair) => pair.split(/=(.*)/s))),
    extendEnv: false,
  });
  await eventually(() => task.entries('result').length > 0);
  keeper.kill('SIGTERM');
  await keeper;
  expect(machine.processes()).toEqual([]);

  await machine.cli(['service', 'uninstall']);
  expect(fs.existsSync(path)).toBe(false);
  expect(fs.readFileSync(join(bin, 'asked'), 'utf8')).toMatch(
    /^--user daemon-reload\n--user enable dogged-\w+\.service\n--user disable /,
  );
});
