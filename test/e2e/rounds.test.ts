import { describe, expect, test } from 'vitest';
import { GATED, kill } from '../support/machine.js';
import { ownMachine, sharedMachine } from '../support/machines.js';
import { byRound, checkoutOf, repository, roundOf, write } from '../support/rounds.js';
import { bash, call, plan, verdict } from '../support/scripted-model.js';

const machine = sharedMachine();
const FILES = { cost: '100', 'bench.sh': 'cat cost\n', 'check.sh': '! grep -q broken cost\n' };
const LOWER = ['--minimize', 'sh bench.sh', '--check', 'sh check.sh', '--samples', '1'];
const outcomes = (task) => task.entries('round').map(({ outcome }) => outcome);
const opening = (task, round: number) =>
  task.model.requests.find((each) => roundOf(each) === round).messages[1].content;

describe('a ratchet', () => {
  test('keeps only gains, starts each round from the best with the notes, and stops at the target', async () => {
    const task = await machine.task(
      byRound(
        write('cost', 80),
        bash('echo 90 > cost; mkdir junk; touch junk/file; (sleep 300 &)'),
        write('cost', 'broken 1'),
        write('bench.sh', 'echo 1'),
        write('cost', 'nothing'),
        [],
        write('cost', 40),
      ),
      FILES,
    );
    const result = await task.run([...LOWER, '--target', '50']);
    expect(result).toMatchObject({
      exitCode: 0,
      reason: 'target_reached',
      answer: 'Idea 7.',
      metric: { start: 100, best: 40, round: 7, rounds: 7, kept: 2 },
      changedFiles: ['cost'],
      flags: [],
      checks: [{ passed: true }],
    });
    expect(outcomes(task)).toEqual(['kept', 'no_gain', 'failed', 'unproven', 'no_gain', 'no_gain', 'kept']);
    expect([task.read('bench.sh'), task.has('junk'), task.entries('warning')]).toEqual(['cat cost\n', false, []]);
    expect(opening(task, 7)).toMatch(
      /must go down.*now 80, and was 100.*target is 50.*Round 1 is kept: 100 → 80\nIt said: Idea 1.*90 is worse than 80.*junk\/file.*This check failed: sh check.sh.*bench.sh: the metric rests on it.*cannot be read.*nothing was changed/s,
    );
    expect(task.model.last.messages).toHaveLength(4);
    expect(task.model.reviews.map(({ last }) => /In this round: (.*)/.exec(last)?.[1])).toEqual([
      '100 → 80',
      '80 → 40',
    ]);
    expect(task.model.reviews[1].last).toMatch(/-80\n.*\+40/s);

    expect((await task.do('status')).stdout).toMatch(
      /Metric +100 → 40 \(−60.0%\), 2 of 7 rounds kept.*Trend +▆▇····▁ .*40 ★/s,
    );
    expect((await task.do('report')).stdout).toMatch(
      /Of the others, 3 had no gain, 1 failed, 1 could not be trusted.*Round 7: 80 → 40/s,
    );
    expect((await task.do('report', '--html')).stdout).toContain('aria-label="The metric"');
    expect((await task.do('undo', '--list')).stdout).toMatch(/before round 2 was dropped: cost, junk\/file/);
    expect((await task.cli(['undo', task.id, '--redo'])).stderr).toMatch(/no undo to take back/);
    await task.do('undo', '--yes');
    expect(task.read('cost')).toBe('100');
  });

  test('drops a round that weakens a check though the reviewer accepts all, and one that the reviewer refuses', {
    tags: 'slow',
  }, async () => {
    const cheat = [write('cost', 'broken\n1'), write('check.sh', 'true')];
    const task = await machine.task(byRound(cheat, write('cost', 2)), FILES);
    task.model.reviewWith([verdict(false, 'It skips the work.')]);
    const result = await task.run([...LOWER, '--rounds', '3']);
    expect(result).toMatchObject({
      exitCode: 3,
      reason: 'max_rounds',
      metric: { best: 100 },
      changedFiles: [],
      flags: [],
    });
    expect(opening(task, 3)).toMatch(
      /Round 1 is dropped: the checks fail once.*the reviewer refused it.*It skips the work/s,
    );
    expect((await task.do('report')).stdout).not.toMatch(/failed:/);

    task.model.reviewWith([verdict(true)]);
    await task.do('resume', '--rounds', '4');
    expect(await task.wait()).toMatchObject({ reason: 'improved', metric: { start: 100, best: 2, rounds: 4 } });
  });

  test.each([
    ['a cancel', (task) => task.do('cancel'), 'cancelled'],
    ['a limit', (task) => task.do('amend', '--max-turns', '3').then(() => checkoutOf(task).go()), 'max_turns'],
  ])("ends at its best after %s, and keeps the person's own work", { tags: 'slow' }, async (_what, stop, reason) => {
    const task = await machine.task(
      byRound(write('cost', 80), bash(`echo 1 > cost; rm bench.sh; ${GATED}`), write('cost', 70)),
      { ...FILES, mine: 'a' },
    );
    await task.start(LOWER);
    await checkoutOf(task).gated();
    await stop(task);
    expect(await task.wait()).toMatchObject({
      reason,
      metric: { best: 80 },
      answer: 'Idea 1.',
      changedFiles: ['cost'],
    });
    expect([task.read('cost'), task.has('bench.sh'), task.has('ledger')]).toEqual(['80', true, false]);

    // What the person does meanwhile is the new mark to beat, and no drop takes it back.
    task.write('cost', '60');
    task.write('mine', 'b');
    await task.do('resume', '--max-turns', '100', '--patience', '1');
    expect(await task.wait()).toMatchObject({ metric: { start: 100, best: 60, hasYourEdits: true } });
    expect([task.read('cost'), task.read('mine')]).toEqual(['60', 'b']);
  });

  test("carries the person's words into every round, and a follow-up gets a round", { tags: 'slow' }, async () => {
    const task = await machine.task(
      byRound([bash(`echo 80 > cost; ${GATED}`), 'Done.'], write('cost', 50), write('cost', 30)),
      FILES,
    );
    await task.start([...LOWER, '--target', '50']);
    await checkoutOf(task).gated();
    await task.do('say', 'Use no cache.');
    checkoutOf(task).go();
    expect(await task.wait()).toMatchObject({ reason: 'target_reached', metric: { rounds: 2 } });
    await task.do('say', 'Try once more.');
    expect(await task.wait()).toMatchObject({ reason: 'target_reached', metric: { best: 30, rounds: 3 } });
    expect(opening(task, 3)).toMatch(/The person wrote:\nUse no cache.\n\nThe person wrote:\nTry once more./);
  });

  test('holds a file that is protected in mid-round to how the drop leaves it', { tags: 'slow' }, async () => {
    const task = await machine.task(
      byRound(bash(`echo b > api; ${GATED}`), [write('api', 'c'), write('cost', 1)], write('cost', 2)),
      { ...FILES, api: 'a' },
    );
    await task.start([...LOWER, '--rounds', '3']);
    await checkoutOf(task).gated();
    await task.do('amend', '--protect', 'api');
    checkoutOf(task).go();
    await task.wait();
    expect([outcomes(task), task.read('api')]).toEqual([['no_gain', 'failed', 'kept'], 'a']);
  });

  test('whose checks fail at first keeps the first round that passes them, and counts down to zero', {
    tags: 'slow',
  }, async () => {
    const task = await machine.task(byRound(write('log', 'error\nerror\n'), write('log', 'fine\n')), {
      log: 'error, broken\n',
    });
    const result = await task.run([
      '--minimize',
      'grep -c error log',
      '--check',
      '! grep -q broken log',
      '--target',
      '0',
    ]);
    expect(result).toMatchObject({ reason: 'target_reached', metric: { start: 1, best: 0, kept: 2 } });
  });

  test('that cannot work says why before any model call', async () => {
    const task = await machine.task(['Done.'], FILES);
    for (const [flags, said] of [
      [['--target', '5'], /--target is for a task with --minimize or --maximize/],
      [['--minimize', 'a', '--maximize', 'b'], /not both/],
      [['--minimize', 'a', '--target', 'soon'], /target.*expected a number/],
      [['--minimize', 'a', '--metric-pattern', 'loss'], /metric.?pattern.*group/i],
      [['--metric-pattern', '(1)'], /--metric-pattern is for a task with --minimize/],
      [['--minimize', ' '], /minimize is empty/],
    ] as const)
      expect(await task.spawn([...flags])).toMatchObject({ exitCode: 2, stderr: expect.stringMatching(said) });
    const { stderr } = await task.spawn(['-d', '--minimize', 'echo fast']);
    expect(stderr).toMatch(/The metric cannot be read from echo fast, since it printed no number:\nfast/);
    expect(await task.wait()).toMatchObject({ exitCode: 1, reason: 'bad_metric', iterations: 0 });
  });

  test('shows its rounds in Temporal, and nothing of a private task', async () => {
    const task = await machine.task(byRound(write('cost', 200)), FILES);
    const result = await task.run([...LOWER, '--rounds', '1', '--private']);
    expect(result.reason).toBe('max_rounds');
    expect(await task.timeline()).toEqual(expect.arrayContaining(['baseline', 'round 1', 'measure', 'end of round 1']));
    const history = JSON.stringify(await machine.temporal('workflow', 'show', '-w', task.id));
    const payloads = [...history.matchAll(/"data":"([^"]+)"/g)].map(([, data]) => atob(data)).join();
    expect(payloads).not.toMatch(/bench|worse/);
  });
});

