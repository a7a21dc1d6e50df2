/** A success is decided on what the person gets, and says how strong its proof is. */
import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { sharedMachine } from '../support/machines.js';
import { repository } from '../support/rounds.js';
import { bash, refusal, verdict, wantsSummary } from '../support/scripted-model.js';
import { CHECK, FIX, SUMS } from '../support/sums.js';

const machine = sharedMachine();
const slow = { tags: 'slow' };
const UNPROVEN = { stoppedBy: 'guardrail', reason: 'unproven', exitCode: 3 };
const alone = (check: string, ...more: string[]) => ['--no-plan', '--no-review', '--check', check, ...more];
const kinds = ({ flags }) => flags.map(({ kind }) => kind);
const runsOf = (task) => task.entries('check').map(({ of }) => of);

describe('the grade', () => {
  test('is tested if a check turned, and the checks run no more often if the task had nothing of its own', async () => {
    const task = await machine.task([bash(FIX), 'Mended.'], SUMS);
    const result = await task.run(['--check', CHECK]);
    expect(result).toMatchObject({ stoppedBy: 'success', proof: 'tested', evidence: { delivered: { passed: true } } });
    expect(runsOf(task)).toEqual(['baseline', 'goal']);
    const trees = ['check', 'review'].map((type) => task.entries(type).at(-1).tree);
    expect(trees).toEqual([result.evidence.tree, result.evidence.tree]);
    expect(task.entries('check')[0].tree).not.toBe(result.evidence.tree);
  });

  test('rests on the reviewer if the checks passed before, even when nothing was done', async () => {
    const [accepted, refused] = await Promise.all([0, 1].map(() => machine.task(['Done.'])));
    refused.model.reviewWith([verdict(false, 'Nothing was done.')]);
    const flags = ['--no-plan', '--check', 'true'];
    expect(await accepted.run(flags)).toMatchObject({ stoppedBy: 'success', proof: 'reviewed' });
    expect(accepted.entries('warning')).toEqual([]);
    const result = await refused.run(flags);
    expect([result, result.proof]).toMatchObject([UNPROVEN, undefined]);
  });

  test('is in the ending, the report and the commit', slow, async () => {
    const task = await machine.task([bash('echo a > a'), 'Done.']);
    const git = repository(task);
    const { stderr } = await task.spawn(alone('true', '--worktree'));
    const { stdout } = await task.cli(['report', task.id]);
    for (const text of [stderr, stdout, git('log', '-1', `dogged/${task.id}`)])
      expect(text).toMatch(/Proof:? +checked/);
  });

  test('is reviewed with --review and no check', slow, async () => {
    const task = await machine.task([bash('echo a > a'), 'Done.']);
    const result = await task.run(['--no-plan', '--review']);
    expect(result).toMatchObject({ stoppedBy: 'success', reason: 'review_passed', proof: 'reviewed' });
  });

  test('is not given with no verdict, and a resume asks again', slow, async () => {
    const task = await machine.task([bash(FIX), 'Done.'], SUMS);
    task.model.reviewWith([refusal(400, 'No such thing')]);
    expect(await task.run(['--check', CHECK])).toMatchObject({
      ...UNPROVEN,
      message: expect.stringMatching(/no verdict.*No such/),
    });
    task.model.reviewWith([verdict(true)]);
    await task.do('resume');
    expect(await task.wait()).toMatchObject({ stoppedBy: 'success', proof: 'tested' });
  });
});

describe("work that needs the task's own state", () => {
  test('goes back with the name of what is missing, and is then unproven', async () => {
    const task = await machine.task([bash('echo 42 > /tmp/answer; echo "cat /tmp/answer" > app.sh'), 'Done.']);
    const result = await task.run(alone('sh app.sh'));
    expect(result).toMatchObject({ ...UNPROVEN, iterations: 3, evidence: { delivered: { passed: false } } });
    expect(result.flags).toMatchObject([
      { kind: 'needs_own_state', detail: expect.stringContaining('without /tmp/answer') },
    ]);
    expect(task.model.last.last).toMatch(/fail on what the person gets.*No such file/s);
    expect(fs.existsSync(join(task.folder, 'room'))).toBe(false);
  });

  test('is a success if it is mended, and only reviewed if a reviewer excuses it', slow, async () => {
    const needy = bash(
      'mkdir -p ~/.local/bin; echo true > ~/.local/bin/helper; echo "sh ~/.local/bin/helper" > app.sh',
    );
    const mended = await machine.task([needy, 'Done.', bash('echo true > app.sh'), 'Mended.']);
    expect(await mended.run(alone('sh app.sh'))).toMatchObject({ stoppedBy: 'success', proof: 'tested', flags: [] });
    const excused = await machine.task([needy, 'Done.']);
    expect(await excused.run(['--no-plan', '--check', 'sh app.sh'])).toMatchObject({
      stoppedBy: 'success',
      proof: 'reviewed',
      iterations: 3,
      flags: [{ kind: 'needs_own_state', detail: expect.stringContaining('~/.local/bin/helper') }],
    });
  });

  test('is found if a job answers for it, and the model hears that the job was stopped', slow, async () => {
    const beat = bash('while true; do touch beat; sleep 0.05; done', { background: true });
    const task = await machine.task([beat, 'Done.'], { '.gitignore': 'beat\n' });
    const result = await task.run(alone('rm -f beat; for _ in $(seq 20); do sleep 0.1; test -e beat && exit; done'));
    expect(result.reason).toBe('checks_failing');
    const told = JSON.stringify(task.model.last.messages);
    expect(told).toMatch(/stopped these background jobs.*touch beat/);
    expect(told).toMatch(/fail without the background job-1/);
  });

  test('is found in a checkout if git will not commit it', async () => {
    const work =
      'mkdir local empty; echo true > local/part.sh; echo changed > theirs.cfg; echo "sh local/part.sh" > app.sh';
    const task = await machine.task(
      [bash(work), 'Done.', bash('echo "grep mine theirs.cfg || test -e empty" > app.sh'), 'Mended.'],
      {
        '.gitignore': 'local/\n*.cfg\n',
        'theirs.cfg': 'mine\n',
      },
    );
    repository(task);
    expect(await task.run(alone('sh app.sh', '--worktree'))).toMatchObject({ stoppedBy: 'success', flags: [] });
    const [first] = task.entries('delivery');
    expect(first.flags).toMatchObject([{ kind: 'needs_own_state', detail: expect.stringContaining('without local/') }]);
  });

  test('is told from a dependency that the work declares, which is installed first', slow, async () => {
    const files = {
      '.gitignore': 'node_modules/\n',
      'package.json': '{"name":"app"}',
      '.npmrc': 'offline=true\n',
      'libs/left/package.json': '{"name":"left","version":"1.0.0"}',
      'libs/left/index.js': '',
    };
    const results = [];
    for (const how of ['', '--no-save']) {
      const task = await machine.task([bash(`npm install ${how} ./libs/left`), 'Done.'], files);
      repository(task);
      results.push(await task.run(alone(`node -e "require('left')"`, '--worktree')));
    }
    expect(results).toMatchObject([
      { proof: 'tested', flags: [], evidence: { delivered: { installed: expect.stringMatching(/^npm ci/) } } },
      { ...UNPROVEN, flags: [{ kind: 'needs_own_state', detail: expect.stringContaining("module 'left'") }] },
    ]);
  });
});

