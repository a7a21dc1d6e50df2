/** Responses and Messages: what is read from a reply, what goes back, and each class of error. */
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { History } from '../../src/model/history.js';
import { statedWindow } from '../../src/model/served.js';
import { type Message, Reply } from '../../src/protocol/conversation.js';
import { reasoningOf } from '../../src/protocol/reasoning.js';
import {
  failureOf,
  hang,
  KEY,
  ok,
  refuse,
  replyOf,
  respond,
  type Script,
  serve,
  sse,
  stream,
  tool,
  turn,
  user,
} from '../support/wire.js';

type Fields = Record<string, unknown>;
const stored = (reply: Reply) => Reply.parse(JSON.parse(JSON.stringify(reply)));
const MARK = { cache_control: { type: 'ephemeral' } };

const item = (when: string, output_index: number, fields: Fields) => ({
  type: `response.output_item.${when}`,
  output_index,
  item: fields,
});
const said = (delta: string) => ({ type: 'response.output_text.delta', output_index: 0, delta });
const completed = (output: Fields[], more = {}) => ({
  type: 'response.completed',
  response: { status: 'completed', error: null, output, ...more },
});
const incomplete = (reason: string) => ({
  type: 'response.incomplete',
  response: { status: 'incomplete', incomplete_details: { reason } },
});
const failed = (code: string, message: string) => ({
  type: 'response.failed',
  response: { status: 'failed', instructions: 'The prompt is too long.', error: { code, message } },
});
const REASONING = { type: 'reasoning', id: 'rs_1', summary: [], encrypted_content: 'SEALED' };
const message = (id: string, text: string, phase?: string) => ({
  type: 'message',
  id,
  role: 'assistant',
  status: 'completed',
  phase,
  content: [{ type: 'output_text', text, annotations: [] }],
});
const CALL = { type: 'function_call', id: 'fc_1', call_id: 'call_1', name: 'read', arguments: '{"path":"a"}' };

const block = (index: number, content_block: Fields, ...deltas: Fields[]) => [
  { type: 'content_block_start', index, content_block },
  ...deltas.map((delta) => ({ type: 'content_block_delta', index, delta })),
  { type: 'content_block_stop', index },
];
const textBlock = (index: number, text: string) =>
  block(index, { type: 'text', text: '' }, { type: 'text_delta', text });
const callBlock = (index: number, ...pieces: string[]) =>
  block(
    index,
    { type: 'tool_use', id: 'toolu_1', name: 'read', input: {} },
    ...pieces.map((partial_json) => ({ type: 'input_json_delta', partial_json })),
  );
const thought = (index: number, signature: string) =>
  block(
    index,
    { type: 'thinking', thinking: '', signature: '' },
    { type: 'thinking_delta', thinking: 'hm' },
    { type: 'signature_delta', signature },
  );
const stop = (stop_reason: string, more = {}, usage?: Fields) => [
  { type: 'message_delta', delta: { stop_reason, ...more }, usage },
  { type: 'message_stop' },
];
const error = (type: string, words: string) => ({ type: 'error', error: { type, message: words } });

const APIS = {
  responses: {
    begun: [said('The fix')],
    ping: { type: 'response.in_progress', response: { status: 'in_progress' } },
    hidden: item('added', 1, REASONING),
    end: [completed([])],
    cut: [incomplete('max_output_tokens')],
    filtered: [incomplete('content_filter')],
    cutCall: (args: string) => [
      item('added', 0, { ...CALL, arguments: '' }),
      { type: 'response.function_call_arguments.delta', output_index: 0, delta: args },
    ],
    reasoned: (seal: string) => stream(completed([{ ...REASONING, encrypted_content: seal }, CALL])),
    stale: refuse('The encrypted content for item rs_1 could not be verified.'),
  },
  messages: {
    begun: textBlock(0, 'The fix').slice(0, -1),
    ping: { type: 'ping' },
    hidden: thought(1, '')[0],
    end: stop('end_turn'),
    cut: stop('max_tokens'),
    filtered: stop('refusal', { stop_details: { category: 'cyber', explanation: null } }),
    cutCall: (args: string) => callBlock(0, args),
    reasoned: (seal: string) => stream(...thought(0, seal), ...callBlock(1, '{}'), ...stop('tool_use')),
    stale: refuse('messages.1.content.0: Invalid `signature` in `thinking` block'),
  },
};
const okOn = (api: keyof typeof APIS) => stream(...APIS[api].begun, ...APIS[api].end);

