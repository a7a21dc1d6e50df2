/** One budget covers all that is spent for a task, and nothing spends or spins without a limit. */
import fs from 'node:fs';
import { join } from 'node:path';
import { afterEach, describe, expect, test } from 'vitest';
import { Dogged } from '../../src/client.js';
import { eventually, GATED } from '../support/machine.js';
import { sharedMachine } from '../support/machines.js';
import { repository, write } from '../support/rounds.js';
import { bash, call, never, type Request, refusal, verdict, wantsSummary } from '../support/scripted-model.js';

const machine = sharedMachine();
afterEach(() => machine.config('config.yaml', ''));

const costing = (tokens: number, reply) => ({ ...reply, usage: { prompt_tokens: tokens, completion_tokens: 0 } });
/** A token costs a tenth of a cent. */
const PRICES = 'prices: { scripted: { input: 1000, output: 1000 } }\n';
const tenDollarsATurn = ({ turn }: Request) => (turn < 6 ? costing(10_000, bash(`echo ${turn}`)) : 'Done.');

describe('the limit on cost', () => {
  test('is $25 for a priced model, until the person lifts it', async () => {
    machine.config('config.yaml', PRICES);
    const task = await machine.task(tenDollarsATurn);
    expect(await task.run(['--no-plan'])).toMatchObject({
      reason: 'max_cost',
      iterations: 3,
      usage: { cost: expect.closeTo(30, 0) },
    });
    await task.do('resume', '--max-cost', 'none', '--max-turns', '4');
    expect(await task.wait()).toMatchObject({ reason: 'max_turns' });
    await task.do('resume', '--max-turns', '9');
    expect(await task.wait()).toMatchObject({ stoppedBy: 'model', iterations: 7 });
  });

  test('does not stop a task whose fallback has no price, unless the person gave it', async () => {
    machine.config('config.yaml', PRICES);
    const script = ({ body }: Request) =>
      body.model === 'spare' ? 'Done.' : refusal(429, 'Out of credit', { code: 'insufficient_quota' });
    const task = await machine.task(script);
    const { stoppedBy, events } = await task.run(['--no-plan', '--fallback-model', 'spare']);
    expect(stoppedBy).toBe('model');
    expect(events.find(({ type }) => type === 'warning').message).toMatch(/spare is unknown.*limit of \$25/);
  });
});

describe('a limit is checked before', () => {
  test('each retry of a reply that was abandoned', async () => {
    machine.config('config.yaml', 'stall_timeout_s: 0.1\nmax_tokens: 2_500\n');
    const task = await machine.task([{ text: 'Let me think', until: never }]);
    const { reason, usage } = await task.run(['--no-plan', '--max-time', '60']);
    expect(reason).toBe('max_tokens');
    const billed = task.entries('failure').map((failure) => failure.usage.inputTokens + failure.usage.outputTokens);
    expect(billed).toHaveLength(task.model.requests.length);
    expect(usage.totalTokens).toBe(billed.reduce((sum, tokens) => sum + tokens));
    expect(usage.totalTokens - billed.at(-1)).toBeLessThan(2500);
  });

  test('each try at a summary', async () => {
    const script = (request: Request) =>
      wantsSummary(request) ? costing(60_000, { text: '' }) : bash(`echo ${request.turn}; seq 3000`);
    const task = await machine.task(script);
    const result = await task.run(['--no-plan', '--max-context-tokens', '8000', '--max-tokens', '100000']);
    expect([result.reason, task.model.requests.filter(wantsSummary).length]).toEqual(['max_tokens', 2]);
    expect(result.usage.totalTokens).toBeGreaterThan(120_000);
  });

  test('the next turn, once it has been lowered', async () => {
    const task = await machine.task([bash(GATED), bash('touch more')]);
    await task.start(['--no-plan']);
    await eventually(() => task.has('ledger'));
    await new Dogged({ env: machine.env }).task(task.id).amend({ maxTurns: 1 });
    task.write('go');
    expect([(await task.wait()).reason, task.model.requests.length]).toEqual(['max_turns', 1]);
  });

  test("each call of any attempt's reviewer", { tags: 'slow' }, async () => {
    const task = await machine.task([write('done', 1), 'Done.']);
    task.model.reviewWith([costing(40_000, call('read', { path: 'done' }))]);
    repository(task);
    const { usage } = await task.run(['--attempts', '2', '--check', 'test -e done', '--max-tokens', '100000']);
    // Each of the two may have had a request under way as the limit was reached.
    expect([3, 4]).toContain(task.model.reviews.length);
    expect(Math.floor(usage.totalTokens / 40_000)).toBe(task.model.reviews.length);
  });
});

test("the reviewer's provider is waited for as the task's is, and a person is asked for its credit", async () => {
  const task = await machine.task([write('done', 1), 'Done.']);
  const replies = [
    refusal(503, 'Overloaded', {}, { 'retry-after-ms': '50' }),
    refusal(429, 'Out of credit', { code: 'insufficient_quota' }),
    verdict(true),
  ];
  task.model.reviewWith(() => replies.shift());
  expect(await task.run(['--no-plan', '--check', 'test -e done'])).toMatchObject({ reason: 'quota' });
  expect(task.entries('waiting')).toMatchObject([{ message: expect.stringContaining('Overloaded') }]);
  await task.do('resume');
  expect(await task.wait()).toMatchObject({ stoppedBy: 'success', evidence: { review: { verdict: 'accepted' } } });
  expect(task.model.requests).toHaveLength(2);
});

