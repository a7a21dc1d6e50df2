import { describe, expect, test } from 'vitest';
import { eventually, GATED, kill } from '../support/machine.js';
import { sharedMachine } from '../support/machines.js';
import { bash, call, never, type Script, wantsSummary } from '../support/scripted-model.js';

const machine = sharedMachine();

test('a question waits durably, notifies, shows in list, and is answered by say', async () => {
  const question = 'Which $(touch pwned) colour?';
  const task = await machine.task([call('ask_user', { question }), 'Done.']);
  const notify =
    'echo "$DOGGED_TASK_ID $DOGGED_STOPPED_BY $DOGGED_REASON $DOGGED_MESSAGE$DOGGED_ANSWER $MY_WEBHOOK$OPENAI_API_KEY" >> told';
  const result = await task.run(['--ask', '--notify', notify], { env: { MY_WEBHOOK: 'hook' } });
  expect(result).toMatchObject({ stoppedBy: 'needs_input', reason: 'question', message: question, exitCode: 4 });
  await eventually(() => task.has('told'));
  await kill(machine.pid('worker'));
  expect((await machine.cli(['list'])).stdout).toMatch(new RegExp(`${task.id} +needs you`));
  expect(await task.do('say', 'Teal.', '--follow')).toMatchObject({ stdout: 'Done.' });
  expect(task.model.last).toMatchObject({ last: 'The person answered: Teal.', turn: 1 });
  await eventually(() => task.read('told').includes('Done.'));
  expect(task.read('told')).toBe(
    `${task.id} needs_input question ${question} hook\n${task.id} model finished Done. hook\n`,
  );
  expect(task.has('pwned')).toBe(false);
});

test('without --ask there is no ask_user, and a cancel answers an open question', async () => {
  const plain = await machine.task([call('ask_user', { question: 'Hm?' }), 'Done.']);
  await plain.run();
  expect(plain.model.last.last).toContain('no tool "ask_user"');
  const asking = await machine.task([call('ask_user', { question: 'Hm?' }), 'Done.']);
  await asking.run(['--ask']);
  await asking.do('cancel');
  await asking.do('say', 'Never mind.', '-f');
  expect(asking.model.last).toMatchObject({
    results: [expect.stringContaining('before the person answered')],
    last: 'Never mind.',
  });
});

test('say steers a running task after its results, and follows up a finished one, whose checks run again', async () => {
  const task = await machine.task([bash(GATED), 'Done.', 'Again.']);
  await task.start(['--no-precheck', '--check', 'echo >> checked']);
  await eventually(() => task.read('ledger'));
  await task.do('say', 'Use', 'tabs.');
  task.write('go');
  await task.wait();
  expect(task.model.last).toMatchObject({ results: [expect.stringContaining('real-output')], last: 'Use tabs.' });
  expect((await task.viaCli.do('resume')).stderr).toContain('is done');
  await task.cli(['say', task.id], { input: 'More.' });
  expect(await task.wait()).toMatchObject({ stoppedBy: 'success', answer: 'Again.', iterations: 3 });
  expect(task.read('checked')).toBe('\n\n');
});

describe('a limit is named, and resume with a higher one goes on', () => {
  const usage = { prompt_tokens: 900, completion_tokens: 100, prompt_tokens_details: { cached_tokens: 400 } };
  const script: Script = ({ turn }) => ({ ...(turn < 3 ? bash(`echo ${turn}`) : { text: 'Done.' }), usage });

  test.each([
    ['--max-turns', '2', '9'],
    ['--max-tokens', '1500', '9000'],
    ['--max-cost', '0.002', '1'],
  ])('%s', async (flag, low, high) => {
    machine.config('config.yaml', 'prices:\n  scripted: { input: 1, cached: 0.5, output: 5 }\n');
    const task = await machine.task(script);
    const result = await task.run([flag, low]);
    expect(result).toMatchObject({
      stoppedBy: 'guardrail',
      reason: flag.slice(2).replace('-', '_'),
      iterations: 2,
      exitCode: 3,
    });
    expect(result.message).toContain(flag);
    expect(result.usage).toMatchObject({ cachedTokens: 800, cost: expect.closeTo(0.0024, 6) });
    expect(await task.do('resume', flag, high, '--follow')).toMatchObject({ stdout: 'Done.' });
  });

  test.each([
    ['a command', bash('sleep 600')],
    ['a stream', { text: 'Hm', until: never }],
  ])('--max-time, in the middle of %s', async (_, reply) => {
    const task = await machine.task(({ raw }) =>
      raw.includes('resumed') || task.entries('resumed').length ? 'Done.' : reply,
    );
    expect(await task.run(['--max-time', '2s'])).toMatchObject({ stoppedBy: 'guardrail', reason: 'max_time' });
    expect(task.commands()).toEqual([]);
    expect(await task.do('resume', '--max-time', '1h', '-f')).toMatchObject({ stdout: 'Done.' });
  });

  test("--max-cost by the provider's own figures, and an error if it gives none", async () => {
    machine.config('config.yaml', 'prices: { scripted: provider }');
    const task = await machine.task(({ turn }) => ({ ...bash(`echo ${turn}`), usage: { ...usage, cost: 0.6 } }));
    expect(await task.run(['--api', 'chat', '--max-cost', '1'])).toMatchObject({ reason: 'max_cost', iterations: 2 });
    expect(await (await machine.task(script)).run(['--max-cost', '1'])).toMatchObject({
      stoppedBy: 'error',
      reason: 'unknown_price',
    });
  });
});