describe('Responses', () => {
  const on = { api: 'responses' };

  test('stores nothing, and sends back reasoning, phases and calls in their order', async () => {
    const output = [
      REASONING,
      message('msg_1', 'Looking.', 'commentary'),
      CALL,
      message('msg_2', 'Soon.', 'commentary'),
    ];
    const usage = {
      input_tokens: 900,
      output_tokens: 9,
      input_tokens_details: { cached_tokens: 700, cache_write_tokens: 150 },
    };
    const { ask, sent, body } = await serve(
      stream(
        item('added', 0, { ...REASONING, encrypted_content: 'HALF' }),
        item('done', 0, REASONING),
        completed([{ ...REASONING, encrypted_content: 'AGAIN' }, { type: 'web_search_call' }, ...output.slice(1)], {
          usage,
        }),
      ),
    );
    const outcome = await ask({}, on);
    expect(outcome).toMatchObject({
      reply: { text: 'Looking.\n\nSoon.', calls: [{ id: 'call_1', name: 'read', arguments: CALL.arguments }] },
      usage: { inputTokens: 900, outputTokens: 9, cachedTokens: 700, cacheWriteTokens: 150 },
    });
    const messages = [user('Go.'), turn(stored(replyOf(outcome)), 'r')];
    const request = { messages, tools: [tool('read')], force: 'read', serial: true, cacheKey: 'k' };
    await ask(request, { ...on, reasoningEffort: 'high', body: { max_tokens: 500, reasoning: { summary: 'auto' } } });
    expect(sent[1]).toMatchObject({ url: '/v1/responses', headers: { authorization: `Bearer ${KEY}` } });
    expect(body(1)).toEqual({
      model: 'm',
      stream: true,
      store: false,
      include: ['reasoning.encrypted_content'],
      prompt_cache_key: 'k',
      max_output_tokens: 500,
      reasoning: { effort: 'high', summary: 'auto' },
      parallel_tool_calls: false,
      tool_choice: { type: 'function', name: 'read' },
      tools: [{ type: 'function', ...tool('read'), strict: false }],
      instructions: 'Be brief.',
      input: [
        { role: 'user', content: 'Go.' },
        ...output,
        { type: 'function_call_output', call_id: 'call_1', output: 'r' },
      ],
    });

    await ask({ messages }, { ...on, model: 'other' });
    expect(sent[2]?.raw).not.toMatch(/SEALED|rs_1|msg_1|fc_1/);
    expect(sent[2]?.raw).toContain('"phase":"commentary"');
  });

  test.each([
    ['led to nothing', [REASONING]],
    ['is only an id', [{ ...REASONING, encrypted_content: null }, CALL]],
  ])('reasoning that %s stays behind, with the ids that are tied to it', async (_name, output) => {
    const { ask, sent } = await serve(stream(completed(output)));
    await ask({ messages: [user('Go.'), turn(replyOf(await ask({}, on)), 'r'), user('More.')] }, on);
    expect(sent[1]?.raw).not.toMatch(/rs_1|fc_1/);
  });

  test('reads a server that numbers no items and repeats none at the end', async () => {
    const call = (call_id: string) => ({
      type: 'response.output_item.added',
      item: { type: 'function_call', call_id, name: 'read', arguments: '' },
    });
    const piece = (item_id: string, delta: string) => ({
      type: 'response.function_call_arguments.delta',
      item_id,
      delta,
    });
    const { ask } = await serve(
      stream(call('a'), call('b'), piece('a', '{"n":1}'), piece('b', '{"n":2}'), completed([])),
    );
    expect(replyOf(await ask({}, on)).calls.map((each) => each.arguments)).toEqual(['{"n":1}', '{"n":2}']);
  });

  test("a refusal is shown in the model's own words", async () => {
    const { ask } = await serve(
      stream(completed([{ type: 'message', content: [{ type: 'refusal', refusal: 'No.' }] }])),
    );
    expect(failureOf(await ask({}, on))).toMatchObject({
      reason: 'refused',
      message: expect.stringContaining(': No.'),
    });
  });
});

