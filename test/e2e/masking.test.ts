import { describe, expect, test } from 'vitest';
import { Dogged } from '../../src/client.js';
import { eventually } from '../support/machine.js';
import { sharedMachine } from '../support/machines.js';
import { bash, call, type Reply, type Request } from '../support/scripted-model.js';

const machine = sharedMachine();
const WIDE = ['--no-plan', '--max-context-tokens', '200000'];
const noisy = (turn: number) => bash(`echo output-${turn}-of; seq 1000 3399`);
const hasOutput = ({ raw }: Request, turn: number) => raw.includes(`"output-${turn}-of\\n1000`);
const isAside = ({ last }: Request) => last.startsWith('Pause the task');

/** Replies by count, since a summary takes turns out of the conversation. */
function counting(
  turns: number,
  reply: (turn: number) => Reply,
  summary: (request: Request) => Reply | string = () => 'THE NOTES',
) {
  let turn = 0;
  return (request: Request) =>
    isAside(request) || !request.body.tools ? summary(request) : ++turn <= turns ? reply(turn) : 'Done.';
}

describe('old output', () => {
  test('gives way to a pointer in batches, and can be read again, after a restart too', async () => {
    const again = ({ results }: Request) => call('read', { path: /output:[\d.]+/.exec(results[1])?.[0] });
    const task = await machine.task([
      bash('echo short'),
      ...Array.from({ length: 24 }, (_, at) => noisy(at + 2)),
      'Done.',
      again,
      call('read', { path: 'output:999.1' }),
      'Done.',
    ]);
    await task.run(WIDE);
    const { requests, last } = task.model;
    const rewrites = requests.filter(
      ({ messages }, at) =>
        at > 0 && !JSON.stringify(messages).startsWith(JSON.stringify(requests[at - 1].messages).slice(0, -1)),
    );
    expect([rewrites.length, task.entries('masked').length]).toEqual([1, 1]);
    expect(last.results.slice(0, 2)).toEqual([
      'short\n[exit code 0]',
      '[Old output. To see it, read the path output:2.1]',
    ]);
    for (const request of requests.slice(12)) expect(hasOutput(request, request.turn - 9)).toBe(true);

    await task.do('say', 'Look again.');
    await task.wait();
    expect(task.model.last.results.slice(-2)).toEqual([
      task.entries('action')[1].output,
      expect.stringContaining('is not kept'),
    ]);
  });

  test.each([['--keep-output'], ['--tools=bash']])('stays with %s', { tags: 'slow' }, async (flag) => {
    const task = await machine.task(counting(25, noisy));
    await task.run([...WIDE, flag]);
    expect(hasOutput(task.model.last, 1)).toBe(true);
  });

  test("stays if it holds the person's answer, or instructions", { tags: 'slow' }, async () => {
    const answer = 'Leave preload.js alone. '.repeat(30);
    const first = [call('ask_user', { question: 'How?' }), bash('ls sub; seq 500')];
    const task = await machine.task(
      counting(27, (turn) => first[turn - 1] ?? noisy(turn)),
      { 'sub/AGENTS.md': 'RULE OF SUB' },
    );
    await task.run([...WIDE, '--ask']);
    await task.do('say', answer);
    await task.wait();
    expect(task.model.last.results.slice(0, 3)).toEqual([
      expect.stringContaining(answer.trim()),
      expect.stringContaining('RULE OF SUB'),
      expect.stringContaining('Old output'),
    ]);
  });
});

describe.each([
  ['messages', 'claude-opus-5-5'],
  ['responses', 'gpt-6.1-sol'],
])('the cache of %s', { tags: 'slow' }, (api, model) => {
  const flags = ['--no-plan', '--api', api, '--model', model];
  const wordy = (turn: number) => ({ ...noisy(turn), text: 'word '.repeat(200) });

  test('keeps what earlier batches masked, and serves the request for a summary', async () => {
    const task = await machine.task(counting(110, wordy));
    expect(await task.run(flags)).toMatchObject({ stoppedBy: 'model' });
    const turns = task.entries('turn');
    const afterBatches = task
      .entries('masked')
      .filter(({ seq }) => seq < task.entries('compaction')[0].seq)
      .map(({ seq }) => turns.find((turn) => turn.seq > seq).usage.cachedTokens);
    expect(afterBatches[1] - afterBatches[0]).toBeGreaterThan(3000);

    const [{ usage, summary, seq }] = task.entries('compaction');
    expect([summary, usage.cachedTokens]).toEqual([
      'THE NOTES',
      turns.findLast((turn) => turn.seq < seq).usage.inputTokens,
    ]);
    const next = task.model.requests[task.model.requests.findIndex(isAside) + 1];
    expect([next.turn, next.messages[1].content]).toEqual([10, expect.stringContaining('THE NOTES')]);
  });

  test('is given up for a request with no tools, if the model works on instead of summarising', async () => {
    const task = await machine.task(
      counting(6, wordy, (request) => (isAside(request) ? bash('touch ran') : 'PLAIN NOTES')),
    );
    await task.run(flags);
    await new Dogged({ env: machine.env }).task(task.id).compact();
    await eventually(() => task.entries('compaction').length > 0);
    expect([task.model.requests.filter(isAside).length, task.has('ran')]).toEqual([1, false]);
    expect(task.entries('compaction')).toMatchObject([{ summary: 'PLAIN NOTES' }]);
  });
});
