import fs from 'node:fs';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { ChangeLog } from '../../src/workspace/track/log.js';
import { eventually, GATED, type TestTask } from '../support/machine.js';
import { sharedMachine } from '../support/machines.js';
import { bash, call, gate, plan } from '../support/scripted-model.js';

const machine = sharedMachine();
machine.write(
  `${machine.env.HOME}/.gitconfig`,
  '[user]\nname = Test\nemail = test@example.com\n[core]\nautocrlf = input\nsafecrlf = false\n',
);
const shell = async (task: TestTask, script: string) =>
  (await execa('bash', ['-c', script], { cwd: task.workspace, env: { HOME: machine.env.HOME } })).stdout;
const EVERYTHING = `find . \\( -name .git -o -name .dogged \\) -prune -o -printf '%p %m %l\\n' -type f -exec md5sum {} \\; | sort`;

test.each([
  ['outside a repository', 'true'],
  [
    'in a repository',
    'git init -q && git add keep.txt && git commit -qm first && echo x > keep.txt && git stash -q && git add crlf.txt',
  ],
])('%s: diff shows shell edits, undo restores to the byte, and can be undone', async (_, setUp) => {
  const task = await machine.task(
    [
      plan('One', 'Two'),
      bash(
        `sed -i s/a/b/ crlf.txt private nested/file; rm gone.bin; mkdir -p new/deep; echo x > $'new/deep/odd \\xff name'; echo built > out/log`,
      ),
      call('finish_step', { step: 1 }),
      bash('chmod +x keep.txt; ln -s /etc/passwd link; rm -r folder; echo now-a-file > folder; : > .gitignore'),
      call('finish_step', { step: 2 }),
      'Done.',
    ],
    {
      'keep.txt': 'k\n',
      'crlf.txt': 'a\r\nz\r\n',
      'gone.bin': Buffer.from([0, 255, 1]),
      private: 'a',
      'folder/inner': 'i',
      'nested/file': 'a',
      '.gitignore': '.env\nout/\n',
      '.env': 'mine',
      'out/log': 'built\n',
      '.gitattributes': '* text=auto\n',
    },
  );
  await shell(task, `chmod 600 private; git init -q nested; ${setUp}`);
  const gitState = () => shell(task, 'find .git -type f -exec md5sum {} + 2> /dev/null | sort');
  const start = await shell(task, EVERYTHING);
  const gitAtStart = await gitState();
  const { changedFiles } = await task.run();
  const end = await shell(task, EVERYTHING);
  expect(changedFiles).toEqual([
    '.gitignore',
    'crlf.txt',
    'folder',
    'folder/inner',
    'gone.bin',
    'keep.txt',
    'link',
    'nested/file',
    'new/deep/odd \ufffd name',
    'private',
  ]);
  expect((await task.do('diff')).stdout).toContain('-a\r\n+b\r\n');
  expect((await task.do('diff', '--step', '1', '--stat')).stdout).toContain('5 files changed');

  expect(await task.cli(['undo', task.id])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringMatching(/remove +link.*--yes/s),
  });
  expect(await shell(task, EVERYTHING)).toBe(end);
  await task.do('undo', '--yes');
  expect(await shell(task, EVERYTHING)).toBe(start);
  await task.do('undo', '--redo', '--yes');
  expect(await shell(task, EVERYTHING)).toBe(end);

  task.write('mine-since', 'not the task');
  await task.do('undo', '--step', '1', '--yes');
  expect([task.read('crlf.txt'), task.read('folder/inner'), task.has('mine-since')]).toEqual(['b\r\nz\r\n', 'i', true]);
  expect(await gitState()).toBe(gitAtStart);
  await task.cli(['resume', task.id, '-f']);
  expect(task.model.requests[6].last).toMatch(
    /when step 1 was finished: .gitignore, folder.*1\. \[x\] One.*2\. \[ \] Two/s,
  );
});

test('a huge file is skipped and named, and the rest is covered', async () => {
  const task = await machine.task([bash('touch made; truncate -s 600M huge'), 'Done.']);
  const { changedFiles, events } = await task.run();
  expect([changedFiles, events.find(({ type }) => type === 'warning').message]).toEqual([
    ['huge', 'made'],
    expect.stringContaining('No copy is kept of huge'),
  ]);
  expect(await task.do('diff', '--stat')).toMatchObject({
    stdout: expect.stringContaining('made'),
    stderr: expect.stringContaining('no copy to show: huge'),
  });
  expect((await task.do('undo', '--yes')).stderr).toContain('huge is left as it is');
  expect([task.has('huge'), task.has('made')]).toEqual([true, false]);
});

test('a second task in one workspace is warned, and with --worktree it has a branch of its own', {
  tags: 'slow',
}, async () => {
  const task = await machine.task(
    ({ raw, turn }) =>
      turn > 0 ? 'Done.' : bash(raw.includes('apart') ? 'echo new > f && git commit -qam apart' : GATED),
    { 'pkg/f': 'old\n' },
  );
  expect(await task.spawn(['--worktree'])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('needs a git repository'),
  });
  await shell(task, 'git init -q && git add . && git commit -qm first');
  await task.start();
  await eventually(() => task.read('ledger'));
  expect((await task.do('diff', '--stat')).stdout).toContain('ledger');
  expect(await task.cli(['undo', task.id, '--yes'])).toMatchObject({
    exitCode: 2,
    stderr: expect.stringContaining('at work'),
  });
  expect((await task.cli(['run', 'beside', '-d', '-C', 'pkg', '--id', 'beside'])).stderr).toMatch(
    `the open task ${task.id} uses this workspace`,
  );

  const { stderr } = await task.cli(['run', 'apart', '--worktree', '--id', 'apart', '-C', 'pkg']);
  expect(stderr).toMatch(/branch dogged\/apart.*without the uncommitted changes.*Changed f\./s);
  expect(stderr).not.toContain('uses this workspace');
  const { workspace } = await machine.json('status', 'apart');
  await machine.cli(['rm', 'apart']);
  expect([task.read('pkg/f'), await shell(task, 'git show dogged/apart:pkg/f'), fs.existsSync(workspace)]).toEqual([
    'old\n',
    'new',
    false,
  ]);
});

test('the copies of versions that the task replaced go as it works, once, and undo needs none of them', async () => {
  const second = gate();
  const last = gate();
  const writeAll = (text: string) => bash(`for n in $(seq 120); do echo ${text} $n > f$n; done`);
  const task = await machine.task(
    [writeAll('first'), { ...writeAll('second'), until: second.opened }, { text: 'Done.', until: last.opened }],
    { f1: 'mine' },
  );
  const readAnew = () => {
    const log = new ChangeLog(`${task.folder}/snapshots`, true);
    log.catchUp();
    return log;
  };
  const copies = () =>
    fs.readdirSync(`${task.folder}/snapshots/objects`, { recursive: true }).filter((name) => /\w{38}$/.test(name));
  await task.start(['--no-plan']);
  await eventually(() => readAnew().edits.size === 120);
  second.open();
  await eventually(() => {
    const log = readAnew();
    return log.versionOf('f120')?.endsWith(` ${'second 120\n'.length}`) && log.superseded.length <= 100;
  });
  // Up to 100 may wait for the next time. With none dropped there would be 240.
  expect(copies().length).toBeLessThan(225);
  last.open();
  await task.wait();
  await task.do('undo', '--yes');
  expect([task.read('f1'), task.has('f2')]).toEqual(['mine', false]);
});