test('--setup runs again only if the deciding run lacks what it made', slow, async () => {
  const installs = [];
  for (const theirs of [{}, { 'packages/left': '' }]) {
    const task = await machine.task([bash('touch a'), 'Done.'], { '.gitignore': 'packages/\n', ...theirs });
    repository(task);
    const setup = ['--worktree', '--setup', 'mkdir -p packages; touch packages/left'];
    const { proof, evidence } = await task.run(alone('test -e a && test -e packages/left', ...setup));
    expect([proof, runsOf(task)]).toEqual(['tested', ['baseline', 'goal', 'delivery']]);
    installs.push(evidence.delivered.installed);
  }
  expect(installs).toEqual([expect.stringMatching(/^mkdir/), undefined]);
});

test('the commit is the tree that was proved, whatever changes during the review', slow, async () => {
  const task = await machine.task([bash('echo good > a'), 'Done.']);
  const git = repository(task);
  task.model.reviewWith(async () => {
    fs.writeFileSync(join((await task.status()).workspace, 'a'), 'broken\n');
    return verdict(true);
  });
  expect(await task.run(['--no-plan', '--worktree', '--check', 'grep good a'])).toMatchObject({ proof: 'tested' });
  expect(git('show', `dogged/${task.id}:a`)).toBe('good');
  expect(task.entries('warning').at(-1).message).toMatch(/left out of the commit: a$/);
});

describe('a check that misleads', () => {
  test.for([
    [`${CHECK} 2>&1 | tee log`, {}],
    ['sh check.sh', { 'check.sh': `${CHECK} 2>&1 | grep -v '^$'` }],
  ])('fails though a pipe hides its exit code: %s', slow, async ([check, files]) => {
    const task = await machine.task([bash('echo "#" >> sums.py'), 'Done.', bash(FIX), 'Mended.'], {
      ...SUMS,
      ...files,
    });
    expect(await task.run(alone(check))).toMatchObject({ stoppedBy: 'success', proof: 'tested', iterations: 4 });
  });

  test('is flagged and run again if it fails and then passes on one tree', async () => {
    const check = 'echo >> runs; [ $(wc -l < runs) != 2 ] && test -e a';
    const task = await machine.task([bash('touch a'), 'Done.']);
    const result = await task.run(alone(check));
    expect([result.stoppedBy, result.proof, kinds(result)]).toEqual(['success', 'checked', ['flaky_check']]);
    expect(runsOf(task)).toEqual(['baseline', 'goal', 'goal', 'delivery', 'delivery']);
  });

  test('is named at its first time-out', slow, async () => {
    const task = await machine.task([bash('touch a'), 'Done.']);
    await task.run(alone('test -e a || sleep 60', '--check-timeout', '1'));
    expect(task.entries('warning')).toMatchObject([
      { message: expect.stringMatching(/timed out after 1 s: test -e a.*amend/s) },
    ]);
  });

  test('is not held to a file that it wrote itself, even after a compaction', slow, async () => {
    const work = [1, 2, 3, 4, 5].map((count) => bash(`echo ${count}`));
    let turn = 0;
    const script = (request) =>
      wantsSummary(request) ? 'So far, so good.' : ([...work, bash('touch done')][turn++] ?? 'Done.');
    const task = await machine.task(script, { 'tests/a': '' });
    const flags = alone(
      'test -e tests/a.snap || echo 1 > tests/a.snap; test -e done',
      '--protect',
      'tests/**',
      '--max-messages',
      '6',
    );
    expect(await task.run(flags)).toMatchObject({ stoppedBy: 'success', flags: [] });
    expect(task.entries('compaction')).not.toEqual([]);
  });
});