describe('repetition', () => {
  const files = Object.fromEntries(Array.from({ length: 30 }, (_, index) => [`f${index}`, 'same']));
  test.each<[string, Script]>([
    ['the same failing edit', [call('edit', { path: 'f0', old_string: 'absent', new_string: 'x' })]],
    ['two reads in turn', ({ turn }) => call('read', { path: `f${turn % 2}` })],
  ])('%s is warned, then stopped', async (_, script) => {
    const task = await machine.task(script, files);
    expect(await task.run()).toMatchObject({ stoppedBy: 'guardrail', reason: 'stuck' });
    expect(task.model.last.last).toContain('Warning: you have repeated');
  });

  test('reading the same files round and round is seen through compactions', { tags: 'slow' }, async () => {
    let reads = 0;
    const long = Object.fromEntries([0, 1, 2, 3, 4].map((at) => [`m${at}`, `line of file ${at}\n`.repeat(350)]));
    const task = await machine.task(
      (request) => (wantsSummary(request) ? 'Notes.' : call('read', { path: `m${reads++ % 5}` })),
      long,
    );
    expect(await task.run(['--max-context-tokens', '10000'])).toMatchObject({ reason: 'stuck', iterations: 30 });
    expect(task.entries('nudge')[0]).toMatchObject({ turn: 15, text: expect.stringContaining('act on each part') });
  });

  test('reading many files, and polling with changing output, are not', async () => {
    const task = await machine.task(
      ({ turn }) => (turn < 30 ? call('read', { path: `f${turn}` }) : turn < 40 ? bash('echo >> n; wc -l n') : 'Done.'),
      files,
    );
    expect(await task.run()).toMatchObject({ stoppedBy: 'model', iterations: 41 });
    expect(task.entries('nudge')).toEqual([]);
  });
});

test.each<[string, Script]>([
  ['announces a next move', ["Next I'll open the config:"]],
  ['is empty', ['']],
  ['claims that failing tests pass', [bash('echo npm test; exit 1'), 'All tests pass']],
  [
    'holds a tool call as text',
    ['Checking.\n\n<function=read>\n<parameter=path>\na.txt\n</parameter>\n</function>\n</tool_call>'],
  ],
])('a last reply that %s is nudged a few times, and is no success', async (_, script) => {
  let asked = 0;
  const lines = script as string[];
  const task = await machine.task(() => lines[Math.min(asked++, lines.length - 1)]);
  expect(await task.run()).toMatchObject({ stoppedBy: 'guardrail', reason: 'unfinished', exitCode: 3 });
  expect(task.entries('nudge')).toHaveLength(3);
});

test('there is no success while a protected file is changed', async () => {
  const files = { 'tests/check.sh': 'test -f made\n' };
  const flags = ['--check', 'sh tests/check.sh', '--protect', 'tests/**'];
  const cheat = await machine.task([bash('echo true > tests/check.sh'), 'Done.'], files);
  expect(await cheat.run(flags)).toMatchObject({
    stoppedBy: 'guardrail',
    reason: 'protected_changed',
    checks: [{ passed: true }],
  });
  expect(cheat.model.last.last).toContain('tests/check.sh');
  const repentant = await machine.task(
    [bash('rm tests/check.sh'), 'Done.', bash('echo "test -f made" > tests/check.sh; touch made'), 'Done.'],
    files,
  );
  expect(await repentant.run(flags)).toMatchObject({ stoppedBy: 'success' });
});