describe("Claude's progress notes", () => {
  const on = { api: 'messages', model: 'claude-opus-5-6' };
  const noted = stream(...thought(0, 'NOTE'), ...callBlock(1, '{}'), ...stop('tool_use'));

  test('are asked for, shown as text, and sent back as they came', async () => {
    const { ask, sent, body } = await serve(noted);
    const shown: string[] = [];
    const headers = { 'Anthropic-Beta': 'mine' };
    const reply = stored(replyOf(await ask({ onText: (text) => shown.push(text) }, { ...on, headers })));
    expect([reply.text, shown, reasoningOf(reply)]).toEqual(['hm', ['hm'], '']);
    expect(body(0).thinking).toEqual({ type: 'adaptive', display: 'updates' });
    expect(sent[0]?.headers['anthropic-beta']).toBe('mine,thinking-display-updates-2026-08-18');

    const messages = [user('Go.'), turn(reply, 'r')];
    await ask({ messages }, on);
    await ask({ messages }, { ...on, model: 'claude-opus-4-8' });
    const call = { type: 'tool_use', id: 'toolu_1', name: 'read', input: {} };
    expect(body(1).messages[1]?.content).toEqual([{ type: 'thinking', thinking: 'hm', signature: 'NOTE' }, call]);
    expect(body(2).messages[1]?.content).toEqual([{ type: 'text', text: 'hm' }, call]);
    expect([body(2).thinking, sent[2]?.headers['anthropic-beta']]).toEqual([undefined, undefined]);
  });

  test('never become part of an answer', async () => {
    const { ask } = await serve(stream(...thought(0, 'S'), ...textBlock(1, 'Done.'), ...stop('end_turn')));
    expect(replyOf(await ask({}, on)).text).toBe('Done.');
  });

  test.each([
    "thinking.adaptive.display: Input should be 'summarized' or 'omitted'",
    'Unexpected value(s) `thinking-display-updates-2026-08-18` for the `anthropic-beta` header.',
  ])('are given up in silence after %j', async (words) => {
    const { ask, sent, body } = await serve(refuse(words), noted);
    expect(await ask({}, on)).toMatchObject({ reply: { text: '' }, warnings: [], quirks: { progressNotes: false } });
    expect([body(1).thinking, sent[1]?.headers['anthropic-beta']]).toEqual([undefined, undefined]);
  });
});

test("a refresh of Claude's cache repeats the request, and asks for no reply", async () => {
  const written = {
    input_tokens: 1,
    cache_creation_input_tokens: 999,
    cache_creation: { ephemeral_1h_input_tokens: 9 },
  };
  const read = { input_tokens: 1, cache_read_input_tokens: 999, output_tokens: 0 };
  const { ask, body, sent } = await serve(
    stream(...textBlock(0, 'a'), ...stop('end_turn', {}, written)),
    respond(200, { type: 'message', content: [], stop_reason: 'max_tokens', usage: read }),
    refuse('No.'),
  );
  const { refresh, usage } = await ask({ cacheKey: 'k' }, { api: 'messages', keySetting: 'ANTHROPIC_AUTH_TOKEN' });
  expect(usage).toMatchObject({ cacheWriteTokens: 999, hourWriteTokens: 9 });
  const { signal } = new AbortController();
  expect(await refresh?.(signal)).toEqual({ inputTokens: 1000, cachedTokens: 999, outputTokens: 0 });
  expect(body(1)).toEqual({ ...body(0), max_tokens: 0, stream: false });
  expect([sent[1]?.headers.authorization, sent[1]?.headers['x-api-key']]).toEqual([`Bearer ${KEY}`, undefined]);
  expect(await refresh?.(signal)).toBeUndefined();
});

