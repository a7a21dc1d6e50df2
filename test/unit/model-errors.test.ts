import { describe, expect, test } from 'vitest';
import { classify } from '../../src/model/classify.js';
import { readRefusal } from '../../src/model/refusal.js';
import {
  DONE,
  failureOf,
  finish,
  KEY,
  refuse,
  replyOf,
  respond,
  type Script,
  serve,
  sse,
  stream,
  text,
  usage,
} from '../support/wire.js';

const verdict = (status: number, body: unknown) =>
  classify(readRefusal(status, JSON.stringify(typeof body === 'string' ? { error: { message: body } } : body)));
const TOO_LONG = "This model's maximum context length is 8192 tokens. However, your messages resulted in 9000 tokens.";

// biome-ignore format: one case a line
test.each<[unknown, number | undefined]>([
  [TOO_LONG, 8192],
  ['Input tokens exceed the configured limit of 272000 tokens. Your messages resulted in 280000 tokens.', 272_000],
  [{ error: { message: 'Please reduce the length of the messages or completion.', code: 'context_length_exceeded' } }, undefined],
  ["This model's maximum context length is 8192 tokens. However, you requested 500 output tokens and your prompt contains at least 7693 input tokens, for a total of at least 8193 tokens.", 8192],
  [{ object: 'error', message: TOO_LONG, code: 400 }, 8192],
  [{ error: { code: 500, message: 'request (9000 tokens) exceeds the available context size (8192 tokens), try increasing it', type: 'exceed_context_size_error', n_prompt_tokens: 9000, n_ctx: 8192 } }, 8192],
  [{ error: { message: 'Provider returned error', metadata: { raw: JSON.stringify({ error: { message: TOO_LONG } }) } } }, 8192],
  [[{ error: { code: 400, message: 'The input token count (1100000) exceeds the maximum number of tokens allowed (1048576).' } }], 1_048_576],
  ['prompt is too long: 210000 tokens > 200000 maximum', 200_000],
  ["This model's maximum prompt length is 131072 but the request contains 140000 tokens.", 131_072],
  ['Prompt contains 40000 tokens, too large for model with 32768 maximum context length', 32_768],
  ['The input (9000 tokens) is longer than the model\'s context length (8,192 tokens).', 8192],
  ['Input validation error: `inputs` must have less than 4096 tokens. Given: 5000', 4096],
  ['Range of input length should be [1, 30720]', 30_720],
  ['The conversation does not fit in the 32k-token window', 32_000],
  ['Input is too long for requested model.', undefined],
  [{ detail: 'ContextWindowExceededError' }, undefined],
])('an overflow is known by its meaning, at any status: %j', (body, window) => {
  for (const status of [200, 400, 500]) expect(verdict(status, body)).toEqual({ kind: 'overflow', window });
});

const QUOTA_WORDS = 'You exceeded your current quota, please check your plan and billing details.';
const google = (more: string, quotaId: string) => [
  {
    error: {
      code: 429,
      message: `${QUOTA_WORDS}\n${more}Please retry in 2.5s.`,
      details: [{ violations: [{ quotaId }] }],
    },
  },
];
const quota = { kind: 'person', reason: 'quota' };
const auth = { kind: 'person', reason: 'auth' };
const final = (reason: string) => ({ kind: 'final', reason });