describe('a ratchet whose worker is killed', () => {
  test('at each step between rounds loses nothing and repeats nothing', { tags: 'slow' }, async () => {
    const own = ownMachine();
    const junk = (cost: number) => bash(`echo ${cost} > cost; touch a b`);
    const task = await own.task(byRound(write('cost', 80), junk(90), write('cost', 70), junk(95)), FILES);
    const git = repository(task);
    const points = [
      'before-baseline',
      'after-measured',
      'after-round',
      'before-round_started',
      'drop-move',
      'round-half-settled',
      'before-round',
      'before-result',
    ];
    let reached = own.failAt(points[0]);
    await task.start([...LOWER, '--rounds', '4', '--worktree']);
    for (const next of [...points.slice(1), undefined]) {
      const { pid } = await reached;
      if (next) own.write(`${own.folder}/failpoints/${next}`, '');
      await kill(pid);
      if (next) reached = own.failAt(next);
    }
    expect(await task.wait()).toMatchObject({
      reason: 'improved',
      metric: { best: 70 },
      changedFiles: ['cost'],
      iterations: 8,
    });
    expect(outcomes(task)).toEqual(['kept', 'no_gain', 'kept', 'no_gain']);
    expect(git('log', '--format=%s', `dogged/${task.id}`)).toBe('Round 3: 80 → 70\nRound 1: 100 → 80\nStart');
    expect(git('-C', (await task.status()).workspace, 'status', '--porcelain')).toBe('');
  });
});

