import fs from 'node:fs';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { Dogged } from '../../dist/client.js';
import { byItem, itemOf, statesIn } from '../support/backlog.js';
import { makeRepository, startTemporal, startWorker } from '../support/cluster.js';
import { eventually, KEY, Machine } from '../support/machine.js';
import { write } from '../support/rounds.js';
import { bash, call, type Script, scriptedModel } from '../support/scripted-model.js';

const FLAGS = ['--pool', 'night', '--max-tasks', '1', '--allow-push'];
const makes = (id: string, more = {}) => ({ id, goal: `Make ${id}`, check: `test -e ${id}`, ...more });

/** Two workers with one slot each, and a client that has nothing but the address. */
async function pool(script: Script) {
  const client = new Machine({ OPENAI_API_KEY: undefined, OPENAI_BASE_URL: undefined });
  const machines = [new Machine(), new Machine()];
  const [temporal, model, repo] = await Promise.all([startTemporal(), scriptedModel(script), makeRepository(client)]);
  for (const machine of [client, ...machines]) machine.env.TEMPORAL_ADDRESS = temporal.address;
  for (const machine of machines) machine.env.OPENAI_BASE_URL = model.url;
  const workers = new Map();
  const start = async (machine: Machine) => workers.set(machine, await startWorker(machine, FLAGS));
  const dogged = new Dogged({ env: client.env });
  onTestFinished(async ({ task }) => {
    if (task.result?.state === 'fail') for (const worker of workers.values()) console.log(worker.log());
    await Promise.all([dogged.close(), ...[...workers.values()].map((worker) => worker.stop())]);
    const left = await Promise.all([client, ...machines].map((machine) => machine.dispose()));
    await Promise.all([temporal.stop(), model.close()]);
    expect([...model.faults, ...left.flatMap(({ leftovers }) => leftovers)]).toEqual([]);
  }, 90_000);
  await Promise.all(machines.map(start));
  const has = (machine: Machine, path: string) => fs.existsSync(join(machine.home, 'tasks', path));
  return {
    client,
    dogged,
    model,
    repo,
    has,
    start,
    kill: (machine: Machine) => workers.get(machine).stop('SIGKILL'),
    git: (...args: string[]) => execaSync('git', ['-C', repo, ...args]).stdout,
    list(items: object[]) {
      client.write(join(client.folder, 'list.yaml'), JSON.stringify({ items }));
      return join(client.folder, 'list.yaml');
    },
    async roles(id: string) {
      const owner = await eventually(() => machines.find((machine) => has(machine, `${id}/backlog.yaml`)));
      return { owner, guest: machines.find((machine) => machine !== owner) as Machine };
    },
  };
}

/** Holds the model's replies until they are let go. */
function latch() {
  let open = () => {};
  const opened = new Promise<void>((resolve) => (open = resolve));
  return { open, before: (reply) => () => opened.then(() => reply) };
}

