/** @module-tag slow */
import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { eventually, GATED, kill, outcome, ROOT, type TestTask } from '../support/machine.js';
import { sharedMachine } from '../support/machines.js';
import { png, urlOf } from '../support/png.js';
import { bash, call, calls, type Request, refusal, type Script } from '../support/scripted-model.js';

const machine = sharedMachine();
const APIS = ['chat', 'responses', 'messages'];
const CLAUDE_KEY = 'sk-ant-dummy-0123456789abcdef';
const NO_OPENAI = { OPENAI_API_KEY: undefined, OPENAI_BASE_URL: undefined, MODEL_ID: undefined, DOGGED_API: undefined };
const anthropic = (task: TestTask) => ({
  env: { ...NO_OPENAI, ANTHROPIC_API_KEY: CLAUDE_KEY, ANTHROPIC_BASE_URL: task.model.url.replace('/v1', '') },
});

/** A config folder of the task's own. */
function configured(task: TestTask, files: Record<string, object>, env = {}) {
  const folder = `${task.workspace}-config`;
  for (const [name, content] of Object.entries(files))
    machine.write(join(folder, 'dogged', name), JSON.stringify(content));
  return { env: { XDG_CONFIG_HOME: folder, ...env } };
}

/** `turns` replies, however the conversation is cut, and a summary whenever one is asked for. */
function lasting(turns: number, reply: (turn: number) => ReturnType<typeof bash>): Script {
  let turn = 0;
  return ({ body }) => (!body.tools ? 'Notes.' : turn < turns ? reply(turn++) : 'Done.');
}

test("Anthropic's key alone is enough, and nine tenths of a hundred turns' input are read from the cache", async () => {
  const lines = Array.from({ length: 4000 }, (_, n) => `export const value${n} = compute(${n}, options);`).join('\n');
  const read = (n: number): [string, unknown] => ['read', { path: 'a.js', offset: n * 30 + 1, limit: 30 }];
  // One turn has more calls than the cache looks back over.
  const script = lasting(99, (turn) =>
    calls(...Array.from({ length: turn === 50 ? 15 : 1 }, (_, n) => read(turn + n))),
  );
  const task = await machine.task(script, { 'a.js': lines }, { remember: true });
  const { stoppedBy, iterations, usage } = await task.run(['--max-cost', '20'], anthropic(task));
  expect([stoppedBy, iterations]).toEqual(['model', 100]);
  expect(task.model.last).toMatchObject({
    path: '/v1/messages',
    headers: { 'x-api-key': CLAUDE_KEY },
    body: { model: 'claude-opus-5-6' },
  });
  expect(usage.cachedTokens / usage.inputTokens).toBeGreaterThan(0.9);
  // What precedes the first masked output is too short for this endpoint to cache.
  const missed = task.entries('turn').filter(({ turn, usage }) => turn > 20 && usage.cachedTokens === 0);
  const { seq } = task.entries('masked')[0];
  expect(missed).toEqual([task.entries('turn').find((turn) => turn.seq > seq)]);

  const plain = usage.inputTokens - usage.cachedTokens - usage.cacheWriteTokens;
  expect(usage.cost).toBeCloseTo(
    (plain * 4 + usage.cachedTokens * 0.2 + usage.cacheWriteTokens * 5 + usage.outputTokens * 20) / 1e6,
    6,
  );
  expect((await task.do('status')).stdout).toMatch(/^Cache +9\d% hit rate, .* written$/m);
  expect(await task.status()).toMatchObject({
    cacheHitRate: usage.cachedTokens / usage.inputTokens,
    context: { window: 200_000 },
  });
});

test.each([
  ['responses', 'gpt-6.1-sol', /"encrypted_content"/g],
  ['messages', 'claude-opus-5-5', /"signature"/g],
  ['messages', 'claude-sonnet-4-6', /"signature"/g],
])("on %s, %s's reasoning goes back across a crash and a compaction", async (api, model, sealed) => {
  const task = await machine.task(lasting(14, (turn) => bash(turn === 2 ? GATED : `echo ${turn}; seq 600`)));
  await task.start(['--api', api, '--model', model, '--max-context-tokens', '9000']);
  await eventually(() => task.read('ledger'));
  await kill(machine.pid('worker'));
  task.write('go');
  expect(await task.wait()).toMatchObject({ stoppedBy: 'model' });
  expect(task.entries('warning')).toEqual([]);

  const { requests } = task.model;
  const cut = requests.findIndex(({ body }) => !body.tools);
  const returned = (request: Request) => request.raw.match(sealed)?.length ?? 0;
  expect(requests.slice(0, cut).map(returned)).toEqual(requests.slice(0, cut).map(({ turn }) => turn));
  // The newest models bind thinking to what came before it, so that of the turns that were kept must stay behind.
  const [after, next] = requests.slice(cut + 1) as [Request, Request];
  const kept = model === 'claude-opus-5-5' ? 0 : after.turn;
  expect([cut > 3, after.turn > 0, returned(after), returned(next)]).toEqual([true, true, kept, kept + 1]);
  if (api === 'responses') expect(new Set(requests.flatMap(({ sent }) => sent.prompt_cache_key ?? [])).size).toBe(1);
});

