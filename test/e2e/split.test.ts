/** With --split the model writes the backlog, and the reviewer holds the whole against the goal. */
import fs from 'node:fs';
import { afterEach, describe, expect, test } from 'vitest';
import { standIns } from '../support/agent-stand-in.js';
import { byItem, itemOf, statesIn } from '../support/backlog.js';
import { eventually, kill } from '../support/machine.js';
import { sharedMachine } from '../support/machines.js';
import { repository, write } from '../support/rounds.js';
import { bash, call, calls, gate, never, type Request, verdict } from '../support/scripted-model.js';

const machine = sharedMachine({ viaCli: true });
afterEach(() => machine.config('config.yaml', ''));
const slow = { tags: ['slow'] };

const makes = (id: string, more = {}) => ({ id, goal: `Make ${id}`, check: `test -e ${id}`, ...more });
const list = (...items: object[]) => call('write_items', { items });
const offered = ({ body }: Request) => body.tools?.map((tool) => tool.function.name) ?? [];
const isSplitter = (request: Request) => offered(request).some((name) => name.endsWith('write_items'));
const isOfWhole = ({ raw }: Request) => raw.includes('# How the work was done');
const listOf = (task) => `${task.folder}/backlog.yaml`;
const rowsOf = async (task) => (await task.status()).items;

/** The splitter has a line for each turn. By default an item writes a file that is named after it. */
async function splitTask(lines, items = byItem((item) => [write(item, 1)]), files = {}) {
  const task = await machine.task((request) => {
    if (!isSplitter(request)) return (items as (request: Request) => string)(request);
    const line = lines[request.turn] ?? 'Split.';
    return typeof line === 'function' ? line(request) : line;
  }, files);
  return Object.assign(task, { git: repository(task) });
}

/** Each review of the whole has its lines, and the last review's repeat. An item's review accepts. */
function reviewWholeWith(task, ...reviews) {
  let number = -1;
  task.model.reviewWith((request: Request) => {
    if (!isOfWhole(request)) return verdict(true);
    if (request.turn === 0) number++;
    const lines = [reviews[Math.min(number, reviews.length - 1)]].flat();
    const line = lines[Math.min(request.turn, lines.length - 1)];
    return typeof line === 'function' ? line() : line;
  });
}

