/** Stopping all of a machine's processes stands in for a closed lid, since their clocks run on as they do on a Mac. */
import fs from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import { unlessMissing } from '../../src/os/files.js';
import { send } from '../../src/os/process.js';
import { eventually } from '../support/machine.js';
import { ownMachine } from '../support/machines.js';
import { bash, call } from '../support/scripted-model.js';

const LIMIT_S = 20;

function withDescendants(pid: number): number[] {
  const children = unlessMissing(() => fs.readFileSync(`/proc/${pid}/task/${pid}/children`, 'utf8')) ?? '';
  return [pid, ...children.split(' ').flatMap((child) => (child ? withDescendants(Number(child)) : []))];
}

test('a task keeps the machine awake, and a sleep counts against no limit', { tags: 'slow' }, async () => {
  const machine = ownMachine();
  const awake = join(machine.folder, 'awake');
  const inhibitor = join(machine.folder, 'bin/systemd-inhibit');
  machine.write(inhibitor, `#!/bin/sh\necho "$1" > ${awake}; cat; rm ${awake}\n`);
  fs.chmodSync(inhibitor, 0o755);
  machine.env.PATH = `${join(machine.folder, 'bin')}:${machine.env.PATH}`;
  const command = 'touch began; until test -e woke; do sleep 0.1; done; echo built';
  const task = await machine.task([call('bash', { command, timeout_s: LIMIT_S }), bash('true'), 'Done.']);
  await task.start(['--max-time', `${LIMIT_S}`]);
  await eventually(() => fs.existsSync(join(task.workspace, 'began')));
  await eventually(() => fs.existsSync(awake) && fs.readFileSync(awake, 'utf8') === '--what=idle\n');

  const pids = [...new Set(machine.processes().flatMap(({ pid }) => withDescendants(pid)))];
  for (const pid of pids) send(pid, 'SIGSTOP');
  await sleep((LIMIT_S + 1) * 1000);
  for (const pid of pids) send(pid, 'SIGCONT');
  task.write('woke', '');

  expect(await task.wait()).toMatchObject({ stoppedBy: 'model' });
  expect(task.entries('action')[0].output).toBe('built\n[exit code 0]');
  expect((await task.status()).workedSeconds).toBeLessThan(LIMIT_S);
  await eventually(() => !fs.existsSync(awake));
});