test('a task moves through all three APIs by the names of its models', async () => {
  const task = await machine.task(({ turn }) =>
    turn < 3 ? { ...bash(`echo out-${turn}`), text: `Turn ${turn}.` } : 'Done.',
  );
  const models = Object.fromEntries(
    APIS.map((api) => [api, { base_url: task.model.url, api, model: 'same', api_key: `key-of-${api}` }]),
  );
  const shell = configured(task, { 'config.yaml': { models } });
  await task.run(['--model', 'responses', '--max-turns', '1'], shell);
  for (const [at, model] of ['messages', 'chat', 'responses'].entries())
    await task.cli(['resume', task.id, '-f', '--model', model, '--max-turns', `${at + 2}`], shell);
  expect(await task.status()).toMatchObject({ stoppedBy: 'model' });
  expect(
    task.model.requests.map(({ path, headers, results }) => [
      path,
      headers['x-api-key'] ?? headers.authorization,
      results.length,
    ]),
  ).toEqual([
    ['/v1/responses', 'Bearer key-of-responses', 0],
    ['/v1/messages', 'key-of-messages', 1],
    ['/v1/chat/completions', 'Bearer key-of-chat', 2],
    ['/v1/responses', 'Bearer key-of-responses', 3],
  ]);
  expect(task.model.requests.map(({ raw }) => raw.match(/"encrypted_content"|"signature"/g)?.length)).toEqual([
    undefined,
    undefined,
    undefined,
    1,
  ]);
});

test('a usage window is waited out across a crash, in sight, and `resume` tries at once', async () => {
  const resets_at = Math.ceil(Date.now() / 1000) + 5 * 3600;
  const limit = refusal(429, 'The usage limit has been reached', { type: 'usage_limit_reached', resets_at });
  const replies = [limit, limit, refusal(403, 'Usage limit reached. Resets in 1s.')];
  const task = await machine.task(() => replies.shift() ?? 'Done.');
  await task.start(['--notify', 'echo "$DOGGED_STOPPED_BY/$DOGGED_REASON" >> told']);
  await eventually(() => task.read('told'));
  await kill(machine.pid('worker'));
  await eventually(async () => (await task.status()).state === 'waiting');
  const { message, retryAt } = await task.status();
  expect(message).toContain('usage limit is reached for now');
  expect(Math.abs(Date.parse(retryAt) - resets_at * 1000)).toBeLessThan(60_000);
  expect(task.model.requests).toHaveLength(1);

  replies.shift();
  await task.cli(['resume', task.id]);
  expect(await task.wait()).toMatchObject({ stoppedBy: 'model' });
  await eventually(() => task.read('told') === '/usage_limit\nmodel/finished\n');
});

test("a model's window comes from the endpoint, or is said to be unknown; its effort lasts through a resume", async () => {
  const listed = [{ id: 'wide', context_length: 131_072 }];
  const task = await machine.task(() => bash('true'), {}, { listed });
  await task.run(['--model', 'wide', '--effort', 'high', '--max-turns', '1']);
  expect([(await task.status()).context.window, task.entries('warning')]).toEqual([131_072, []]);
  await task.cli(['resume', task.id, '-f', '--model', 'gpt-99', '--max-turns', '2']);
  expect((await task.status()).context.window).toBe(60_000);
  expect(task.entries('warning')).toMatchObject([
    { message: expect.stringMatching(/gpt-99 is unknown.*60,000.*no price/) },
  ]);
  await task.cli(['resume', task.id, '-f', '--effort', 'low', '--max-turns', '3']);
  expect(task.model.requests.map(({ sent }) => sent.reasoning_effort)).toEqual(['high', 'high', 'low']);
});

