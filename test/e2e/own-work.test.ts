/** The person goes on working in the folder that a task works in. */
import fs from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { eventually, GATED, kill, type TestTask } from '../support/machine.js';
import { sharedMachine } from '../support/machines.js';
import { bash, call, gate, plan, type Reply } from '../support/scripted-model.js';

const machine = sharedMachine();
machine.write(`${machine.env.HOME}/.gitconfig`, '[user]\nname = Test\nemail = test@example.com\n');
const COMMIT = 'git init -q && git add -A && git commit -qm first';
const shell = async (task: TestTask, script: string) =>
  (await execa('bash', ['-ec', script], { cwd: task.workspace, env: { HOME: machine.env.HOME } })).stdout;
const write = (path: string, content: string) => call('write', { path, content });
const undo = (task: TestTask, ...flags: string[]) => task.do('undo', '--yes', ...flags);
const warnings = (task: TestTask) => task.entries('warning').map(({ message }) => message);

/** A string among the replies is shell that the person runs while the model thinks of the next. */
async function alongside(steps: (Reply | string)[], files = {}, setUp = 'true', flags: string[] = []) {
  const replies = [...steps, { text: 'Done.' }].flatMap((step, index) =>
    typeof step === 'string'
      ? []
      : async () => {
          if (typeof steps[index - 1] === 'string') await shell(task, steps[index - 1]);
          return step;
        },
  );
  const task = await machine.task(({ turn }) => replies[turn]?.() ?? 'Done.', files);
  await shell(task, setUp);
  return { task, result: await task.run(flags) };
}