test("a backlog's items are spread over a pool, and land once each, though each worker is killed", async () => {
  const [forA, forB, forC] = [latch(), latch(), latch()];
  const ofItem = byItem({
    a: [forA.before(bash('echo a > version; touch a'))],
    b: [forB.before(bash('echo b > version; touch b')), 'Done.', bash('printf "a\\nb\\n" > version')],
    c: [forC.before(bash('cp b c'))],
    d: [call('give_up', { reason: 'Which d?' }), call('delegate', { goal: 'Help' })],
  }) as (request) => never;
  const { client, dogged, model, repo, has, start, kill, git, list, roles } = await pool((request) =>
    request.messages[1].content?.includes('Goal:\nHelp') ? [write('d', 1), 'Helped.'][request.turn] : ofItem(request),
  );
  const items = [makes('a'), makes('b'), makes('c', { after: ['b'] }), makes('d', { after: ['b'] })];
  const flags = ['--pool', 'night', '--repo', repo, '--push', '--jobs', '3', '--no-plan', '--check', 'test -s version'];
  expect(await client.cli(['run', '--backlog', list(items), '--id', 'work', '-d', ...flags])).toMatchObject({
    exitCode: 0,
  });
  const task = await dogged.find('work');
  const { owner, guest } = await roles('work');
  const asked = (item: string) => model.requests.filter((request) => itemOf(request) === item);
  const stateOf = async (item: string) => statesIn(await task.status())[item];

  await eventually(() => asked('a').length > 0 && asked('b').length > 0, 'an item on each worker', 90_000);
  expect([has(owner, 'work.b/stand-in.json'), has(guest, 'work.b'), has(guest, 'work.a')]).toEqual([true, true, false]);
  await task.say('Use tabs.');
  await kill(guest);
  forA.open();
  await eventually(async () => (await stateOf('a')) === 'landed', 'a to land', 90_000);
  await start(guest);
  forB.open();

  // The owner's slot is kept by c, so d goes to the guest.
  await eventually(() => asked('c').length > 0 && asked('d').length > 0, 'the later items', 120_000);
  await kill(owner);
  await start(owner);
  forC.open();
  const first = await task.wait();
  expect([first.reason, statesIn(first)]).toEqual([
    'items_left',
    { a: 'landed', b: 'landed', c: 'landed', d: 'blocked' },
  ]);
  expect(asked('b').at(-1)?.raw).toMatch(/Use tabs.*could not land.*conflicts/s);
  expect([has(guest, 'work.d'), git('show', 'dogged/work:version')]).toEqual([true, 'a\nb']);

  await task.amend({ approve: 'writes' });
  expect(await client.cli(['say', 'work.d', 'An empty one.'])).toMatchObject({ exitCode: 0 });
  expect((await task.wait()).approval?.subject).toBe('d');
  await task.decide({ approved: true });
  const last = await task.wait();
  expect([last.stoppedBy, last.commit?.command]).toEqual(['success', `git pull --no-rebase ${repo} dogged/work`]);
  expect(git('log', '--reverse', '--format=%s', 'main..dogged/work').split('\n')).toEqual(
    items.map(({ goal }) => goal),
  );
  expect(git('branch', '--format=%(refname:short)')).toBe('dogged/work\nmain\nnext');
  const ofItems = await Promise.all(items.map(async ({ id }) => (await dogged.find(`work.${id}`)).status()));
  expect(ofItems.map(({ item }) => item?.state)).toEqual(items.map(() => 'landed'));
  expect(last.usage.totalTokens).toBe(ofItems.reduce((sum, { usage }) => sum + usage.totalTokens, 0));

  const [late, diff, report, listing] = await Promise.all([
    client.cli(['say', 'work.b', 'More.']),
    client.cli(['diff', 'work.d', '--stat']),
    client.cli(['report', 'work']),
    client.json('list'),
  ]);
  expect([late.stderr, diff.stdout, report.stdout, listing.map(({ id }) => id)]).toEqual([
    expect.stringContaining('work.b has landed'),
    expect.stringMatching(/^ d .*\n 1 file/),
    expect.stringContaining('Make d'),
    ['work'],
  ]);
  const settingsAtGuest = () => fs.readFileSync(join(guest.home, 'tasks/work/settings.json'), 'utf8');
  await eventually(() => !settingsAtGuest().includes(KEY), 'the guest to forget its key');
  await task.remove();
  const leftIn = ({ home }: Machine) => ['tasks', 'clones'].flatMap((name) => fs.readdirSync(join(home, name)));
  await eventually(() => ![owner, guest].flatMap(leftIn).some((name) => name.startsWith('work')), 'the removal');
}, 400_000);

test('a pause, an amendment, a cancel and the budget reach an item on another worker', async () => {
  const first = latch();
  const { dogged, model, repo, has, list, roles } = await pool(
    byItem({
      a: [first.before(bash('touch a checked'))],
      b: [first.before(bash('true')), bash('sleep 600'), bash('touch b checked')],
    }),
  );
  const task = await dogged.send({
    backlog: list([makes('a'), makes('b')]),
    id: 'work',
    pool: 'night',
    repo,
    jobs: 2,
    plan: false,
  });
  const { guest } = await roles('work');
  const asked = (item: string) => model.requests.filter((request) => itemOf(request) === item);
  await eventually(() => asked('a').length > 0 && asked('b').length > 0, 'an item on each worker', 90_000);
  const item = await dogged.find('work.b');

  await task.pause();
  await eventually(() => has(guest, 'work/pause'), 'the pause to arrive');
  first.open();
  await eventually(async () => (await item.status()).reason === 'paused', 'the item to pause');
  await task.amend({ checks: ['test -e checked'] });
  await task.resume();
  await eventually(async () => (await item.status()).commands?.some(({ command }) => command.includes('sleep')));
  expect(asked('b').at(-1)?.raw).toContain('test -e checked');

  await task.cancel();
  expect([(await task.wait()).stoppedBy, (await item.status()).stoppedBy]).toEqual(['cancelled', 'cancelled']);

  // The item's own spending is under this limit, so only the family's can stop it.
  const { usage } = await task.status();
  const turns = asked('b').length;
  await task.resume({ maxTokens: usage.totalTokens });
  await item.say('Go on.');
  await eventually(async () => (await item.status()).reason === 'max_tokens', 'the limit');
  expect([(await task.wait()).reason, asked('b').length]).toEqual(['max_tokens', turns]);
  await task.resume({ maxTokens: 10_000_000 });
  const result = await task.wait();
  expect([result.stoppedBy, result.changedFiles, result.commit?.command]).toEqual([
    'success',
    ['a', 'b', 'checked'],
    undefined,
  ]);
}, 400_000);
