import fs from 'node:fs';
import { describe, expect, test } from 'vitest';
import { eventually, GATED, kill } from '../support/machine.js';
import { ownMachine, sharedMachine } from '../support/machines.js';
import { byRound, repository, write } from '../support/rounds.js';
import { bash, call, plan, type Request, type Script } from '../support/scripted-model.js';

const machine = sharedMachine();
const attemptOf = ({ messages }: Request) =>
  Number(/The workspace is \S+\.(\d+)\./.exec(messages[1].content ?? '')?.[1]);
const byAttempt =
  (...scripts): Script =>
  (request) => {
    const script = scripts[attemptOf(request) - 1];
    return typeof script === 'function' ? script(request) : (script[request.turn] ?? 'Done.');
  };
const workspaceOf = async (id: string, on = machine) => (await on.json('status', id)).workspace;

describe('attempts', () => {
  test('are child workflows, of which the best verified wins and the others stay to be read', async () => {
    const task = await machine.task(
      byAttempt(
        [write('wrong', 1)],
        [bash('touch done litter'), 'Roughly.'],
        [write('done', 1), 'Neatly.', write('more', 1), 'More.'],
      ),
    );
    const git = repository(task);
    const result = await task.run(['--attempts', '3', '--check', 'test -e done -a -e ready', '--setup', 'touch ready']);
    const id = task.id;
    const winner = `${task.id}.3`;
    expect(result).toMatchObject({ exitCode: 0, id, winner, answer: 'Neatly.', changedFiles: ['done'], iterations: 9 });
    expect(result.usage.outputTokens).toBe(110);
    expect([task.has('done'), git('status', '--porcelain')]).toEqual([false, '']);
    const { workflowExecutionInfo } = await machine.temporal('workflow', 'describe', '-w', winner);
    expect(workflowExecutionInfo.parentExecution.workflowId).toBe(id);
    expect((await task.do('diff', '--stat')).stdout).toMatch(/^ done /);
    expect((await task.cli(['diff', `${id}.1`, '--stat'])).stdout).toMatch(/^ wrong /);
    expect((await task.do('status')).stdout).toMatch(
      /Attempts:\n.*\.1 +guardrail +5 turns\n.*\n.*\.3 +success +the winner/,
    );
    expect((await task.do('report')).stdout).toMatch(
      /test -e done.*failed → passed.*Neatly.*\.3: success, the winner/s,
    );
    expect((await machine.json('list')).filter((each) => each.id.startsWith(id))).toHaveLength(1);

    await task.do('say', 'One more file.');
    const more = await task.wait();
    expect(more).toMatchObject({
      winner,
      answer: 'More.',
      iterations: 11,
      commit: { command: `git merge dogged/${id}` },
    });
    git('merge', `dogged/${id}`);
    expect(git('ls-files')).toBe('done\nmore');
    await task.do('rm');
    expect((await task.cli(['status', winner])).exitCode).toBe(2);
  });

  test('share one budget, go on when it is raised, and are ranked by their metric', { tags: 'slow' }, async () => {
    const lower = (cost: number) => byRound([bash('true'), bash('true; true'), write('cost', cost)]);
    const task = await machine.task(byAttempt(lower(60), lower(50)), { cost: '100' });
    repository(task);
    const result = await task.run([
      '--attempts',
      '2',
      '--minimize',
      'cat cost',
      '--samples',
      '1',
      '--target',
      '70',
      '--max-turns',
      '3',
    ]);
    expect(result).toMatchObject({
      exitCode: 3,
      reason: 'max_turns',
      message: expect.stringMatching(/^No attempt was verified/),
    });
    expect(result.iterations).toBeLessThanOrEqual(4);
    expect((await task.cli(['diff', task.id])).stderr).toMatch(/No attempt of \w+ has won. Name one/);
    await task.do('resume', '--max-turns', '100');
    expect(await task.wait()).toMatchObject({
      reason: 'target_reached',
      winner: `${task.id}.2`,
      metric: { start: 100, best: 50 },
    });
  });

  test('all hear a message and an amendment, outlive the worker, and stop at a cancel', { tags: 'slow' }, async () => {
    const own = ownMachine();
    const task = await own.task([bash(GATED), bash(`rm go; ${GATED}`)]);
    repository(task);
    await task.start(['--attempts', '2', '--check', 'false']);
    const places = await Promise.all([1, 2].map((each) => workspaceOf(`${task.id}.${each}`, own)));
    await eventually(() => places.every((place) => fs.existsSync(`${place}/ledger`)));
    await task.do('say', 'Use tabs.');
    await task.do('amend', '--check', 'true');
    await kill(own.pid('worker'));
    for (const place of places) fs.writeFileSync(`${place}/go`, '');
    await eventually(() =>
      places.every((place) => fs.readFileSync(`${place}/ledger`, 'utf8') === 'started\nstarted\n'),
    );
    expect(
      task.model.requests.filter(({ raw }) => /must exit 0: true.*Use tabs|Use tabs.*must exit 0: true/.test(raw)),
    ).toHaveLength(2);
    await task.do('cancel');
    expect((await task.status()).subTasks.map(({ state }) => state)).toEqual(['cancelled', 'cancelled']);
  });

  test('need a repository and something to judge by', async () => {
    const task = await machine.task(['Done.']);
    expect((await task.spawn(['--attempts', '2'])).stderr).toMatch(/needs a --check or a metric/);
    expect((await task.spawn(['--attempts', '2', '--check', 'true'])).stderr).toMatch(/needs a git repository/);
    const git = repository(task);
    git('branch', `dogged/${task.id}.2`);
    expect((await task.spawn(['--attempts', '2', '--check', 'true'])).stderr).toMatch(
      /The branch dogged\/\w+\.2 exists/,
    );
    expect([git('worktree', 'list').split('\n').length, (await task.cli(['status', task.id])).exitCode]).toEqual([
      1, 2,
    ]);
  });
});