describe('whose change it is', () => {
  test("what the person edits, removes and commits between the task's actions is left alone", async () => {
    const { task, result } = await alongside(
      [write('a', 'task\n'), 'echo mine > b; rm c; echo new > d; git commit -qm mine b', bash('echo made > e; rm f')],
      { a: 'a\n', b: 'b\n', c: 'c\n', f: 'f\n' },
      COMMIT,
    );
    expect([result.changedFiles, result.lostWork]).toEqual([['a', 'e', 'f'], undefined]);
    expect(await task.do('diff', '--all', '--stat')).toMatchObject({
      stdout: expect.stringContaining('6 files changed'),
      stderr: expect.stringMatching(/not by the task: b, c, d\nHEAD has moved/),
    });
    await shell(task, 'echo later > g');
    await task.do('say', 'thanks');
    expect((await task.wait()).changedFiles).toEqual(['a', 'e', 'f']);
    expect((await undo(task)).stderr).toContain('HEAD has moved');
    expect(await shell(task, 'grep . *')).toBe('a:a\nb:mine\nd:new\nf:f\ng:later');
  });

  test('a file that both changed is marked, and only the lines of the task are shown and taken out', async () => {
    const { task } = await alongside([bash('sed -i s/two/2/ f'), 'echo mine >> f', bash('sed -i s/one/1/ f')], {
      f: 'one\ntwo\n',
    });
    const { files, patch } = await machine.json('diff', task.id);
    expect(files).toEqual([{ path: 'f', change: 'modified', shared: true }]);
    expect(patch).toContain('-one\n-two\n+1\n+2\n mine\n');
    expect((await undo(task)).stderr).toMatch(/restore +f +\(shared/);
    expect(task.read('f')).toBe('one\ntwo\nmine\n');
  });

  test("a background job's changes and a sub-task's are the task's, with the worker dead meanwhile", {
    tags: 'slow',
  }, async () => {
    const task = await machine.task(({ raw, turn }) =>
      raw.includes('Goal:\\nsub')
        ? ([bash('echo sub > by-sub'), write('written', 'w')][turn] ?? 'Done.')
        : ([call('delegate', { goal: 'sub' }), bash(`(${GATED}; echo late > late) > /dev/null &`)][turn] ?? {
            text: 'Done.',
            until: eventually(() => task.has('late')),
          }),
    );
    await task.start();
    await eventually(() => task.read('ledger'));
    await kill(machine.pid('worker'));
    task.write('go');
    expect((await task.wait()).changedFiles).toEqual(expect.arrayContaining(['by-sub', 'late', 'ledger', 'written']));
  });
});

describe('undo', () => {
  test('removes nothing that is in its way', async () => {
    const { task } = await alongside(
      [bash('rm -r data lib; echo x > made; echo y > empty/y')],
      {
        data: 'data',
        'lib/a': 'a',
        '.gitignore': '*.txt\n',
      },
      'mkdir empty',
    );
    await shell(task, 'mkdir data; echo mine > data/notes.txt; ln -s /etc lib');
    expect((await undo(task)).stderr).toMatch(/data is left as it is: .* holds data\/notes.txt.*lib is in the way/s);
    expect([task.read('data/notes.txt'), task.has('made'), task.has('empty')]).toEqual(['mine\n', false, true]);
    await shell(task, 'mv data aside; rm lib');
    await undo(task);
    expect([task.read('data'), task.read('lib/a')]).toEqual(['data', 'a']);
  });

  test('stacks, and what a redo replaces is kept too', async () => {
    const { task } = await alongside([
      plan('One'),
      bash('echo 1 > f'),
      call('finish_step', { step: 1 }),
      bash('echo 2 > f'),
    ]);
    const states = [];
    for (const [edit, ...flags] of [['first', '--step', '1'], ['second'], ['third', '--redo'], ['', '--redo']]) {
      if (edit) task.write('f', `${edit}\n`);
      await undo(task, ...flags);
      states.push(task.read('f'));
    }
    expect(states).toEqual(['1\n', '', 'second\n', 'first\n']);
    const [number] = (await task.do('undo', '--list')).stdout.match(/^\d+(?=.*--redo)/m);
    await undo(task, '--copy', number);
    expect(task.read('f')).toBe('third\n');
  });

  test('that is killed, or meets a full disk, cuts no file, and is finished or taken back', {
    tags: 'slow',
  }, async () => {
    const large = 'large\n'.repeat(200_000);
    const { task } = await alongside([bash('for f in a b c; do echo task > $f; done')], { a: 'a', b: large, c: 'c' });
    const all = () => ['a', 'b', 'c'].map((name) => task.read(name));
    const args = ['undo', task.id, '--yes'];
    for (const point of ['undo-draft', 'undo-move']) {
      const stopped = machine.failAt(point);
      const undoing = task.cli(args);
      await kill((await stopped).pid);
      await undoing;
    }
    expect(all()).toEqual(['a', 'task\n', 'task\n']);
    await undo(task, '--redo');
    expect(all()).toEqual(['task\n', 'task\n', 'task\n']);

    const limited = ['--fsize=100000', process.execPath, join(import.meta.dirname, '../../dist/cli/main.js'), ...args];
    expect(await execa('prlimit', limited, { env: machine.env, extendEnv: false, reject: false })).toMatchObject({
      exitCode: 1,
      stderr: expect.stringMatching(/the disk is full.*Run it again/),
    });
    expect(all()).toEqual(['a', 'task\n', 'task\n']);
    await undo(task);
    expect([...all(), await shell(task, 'echo .dogged-*')]).toEqual(['a', large, 'c', '.dogged-*']);
    await undo(task, '--redo');
    expect(all()).toEqual(['task\n', 'task\n', 'task\n']);
  });
});

describe('the model', () => {
  test('cannot write over what it has not seen, and is told what changed', async () => {
    const { task } = await alongside(
      [
        call('read', { path: 'a' }),
        'echo saved >> a; echo fresh > b',
        write('a', 'new\n'),
        write('b', 'new\n'),
        call('edit', { path: 'a', old_string: 'old', new_string: 'edited' }),
        bash('echo command >> a'),
        write('a', 'all seen\n'),
        write('.env', 'replaced'),
      ],
      { a: 'old\n', '.gitignore': '.env\n', '.env': 'secret' },
    );
    expect(task.model.last.results.slice(1)).toEqual([
      expect.stringMatching(/^Not written.* since you last read it.*\n old\n\+saved\n/s),
      expect.stringMatching(/^Not written.* you have not read it.*\+fresh/s),
      expect.stringMatching(/^Edited a.*\+saved$/s),
      expect.stringContaining('exit code 0'),
      expect.stringMatching(/^Wrote/),
      expect.stringMatching(/^Wrote/),
    ]);
    expect((await undo(task)).stderr).toMatch(/restore +a +\(shared/);
    expect(['a', 'b', '.env'].map((name) => task.read(name))).toEqual(['old\nsaved\n', 'fresh\n', 'secret']);
  });

  test('is told whose the uncommitted work is, and if it destroys that, the ending says how to get it back', async () => {
    const { task, result } = await alongside(
      [
        bash('true'),
        'echo during > late',
        bash('mv moved elsewhere; cp elsewhere /tmp/; git reset -q --hard && git clean -qfd; cp /tmp/elsewhere .'),
        bash('sed -i s/first/task/ edited; echo task > clean'),
      ],
      { edited: 'first\nsecond\n', clean: 'clean\n', removed: 'r\n' },
      `${COMMIT}; echo mine >> edited; rm removed; mkdir new; echo untracked > new/file; echo m > moved`,
    );
    expect(task.model.last.raw).toMatch(/git reset --hard.*which are the person's.*: edited, removed, moved, new\//);
    expect(result.lostWork.files).toEqual(['edited', 'late', 'new/file', 'removed']);
    const [, command] = /destroyed uncommitted work of yours.*\n.*: dogged (.*)/.exec((await task.do('wait')).stderr);
    expect((await task.cli(command.split(' '))).exitCode).toBe(0);
    expect(await shell(task, 'grep -r . * | tr "\\n" " "')).toBe(
      'clean:task edited:task edited:second edited:mine elsewhere:m late:during new/file:untracked ',
    );
    for (const asked of ['status', 'report'])
      expect((await task.do(asked)).stdout).toMatch(/work of yours.*\s+You have since run undo --recover/);
    await task.do('undo', '--redo', '--yes');
    expect((await task.status()).result.lostWork).toEqual(result.lostWork);
  });

  test('and its commands follow a workspace that is replaced', async () => {
    const { task, result } = await alongside(
      [bash('touch first'), 'here=$PWD; cd ..; mv $here $here.old; git clone -q $here.old $here', bash('touch second')],
      { f: 'f' },
      COMMIT,
      ['--check', 'test -e second'],
    );
    expect([result.stoppedBy, task.has('second'), task.has('first')]).toEqual(['success', true, false]);
    expect(task.model.last.last).toContain('The workspace has been replaced');
    expect(warnings(task)).toEqual([task.model.last.last]);
  });

  test('hears that work may be gone, if its supervisor died before the flush, and its answer waits for that', async () => {
    const reply = gate();
    const job = bash('sleep 1000', { background: true });
    const task = await machine.task([job, { text: 'Done.', until: reply.opened }, 'Still there.']);
    await task.start();
    await eventually(() => task.model.requests.length === 2);
    await kill(task.supervisor);
    reply.open();
    expect(await task.wait()).toMatchObject({ answer: 'Still there.', iterations: 3 });
    expect(task.model.last.last).toMatch(/power cut.*may be gone/);
  });
});

describe("git's own files", () => {
  const HOOK = 'head -c 2000000 /dev/zero > .git/hooks/pre-push';

  test("the person's aliases and hooks stay, and what the task does is undone or reported", async () => {
    const { task } = await alongside(
      [
        bash('true'),
        `git config alias.st status; git config commit.gpgsign true; ${HOOK}`,
        bash('git config user.name Model; git config commit.gpgsign false'),
        'git config alias.co checkout; git init -q mine; git -C mine config alias.x y; git -C mine commit -q --allow-empty -m m; git add mine 2> /dev/null',
      ],
      { f: 'f' },
      COMMIT,
    );
    expect(
      await shell(
        task,
        'for key in alias.st alias.co commit.gpgsign; do git config $key; done; git -C mine config alias.x; wc -c < .git/hooks/pre-push',
      ),
    ).toBe('status\ncheckout\ntrue\ny\n2000000');
    expect(warnings(task).sort()).toEqual([
      expect.stringContaining('undid'),
      expect.stringMatching(/stays: user.name$/),
    ]);
    const [, copy] = /commit.gpgsign.* kept as (.*)/.exec(warnings(task).sort()[0]);
    expect(fs.readFileSync(copy, 'utf8')).toContain('gpgsign = false');
  });

  test.each([
    ['a hook, which no command can write', [], HOOK, 'wc -c < .git/hooks/pre-push', '2000000'],
    [
      'anything, if commands can only read',
      ['--sandbox', 'read-only'],
      'git config alias.st status; touch g',
      'git config alias.st',
      'status',
    ],
  ])('even while a command runs, the person may add %s', async (_, flags, change, question, answer) => {
    const task = await machine.task([bash('touch /tmp/up; until [ -e /tmp/go ]; do sleep 0.02; done'), 'Done.'], {
      f: 'f',
    });
    await shell(task, COMMIT);
    await task.start(flags);
    await eventually(() => fs.existsSync(join(task.folder, 'tmp/up')));
    await shell(task, `${change}; touch ${task.folder}/tmp/go`);
    expect([(await task.wait()).changedFiles, await shell(task, question), warnings(task)]).toEqual([[], answer, []]);
  });

  test('without a sandbox a change is reported', async () => {
    const { task } = await alongside([bash('git config commit.gpgsign false')], { f: 'f' }, COMMIT, [
      '--sandbox',
      'off',
    ]);
    expect(warnings(task)).toContainEqual(expect.stringMatching(/stays: commit.gpgsign$/));
  });

  test("rm keeps a worktree's loose commits and its ignored files", async () => {
    const detached = 'git checkout -q --detach && git commit -q --allow-empty -m loose';
    const { task } = await alongside([bash(detached)], { '.gitignore': '.env\n' }, COMMIT, ['--worktree']);
    const { workspace } = await task.status();
    fs.writeFileSync(join(workspace, '.env'), 'mine');
    expect((await task.do('rm')).stderr).toMatch(/The branch .* is kept.*the only copy of \.env/);
    expect(await shell(task, `git log --branches --format=%s; cat ${workspace}/.env`)).toMatch(/loose.*mine/s);
  });
});

describe('snapshots', () => {
  test('work where a repository above ignores the workspace, and mend their store', async () => {
    const task = await machine.task([bash('echo task > f; echo x > x.log'), 'Done.'], {
      '.gitignore': '*\n',
      'ws/.gitignore': '*.log\n',
      'ws/f': 'mine',
    });
    await shell(task, 'git init -q');
    expect((await task.run(['--cwd', task.path('ws')])).changedFiles).toEqual(['f']);
    await shell(
      task,
      `find ${machine.home} -path '*snapshots*' \\( -name HEAD -o -name config -o -name alternates \\) -exec truncate -s 0 {} +`,
    );
    await undo(task);
    expect(task.read('ws/f')).toBe('mine');
  });

  test("share the repository's objects, outlive its gc, and go with the last task", { tags: 'slow' }, async () => {
    const stores = () => fs.readdirSync(join(machine.home, 'snapshots')).filter((name) => name !== 'lock');
    const { task } = await alongside(
      [bash('rm f*')],
      {},
      `for n in $(seq 60); do head -c 20000 /dev/urandom > f$n; done; md5sum f* > sums; ${COMMIT}; git gc -q`,
    );
    const { store } = JSON.parse(fs.readFileSync(join(task.folder, 'snapshots/shared.json'), 'utf8'));
    const unshared = `find ${machine.home}/snapshots/${store} ${task.folder} -type f -links 1 -exec cat {} + | wc -c`;
    expect(Number(await shell(task, unshared))).toBeLessThan(100_000);
    await task.cli(['run', 'x', '--id', `${task.id}-2`]);
    await task.cli(['rm', `${task.id}-2`]);
    const before = stores();
    await task.cli(['run', 'x', '--id', `${task.id}-3`, '--worktree']);
    expect((await task.cli(['diff', `${task.id}-3`, '--stat'])).stdout).toContain('60 files changed');
    expect([stores(), Number(await shell(task, unshared)) < 100_000]).toEqual([before, true]);
    await task.cli(['rm', `${task.id}-3`]);
    await shell(task, `git branch -D dogged/${task.id}-3`);
    await shell(task, 'git commit -qa --amend -m none; git reflog expire --expire=now --all; git gc -q --prune=now');
    await undo(task);
    expect(await shell(task, 'md5sum -c sums | grep -c OK')).toBe('60');
    await task.do('rm');
    expect(stores()).not.toContain(store);
  });

  test('wait for room, and no command runs meanwhile', async () => {
    const task = await machine.task([bash('rm large'), 'Done.']);
    await shell(task, 'head -c 3000000 /dev/urandom > large');
    // The worker copies the workspace as soon as the task starts, so the limit must come first.
    const { workerPid } = await machine.json('up');
    const limit = (size: string) => execa('prlimit', ['--pid', `${workerPid}`, `--fsize=${size}:unlimited`]);
    await limit('2000000');
    await task.start();
    await eventually(async () => (await task.status()).message?.includes('The disk is full')).finally(() =>
      limit('unlimited'),
    );
    expect((await task.wait()).changedFiles).toEqual(['large']);
    await undo(task);
    expect(fs.statSync(task.path('large')).size).toBe(3_000_000);
  });
});

describe('a cancel with a message just behind it', () => {
  async function cancelThenSay() {
    const task = await machine.task([bash(GATED), bash('touch again; sleep 1000')]);
    await task.start();
    await eventually(() => task.read('ledger'));
    const stopped = machine.failAt('before-result');
    const cancelling = task.cli(['cancel', task.id]);
    const { pid } = await stopped;
    await task.do('say', 'Do it again');
    return { task, cancelling, goOn: () => process.kill(pid, 'SIGCONT') };
  }

  test('says that the task runs again', async () => {
    const { task, cancelling, goOn } = await cancelThenSay();
    goOn();
    expect((await cancelling).stderr).toContain('a later message has started it again');
    await eventually(() => task.has('again'));
    expect((await task.do('cancel')).stderr).toContain('To go on');
  });

  test('and another cancel behind that, leaves it stopped', async () => {
    const { task, cancelling, goOn } = await cancelThenSay();
    const stop = () => fs.readFileSync(join(task.folder, 'stop'), 'utf8');
    const first = stop();
    const second = task.cli(['cancel', task.id]);
    await eventually(() => stop() !== first).finally(goOn);
    await Promise.all([cancelling, second]);
    expect([(await task.wait()).stoppedBy, task.has('again')]).toEqual(['cancelled', false]);
  });
});