// biome-ignore format: one case a line
test.each<[number, unknown, object]>([
  [429, { error: { message: QUOTA_WORDS, type: 'insufficient_quota', code: 'insufficient_quota' } }, quota],
  [429, { status: 429, error: 'INSUFFICIENT QUOTA', message: 'You exceeded your current limit of concurrent requests.' }, { kind: 'retry' }],
  [429, google('', 'GenerateRequestsPerMinutePerProjectPerModel-FreeTier'), { kind: 'retry', afterMs: 2500 }],
  [429, google('limit: 0\n', 'GenerateRequestsPerMinute'), quota],
  [429, google('', 'GenerateRequestsPerDayPerProject'), { kind: 'limit' }],
  [413, { error: { message: 'Request too large for model `m` on tokens per minute (TPM): Limit 6000, Requested 9000, please reduce your message size and try again.', code: 'rate_limit_exceeded' } }, { kind: 'overflow', window: 6000 }],
  [429, 'Rate limit reached on tokens per minute (TPM): Limit 6000, Used 5000, Requested 2000. Please try again in 1m2.5s.', { kind: 'retry', afterMs: 62_500 }],
  [400, 'Too many tokens, please wait before trying again.', { kind: 'retry' }],
  [402, 'This request requires more credits, or fewer max_tokens. You requested up to 8000 tokens, but can only afford 900.', quota],
  [400, 'Your credit balance is too low to access the API.', quota],
  [401, 'The token exceeded its lifetime', auth],
  [400, 'API key not valid. Please pass a valid API key.', auth],
  [403, 'Forbidden', auth],
  [404, 'model "llama9" not found, try pulling it first', final('unknown_model')],
  [400, 'x/y is not a valid model ID', final('unknown_model')],
  [404, { detail: 'Not Found' }, final('bad_endpoint')],
  [413, 'Request Entity Too Large', { kind: 'overflow' }],
  [500, 'no user query found in messages', final('small_window')],
  [500, 'tools param requires --jinja flag', final('bad_request')],
  [500, 'Jinja Exception: System message must be at the beginning.', final('bad_request')],
  [500, 'Post to the runner: context deadline exceeded', { kind: 'retry' }],
  [503, 'Loading model', { kind: 'retry' }],
  [529, 'Overloaded', { kind: 'retry' }],
  [400, { error: { message: 'Failed to call a function.', code: 'tool_use_failed', failed_generation: '<function=read' } }, { kind: 'garbled' }],
  [422, { detail: [{ msg: 'Field required', input: 'the prompt is too long' }] }, final('bad_request')],
  [400, {}, final('bad_request')],
])('%i %j is %j', (status, body, expected) => {
  expect(verdict(status, body)).toEqual(expected);
});

test.each<[Record<string, string>, number | undefined]>([
  [{ 'retry-after': '2' }, 2000],
  [{ 'retry-after': '1.5' }, 1500],
  [{ 'retry-after': '200000' }, 200_000_000],
  [{ 'retry-after': 'Thu, 01 Jan 2026 00:00:30 GMT' }, 30_000],
  [{ 'retry-after': 'Wed, 01 Jan 2025 00:00:00 GMT' }, undefined],
  [{ 'retry-after': 'soon' }, undefined],
  [{ 'retry-after': '-1' }, undefined],
  [{ 'retry-after': '1', 'retry-after-ms': '250' }, 250],
])('the headers %j ask for a wait of %s ms', (headers, ms) => {
  expect(readRefusal(429, '', headers, Date.UTC(2026, 0, 1)).afterMs).toBe(ms);
});