describe('a fork', { tags: 'slow' }, () => {
  const finish = (step: number) => call('finish_step', { step });
  const ORIGINAL = [
    plan('One', 'Two'),
    write('one', 1),
    finish(1),
    bash('echo 2 | tee two >> one'),
    finish(2),
    'Done.',
  ];
  const script: Script = (request) => {
    const since =
      request.messages.length - 1 - request.messages.findLastIndex(({ content }) => content?.includes('Otherwise.'));
    return request.raw.includes('Otherwise.')
      ? ([write('other', 1), finish(2)][since / 2] ?? 'Done otherwise.')
      : ORIGINAL[request.turn];
  };

  test("at a step has that conversation and those files, the person's too, and leaves the first task alone", async () => {
    const task = await machine.task(script, { mine: 'old' });
    const git = repository(task);
    task.write('mine', 'uncommitted');
    await task.run(['--check', 'test -e one']);
    const journal = fs.readFileSync(task.journalPath);
    const id = `${task.id}-b`;
    expect((await task.cli(['fork', task.id, '--step', '3'])).stderr).toMatch(/has not finished a step 3/);
    const { stdout, stderr } = await task.do('fork', 'Otherwise.', '--step', '1', '--id', id);
    expect([stdout, stderr]).toEqual([
      'Done otherwise.',
      expect.stringMatching(/forked from \w+, at step 1.*git merge dogged/s),
    ]);
    expect(stderr).not.toMatch(/write: one/);
    const { result, workspace, plan: steps } = await machine.json('status', id);
    expect(result).toMatchObject({ stoppedBy: 'success', changedFiles: ['one', 'other'], usage: { outputTokens: 40 } });
    expect(steps.map(({ tick }) => tick)).toEqual(['none', 'none']);
    expect(task.model.last.raw).toMatch(/Step 1 is ticked/);
    expect(task.model.last.raw).not.toMatch(/tee two/);
    expect(task.model.last.messages[1].content).toContain(`The workspace is ${workspace}.`);
    expect(['one', 'mine'].map((name) => fs.readFileSync(`${workspace}/${name}`, 'utf8'))).toEqual([
      '1',
      'uncommitted',
    ]);
    expect(git('diff', '--name-only', 'main', `dogged/${id}`)).toBe('one\nother');
    expect([fs.readFileSync(task.journalPath), task.read('one'), task.has('other')]).toEqual([journal, '12\n', false]);

    await task.do('rm');
    expect((await task.cli(['diff', id])).stdout).toMatch(/\+1.*b\/other/s);
    expect((await task.cli(['report', id])).stdout).toMatch(/Later: Otherwise/);
  });

  test('at the end of a task with no repository works in a copy', async () => {
    const task = await machine.task(script, { '.gitignore': 'build', 'build/out': 'built' });
    await task.run();
    const { stdout: id } = await task.do('fork', '-d', 'Otherwise.');
    expect(JSON.parse((await task.cli(['wait', id, '--json'])).stdout).changedFiles).toEqual(['one', 'other', 'two']);
    const workspace = await workspaceOf(id);
    expect((await task.cli(['rm', id])).stderr).toContain(`kept in ${workspace}`);
    expect([fs.readFileSync(`${workspace}/build/out`, 'utf8'), task.has('other')]).toEqual(['built', false]);
  });

  test('of a ratchet at work starts from its best state, with its notes', async () => {
    const task = await machine.task(byRound(write('cost', 80), bash(`echo 1 > cost; ${GATED}`), write('cost', 70)), {
      cost: '100',
    });
    const git = repository(task);
    await task.start(['--minimize', 'cat cost', '--samples', '1', '--worktree']);
    const workspace = await workspaceOf(task.id);
    await eventually(() => fs.existsSync(`${workspace}/ledger`));
    const { stdout } = await task.do('fork', '--target', '70', '--json');
    const { metric, commit } = JSON.parse(stdout.split('\n').at(-1));
    expect(metric).toMatchObject({ start: 100, best: 70, kept: 2 });
    expect(task.model.last.raw).toMatch(/It is now 80.*Round 1 is kept/);
    expect(git('diff', '--name-only', 'main', commit.branch)).toBe('cost');
  });
});