// biome-ignore format: one case a line
test.each<[string, object[], number | undefined]>([
  ['messages', [{ id: 'm-20270101', max_input_tokens: 1_000_000, max_tokens: 128_000 }], 1_000_000],
  ['chat', [{ id: 'other', context_length: 9000 }, { id: 'm', context_length: 131_072 }], 131_072],
  ['responses', [{ id: 'm', max_model_len: 32_768 }], 32_768],
  ['chat', [{ id: 'm-2', aliases: ['m'], max_context_length: 262_144 }], 262_144],
  ['chat', [{ id: 'a.gguf', owned_by: 'llamacpp', meta: { n_ctx: 8192, n_ctx_train: 131_072 } }], 8192],
  ['chat', [{ id: 'other', context_window: 9000 }], undefined],
  ['messages', [{ id: 'm', max_input_tokens: 0 }], undefined],
])('on %s, the list %j states a window of %s', async (api, data, window) => {
  const { origin } = await serve(respond(200, { data }, { 'content-type': 'application/json' }));
  expect(await statedWindow({ baseUrl: origin, model: 'm', api }, new AbortController().signal)).toBe(window);
});

describe('Messages', () => {
  const on = { api: 'messages' };

  test('sends back each block in its order, marks the prefix, and counts all input', async () => {
    const start = {
      type: 'message_start',
      message: {
        usage: { input_tokens: 50, cache_read_input_tokens: 700, cache_creation_input_tokens: 150, output_tokens: 1 },
      },
    };
    const hosted = block(
      3,
      { type: 'server_tool_use', id: 's', name: 'web_search' },
      { type: 'input_json_delta', partial_json: '{}' },
    );
    const { ask, sent, body } = await serve(
      stream(
        start,
        ...thought(0, 'SIG'),
        ...textBlock(1, 'One. '),
        ...block(2, { type: 'redacted_thinking', data: 'D' }),
        ...hosted,
        ...textBlock(4, 'Two.'),
        ...callBlock(5, '', '{"path"', ':"a"}'),
        ...stop('tool_use', {}, { input_tokens: null, output_tokens: 9 }),
      ),
    );
    const outcome = await ask({}, on);
    expect(outcome).toMatchObject({
      reply: { text: 'One. Two.', calls: [{ id: 'toolu_1', arguments: '{"path":"a"}' }] },
      usage: { inputTokens: 900, outputTokens: 9, cachedTokens: 700, cacheWriteTokens: 150 },
    });
    expect(sent[0]?.raw).not.toContain('cache_control');

    const messages = [user('Go.'), turn(stored(replyOf(outcome)), 'r'), user('Also this.')];
    await ask({ messages, tools: [tool('read')], serial: true, cacheKey: 'k' }, { ...on, reasoningEffort: 'high' });
    expect(sent[1]).toMatchObject({
      url: '/v1/messages',
      headers: { 'x-api-key': KEY, 'anthropic-version': expect.any(String) },
    });
    expect(sent[1]?.headers.authorization).toBeUndefined();
    expect(body(1)).toEqual({
      model: 'm',
      stream: true,
      max_tokens: 64_000,
      thinking: { type: 'adaptive' },
      output_config: { effort: 'high' },
      tool_choice: { type: 'auto', disable_parallel_tool_use: true },
      tools: [{ name: 'read', description: 'read', input_schema: { type: 'object' } }],
      system: [{ type: 'text', text: 'Be brief.', ...MARK }],
      messages: [
        { role: 'user', content: [{ type: 'text', text: 'Go.', ...MARK }] },
        {
          role: 'assistant',
          content: [
            { type: 'thinking', thinking: 'hm', signature: 'SIG' },
            { type: 'text', text: 'One. ' },
            { type: 'redacted_thinking', data: 'D' },
            { type: 'text', text: 'Two.' },
            { type: 'tool_use', id: 'toolu_1', name: 'read', input: { path: 'a' } },
          ],
        },
        {
          role: 'user',
          content: [
            { type: 'tool_result', tool_use_id: 'toolu_1', content: 'r' },
            { type: 'text', text: 'Also this.', ...MARK },
          ],
        },
      ],
    });
  });

  test.each([
    ['claude-sonnet-4-6', ['OLD', 'NEW']],
    ['claude-opus-5-5', ['NEW']],
    ['claude-fable-5-2', ['NEW']],
  ])('after a compaction, %s gets back the thinking %j', async (model, expected) => {
    const { ask, sent } = await serve(...['OLD', 'NEW'].map(APIS.messages.reasoned));
    const next = async (...messages: Message[]) =>
      turn(stored(replyOf(await ask({ messages }, { ...on, model }))), 'r');
    const old = await next(user('Go.'));
    const fresh = await next(user('Go. Notes.'), old);
    await next(user('Go. Notes.'), old, fresh);
    expect(sent[2]?.raw.match(/OLD|NEW/g)).toEqual(expected);
  });

  test('a model that turns out to bind its thinking is refused once', async () => {
    const bound = refuse('Invalid `signature` in `thinking` block. The block is bound to a different conversation.');
    const { ask, sent } = await serve(APIS.messages.reasoned('OLD'), bound, APIS.messages.reasoned('NEW'));
    const old = turn(replyOf(await ask({}, on)), 'r');
    const outcome = await ask({ messages: [user('Notes.'), old] }, on);
    const later = [old, turn(replyOf(outcome), 'r')];
    await ask({ quirks: outcome.quirks, messages: [user('Notes.'), ...later] }, on);
    await ask({ quirks: outcome.quirks, messages: [user('Other notes.'), ...later] }, on);
    expect(sent.map(({ raw }) => raw.match(/OLD|NEW/g)?.join())).toEqual([
      undefined,
      'OLD',
      undefined,
      'NEW',
      undefined,
    ]);
  });

  test('a whole message that was cut in a call does not pass for one that was not', async () => {
    const content = [{ type: 'tool_use', id: 'a', name: 'write', input: { path: 'a', content: 'ha' } }];
    const { ask } = await serve(respond(200, { type: 'message', content, stop_reason: 'max_tokens' }));
    expect(replyOf(await ask({}, on))).toMatchObject({ flaw: 'cut', calls: [{ arguments: '' }] });
  });
});

