/** @module-tag slow */
import fs from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { eventually, GATED, kill, outcome, ROOT } from '../support/machine.js';
import { sharedMachine } from '../support/machines.js';
import { bash, call, calls, plan } from '../support/scripted-model.js';

const machine = sharedMachine();
const library = (actions: Record<string, object | string>) =>
  Object.fromEntries(
    Object.entries(actions).map(([name, action]) => [
      `.dogged/actions/${name}.yaml`,
      typeof action === 'string' ? action : JSON.stringify({ description: name, ...action }),
    ]),
  );

test('inputs are validated and passed as data, and a payload is recovered from the output', async () => {
  const note = `"; touch pwned; $(touch pwned) '\n`;
  const task = await machine.task(
    [
      calls(
        ['publish', { note }],
        ['publish', { note: 'x', times: 'often' }],
        ['sum', { numbers: [1, 2] }],
        ['local', {}],
        ['failing', {}],
      ),
      'Done.',
    ],
    library({
      publish: {
        parameters: { note: 'string', times: { type: 'integer', default: 2 }, COLOUR: { required: false } },
        run: String.raw`printf %s "$note" > note; printf '\033[1m[info]\033[0m [1] up\n{"times": %s, "colour": "%s"}\n[done]' "$times" "$COLOUR"`,
      },
      sum: {
        parameters: { numbers: { type: 'array', items: { type: 'number' } } },
        python: 'print("total", sum(numbers), inputs)',
      },
      local: { run: 'echo any', platforms: { linux: { run: 'echo linux' }, darwin: 'echo darwin' } },
      failing: { run: 'echo why; echo {}; exit 2' },
      broken: 'description: x\nrun: a\nrnu: b\n',
    }),
  );
  const { stderr } = await task.spawn([], { env: { COLOUR: 'from-the-shell' } });
  expect(task.model.last.results).toEqual([
    '{"times":2,"colour":""}',
    expect.stringContaining('times: Invalid input: expected number'),
    "total 3 {'numbers': [1, 2]}\n[exit code 0]",
    'linux\n[exit code 0]',
    'why\n{}\n[exit code 2]',
  ]);
  expect([task.read('note'), task.has('pwned')]).toEqual([note, false]);
  expect(stderr).toMatch(/Warning: Action skipped: .*broken.yaml:3: rnu/);
  const listed = await task.cli(['actions']);
  expect(listed).toMatchObject({
    exitCode: 1,
    stdout: expect.stringContaining('publish(note, times?, COLOUR?)'),
    stderr: expect.stringContaining('broken.yaml:3'),
  });
});

test('a divisible action resumes at its unfinished child, and the history has each run once', async () => {
  const task = await machine.task(
    [
      plan('Ship it'),
      call('ship', { env: 'prod' }),
      calls(['strict', {}], ['lenient', {}]),
      call('finish_step', { step: 1 }),
      'Done.',
    ],
    library({
      build: { run: `echo build >> ledger; echo '{"version": "1.2"}'` },
      upload: {
        parameters: { version: 'string' },
        run: `${GATED}; echo $env $version; echo "$DOGGED_OUTPUTS" > outputs`,
      },
      ship: { parameters: { env: 'string' }, steps: ['build', 'upload'] },
      fail: { run: 'exit 1' },
      strict: { steps: ['fail', 'build'] },
      lenient: { steps: [{ action: 'fail', continue_on_error: true }, 'build'] },
    }),
  );
  await task.start();
  await eventually(() => task.read('ledger').includes('started'));
  expect(
    (await machine.json('history', task.id, '--limit', '1')).map(({ name, status }) => `${name} ${status}`),
  ).toEqual(['ship running', 'build success', 'upload running']);
  await kill(machine.pid('worker'));
  task.write('go');
  const { events } = outcome(await task.do('attach', '--json'));

  const [, shipped, strict, lenient] = task.model.last.results;
  expect(JSON.parse(shipped)).toEqual({ build: { version: '1.2' }, upload: 'so-far\nreal-output\nprod 1.2' });
  expect(task.read('outputs')).toBe('{"build":{"version":"1.2"}}\n');
  expect([strict, lenient]).toEqual([
    expect.stringContaining('Not run: build.'),
    expect.stringContaining('"build":{"version"'),
  ]);
  expect(task.read('ledger')).toBe('build\nstarted\nbuild\n');
  expect(events.find(({ type, name }) => type === 'action' && name === 'strict')).toMatchObject({
    display: 'error: strict',
  });

  const history = await machine.json('history', task.id);
  expect(history.map(({ name, status, parent }) => `${parent ? '  ' : ''}${name} ${status}`)).toEqual([
    'finish_step success',
    'lenient error',
    '  fail error',
    '  build success',
    'strict error',
    '  fail error',
    'ship success',
    '  build success',
    '  upload success',
    'plan success',
  ]);
  expect(history[8]).toEqual({
    runId: `${task.id}/2.1.2`,
    parent: `${task.id}/2.1`,
    task: task.id,
    name: 'upload',
    type: 'atomic',
    status: 'success',
    display: 'upload: version=1.2',
    step: 1,
    inputs: { version: '1.2' },
    outputs: 'so-far\nreal-output\nprod 1.2',
    observation: null,
    startedAt: expect.stringMatching(/Z$/),
    endedAt: expect.stringMatching(/Z$/),
  });
  expect((await machine.cli(['history', '--limit', '2'])).stdout).toMatch(
    /^.* success +finish_step.*\n.* error +lenient.*\n.* error {7}fail.*\n.*build.*$/,
  );
});