describe('a model that is gone', () => {
  const listed = [
    { id: 'text-embedding-3', created: 9 },
    { id: 'gpt-old', created: 1, shutdown_date: '2031-02-03', retires_at: '2031-02-03T00:00:00Z' },
    { id: 'gpt-new', created: 5 },
  ];

  test.each(APIS)('is answered on %s with those that the endpoint lists', async (api) => {
    const task = await machine.task([refusal(404, 'The model `gpt-5` does not exist.')], {}, { listed });
    expect(await task.run(['--api', api, '--model', 'gpt-5'])).toMatchObject({
      reason: 'unknown_model',
      message: expect.stringMatching(/It lists gpt-new\.$/),
    });
  });

  test.each(['responses', 'messages'])('is foretold by doctor on %s, for the fallback too', async (api) => {
    const task = await machine.task([call('read', { path: 'notes-41.txt' })], {}, { listed });
    const { stdout, exitCode } = await task.cli([
      'doctor',
      '--api',
      api,
      '--model',
      'gpt-new',
      '--fallback-model',
      'gpt-old',
    ]);
    expect(stdout).toMatch(/✓ model +gpt-new.*! fallback +gpt-old.*shuts it down on 2031-02-03\. /s);
    expect(exitCode).toBe(0);
  });
});

describe('the fallback model', () => {
  async function pair(script: Script, spareScript: Script) {
    const task = await machine.task(script);
    const spare = await machine.model(spareScript);
    const models = {
      spare: { base_url: spare.url, api: 'messages', api_key_env: 'SPARE', prices: { input: 1, output: 1 } },
    };
    return { task, spare, shell: configured(task, { 'config.yaml': { models } }, { SPARE: CLAUDE_KEY }) };
  }

  test('carries on through an outage and a crash, with its own key, until the first is back', async () => {
    let down = true;
    const { task, spare, shell } = await pair(
      ({ turn }) => (turn === 0 ? bash('echo first') : down ? refusal(503, 'Overloaded') : 'Done.'),
      ({ turn }) => bash(turn === 1 ? `${GATED}; env; cat key` : `sleep 0.5; echo ${turn}`),
    );
    task.write('key', CLAUDE_KEY);
    await task.start(['--fallback-model', 'spare'], shell);
    await eventually(() => task.read('ledger'));
    expect(await task.status()).toMatchObject({ model: 'scripted', fallback: { model: 'spare', inUse: true } });
    await kill(machine.pid('worker'));
    down = false;
    task.write('go');
    expect(await task.wait()).toMatchObject({ stoppedBy: 'model', answer: 'Done.' });
    expect((await task.status()).fallback.inUse).toBe(false);
    expect(spare.last.headers['x-api-key']).toBe(CLAUDE_KEY);
    expect(task.model.last.results[1]).toMatch(/real-output.*\[key removed]/s);
    expect(JSON.stringify([task.entries(), task.model.requests])).not.toMatch(/SPARE=|sk-ant-/);
    expect((await task.do('log')).stdout).toMatch(/Going on with spare for now.*Overloaded/);
  });

  test('takes over at once when the quota is used up, and a person is asked only when both are', async () => {
    const broke = refusal(429, 'You exceeded your current quota.', { code: 'insufficient_quota' });
    const { task, shell } = await pair([broke], [bash('true'), broke]);
    expect(await task.run(['--fallback-model', 'spare'], shell)).toMatchObject({
      reason: 'quota',
      iterations: 1,
      message: expect.stringContaining('The fallback failed too'),
    });
    expect(task.entries('waiting')).toEqual([]);
  });

  test('carries on after a refusal, whose call is not run; without it, the refusal is the ending', async () => {
    const refused = { ...bash('touch ran'), finish: 'content_filter' };
    const { task, spare, shell } = await pair([refused], [bash('true'), 'Done.']);
    expect(await task.run([], shell)).toMatchObject({ stoppedBy: 'error', reason: 'refused', iterations: 0 });
    await task.cli(['resume', task.id, '-f', '--fallback-model', 'spare'], shell);
    expect(await task.status()).toMatchObject({ stoppedBy: 'model' });
    expect([task.model.requests.length, spare.requests.length, task.entries('action').length]).toEqual([2, 2, 1]);
    expect(fs.existsSync(join(task.workspace, 'ran'))).toBe(false);
  });

  test('never goes on after a safety stop, nor does the first model after one of its own', async () => {
    const stop = refusal(403, 'Blocked by our safety systems.', { code: 'misalignment_policy_violation' });
    const first = await pair([stop], ['Done.']);
    const { reason, message } = await first.task.run(['--fallback-model', 'spare'], first.shell);
    expect([reason, first.spare.requests]).toEqual(['safety_stop', []]);
    expect(message).toMatch(/safety systems\.\n.*review/);

    const second = await pair([refusal(429, 'Usage limit reached. Resets in 2h.')], [bash('true'), stop]);
    expect(await second.task.run(['--fallback-model', 'spare'], second.shell)).toMatchObject({
      reason: 'safety_stop',
      message: expect.stringContaining('safety systems'),
    });
    expect([second.task.model.requests.length, second.spare.requests.length]).toEqual([1, 2]);
  });

  test('is not used for a blip, or for a fault that a person must mend', async () => {
    const replies = [refusal(500, 'Oops'), bash('true'), refusal(400, 'Nonsense')];
    const { task, spare, shell } = await pair(() => replies.shift() ?? 'Done.', ['Done.']);
    expect(await task.run(['--fallback-model', 'spare'], shell)).toMatchObject({
      reason: 'bad_request',
      iterations: 1,
    });
    expect(spare.requests).toEqual([]);
  });
});

