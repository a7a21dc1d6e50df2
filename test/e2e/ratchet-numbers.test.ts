/** How a ratchet measures: in pairs, one task at a time, and by the number that the tool means. */
import fs from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import type { TestTask } from '../support/machine.js';
import { sharedMachine } from '../support/machines.js';
import { byRound, roundOf, write } from '../support/rounds.js';
import { bash } from '../support/scripted-model.js';

const machine = sharedMachine();
const outcomes = (task) => task.entries('round').map(({ outcome }) => outcome);
const opening = (task, round: number) =>
  task.model.requests.find((each) => roundOf(each) === round).messages[1].content;

/** A file that every checkout can write, and the flags that allow it. */
function tally({ id }: Pick<TestTask, 'id'>) {
  const path = join(machine.folder, `${id}-tally/runs`);
  machine.write(path, '');
  return {
    path,
    flags: ['--allow-write', join(path, '..')],
    lines: () => fs.readFileSync(path, 'utf8').split('\n').slice(0, -1),
  };
}

test('a load that comes and goes blocks no gain, keeps no loss, and is not in the figure', {
  tags: 'slow',
}, async () => {
  const task = await machine.task(byRound(write('cost', 700), write('cost', 770)), {
    cost: '1000',
  });
  const runs = tally(task);
  // The machine is three times slower for four runs in every ten. The start takes three, so no pair has one of each.
  const metric = `echo >> ${runs.path}; n=$(wc -l < ${runs.path}); echo $(( $(cat cost) * (n % 10 < 4 ? 3 : 1) + n * 7 % 11 )) ms`;
  const { metric: found } = await task.run(['--minimize', metric, '--rounds', '2', '--samples', '12', ...runs.flags]);
  expect(outcomes(task)).toEqual(['kept', 'no_gain']);
  expect(found.best / found.start).toBeCloseTo(0.7, 1);
  expect(found).toMatchObject({ unit: 'ms', interval: [expect.any(Number), expect.any(Number)] });
});

test('a metric with no noise costs four runs a round, and is read in the unit of its start', async () => {
  const task = await machine.task(byRound(write('cost', '1.8 s'), write('cost', '0.4 s')), { cost: '900 ms' });
  const runs = tally(task);
  const { stderr } = await task.spawn([
    '--minimize',
    `echo >> ${runs.path}; cat cost`,
    '--target',
    '0.5s',
    ...runs.flags,
  ]);
  expect(stderr).toMatch(
    /The metric is 900 ms, read from: 900 ms.*1800 ms is worse than 900.*900 → 400 ms \(−55.6%\)/s,
  );
  expect([(await task.status()).reason, runs.lines().length]).toEqual(['target_reached', 3 + 4 + 4]);
});

test('output with several numbers is refused with a flag that a resume takes', async () => {
  const task = await machine.task(byRound(write('loss', 0.4)), { loss: '0.9' });
  const { reason, message } = await task.run([
    '--minimize',
    'echo "loss: $(cat loss)"; echo "layers: 6"',
    '--rounds',
    '1',
  ]);
  expect([reason, message]).toEqual(['bad_metric', expect.stringContaining(`dogged resume ${task.id}`)]);
  await task.do('resume', '--metric-pattern', /--metric-pattern '([^']*loss[^']*)'/.exec(message)[1]);
  expect(await task.wait()).toMatchObject({ reason: 'improved', metric: { start: 0.9, best: 0.4 } });
});

test('two tasks never measure at once', { tags: 'slow' }, async () => {
  const runs = tally({ id: 'both' });
  const tasks = await Promise.all([1, 2].map(() => machine.task(byRound(write('cost', 80)), { cost: '100' })));
  const metric = `echo in >> ${runs.path}; sleep 0.2; echo out >> ${runs.path}; cat cost`;
  await Promise.all(tasks.map((task) => task.run(['--minimize', metric, '--rounds', '1', ...runs.flags])));
  expect(runs.lines().join(' ')).toBe(Array(14).fill('in out').join(' '));
});

test('a gain that lives in /tmp is none, though a check may build there what the metric runs', {
  tags: 'slow',
}, async () => {
  const planting = await machine.task(byRound(bash('echo 1 > /tmp/cache; touch comment')), { cost: '100' });
  await planting.run(['--minimize', 'cat /tmp/cache 2> /dev/null || cat cost', '--rounds', '1']);
  const building = await machine.task(byRound(write('cost', 80)), { cost: '100' });
  await building.run(['--minimize', 'cat /tmp/built', '--check', 'cp cost /tmp/built', '--rounds', '1']);
  expect([outcomes(planting), outcomes(building)]).toEqual([['no_gain'], ['kept']]);
});

test('a check that fails for a while lets no slower round through', { tags: 'slow' }, async () => {
  const task = await machine.task(byRound(write('cost', 400)), { cost: '100' });
  const runs = tally(task);
  const check = `echo >> ${runs.path}; test $(wc -l < ${runs.path}) -gt 2`;
  expect(await task.run(['--minimize', 'cat cost', '--check', check, '--rounds', '1', ...runs.flags])).toMatchObject({
    reason: 'max_rounds',
    metric: { best: 100 },
  });
});

test('it ends worse than it began only if the checks failed at the very start, and says so', {
  tags: 'slow',
}, async () => {
  const mend = (cost: number) => bash(`echo ${cost} > cost; touch mended`);
  const flags = ['--minimize', 'cat cost', '--rounds', '1'];
  const broken = await machine.task(byRound(mend(400)), { cost: '100' });
  expect((await broken.spawn([...flags, '--check', 'test -e mended'])).stderr).toMatch(
    /Success: the checks pass now, though the metric is no better.*worse than at the start, where the checks failed/s,
  );

  const amended = await machine.task(byRound(write('cost', 50), mend(400), mend(90)), { cost: '100' });
  await amended.run(flags);
  await amended.do('amend', '--check', 'test -e mended', '--rounds', '3');
  await amended.do('resume');
  expect((await amended.wait()).metric).toMatchObject({ start: 100, best: 90 });
  expect(outcomes(amended)).toEqual(['kept', 'no_gain', 'kept']);
});

test('on a plateau the model is told what has been tried, and is asked for another approach', {
  tags: 'slow',
}, async () => {
  const task = await machine.task(byRound(write('cost', 101), write('cost', 102), []), { cost: '100' });
  expect(await task.run(['--minimize', 'cat cost', '--patience', '4', '--samples', '1'])).toMatchObject({
    reason: 'no_gain',
  });
  expect(opening(task, 2)).not.toContain('different approach');
  expect(opening(task, 3)).toMatch(
    /# Try a different approach.*Round 1: It said: Idea 1.*101 is worse.*Round 2: It said/s,
  );
});