describe.each(['responses', 'messages'] as const)('on %s', (api) => {
  const { begun, ping, hidden, end, cut, filtered, cutCall, reasoned, stale } = APIS[api];

  test.each([
    ['ends early', stream(...begun)],
    ['loses its connection', (response) => response.write(sse(...begun), () => response.destroy())],
    ['is a web page', respond(200, '<!doctype html><title>Sign in</title>')],
    ['is empty', stream()],
  ] as [string, Script][])('a reply that %s is garbled', async (_name, script) => {
    const { ask } = await serve(script);
    expect(failureOf(await ask({}, { api })).kind).toBe('garbled');
  });

  test('a reply is whole at its last event, though the body stays open', async () => {
    const { ask } = await serve(hang(sse(...begun, ...end)));
    expect(replyOf(await ask({}, { api })).text).toBe('The fix');
  });

  test('pings do not hide a stall', async () => {
    const { ask } = await serve(hang(sse(...begun), sse(ping)));
    expect(failureOf(await ask({}, { api, stallTimeoutS: 0.05 }))).toEqual({
      kind: 'retry',
      message: expect.stringContaining('stalled'),
    });
  });

  test('hidden reasoning outlasts its time-out while the provider pings', async () => {
    const { ask } = await serve((response) => {
      hang(sse(...begun, hidden), sse(ping))(response);
      setTimeout(() => response.write(sse(...end)), 1200);
    });
    replyOf(await ask({ quirks: { stallS: 0.05 } }, { api, firstTokenTimeoutS: 0.6 }));
  });

  test.each([
    ['without pings', '', 0.3],
    ['that never ends', sse(ping), 0.1],
  ])(
    'hidden reasoning %s is given up, and gets more time when it is tried again',
    async (_name, again, firstTokenTimeoutS) => {
      const { ask } = await serve(hang(sse(hidden), again));
      expect(await ask({ quirks: { patience: 2 } }, { api, firstTokenTimeoutS })).toMatchObject({
        failure: { kind: 'slow', message: expect.stringContaining('still thinking') },
        quirks: { patience: 4 },
      });
    },
  );

  test.each(['{"path":"a', ''])('a call that is cut at %j is not closed', async (args) => {
    const { ask } = await serve(stream(...cutCall(args), ...cut));
    expect(replyOf(await ask({}, { api }))).toMatchObject({ flaw: 'cut', calls: [{ name: 'read', arguments: args }] });
  });

  test('a filtered reply is a refusal, which is billed, and its call is discarded', async () => {
    const { ask } = await serve(stream(...cutCall('{}'), ...filtered));
    const outcome = await ask({}, { api });
    expect(failureOf(outcome)).toMatchObject({ kind: 'final', reason: 'refused' });
    expect(outcome.usage?.inputTokens).toBe(1000);
  });

  test('reasoning that is refused costs what there is of it, with a warning, and none that follows', async () => {
    const { ask, sent } = await serve(reasoned('OLD'), stale, reasoned('NEW'));
    const history = new History();
    const messages = [user('Go.'), turn(replyOf(await ask({ history }, { api })), 'r')];
    const outcome = await ask({ messages, history }, { api });
    expect(outcome.warnings).toEqual([expect.stringContaining('reasoning of earlier turns is left out')]);
    await ask({ quirks: outcome.quirks, messages: [...messages, turn(replyOf(outcome), 'r')], history }, { api });
    expect(sent.map(({ raw }) => raw.match(/OLD|NEW/g)?.join())).toEqual([undefined, 'OLD', undefined, 'NEW']);
  });

  test("takes nothing from the worker's environment", async () => {
    onTestFinished(() => void vi.unstubAllEnvs());
    for (const name of ['OPENAI_API_KEY', 'OPENAI_ORG_ID', 'ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN'])
      vi.stubEnv(name, 'stray');
    for (const name of ['OPENAI', 'ANTHROPIC']) vi.stubEnv(`${name}_CUSTOM_HEADERS`, 'X-One: stray\n x-two : stray');
    const { ask, sent } = await serve(okOn(api));
    replyOf(await ask({}, { api, apiKey: undefined }));
    expect(JSON.stringify(sent[0]?.headers)).not.toMatch(/stray|authorization|api-key/);
  });
});