describe('images', () => {
  const [goal, file, tool, said] = [1, 2, 3, 4].map((shade) => png(40, 30, shade)) as [Buffer, Buffer, Buffer, Buffer];
  const seen = ({ messages }: Request) => messages.flatMap(({ images = [] }) => images);

  test.each(APIS)(
    'of a goal, a file, an MCP tool and a message reach the model on %s, and are stored once',
    async (api) => {
      const content = [
        { type: 'image', mimeType: 'image/jpeg', data: tool.toString('base64') },
        { type: 'image', mimeType: 'image/png', data: 'AAAA' },
      ];
      const look = calls(['read', { path: 'file' }], ['mcp__ping', { content }], ['read', { path: 'goal.png' }]);
      const task = await machine.task([look, 'Done.'], { 'goal.png': goal, file, 'said.png': said });
      const mcpServers = { mcp: { command: 'node', args: [join(ROOT, 'test/support/mcp-server.mjs')] } };
      await task.viaCli.run(['--api', api, '--image', 'goal.png'], configured(task, { 'mcp.json': { mcpServers } }));
      await task.cli(['say', task.id, 'And this?', '--image', 'said.png', '-f']);
      expect(seen(task.model.last)).toEqual([goal, file, tool, goal, said].map(urlOf));
      expect(task.model.last.results.slice(0, 2)).toEqual([
        '[Image: file, 40×30]',
        expect.stringMatching(/^\[Image: ping 1, 40×30]\n\[An image is not shown: ping 2 is no PNG/),
      ]);
      expect(fs.readdirSync(join(task.folder, 'images'))).toHaveLength(4);
      for (const image of [goal, file, said])
        expect(fs.readFileSync(task.journalPath, 'utf8')).not.toContain(image.toString('base64'));
    },
  );

  test('become a sentence for a model without vision', async () => {
    const task = await machine.task(
      (request) => (seen(request).length > 0 ? refusal(400, 'This model does not support images.') : 'Done.'),
      { 'a.png': goal },
    );
    const { stdout, stderr } = await task.spawn(['--image', 'a.png']);
    expect([stdout, stderr]).toEqual(['Done.', expect.stringContaining('cannot see images')]);
    expect(task.model.last.last).toContain('[The image a.png is not shown: this model cannot see images.]');
  });

  test('past a limit, or damaged, are refused with the cause', async () => {
    const files = {
      'big.png': Buffer.concat([goal, Buffer.alloc(3_750_000)]),
      'wide.png': png(8001, 1),
      'cut.png': goal.subarray(0, 14),
      'a.txt': 'text',
    };
    const task = await machine.task(
      [
        calls(
          ...Object.keys(files)
            .slice(0, 3)
            .map((path): [string, unknown] => ['read', { path }]),
        ),
        'Done.',
      ],
      files,
    );
    const causes = [
      /may have 3,750,000 bytes/,
      /8001×1, and a side may have 8000/,
      /no PNG, JPEG, GIF or WebP image, or is damaged/,
    ];
    for (const [path, cause] of [
      ['big.png', causes[0]],
      ['a.txt', causes[2]],
      ['none.png', /does not exist/],
      ['.', /is not a file/],
    ] as [string, RegExp][])
      expect(await task.spawn(['--image', path])).toMatchObject({ exitCode: 2, stderr: expect.stringMatching(cause) });
    expect(outcome(await task.spawn(['--json']))).toMatchObject({ stoppedBy: 'model' });
    expect(task.model.last.results).toEqual(causes.map((cause) => expect.stringMatching(cause)));
  });
});
