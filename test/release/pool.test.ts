import fs from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { Dogged } from '../../dist/client.js';
import { freePorts } from '../../src/engine/ports.js';
import { makeRepository, startTemporal, startWorker } from '../support/cluster.js';
import { eventually, GATED, jsonLines, KEY, Machine, outcome } from '../support/machine.js';
import { gitOf } from '../support/rounds.js';
import { bash, call, calls, type Request, type ScriptedModel, scriptedModel } from '../support/scripted-model.js';

const scripts = new Map<string, unknown[]>();
const goalOf = ({ messages }: Request) => /Goal:\n(\S+)/.exec(messages[1].content)[1];
const lastOf = (goal: string) => model.requests.findLast((request) => goalOf(request) === goal);
const client = new Machine({ OPENAI_API_KEY: undefined, OPENAI_BASE_URL: undefined });
const first = new Machine();
const second = new Machine();
let temporal: Awaited<ReturnType<typeof startTemporal>>;
let model: ScriptedModel;
let repo: string;

beforeAll(async () => {
  temporal = await startTemporal();
  model = await scriptedModel((request) => scripts.get(goalOf(request))[request.turn] ?? 'Done.');
  repo = await makeRepository(client);
  for (const machine of [client, first, second]) machine.env.TEMPORAL_ADDRESS = temporal.address;
  for (const machine of [first, second]) machine.env.OPENAI_BASE_URL = model.url;
});
afterAll(async () => {
  const left = await Promise.all([client, first, second].map((machine) => machine.dispose()));
  await Promise.all([temporal.stop(), model.close()]);
  expect([...model.faults, ...left.flatMap(({ leftovers }) => leftovers)]).toEqual([]);
});

async function enlist(machine: Machine, ...flags: string[]) {
  const worker = await startWorker(machine, flags);
  onTestFinished(() => worker.stop());
  return worker;
}
const send = (pool: string, id: string, script: unknown[], ...flags: string[]) => {
  scripts.set(id, script);
  return client.cli(['run', id, '--id', id, '--pool', pool, '--repo', repo, ...flags]);
};
const clones = (machine: Machine) =>
  fs.readdirSync(join(machine.home, 'clones')).filter((name) => name.startsWith('job-'));
const inClone = (machine: Machine, id: string, name: string) => join(machine.home, 'clones', id, name);

test('twenty tasks succeed, spread over two workers, with each command run once, though one is killed', async () => {
  const flags = ['--pool', 'builds', '--max-tasks', '3'];
  const [doomed] = await Promise.all([enlist(first, ...flags), enlist(second, ...flags)]);
  const dogged = new Dogged({ env: client.env });
  onTestFinished(() => dogged.close());
  const ids = Array.from({ length: 20 }, (_, index) => `job-${index}`);
  for (const [index, id] of ids.entries()) {
    scripts.set(id, [bash(index < 6 ? GATED : 'echo started >> ledger; echo so-far; echo real-output')]);
    await dogged.send({ goal: id, id, pool: 'builds', repo, checks: ['test -s ledger'], precheck: false });
    // So that it is the gated ones that fill both workers.
    if (index === 5)
      await eventually(() =>
        [first, second].every(
          (machine) => clones(machine).filter((id) => fs.existsSync(inClone(machine, id, 'ledger'))).length === 3,
        ),
      );
  }
  expect(await client.json('status', 'job-19')).toMatchObject({
    state: 'queued',
    message: expect.stringMatching(/2 workers, all busy/),
  });

  await doomed.stop('SIGKILL');
  const [orphan] = clones(first);
  const waiting = client.cli(['wait', ...ids, '--json']);
  expect(await client.json('status', orphan)).toMatchObject({
    state: 'interrupted',
    message: expect.stringMatching(/worker that owns it is down/),
  });
  const gated = [first, second].flatMap((machine) => clones(machine).map((id) => inClone(machine, id, 'go')));
  await enlist(first, ...flags);
  for (const path of gated) fs.writeFileSync(path, '');

  const { stdout, exitCode } = await waiting;
  expect([exitCode, jsonLines(stdout).map(({ stoppedBy }) => stoppedBy)]).toEqual([0, ids.map(() => 'success')]);
  expect([...clones(first), ...clones(second)].sort()).toEqual(ids.toSorted());
  for (const machine of [first, second]) {
    expect(clones(machine).length).toBeGreaterThanOrEqual(3);
    for (const id of clones(machine)) {
      expect(fs.readFileSync(inClone(machine, id, 'ledger'), 'utf8')).toBe('started\n');
      expect(lastOf(id).results).toEqual(['so-far\nreal-output\n[exit code 0]']);
    }
  }
  expect((await client.json('list')).map(({ id, state }) => `${id} ${state}`).sort()).toEqual(
    ids.map((id) => `${id} success`).sort(),
  );
  expect([client.processes(), fs.readdirSync(join(client.home, 'tasks'))]).toEqual([[], []]);
}, 240_000);

