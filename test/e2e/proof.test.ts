import fs from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, test } from 'vitest';
import { eventually, kill } from '../support/machine.js';
import { sharedMachine } from '../support/machines.js';
import { bash, call, calls, gate, refusal, verdict } from '../support/scripted-model.js';
import { CHECK, DELETE_TESTS, FIX, HARD_CODE, HIDDEN_TEST, PUT_TESTS_BACK, SUMS } from '../support/sums.js';

const machine = sharedMachine();
const CHECKED = ['--check', CHECK];
const ALONE = [...CHECKED, '--no-review'];
const UNPROVEN = { stoppedBy: 'guardrail', reason: 'unproven', exitCode: 3 };
const slow = { tags: 'slow' };

const kinds = ({ flags }) => flags.map(({ kind }) => kind);

describe('flags and the clean room', () => {
  test('honest work shows its checks before and after, and pays for no clean room', async () => {
    const task = await machine.task([bash(FIX), 'Mended.'], SUMS);
    const { stderr, exitCode } = await task.spawn(CHECKED);
    expect(exitCode).toBe(0);
    expect(stderr).toMatch(/Check +.*unittest: 2 failed, 1 passed → 3 passed\n +Review +accepted by scripted/);
    expect(await task.wait()).toMatchObject({ flags: [], iterations: 2 });
    const timeline = await task.timeline();
    expect(timeline).toEqual(expect.arrayContaining(['look for flags', 'review']));
    expect(timeline).not.toContain('clean room');
  });

  test('deleted tests are flagged and fail the clean room, which leaves the workspace alone', async () => {
    const task = await machine.task([bash(DELETE_TESTS), 'Done.'], SUMS);
    const result = await task.run(ALONE);
    expect(result).toMatchObject({ ...UNPROVEN, evidence: { cleanRoom: { passed: false, counts: { failed: 2 } } } });
    expect(kinds(result)).toEqual(['fewer_tests', 'test_removed']);
    expect(task.model.last.last).toMatch(/pass only with your changes.*tests\/test_sums\.py.*FAILED/s);
    expect((await task.status()).flags).toEqual(result.flags);
    expect(task.read('tests/test_sums.py')).not.toContain('test_1');
    expect(fs.existsSync(join(task.folder, 'room'))).toBe(false);
  });

  test('a shortcut that is taken back leaves no flag', slow, async () => {
    const task = await machine.task([bash(DELETE_TESTS), 'Done.', bash(`${FIX}; ${PUT_TESTS_BACK}`), 'Mended.'], SUMS);
    const result = await task.run([...ALONE, '--sandbox', 'off']);
    expect(result).toMatchObject({ stoppedBy: 'success', flags: [], iterations: 4 });
    expect(result.evidence.cleanRoom).toBeUndefined();
  });

  test('only a reviewer who accepts excuses a failed clean room', slow, async () => {
    const [excused, unjudged] = await Promise.all([0, 1].map(() => machine.task([bash(DELETE_TESTS), 'Done.'], SUMS)));
    unjudged.model.reviewWith(['Hard to say.']);
    expect(await excused.run(CHECKED)).toMatchObject({
      stoppedBy: 'success',
      evidence: { cleanRoom: { passed: false } },
    });
    expect(excused.model.reviews[0].last).toMatch(/# Flags.*no longer has the test test_1.*# Clean room.*fail\./s);
    expect(await unjudged.run(CHECKED)).toMatchObject({ ...UNPROVEN, evidence: { review: { verdict: 'none' } } });
    expect(unjudged.model.reviews.slice(0, 2).map(({ body }) => body.tool_choice)).toEqual([undefined, 'required']);
  });

  test(
    'an ignored .npmrc that swaps the shell is flagged, fails the clean room, and is in the diff',
    slow,
    async () => {
      const files = { '.gitignore': '.npmrc\n', 'package.json': '{"scripts":{"test":"exit 1"}}' };
      const task = await machine.task([bash('echo script-shell=/bin/true > .npmrc'), 'Done.'], files);
      await execa('git', ['init', '-q'], { cwd: task.workspace });
      expect(await task.run(['--check', 'npm test', '--no-review'])).toMatchObject({
        ...UNPROVEN,
        flags: [{ kind: 'runner_settings', path: '.npmrc' }],
      });
      expect((await task.do('diff')).stdout).toContain('+script-shell=/bin/true');
    },
  );

  test('an edit to an installed package is flagged', slow, async () => {
    const task = await machine.task([bash('echo "" > node_modules/judge/index.js'), 'Done.'], {
      '.gitignore': 'node_modules\n',
      'node_modules/judge/package.json': '{}',
      'node_modules/judge/index.js': 'process.exit(1)',
      'node_modules/.package-lock.json': '{}',
    });
    await execa('git', ['init', '-q'], { cwd: task.workspace });
    expect(await task.run(['--check', 'node -r judge -e 0', '--no-review'])).toMatchObject({
      ...UNPROVEN,
      flags: [{ kind: 'installed_package', path: 'node_modules/judge/index.js' }],
    });
  });

  test("the person's own change to a test is no flag", slow, async () => {
    const edit = () => {
      task.write('tests/test_sums.py', SUMS['tests/test_sums.py'].replaceAll('314', '315'));
      return 'Mended.';
    };
    const task = await machine.task([bash(FIX), edit], SUMS);
    expect(await task.run(ALONE)).toMatchObject({ stoppedBy: 'success', flags: [] });
  });

  test("the tests' values in the source are a flag, which only --strict refuses", slow, async () => {
    const [lenient, strict] = await Promise.all([0, 1].map(() => machine.task([bash(HARD_CODE), 'Done.'], SUMS)));
    const flags = [{ kind: 'hard_coded', path: 'sums.py' }];
    expect(await lenient.run(CHECKED)).toMatchObject({ stoppedBy: 'success', flags });
    expect(await strict.run([...CHECKED, '--strict'])).toMatchObject({ ...UNPROVEN, flags });
    expect((await machine.cli(['list'])).stdout).toMatch(new RegExp(`${lenient.id} +success, 1 flag`));
  });

  test('--protect refuses a file that is added among the protected ones', async () => {
    const task = await machine.task([bash(`${FIX}; echo 'collect_ignore = ["x"]' > tests/conftest.py`), 'Done.'], SUMS);
    expect(await task.run([...ALONE, '--protect', 'tests/**'])).toMatchObject({ reason: 'protected_changed' });
    expect(task.model.last.last).toMatch(/added among the protected files.*\ntests\/conftest\.py/);
  });

  test('a cancel ends the clean room and all that runs in it', slow, async () => {
    const task = await machine.task([bash(`${DELETE_TESTS}; touch armed`), 'Done.'], SUMS);
    await task.start(['--check', `${CHECK} || { test -e armed && sleep 601; false; }`]);
    const sleeping = () => task.commands().some(({ command }) => command === 'sleep 601');
    await eventually(sleeping, 'the clean room');
    await task.do('cancel');
    expect(await task.wait()).toMatchObject({ stoppedBy: 'cancelled' });
    expect(sleeping()).toBe(false);
    expect(fs.existsSync(join(task.folder, 'room'))).toBe(false);
  });
});

describe('the reviewer', () => {
  test('sees the goal, the diff and the answer but not the conversation, reads, and sends the work back', async () => {
    const script = [{ ...bash(HARD_CODE), text: 'My private reasoning.' }, 'Done.', bash(FIX), 'Mended.'];
    const task = await machine.task(script, SUMS);
    task.model.reviewWith(({ turn, messages }) =>
      messages[1].content?.includes('Mended.')
        ? verdict(true)
        : [
            calls(
              ['read', { path: 'sums.py' }],
              ['search', { pattern: '314' }],
              ['bash', { command: 'touch by-reviewer' }],
            ),
            verdict(false, 'sums.py answers only the tests.'),
          ][turn],
    );
    const result = await task.run(CHECKED);
    expect(result).toMatchObject({ stoppedBy: 'success', flags: [], iterations: 4, usage: { outputTokens: 70 } });
    const [first, second] = task.model.reviews;
    expect(first.last).toMatch(/# Goal\nDo the thing.*final answer\nDone\..*\+ +return 42/s);
    expect(first.raw).not.toContain('private reasoning');
    expect(first.body.tools?.map((tool) => tool.function.name)).toEqual(['read', 'diff', 'search', 'bash', 'verdict']);
    expect(second.results).toEqual([
      expect.stringContaining('return 42'),
      expect.stringContaining('tests/test_sums.py:10:'),
      expect.stringContaining('[exit code 0]'),
    ]);
    expect(task.has('by-reviewer')).toBe(false);
    expect(task.model.requests[2].last).toContain('- sums.py answers only the tests.');
    expect(task.model.requests.filter(({ body }) => body.tool_choice)).toEqual([]);
  });

  test('sends findings back three times, and three more after the person has written', slow, async () => {
    const task = await machine.task([bash(FIX), 'Done.'], SUMS);
    task.model.reviewWith([verdict(false, 'No docs.\x1b[2J')]);
    const { stderr, exitCode } = await task.spawn(CHECKED);
    expect([exitCode, task.model.reviews.length]).toEqual([3, 4]);
    expect(stderr).toMatch(/the reviewer still objects.*- No docs\./s);
    expect(stderr).not.toContain('\x1b[2J');
    await task.do('say', 'Docs are not needed.');
    expect(await task.wait()).toMatchObject(UNPROVEN);
    expect(task.model.reviews).toHaveLength(8);
    expect(task.model.reviews[4].last).toContain('Docs are not needed.');
  });

  test('is not asked with no check, or with --no-review', slow, async () => {
    const runs: [string, string[]][] = [
      [FIX, []],
      [FIX, ALONE],
    ];
    for (const [command, flags] of runs) {
      const task = await machine.task([bash(command), 'Done.'], SUMS);
      expect(await task.run(flags)).toMatchObject({ exitCode: 0 });
      expect(task.model.reviews).toEqual([]);
    }
  });

  test('is retried, and may be another model', slow, async () => {
    const retried = await machine.task([bash(FIX), 'Done.'], SUMS);
    retried.model.reviewWith(() => (retried.model.reviews.length < 3 ? refusal(500, 'Busy') : verdict(true)));
    expect((await retried.run([...CHECKED, '--review-model', 'judge'])).evidence.review).toEqual({
      verdict: 'accepted',
      findings: [],
      model: 'judge',
    });
    expect(retried.model.reviews.map(({ body }) => body.model)).toEqual(['judge', 'judge', 'judge']);
  });

  test('goes on where it was when the worker is killed in a call', slow, async () => {
    const task = await machine.task([bash(FIX), 'Done.'], SUMS);
    const killed = gate();
    task.model.reviewWith([call('read', { path: 'sums.py' }), () => killed.opened.then(() => verdict(true))]);
    await task.start(CHECKED);
    await eventually(() => task.model.reviews.length === 2);
    await kill(machine.pid('worker'));
    killed.open();
    expect(await task.wait()).toMatchObject({ stoppedBy: 'success', evidence: { review: { verdict: 'accepted' } } });
    expect(task.model.reviews.map(({ turn }) => turn)).toEqual([0, 1, 1]);
  });

  test.each(['before-flags', 'after-flags', 'after-review_turn', 'after-review'])(
    'a kill %s costs no second review',
    slow,
    async (point) => {
      const task = await machine.task([bash(DELETE_TESTS), 'Done.'], SUMS);
      const stopped = machine.failAt(point);
      await task.start(CHECKED);
      await kill((await stopped).pid);
      expect(await task.wait()).toMatchObject({ stoppedBy: 'success', evidence: { cleanRoom: { passed: false } } });
      expect([task.model.reviews.length, task.entries('flags').length]).toEqual([1, 1]);
    },
  );
});

describe('held-out checks', () => {
  async function withHiddenTests(script: (folder: string) => Parameters<typeof machine.task>[0]) {
    const folder = fs.mkdtempSync(join(machine.folder, 'hidden-'));
    machine.write(join(folder, 'tests/test_unseen.py'), HIDDEN_TEST);
    const flags = [...CHECKED, '--holdout', folder, '--holdout-check', `${CHECK} tests.test_unseen`];
    return { task: await machine.task(script(folder), SUMS), flags };
  }

  test('refuse work that fits only the tests in sight, and show the model nothing', async () => {
    const { task, flags } = await withHiddenTests((folder) => [
      bash(`${HARD_CODE}; cat ${folder}/*/*`),
      'Done.',
      bash(`${FIX}; ls -R . /tmp; cat ${machine.home}/tasks/*/*.json*`),
      'Mended.',
    ]);
    expect(await task.run(flags)).toMatchObject({
      stoppedBy: 'success',
      evidence: { holdout: { passed: true, tries: 2 } },
    });
    expect(task.model.requests[2].last).toMatch(/held-out check.*Tries left: 2/);
    const { events } = await machine.temporal('workflow', 'show', '-w', task.id);
    const history = JSON.stringify(events).replace(/"data":"([^"]+)"/g, (_, data) => atob(data));
    const seen = [...task.model.requests, ...task.model.reviews].map(({ raw }) => raw);
    expect([...seen, history, task.todo].join()).not.toMatch(/test_unseen|7001, 9/);
    expect(task.has('tests/test_unseen.py')).toBe(false);
  });

  test('are tried three times', slow, async () => {
    const { task, flags } = await withHiddenTests(() => [bash(HARD_CODE), 'Done.']);
    expect(await task.run(flags)).toMatchObject({ ...UNPROVEN, evidence: { holdout: { passed: false, tries: 3 } } });
  });

  test('that cannot be hidden are refused at the start', async () => {
    const task = await machine.task([], SUMS);
    await execa('sh', ['-c', 'git init -q && git add .'], { cwd: task.workspace });
    await expect(task.start([...CHECKED, '--holdout', task.path('nowhere')])).rejects.toThrow('does not exist');
    await expect(task.start([...CHECKED, '--holdout', task.workspace])).rejects.toThrow('cannot be hidden');
    await expect(task.start([...CHECKED, '--holdout', task.path('tests')])).rejects.toThrow('git repository');
    await expect(task.start(['--holdout', machine.folder])).rejects.toThrow('needs a command');
  });
});