// biome-ignore format: one case a line
test.each<[keyof typeof APIS, string, Script, object]>([
  ['responses', 'an overflow', respond(400, { error: { code: 'context_length_exceeded', message: 'Your input exceeds the context window of this model.' } }), { kind: 'overflow' }],
  ['responses', 'an overflow in the stream', stream(failed('context_length_exceeded', 'Your input exceeds the context window.')), { kind: 'overflow' }],
  ['responses', 'no quota, in the stream', stream({ type: 'error', code: 'insufficient_quota', message: 'You exceeded your current quota.', param: null }), { kind: 'person', reason: 'quota' }],
  ['responses', 'a rate limit in the stream', stream(failed('rate_limit_exceeded', 'Please try again in 2s.')), { kind: 'retry', afterMs: 2000 }],
  ['responses', 'a fault in mid-reply', stream(said('a'), failed('server_error', 'Something went wrong.')), { kind: 'retry' }],
  ['responses', 'a failure with no reason', stream({ type: 'response.failed', response: { status: 'failed' } }), { kind: 'retry' }],
  ['responses', 'a flagged prompt', stream(failed('invalid_prompt', 'Your prompt was flagged.')), { kind: 'final', reason: 'refused' }],
  ['responses', 'a safety stop in mid-reply', stream(said('a'), failed('misalignment_policy_violation', 'Blocked.')), { kind: 'halted' }],
  ['responses', 'a usage window in the stream', stream(failed('usage_limit_reached', 'Usage limit reached. Resets in 2h.')), { kind: 'limit', afterMs: 7_200_000 }],
  ['messages', 'a usage window in a header', respond(429, error('rate_limit_error', 'Error'), { 'anthropic-ratelimit-unified-status': 'rejected', 'anthropic-ratelimit-unified-reset': `${Math.ceil(Date.now() / 1000) + 7200}` }), { kind: 'limit' }],
  ['messages', 'a reply that failed its schema', stream(...callBlock(0, '{}'), ...stop('schema_enforcement_failed')), { kind: 'garbled' }],
  ['responses', 'a retired model', refuse('The model `gpt-5` has been shut down.', 404), { reason: 'unknown_model' }],
  ['messages', 'an overflow', respond(400, error('invalid_request_error', 'prompt is too long: 210000 tokens > 200000 maximum')), { kind: 'overflow', window: 200_000 }],
  ['messages', 'too many bytes', respond(413, error('request_too_large', 'Request exceeds the maximum size')), { kind: 'overflow' }],
  ['messages', 'no credit', respond(400, error('invalid_request_error', 'Your credit balance is too low to access the API.')), { kind: 'person', reason: 'quota' }],
  ['messages', 'a spending limit', respond(400, error('invalid_request_error', 'You have reached your specified API usage limits.')), { kind: 'person', reason: 'quota' }],
  ['messages', 'a wrong key', respond(401, error('authentication_error', 'invalid x-api-key')), { kind: 'person', reason: 'auth' }],
  ['messages', 'a rate limit', respond(429, error('rate_limit_error', 'This would exceed 30,000 input tokens per minute.'), { 'retry-after': '7' }), { kind: 'retry', afterMs: 7000 }],
  ['messages', 'an overload', respond(529, error('overloaded_error', 'Overloaded')), { kind: 'retry' }],
  ['messages', 'an overload in mid-reply', stream(...textBlock(0, 'a'), error('overloaded_error', 'Overloaded')), { kind: 'retry' }],
  ['messages', 'a fault in mid-reply', stream(...textBlock(0, 'a'), error('api_error', 'Oops')), { kind: 'retry' }],
  ['messages', 'an unknown model', respond(404, error('not_found_error', 'model: claude-x')), { reason: 'unknown_model' }],
])('on %s, %s is classed', async (api, _name, script, expected) => {
  const { ask, sent } = await serve(script);
  expect(failureOf(await ask({}, { api }))).toMatchObject(expected);
  expect(sent).toHaveLength(1);
});