test('an observer is asked until it knows, across a kill, and its verdict is the outcome', async () => {
  const observed = (observer: object) => ({
    run: `echo ran >> ledger; echo '{"id": 7}'`,
    observer: { every_s: 0.1, ...observer },
  });
  const task = await machine.task(
    [calls(['live', {}], ['refused', {}], ['tired', {}], ['late', {}], ['snake', {}]), 'Done.'],
    library({
      live: observed({ run: 'echo "$DOGGED_OUTPUT" >> tries; test -e go || exit 75; echo is-live', max_tries: 500 }),
      refused: observed({ run: 'echo rolled back; exit 1' }),
      tired: observed({ python: 'message = "pending"', max_tries: 2 }),
      late: observed({ run: 'sleep 600', timeout_s: 0.3 }),
      snake: observed({
        python:
          'import os\nseen = os.path.exists("once")\nopen("once", "w")\nassert seen\nsuccess, message = True, f"id {output[\'id\']}"',
      }),
    }),
  );
  await task.start();
  await eventually(() => task.entries('observation').length > 1);
  await kill(machine.pid('worker'));
  task.write('go');
  await task.wait();
  expect(task.model.last.results.map((result) => result.replace('{"id":7}\nIts observer ', ''))).toEqual([
    'confirms that it worked: is-live',
    'says that it failed: rolled back',
    'timed out: Still not confirmed after 2 tries. The last try said:\npending',
    expect.stringContaining('timed out: Still not confirmed after 0.3 s'),
    'confirms that it worked: id 7',
  ]);
  expect([task.read('ledger'), task.read('tries').slice(0, 9), task.model.requests.length]).toEqual([
    'ran\n'.repeat(5),
    '{"id":7}\n',
    2,
  ]);
  expect(
    (await machine.json('history', task.id)).map(({ status, observation }) => `${status} ${observation.verdict}`),
  ).toEqual(['success pass', 'error timed_out', 'error timed_out', 'error fail', 'success pass']);
  const { events } = await machine.temporal('workflow', 'show', '-w', task.id);
  expect(events.some(({ eventType }) => eventType === 'EVENT_TYPE_TIMER_FIRED')).toBe(true);
});

test('an observer settles an outcome that a crash left unknown, and a cancel leaves no run open', async () => {
  const task = await machine.task(
    [call('seen', {}), call('both', {})],
    library({
      seen: { run: GATED, observer: { run: 'test -e ledger' } },
      pending: { run: 'true', observer: { run: 'exit 75', every_s: 30 } },
      both: { steps: ['pending', 'seen'] },
    }),
  );
  await task.start();
  await eventually(() => task.read('ledger'));
  await kill(task.supervisor);
  await eventually(() => task.entries('observation').length > 0);
  await task.do('cancel');
  expect((await machine.json('history', task.id)).map(({ name, status }) => `${name} ${status}`)).toEqual([
    'both cancelled',
    'pending cancelled',
    'seen success',
  ]);
});

test("a step's check may say not yet too, and events name the step", async () => {
  const task = await machine.task([
    plan({ title: 'Go live', check: 'test -e once || { touch once; exit 75; }' }),
    call('finish_step', { step: 1 }),
    'Done.',
  ]);
  const { events, iterations } = await task.run();
  expect(iterations).toBe(3);
  expect(events.filter(({ type }) => type === 'observation' || type === 'check')).toMatchObject([
    { display: expect.stringContaining('not yet (try 1)'), planStep: { number: 1, title: 'Go live' } },
    { passed: true },
  ]);
});

test('an action runs by hand with no model, and the model is asked only for inputs that are missing', async () => {
  const task = await machine.task(
    [call('greet', { name: 'ignored', times: 3 })],
    library({
      greet: { parameters: { name: 'string', times: 'integer' }, run: 'echo "$name x$times:"; test $times != 0' },
    }),
  );
  const byHand = (...args: string[]) =>
    task.cli(['actions', 'run', 'greet', ...args], { env: { OPENAI_API_KEY: undefined, OPENAI_BASE_URL: undefined } });
  expect(await byHand('name=a=b', 'times=2')).toMatchObject({ exitCode: 0, stdout: 'a=b x2:' });
  expect(await byHand('{"name": "c", "times": 0}')).toMatchObject({
    exitCode: 1,
    stderr: expect.stringContaining('exit code 1'),
  });
  expect(await byHand('name=a', 'times=many')).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('times') });
  expect(await byHand('nmae=a')).toMatchObject({ exitCode: 2, stderr: expect.stringContaining('no input "nmae"') });
  expect(await task.cli(['actions', 'run', 'greet', 'name=given'])).toMatchObject({ exitCode: 0, stdout: 'given x3:' });
  expect(task.model.requests).toMatchObject([{ body: { tool_choice: { function: { name: 'greet' } } } }]);
});

test('the deploy example: CI rejects the site, the model reads why and fixes it, and waiting calls no model', async () => {
  const task = await machine.task([
    call('release', { note: 'first' }),
    ({ last }) => bash(`sed -i s/${/broken link to ([\w.]+)/.exec(last)?.[1]}/about.html/ site/index.html`),
    call('release', { note: 'fixed' }),
    'Live.',
  ]);
  fs.cpSync(join(ROOT, 'examples/deploy'), task.workspace, { recursive: true });
  const result = await task.run(['--check', 'test -f .ci/live/index.html', '--protect', 'ci.sh'], {
    env: { CI_SECONDS: '1' },
  });
  expect(result).toMatchObject({ stoppedBy: 'success', iterations: 4 });
  expect(task.read('.ci/live/NOTE')).toBe('fixed\n');
  expect(JSON.parse(task.model.last.last)).toEqual({ count_pages: { pages: 2 }, deploy: { build: 2 } });
});