describe('over the wire', () => {
  test.each<unknown>([
    { object: 'error', message: 'model x is unknown', type: 'BadRequestError', code: 400 },
    JSON.stringify([{ error: { code: 400, message: 'model x is unknown' } }]),
    { detail: 'model x is unknown' },
    { error: 'model x is unknown' },
    'model x is unknown',
    '<html><head><title>model x is unknown</title></head></html>',
  ])("the provider's words survive the envelope %j", async (body) => {
    const { ask, origin } = await serve(respond(400, body));
    expect(failureOf(await ask()).message).toBe(
      `${new URL(origin).host} answered 400: model x is unknown\nSet MODEL_ID or --model to a model that this endpoint serves.`,
    );
  });

  // biome-ignore format: one case a line
  test.each<[string, Script, object]>([
    ['with a passing code', stream(text('par'), { error: { code: 502, message: 'upstream gone' }, ...finish('error') }), { kind: 'retry' }],
    ['with a lasting code', stream(text('par'), { error: { code: 400, message: TOO_LONG }, choices: [] }), { kind: 'overflow', window: 8192 }],
    ['in fields of its own', stream({ choices: null, error_type: 'BadRequestError', error_message: TOO_LONG }), { kind: 'overflow' }],
    ['as a named event', respond(200, `${sse(text('par'))}event: error\ndata: Overloaded\n\n`), { kind: 'retry' }],
    ['as a field of the stream', respond(200, `error: {"code":400,"message":"${TOO_LONG}"}\n\n`), { kind: 'overflow' }],
    ['as plain JSON', respond(200, { error: { code: 401, message: 'No' } }), auth],
    ['as only a finish reason', stream(text('par'), finish('error'), DONE), { kind: 'retry' }],
  ])('an error inside a 200 %s is classed like any other', async (_name, script, expected) => {
    const { ask } = await serve(script);
    expect(failureOf(await ask())).toMatchObject(expected);
  });

  test('a passing fault gets one attempt', async () => {
    const { ask, sent } = await serve(respond(429, '', { 'retry-after': '3' }));
    expect(failureOf(await ask())).toMatchObject({ kind: 'retry', afterMs: 3000 });
    expect(sent).toHaveLength(1);
  });

  test('a message is short and clean, and holds no piece of the key', async () => {
    const { ask } = await serve(refuse(`\u001b[31mBad\nkey ${`${KEY} `.repeat(90)}`, 401));
    const { message } = failureOf(await ask());
    expect(message).toMatch(/^[^\n]{0,500}\nSet OPENAI_API_KEY[^\n]*$/);
    expect(message).toContain(': Bad key [hidden]');
    expect(message).not.toContain('sk-');
  });

  test('a closed port is unreachable', async () => {
    const { ask, close } = await serve();
    await close();
    expect(failureOf(await ask())).toEqual({
      kind: 'unreachable',
      message: expect.stringMatching(/ECONNREFUSED.*\n.*OPENAI_BASE_URL/),
    });
  });

  test('https to a plain server says so', async () => {
    const { ask, origin } = await serve();
    expect(failureOf(await ask({}, { baseUrl: origin.replace('http', 'https') })).message).toContain('try http://');
  });

  test('settings that cannot be sent fail without a request', async () => {
    const { ask, sent } = await serve();
    expect(failureOf(await ask({}, { baseUrl: 'no scheme/v1' }))).toMatchObject(final('bad_endpoint'));
    expect(failureOf(await ask({}, { apiKey: 'two\nlines' }))).toMatchObject(auth);
    expect(sent).toEqual([]);
  });

  test('a server that silently reads only its window is named as too small', async () => {
    const { ask } = await serve(stream({ ...text('ok'), ...usage(2050, 5) }, DONE));
    expect(failureOf(await ask({ promptTokens: 20_000 }))).toEqual({
      ...final('small_window'),
      message: expect.stringContaining('OLLAMA_CONTEXT_LENGTH'),
    });
    replyOf(await ask({ promptTokens: 3000 }));
  });

  test('any other low count earns one warning', async () => {
    const { ask } = await serve(stream({ ...text('ok'), ...usage(3000, 5) }, DONE));
    const { warnings, quirks } = await ask({ promptTokens: 20_000 });
    expect(warnings).toHaveLength(1);
    expect((await ask({ promptTokens: 20_000, quirks })).warnings).toEqual([]);
  });

  test('empty streams on a large prompt ask for one compaction', async () => {
    const { ask } = await serve(stream(DONE));
    let quirks = {};
    for (const kind of ['garbled', 'overflow', 'garbled']) {
      const outcome = await ask({ promptTokens: 20_000, quirks });
      expect(failureOf(outcome).kind).toBe(kind);
      quirks = outcome.quirks;
    }
  });
});