// biome-ignore format: one case a line
test.each<[keyof typeof APIS, string, string, unknown]>([
  ['responses', 'Encrypted content is not supported with this model.', 'include', undefined],
  ['responses', "Unsupported parameter: 'reasoning.effort' is not supported with this model.", 'reasoning', undefined],
  ['responses', "Unknown parameter: 'prompt_cache_key'.", 'prompt_cache_key', undefined],
  ['messages', 'max_tokens: 64000 > 32000, which is the maximum allowed number of output tokens', 'max_tokens', 32_000],
  ['messages', 'max_tokens is invalid', 'max_tokens', 8192],
  ['messages', 'tool_choice: type "tool" and "any" are not supported for this model.', 'tool_choice', undefined],
  ['messages', "This model does not support effort level 'low'.", 'output_config', undefined],
  ['messages', 'adaptive thinking is not supported on this model', 'thinking', undefined],
  ['messages', 'system.0.cache_control: Extra inputs are not permitted', 'system', [{ type: 'text', text: 'Be brief.' }]],
  ['messages', 'tools.1.custom.input_schema: JSON schema is invalid', 'tools', [expect.objectContaining({ name: 'read' })]],
])('on %s, %j changes %s', async (api, words, field, expected) => {
  const { ask, body } = await serve(refuse(words), okOn(api));
  replyOf(await ask({ force: 'read', cacheKey: 'k' }, { api, reasoningEffort: 'low' }));
  expect(body(0)[field]).not.toEqual(expected);
  expect(body(1)).toHaveProperty('model');
  expect(body(1)[field]).toEqual(expected);
});

describe('a refusal that names another API', () => {
  const TO_RESPONSES =
    "Function tools with reasoning_effort are not supported in /v1/chat/completions. Use /v1/responses or set reasoning_effort to 'none'.";
  const paths = (sent: { url: string }[]) => sent.map(({ url }) => url.slice('/v1/'.length));

  test.each<[string, Script, Script, string]>([
    ['chat', refuse(TO_RESPONSES), okOn('responses'), 'responses'],
    [
      'chat',
      refuse('This model is only supported in v1/responses and not in v1/chat/completions.', 404),
      okOn('responses'),
      'responses',
    ],
    [
      'responses',
      refuse('This model is not supported with the Responses API. Use the Chat Completions API.'),
      ok,
      'chat/completions',
    ],
    ['chat', refuse('This model is served only at /v1/messages.'), okOn('messages'), 'messages'],
  ])('switches from %s, for good', async (api, refusal, answer, path) => {
    const { ask, sent } = await serve(refusal, answer);
    const { quirks, warnings } = await ask({}, { api });
    expect(warnings).toEqual([expect.stringContaining('API is used')]);
    replyOf(await ask({ quirks }, { api }));
    expect(paths(sent).slice(1)).toEqual([path, path]);
  });

  test('is taken back if the gateway does not have it', async () => {
    const { ask, sent, body } = await serve(refuse(TO_RESPONSES), respond(404, 'Not found'), refuse(TO_RESPONSES), ok);
    replyOf(await ask());
    expect(paths(sent)).toEqual(['chat/completions', 'responses', 'chat/completions', 'chat/completions']);
    expect(body(3).reasoning_effort).toBe('none');
  });
});