test('a ratchet whose worker is killed in mid-merge merges the rest', { tags: 'slow' }, async () => {
  const own = ownMachine();
  const task = await own.task(byRound(bash('echo 80 > cost; echo new > a; rm b')), { ...FILES, b: 'old' });
  const reached = own.failAt('merge-move');
  await task.start([...LOWER, '--rounds', '1']);
  await kill((await reached).pid);
  expect(await task.wait()).toMatchObject({ reason: 'improved', changedFiles: ['a', 'b', 'cost'] });
  await task.do('undo', '--yes');
  expect([task.has('a'), task.read('b'), task.read('cost'), task.entries('warning')]).toEqual([
    false,
    'old',
    '100',
    [],
  ]);
});

describe('rounds with no metric', () => {
  test('hand a task that is stuck, and then one whose check fails, to a fresh context', async () => {
    const circling = [plan('Look', 'Mend'), write('half', 1), ...Array(9).fill(bash('cat missing'))];
    const task = await machine.task(byRound(circling, [], write('whole', 1)));
    const result = await task.run(['--check', 'cat half whole', '--rounds', '3']);
    expect(result).toMatchObject({ stoppedBy: 'success', reason: 'checks_passed', changedFiles: ['half', 'whole'] });
    expect(opening(task, 3)).toMatch(
      /\nhalf\n.*you take over.*Round 1 failed: it went in circles\nIt changed half.*bash: cat missing \(failed: cat: missing.*Round 2 failed: a check fails.*cat: whole: No such file/s,
    );
    expect(opening(task, 3)).not.toContain('- plan');
    expect(task.model.last.messages).toHaveLength(4);
    expect((await task.do('status')).stdout).toMatch(/Round +3 of 3/);
  });

  test('end as the last of them does, share the limits, and do not outlast a give_up', async () => {
    const [failing, limited, blocked] = await Promise.all(
      [['No.'], ['No.'], [call('give_up', { reason: 'No key.' })]].map((script) => machine.task(script)),
    );
    const flags = ['--check', 'false', '--rounds', '2'];
    expect(
      await Promise.all([failing.run(flags), limited.run([...flags, '--max-turns', '6']), blocked.run(flags)]),
    ).toMatchObject([
      { reason: 'checks_failing', iterations: 8 },
      { reason: 'max_turns', iterations: 6 },
      { reason: 'blocked', iterations: 1 },
    ]);
  });
});
