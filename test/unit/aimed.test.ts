import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { withFolderReplaced } from '../../src/config/aimed.js';

const HOME = '/home/ann';
const aim = (command: string, to = `${HOME}/state/t1`, from = `${HOME}/app`) =>
  withFolderReplaced(command, from, to, HOME);

test.each([
  ['cd /home/ann/app && make', 'cd /home/ann/state/t1 && make'],
  [
    'PATH=/home/ann/app/bin:$PATH t "/home/ann/app/a b"',
    'PATH=/home/ann/state/t1/bin:$PATH t "/home/ann/state/t1/a b"',
  ],
  ['~/app/test.sh "$HOME/app"', '~/state/t1/test.sh "$HOME/state/t1"'],
  ['cat /home/ann/app2/a /home/ann/app.log /mnt/home/ann/app ~/apps', undefined],
])('a check that names the project is aimed at the checkout: %s', (command, aimed) => {
  expect(aim(command)).toBe(aimed ?? command);
});

test('a checkout outside the home is named in full', () => {
  expect(aim('cd ~/app', '/var/t1')).toBe('cd /var/t1');
});

test('a folder that holds its own checkout is left as it is named', () => {
  expect(aim('~/bin/lint /home/ann/a', `${HOME}/state/t1`, HOME)).toBe('~/bin/lint /home/ann/a');
});

test('a path that the shell would split is never put into a command', () => {
  const { status, stdout, stderr } = spawnSync('bash', ['-c', aim('echo /home/ann/app/build', '/my disk/t1')]);
  expect([status, `${stdout}`, `${stderr}`]).toEqual([2, '', expect.stringContaining('Use a relative path')]);
  expect(aim('make', '/my disk/t1')).toBe('make');
  expect(aim('cd "/my disk/app"', '/my disk/t1', '/my disk/app')).toBe('cd "/my disk/t1"');
});