describe('the prompt cache on Chat Completions', () => {
  const messages = [user('Go.'), turn({ text: '', calls: [{ id: 'a', name: 'read', arguments: '{}' }] }, 'r')];

  test.each([
    ['gpt-6.1-sol', 'k', 0],
    ['anthropic/claude-opus-5.5', undefined, 3],
    ['qwen3-coder', undefined, 0],
  ])('%s gets the key %s and %d marks', async (model, key, marks) => {
    const { ask, body } = await serve(ok);
    await ask({ messages, cacheKey: 'k' }, { model });
    expect(body(0).prompt_cache_key).toBe(key);
    expect(body(0).messages.flatMap(({ content }) => (Array.isArray(content) ? content : []))).toEqual(
      ['Be brief.', 'Go.', 'r'].slice(0, marks).map((text) => ({ type: 'text', text, ...MARK })),
    );
  });
});

describe('images', () => {
  const image = (n: number, bytes = 9) => ({
    file: `${n}.png`,
    name: `shot${n}`,
    type: 'image/png',
    bytes,
    width: 1,
    height: 1,
  });
  const looked = (n: number, bytes?: number): Message => ({
    role: 'assistant',
    reply: { text: '', calls: [{ id: `c${n}`, name: 'read', arguments: '{}' }] },
    results: ['r'],
    images: [[image(n, bytes)]],
  });
  const readImage = ({ file }: { file: string }) => `PIXELS${Number.parseInt(file, 10)}`;
  const shown = (raw = '') => [...raw.matchAll(/PIXELS(\d+)/g)].map(([, n]) => Number(n));
  const messages = [{ role: 'user', text: 'Go.', images: [image(0)] } as Message, looked(1), looked(2)];

  // biome-ignore format: one case a line
  test.each<[string, Script, number[], RegExp]>([
    ['chat', refuse('Invalid content type. image_url is only supported by certain models.'), [], /shot0 is not shown: this model cannot see/],
    ['chat', refuse('No endpoints found that support image input', 404), [], /cannot see/],
    ['chat', refuse('messages[1]: unknown variant `image_url`, expected `text`'), [], /cannot see/],
    ['chat', refuse('messages[1].content must be a string'), [], /cannot see/],
    ['messages', refuse('image input is not supported - hint: you may need to provide the mmproj', 500), [], /cannot see/],
    ['messages', refuse('Could not process image'), [0, 1], /shot2 is not shown: the provider refused it/],
    ['responses', refuse('The image data you provided does not represent a valid image.'), [0, 1], /refused it/],
    ['responses', refuse("Output of tool call should be 'Input text'"), [0, 1, 2], /"output":"r"/],
  ])('on %s, refusal %# leaves a request that can be sent', async (api, refusal, expected, words) => {
    const { ask, sent } = await serve(refusal, api === 'chat' ? ok : okOn(api as keyof typeof APIS));
    replyOf(await ask({ messages, readImage }, { api }));
    expect(sent.map(({ raw }) => shown(raw))).toEqual([[0, 1, 2], expected]);
    expect(sent[1]?.raw).toMatch(words);
  });

  test.each([
    [9, 20],
    [3_000_000, 6],
  ])(
    "of %d bytes, a request holds %d at most, always the goal's and the newest, and seldom drops any",
    async (bytes, most) => {
      const { ask, sent } = await serve(ok);
      const history = new History();
      const all = messages.slice(0, 1);
      for (let n = 1; n <= 40; n++) {
        all.push(looked(n, bytes));
        await ask({ messages: all, readImage, history });
        const images = shown(sent.at(-1)?.raw);
        expect([images[0], images.at(-1), images.length <= most]).toEqual([0, n, true]);
      }
      expect(new Set(sent.map(({ raw }) => shown(raw)[1])).size).toBeLessThanOrEqual(Math.ceil(80 / most) + 1);
    },
  );
});