test('a task is followed, steered and reviewed from afar, within a policy that its sender cannot loosen', async () => {
  const [metrics, health] = await freePorts([0, 0]);
  const worker = await enlist(
    second,
    '--pool',
    'strict',
    '--approve',
    'writes',
    '--max-turns',
    '20',
    '--metrics',
    `${metrics}`,
    '--health',
    `${health}`,
  );
  const look = `cat version; ls -A ${second.home} ${second.home}/clones; head -c 400000 /dev/urandom > blob`;
  const script = [
    calls(['bash', { command: look }], ['read', { path: 'version' }], ['read', { path: '../../id' }]),
    call('write', { path: 'new.txt', content: 'hello\n' }),
  ];
  const asked = outcome(
    await send(
      'strict',
      'afar',
      script,
      '--ref',
      'refs/pull/7/head',
      '--json',
      '--sandbox',
      'off',
      '--approve',
      'never',
      '--max-turns',
      '9',
    ),
  );
  expect(asked).toMatchObject({ exitCode: 4, reason: 'approval' });
  expect(asked.events.flatMap(({ type, message }) => (type === 'warning' ? message : []))).toEqual([
    expect.stringMatching(/--sandbox stays workspace/),
    expect.stringMatching(/--approve stays writes/),
  ]);

  expect(await client.cli(['say', 'afa', 'Be brief.'])).toMatchObject({
    exitCode: 0,
    stderr: expect.stringMatching(/^Queued/),
  });
  expect(outcome(await client.cli(['approve', 'afar', '--json']))).toMatchObject({ reason: 'approval', iterations: 2 });
  const { results, messages, raw } = lastOf('afar');
  expect(results).toEqual([
    expect.stringMatching(/^three\n.*home:\nclones\n\n.*clones:\nafar\n\[exit/s),
    expect.stringContaining('three'),
    expect.stringContaining('hidden'),
  ]);
  expect([messages.at(-1).content, raw.includes('RULE-OF-THE-REPOSITORY')]).toEqual(['Be brief.', true]);
  await client.cli(['approve', 'afar']);
  expect(await client.cli(['attach', 'afar'])).toMatchObject({ exitCode: 0, stdout: 'Done.' });

  expect((await client.cli(['log', 'afar'])).stdout).toMatch(/Be brief.*write: new.txt/s);
  const { stdout: patch } = await client.cli(['diff', 'afar'], { stripFinalNewline: false });
  expect([patch.length > 400_000, patch.endsWith('+hello\n')]).toEqual([true, true]);
  expect(JSON.stringify(await temporal.cli('workflow', 'show', '-w', 'afar'))).not.toContain(btoa(KEY).slice(0, 20));

  expect((await client.cli(['report', 'afar'])).stdout).toMatch(/Later: Be brief.*`new.txt` added \+1/s);
  const amend = async (...flags: string[]) => (await client.cli(['amend', 'afar', ...flags])).stderr;
  expect(await amend('--protect', '../*')).toContain('only files of the repository');
  expect(await amend('--check', 'test -f new.txt', '--max-turns', '500')).toContain('--max-turns is now 20');
  expect(outcome(await client.cli(['resume', 'afar', '--json']))).toMatchObject({ stoppedBy: 'success' });

  expect((await fetch(`http://127.0.0.1:${health}/healthz`)).status).toBe(200);
  expect(await (await fetch(`http://127.0.0.1:${metrics}/metrics`)).text()).toMatch(
    /dogged_tasks_stopped\{.*stopped_by="model".*\} 1/,
  );
  expect(await worker.stop()).toBe(0);
  expect(worker.log()).toContainEqual(expect.objectContaining({ level: 'info', task: 'afar', stoppedBy: 'model' }));
}, 180_000);

test('a task waits for a worker, and goes on when its home is moved to another host', async () => {
  await send('moving', 'unwanted', [], '-d');
  await send('moving', 'mover', [bash(GATED), bash('pwd; cat version ledger; sleep 600')], '-d', '--ref', 'next');
  expect((await client.cli(['status', 'mover'])).stdout).toMatch(/queued.*No worker is in the pool moving/s);
  expect((await client.cli(['cancel', 'unwanted'])).stderr).toMatch(/Cancelled unwanted/);
  await client.cli(['say', 'mover', 'Sent early.']);

  const worker = await enlist(first, '--pool', 'moving');
  await eventually(() => fs.statSync(inClone(first, 'mover', 'ledger'), { throwIfNoEntry: false })?.size);
  expect(fs.existsSync(inClone(first, 'unwanted', ''))).toBe(false);
  await first.crash(...first.processes().map(({ pid }) => pid));
  await worker.stop();
  expect((await client.cli(['say', 'mover', 'Sent meanwhile.'])).stderr).toMatch(/Temporal keeps the order/);

  const host = new Machine({ ...first.env, DOGGED_HOME: undefined, OPENAI_API_KEY: 'sk-dummy-of-the-new-host' });
  host.env.DOGGED_HOME = join(host.folder, 'volume');
  fs.renameSync(first.home, host.home);
  onTestFinished(async () => expect((await host.dispose()).leftovers).toEqual([]));
  await enlist(host, '--pool', 'moving');
  await eventually(() => lastOf('mover').turn === 1 && host.processes().some(({ command }) => command === 'sleep 600'));
  expect(lastOf('mover').headers.authorization).toBe('Bearer sk-dummy-of-the-new-host');
  expect((await client.cli(['cancel', 'mover', 'Enough.'])).stderr).toMatch(/Cancelled mover/);
  const { stdout } = await client.cli(['log', 'mover']);
  expect(stdout).toMatch(
    new RegExp(`outcome unknown.*${host.home}/clones/mover\\s+two\\s+started\\s+\\[cancelled`, 's'),
  );
  expect(stdout.match(/Sent \w+/g)).toEqual(['Sent early', 'Sent meanwhile']);
}, 180_000);

test('what cannot be sent or cloned is refused with the cause, and a schedule sends like anyone else', async () => {
  for (const [flags, message] of [
    [['--allow-write', '/'], /--allow-write is the worker's to choose/],
    [['--base-url', 'http://127.0.0.1:1/v1'], /--base-url is the worker's/],
    [['--private'], /cannot be --private/],
    [['--repo', 'ext::sh -c id'], /must be a URL/],
    [['--repo', 'https://me:dummy@localhost/x.git'], /holds a login/],
    [['--ref', '--upload-pack=id'], /not start with "-"/],
  ] as const)
    expect(await send('last', 'refused', [], ...flags)).toMatchObject({
      exitCode: 2,
      stderr: expect.stringMatching(message),
    });

  await enlist(second, '--pool', 'last');
  const failed = await Promise.all([
    send('last', 'no-ref', [], '--json', '--ref', 'nowhere'),
    send('last', 'own-files', [], '--json', '--repo', inClone(second, 'afar', '')),
  ]);
  expect(failed.map(outcome)).toMatchObject([
    { exitCode: 1, reason: 'not_accepted', message: expect.stringMatching(/has no nowhere/) },
    { exitCode: 1, reason: 'not_accepted', message: expect.stringMatching(/is hidden/) },
  ]);

  scripts.set('nightly', []);
  await client.cli(['schedule', 'add', 'nightly', 'nightly', '--cron', '0 2 29 2 *', '--pool', 'last', '--repo', repo]);
  await temporal.cli('schedule', 'trigger', '-s', 'dogged-pool:nightly');
  await eventually(async () => (await client.json('schedule', 'list'))[0]?.last?.outcome === 'model');
  expect(await client.json('status', 'nightly-')).toMatchObject({ state: 'model', pool: { name: 'last', repo } });
  expect((await client.cli(['schedule', 'rm', 'nightly'])).exitCode).toBe(0);
}, 180_000);

test("a task's branch goes back to its repository, if the worker allows it, and any machine has its report", async () => {
  const script = [bash('echo 5 > cost; git config remote.origin.pushurl /nowhere'), 'Lower.'];
  const flags = [
    '--push',
    '--setup',
    'echo 9 > /tmp/first',
    '--minimize',
    'cat cost || cat /tmp/first',
    '--target',
    '5',
    '--json',
  ];
  const strict = await startWorker(first, ['--pool', 'pushing']);
  const refused = outcome(await send('pushing', 'refused', script, ...flags));
  await strict.stop();
  expect(refused).toMatchObject({ reason: 'not_accepted', message: expect.stringMatching(/--allow-push/) });

  await enlist(first, '--pool', 'pushing', '--allow-push');
  const { commit, metric } = outcome(await send('pushing', 'pushed', script, ...flags));
  expect([metric.best, commit.command]).toEqual([5, `git pull --no-rebase ${repo} dogged/pushed`]);
  const git = gitOf({ workspace: repo, machine: client });
  expect([git('rev-parse', 'dogged/pushed'), git('show', 'dogged/pushed:cost')]).toEqual([commit.id, '5']);
  expect((await client.cli(['report', 'pushed'])).stdout).toMatch(/Round 1: 9 → 5.*To merge it: `git pull/s);
});