test('a reviewer of another model is waited for, and a person is asked for its key', { tags: 'slow' }, async () => {
  const task = await machine.task([write('done', 1), 'Done.']);
  const replies = [refusal(500, 'Busy'), refusal(401, 'Bad key'), verdict(true)];
  task.model.reviewWith(() => replies.shift());
  const asked = await task.run(['--no-plan', '--check', 'test -e done', '--review-model', 'judge']);
  expect(asked).toMatchObject({ stoppedBy: 'needs_input', reason: 'auth' });
  expect(task.entries('waiting')).toHaveLength(1);
  await task.do('resume');
  expect(await task.wait()).toMatchObject({ stoppedBy: 'success', evidence: { review: { model: 'judge' } } });
});

describe('the reserve for a review', () => {
  const LIMITED = ['--no-plan', '--check', 'test -e done', '--max-tokens', '100000'];

  test('is not spent on turns, and a higher limit lets them go on', async () => {
    const script = [costing(95_000, write('done', 1)), 'Done.'];
    const [reviewed, unreviewed] = await Promise.all([machine.task(script), machine.task(script)]);
    const flags = [...LIMITED, '--max-context-tokens', '500000'];
    expect(await reviewed.run(flags)).toMatchObject({
      reason: 'max_tokens',
      iterations: 1,
      message: expect.stringMatching(/100000 tokens \(--max-tokens\), less 4\d{3} kept for the review/),
    });
    await reviewed.do('resume', '--max-tokens', '200000');
    expect(await reviewed.wait()).toMatchObject({ stoppedBy: 'success' });
    expect(await unreviewed.run([...flags, '--no-review'])).toMatchObject({ stoppedBy: 'success' });
  });

  test('pays for the review of a last answer, which waits out an outage and must decide at once', async () => {
    machine.config('config.yaml', PRICES);
    const task = await machine.task([costing(50_000, write('done', 1)), costing(49_000, { text: 'Done.' })]);
    const replies = [refusal(503, 'Overloaded', {}, { 'retry-after-ms': '50' }), verdict(true)];
    task.model.reviewWith(() => replies.shift());
    const result = await task.run(['--no-plan', '--check', 'test -e done', '--max-cost', '100']);
    expect(result).toMatchObject({ stoppedBy: 'success', evidence: { review: { verdict: 'accepted' } } });
    expect(task.entries('waiting')).toHaveLength(1);
    expect(task.model.reviews[1].body.tool_choice).toMatchObject({ function: { name: 'verdict' } });
  });

  test('is no licence to exceed the limit', async () => {
    const task = await machine.task([write('done', 1), costing(100_000, { text: 'Done.' })]);
    const { evidence } = await task.run(LIMITED);
    expect(evidence.review).toMatchObject({ verdict: 'none', why: expect.stringContaining('higher --max-tokens') });
    expect(task.model.reviews).toEqual([]);
  });
});

test('a fault that keeps coming back stops the task with its message, and a resume goes on', async () => {
  const task = await machine.task([bash(GATED), 'Done.']);
  await task.start(['--no-plan', '--notify', 'echo "$DOGGED_REASON" >> told']);
  await eventually(() => task.has('ledger'));
  // No code expects a folder here, so the next turn throws, and so does the usual way of ending.
  const obstacle = join(task.folder, 'git-reports/obstacle');
  fs.mkdirSync(obstacle, { recursive: true });
  task.write('go');
  expect(await task.wait()).toMatchObject({ reason: 'internal_error', message: expect.stringContaining('EISDIR') });
  expect((await task.closedWorkflow()).status).toMatch(/FAILED/);
  expect(await eventually(() => task.read('told'))).toBe('internal_error\n');
  fs.rmdirSync(obstacle);
  await task.do('resume');
  expect([(await task.wait()).answer, task.read('ledger')]).toEqual(['Done.', 'started\n']);
});

test('a schedule that cannot start its task notifies, even if the config file that says how is broken', async () => {
  const task = await machine.task([call('wait', { seconds: 600 })]);
  const dogged = new Dogged({ env: { ...machine.env, OPENAI_BASE_URL: task.model.url } });
  machine.config('config.yaml', `notify: 'echo "$DOGGED_REASON $DOGGED_MESSAGE $OPENAI_API_KEY." > told'\n`);
  await dogged.schedule(task.id, { goal: 'Tidy', workspace: task.workspace, everyS: 3600 });
  machine.config('config.yaml', 'max_cots: 5\n');
  const [{ scheduleId }] = await eventually(async () => {
    const all = (await machine.temporal('schedule', 'list')) ?? [];
    const ours = all.filter((each) => each.scheduleId.includes(task.id));
    return ours.length > 0 && ours;
  });
  await machine.temporal('schedule', 'trigger', '--schedule-id', scheduleId);
  expect(await eventually(() => task.read('told'))).toMatch(/^not_accepted .*could not start.*max_cots.* \.\n$/);
  await dogged.unschedule(task.id);
});
