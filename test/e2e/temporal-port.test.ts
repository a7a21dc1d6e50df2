/** Who can reach the embedded server, and what it still holds of a removed task. */
import fs from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { eventually, kill } from '../support/machine.js';
import { ownMachine, sharedMachine } from '../support/machines.js';
import { bash } from '../support/scripted-model.js';

const shared = sharedMachine();
const historyUrl = (machine, id: string) =>
  `http://127.0.0.1:${machine.record('server').uiPort}/api/v1/namespaces/default/workflows/${id}/history`;
const statusAt = async (url: string) => (await fetch(url)).status;

test.skipIf(process.getuid?.() !== 0)(
  'another user gets no answer from either port, though the keeper has gone',
  { tags: 'slow' },
  async () => {
    const machine = ownMachine();
    const task = await machine.task(['Done.']);
    await task.run();
    await machine.cli(['ui']);
    const { port, pid } = machine.record('server');
    const keeper = machine.pid('keeper');
    await kill(keeper);
    const answer = (user: number, url: string, ...flags: string[]) =>
      execa('curl', ['-s', '--noproxy', '*', '-o', '/dev/null', '-w', '%{http_code}', ...flags, url], {
        uid: user,
        reject: false,
      }).then(({ stdout }) => stdout);
    const both = (user: number) =>
      Promise.all([
        answer(user, historyUrl(machine, task.id)),
        answer(user, `http://127.0.0.1:${port}`, '--http2-prior-knowledge'),
      ]);
    expect([await both(0), await both(65534)]).toEqual([
      ['200', '415'],
      ['000', '000'],
    ]);

    // The server's other ports are not on this machine's loopback at all.
    expect(fs.readlinkSync(`/proc/${pid}/ns/net`)).not.toBe(fs.readlinkSync('/proc/self/ns/net'));
    await machine.json('up');
    await kill(machine.record('server').gate.pid);
    await eventually(() => machine.record('server').pid !== pid && machine.record('server').ready);
    // This waits until the UI has connected to the new server.
    await machine.cli(['ui']);
    expect([machine.record('server').port, await answer(0, historyUrl(machine, task.id))]).toEqual([port, '200']);
  },
);

test('with no gate to be had, a task has previews only if it asks for them', { tags: 'slow' }, async () => {
  const machine = ownMachine({ DOGGED_BWRAP_BIN: '/bin/false' });
  const shown = async (...flags: string[]) => {
    const task = await machine.task(['Done.']);
    const { stderr } = await task.spawn(['--sandbox', 'off', ...flags]);
    const history = await (await fetch(historyUrl(machine, task.id))).text();
    const payloads = [...history.matchAll(/"data": *"([^"]+)"/g)].map(([, data]) => atob(data));
    return [payloads.join().includes(task.goal), stderr.includes('--no-private')];
  };
  expect([await shown(), await shown('--no-private')]).toEqual([
    [false, true],
    [true, false],
  ]);
});

test("rm deletes a task's runs, and spares those of a new task with its id", { tags: 'slow' }, async () => {
  const task = await shared.task([bash('true'), 'Done.']);
  await task.run();
  await task.do('say', 'Once more.');
  await task.wait();
  const runsOf = async () => (await shared.temporal('workflow', 'list', '-q', `WorkflowId = "${task.id}"`)).length;
  await shared.cli(['ui']);
  expect(await statusAt(historyUrl(shared, task.id))).toBe(200);
  await task.do('rm');
  await task.run();
  await eventually(() => !fs.existsSync(join(shared.home, 'engine/removed', task.id)));
  expect(await runsOf()).toBe(1);
  await task.do('rm');
  await eventually(async () => (await statusAt(historyUrl(shared, task.id))) === 404);
});
