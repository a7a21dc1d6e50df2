/** What a supervisor of another build still runs when this build takes the task over. */
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { ownSuffix, supervisorsOf, takeSuffix } from '../../src/exec/builds.js';
import { Claims } from '../../src/exec/claims.js';
import type { Command } from '../../src/exec/command.js';
import { Commands } from '../../src/exec/commands.js';
import { isAlive } from '../../src/os/process.js';
import { eventually, GATED, kill } from '../support/machine.js';

/** A task folder in which another build has started `GATED` under each key. */
async function leftRunning(...keys: string[]) {
  const folder = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'dogged-builds-')));
  const shell = (script: string): Command => ({
    argv: ['sh', '-c', script],
    cwd: folder,
    env: { PATH: process.env.PATH },
  });
  const commands = new Commands(folder);
  onTestFinished(async () => {
    await commands.stopAll();
    fs.rmSync(folder, { recursive: true });
  });
  const own = ownSuffix();
  const earlier = new Commands(folder);
  takeSuffix('-earlier');
  try {
    for (const key of keys) await earlier.run(key, shell(GATED), 0);
  } finally {
    takeSuffix(own);
  }
  earlier.rest();
  const claims = new Claims(folder);
  await eventually(() => keys.every((key) => fs.existsSync(claims.spool(key)) && fs.statSync(claims.spool(key)).size));
  const touch = (name: string) => fs.writeFileSync(join(folder, name), '');
  const starts = () => fs.readFileSync(join(folder, 'ledger'), 'utf8');
  return { folder, commands, claims, shell, touch, starts, old: supervisorsOf(folder)[0] };
}

test('it finishes its command once, while new commands go to a new supervisor', async () => {
  const { commands, claims, shell, touch, starts, old } = await leftRunning('job-1');
  expect(await commands.run('job-1', undefined, 0)).toMatchObject({
    end: { how: 'running' },
    output: { head: 'so-far\n' },
  });
  const ending = commands.run('job-1', shell(GATED));
  expect(await commands.run('2.1', shell('echo new'))).toMatchObject({ output: { head: 'new\n' } });
  expect(claims.read('2.1').supervisor.pid).not.toBe(old.pid);
  expect(commands.orphanedDirtyMarkers()).toEqual([]);
  touch('go');
  expect(await ending).toMatchObject({ end: { how: 'exit', code: 0 }, output: { head: 'so-far\nreal-output\n' } });
  expect(starts()).toBe('started\n');
});

test('if it dies, its command is stopped, and the outcome is unknown', async () => {
  const { commands, claims, old } = await leftRunning('1.1');
  await commands.run('1.1', undefined, 0);
  await kill(old.pid);
  expect(await commands.run('1.1', undefined)).toMatchObject({ end: { how: 'lost' }, output: { head: 'so-far\n' } });
  expect(isAlive(claims.read('1.1').process)).toBe(false);
});

test('one of its jobs can be stopped, and an ending stops it with all the rest', async () => {
  const { folder, commands, claims, touch } = await leftRunning('job-1', 'job-2', '3.1');
  await commands.stop(['job-1']);
  expect(commands.running().map(({ key }) => key)).toEqual(['job-2', '3.1']);
  touch('stop');
  await commands.stopAll();
  expect(supervisorsOf(folder)).toEqual([]);
  expect(claims.keys().filter((key) => isAlive(claims.read(key).process))).toEqual([]);
  expect(await commands.run('3.1', undefined)).toMatchObject({ end: { how: 'stopped' } });
});