describe('--split', () => {
  test('has a reader write the list, lands it, and makes items of what the whole lacks', slow, async () => {
    machine.config('config.yaml', 'deny_commands: [curl]\n');
    const task = await splitTask(
      [
        calls(['bash', { command: 'cat old; touch spoilt' }], ['write', { path: 'spoilt', content: '' }]),
        'Nothing to split.',
        list(makes('a', { after: ['b'] }), makes('b', { after: ['a'] })),
        list(makes('a', { check: 'curl -s localhost' })),
        list(makes('b', { after: ['a'], goal: 'Make b, as on http://b.invalid' }), makes('a')),
      ],
      byItem((item) => [bash(`echo new > old; echo ${item} > ${item}`)]),
      { old: 'was\n' },
    );
    reviewWholeWith(
      task,
      [
        calls(['read', { path: 'old', old: true }], ['read', { path: 'b' }], ['bash', { command: 'cat a b' }]),
        verdict(false, 'c is missing'),
      ],
      verdict(true),
    );
    const result = await task.run(['--split']);
    expect(result).toMatchObject({ exitCode: 0, stoppedBy: 'success', evidence: { review: { verdict: 'accepted' } } });
    expect(task.git('log', '--reverse', '--format=%s', `main..dogged/${task.id}`)).toBe(
      'Make a\nMake b, as on http://b.invalid\nc is missing',
    );
    expect(await rowsOf(task)).toMatchObject([
      { id: 'b', origin: 'split', proof: 'tested' },
      { id: 'a', origin: 'split', proof: 'tested' },
      { id: 'finding-1-1', origin: 'review', proof: 'reviewed' },
    ]);

    const splitter = task.model.requests.findLast(isSplitter) as Request;
    expect(offered(splitter)).toEqual(['bash', 'read', 'give_up', 'write_items']);
    expect(splitter.results).toEqual([
      expect.stringMatching(/^was\n.*Read-only/s),
      expect.stringContaining('There is no tool "write"'),
      expect.stringContaining('a cycle, in which no item can start: a after b after a'),
      expect.stringContaining('deny list'),
      expect.stringContaining('accepted'),
    ]);
    expect(splitter.raw).toContain('no list has been accepted');
    const worker = task.model.requests.find((request) => itemOf(request) === 'b') as Request;
    expect([offered(worker).includes('write_items'), worker.raw.includes(task.goal)]).toEqual([false, true]);
    expect(fs.readFileSync(`${task.folder}/settings.json`, 'utf8')).not.toContain('b.invalid');

    const [first, looked, second] = task.model.reviews.filter(isOfWhole);
    expect(first.messages[1].content).toMatch(/# Goal\nDo the thing.*\+a\n.*\+b\n.*-was\n\+new/s);
    expect(looked.results).toEqual(['1\twas', '1\tb', expect.stringMatching(/^a\nb\n/)]);
    expect([second.turn, second.messages[1].content]).toEqual([0, expect.stringMatching(/refused.*c is missing/s)]);
    expect(result.usage.outputTokens).toBe([...task.model.requests, ...task.model.reviews].length * 10);
    expect(result.events).toContainEqual(expect.objectContaining({ subject: `2 items, in ${listOf(task)}` }));
  });

  test('with --approve waits before any work, while the person edits the list or sends it back', slow, async () => {
    const task = await splitTask(
      [list(makes('a')), list(makes('b')), list(makes('c'), makes('d'))],
      byItem(() => ['It is there already.']),
    );
    machine.config('config.yaml', 'deny_commands: [curl]\n');
    const held = await task.run(['--split', '--approve', 'writes', '--no-review']);
    expect(held).toMatchObject({ stoppedBy: 'needs_input', reason: 'approval' });
    expect(held.message).toContain(listOf(task));
    expect(held.approval.text).toContain('model_check: test -e a');

    fs.appendFileSync(listOf(task), '  - Write the docs\n');
    await task.do('deny', 'Too coarse');
    expect((await task.wait()).approval.text).toContain('Make b');
    expect(task.model.last.last).toMatch(/Too coarse.*Write the docs/s);
    await task.do('say', 'Do c and d');
    expect((await task.wait()).approval.text).toContain('Make d');
    expect(task.model.requests.every(isSplitter)).toBe(true);

    const edited =
      'items:\n  - {id: c, goal: Look at c, model_check: ["true", curl -s localhost]}\n  - {id: e, goal: Look, check: "true"}\n';
    fs.writeFileSync(listOf(task), edited);
    await task.do('approve');
    expect(await task.wait()).toMatchObject({ exitCode: 0 });
    // The model's check passed before any work, so it proves nothing. The person's is theirs to trust.
    expect((await rowsOf(task)).map(({ id, proof }) => [id, proof])).toEqual([
      ['c', undefined],
      ['e', 'checked'],
    ]);
    expect(task.entries('warning')).toMatchObject([{ message: expect.stringContaining('checks of c are denied') }]);
    expect([fs.readFileSync(listOf(task), 'utf8'), task.model.reviews]).toEqual([edited, []]);
  });

  test('is no success while the reviewer gives no verdict or still refuses, and can be resumed', slow, async () => {
    const task = await splitTask([list(makes('a'))]);
    reviewWholeWith(task, 'I have no view.');
    const started = await task.spawn(['-d', '--split', '--check', 'cat a']);
    expect(started.stderr).toContain(listOf(task));
    expect(await task.wait()).toMatchObject({
      stoppedBy: 'guardrail',
      reason: 'unproven',
      message: expect.stringContaining('no verdict on the whole'),
    });

    expect(task.model.requests[0].raw).toMatch(/This one fails now: cat a.*No such file/);

    reviewWholeWith(task, verdict(false, 'Still wrong'));
    await task.do('resume');
    const refused = await task.wait();
    expect(refused).toMatchObject({ reason: 'unproven', message: expect.stringContaining('Still wrong') });
    expect(Object.keys(statesIn(refused))).toEqual(['a', 'finding-1-1', 'finding-2-1', 'finding-3-1']);

    reviewWholeWith(task, verdict(true));
    await task.do('resume');
    const { exitCode, usage } = await task.wait();
    expect([exitCode, usage.outputTokens]).toEqual([0, [...task.model.requests, ...task.model.reviews].length * 10]);
  });

  test('goes on from a splitter that gave up, reached the limit or was cancelled', slow, async () => {
    let isStalled = true;
    const task = await splitTask([
      call('give_up', { reason: 'Which one?' }),
      call('read', { path: '.' }),
      () => (isStalled ? never : list(makes('a'))),
    ]);
    expect(await task.run(['--split', '--no-review', '--max-tokens', '100000'])).toMatchObject({
      reason: 'blocked',
      message: 'The goal was not split into items. Which one?',
    });
    const { usage } = await task.status();
    await task.do('amend', '--max-tokens', `${usage.totalTokens + 1}`);
    await task.do('say', 'The first');
    expect(await task.wait()).toMatchObject({ reason: 'max_tokens' });
    expect(task.model.last.raw).toContain('The first');

    await task.do('resume', '--max-tokens', 'none');
    await eventually(() => task.model.last.turn === 2);
    await task.do('cancel');
    isStalled = false;
    await task.do('resume');
    expect(await task.wait()).toMatchObject({ exitCode: 0, items: [{ id: 'a', state: 'landed' }] });
  });

  test('survives a kill as the splitter is made, as the list is written and as findings are added', slow, async () => {
    const [toWrite, toRefuse] = [gate(), gate()];
    const task = await splitTask([() => toWrite.opened.then(() => list(makes('a')))]);
    reviewWholeWith(task, () => toRefuse.opened.then(() => verdict(false, 'One', 'Two')), verdict(true));
    const made = machine.failAt('own-task-made');
    const started = task.start(['--split']);
    await kill((await made).pid);
    await started;
    for (const [point, { open }] of [
      ['list-written', toWrite],
      ['findings-added', toRefuse],
    ] as const) {
      const reached = machine.failAt(point);
      open();
      await kill((await reached).pid);
    }
    const result = await task.wait();
    expect([result.exitCode, Object.keys(statesIn(result))]).toEqual([0, ['a', 'finding-1-1', 'finding-1-2']]);
    expect(task.model.reviews.filter(isOfWhole)).toHaveLength(2);
  });

  test('reviews the whole anew if an item lands during its review', slow, async () => {
    const task = await splitTask([list(makes('a'))]);
    reviewWholeWith(task, () => never, verdict(true));
    await task.start(['--split']);
    await eventually(() => task.model.reviews.some(isOfWhole));
    await task.do('amend', '--add', 'One more');
    expect(await task.wait()).toMatchObject({ exitCode: 0, changedFiles: ['1', 'a'] });
    expect(task.model.reviews.findLast(isOfWhole)?.raw).toContain('One more');
  });

  test('works through an agent, and in a folder below the top of the repository', slow, async () => {
    const task = await splitTask(
      [list(makes('a'))],
      ({ turn }) => (turn === 0 ? bash('echo new > old; touch a') : 'Done.'),
      { 'app/old': 'was\n' },
    );
    reviewWholeWith(task, [calls(['read', { path: 'old', old: true }], ['diff', { path: 'old' }]), verdict(true)]);
    const { env } = standIns(machine, { url: task.model.url });
    expect(await task.run(['--split', '--agent', 'claude', '-C', 'app'], { env })).toMatchObject({ exitCode: 0 });
    expect(task.model.reviews.at(-1)?.results).toEqual(['1\twas', expect.stringContaining('-was\n+new')]);
  });

  test('is refused with a list of its own, and outside a repository', async () => {
    const task = await machine.task([]);
    const refusals = await Promise.all([task.spawn(['--split', '--backlog', 'a.md']), task.spawn(['--split'])]);
    expect(refusals.map(({ exitCode, stderr }) => `${exitCode} ${stderr}`)).toEqual([
      expect.stringMatching(/^2 .*cannot go with --backlog/),
      expect.stringMatching(/^2 .*--split needs a git repository/),
    ]);
  });
});
