/** What a request counts for, on each API and however it ends. Our estimate of every prompt here is 1,000 tokens. */
import { describe, expect, test } from 'vitest';
import { type Caller, callModel } from '../../src/agent/model-call.js';
import type { Usage } from '../../src/protocol/conversation.js';
import type { Draft } from '../../src/protocol/journal.js';
import {
  DONE,
  delta,
  failureOf,
  finish,
  hang,
  KEY,
  ok,
  part,
  refuse,
  replyOf,
  respond,
  type Script,
  serve,
  sse,
  stream,
  text,
  usage,
  user,
} from '../support/wire.js';

const tokens = (inputTokens: number, outputTokens: number): Usage => ({ inputTokens, outputTokens, cachedTokens: 0 });
/** A hundred tokens, by our estimate. */
const WORDS = 'word'.repeat(100);
const SERVER_ERROR = { type: 'error', error: { type: 'api_error', message: 'The server had an error' } };
const FIELD_ERROR = {
  type: 'error',
  error: { type: 'invalid_request_error', message: 'Unsupported parameter: top_k' },
};
const WITH_FIELD = { body: { top_k: 4 } };
/** Long enough for a busy machine to deliver what the script has already written. */
const SHORT_WAITS = { firstTokenTimeoutS: 1, stallTimeoutS: 0.05 };

const messageStart = (counts: object) => ({ type: 'message_start', message: { usage: counts } });
const blockStart = (index: number, content_block: object) => ({ type: 'content_block_start', index, content_block });
const blockDelta = (index: number, fields: object) => ({ type: 'content_block_delta', index, delta: fields });
const item = (when: string, fields: object) => ({
  type: `response.output_item.${when}`,
  output_index: 0,
  item: fields,
});

/** `billed` is the bill for a stream that opens and then has this much output. Only Messages counts at its start. */
const APIS = {
  chat: {
    opening: [delta({ role: 'assistant', content: '' })],
    say: (words: string) => [text(words)],
    think: (words: string) => [
      delta({ reasoning: words, reasoning_details: [{ type: 'reasoning.text', text: words }] }),
    ],
    encrypt: (data: string) => [delta({ encrypted_content: data })],
    call: (args: string) => [part({ index: 0, id: 'c', function: { name: 'write', arguments: args } })],
    end: (input: number, output: number) => [finish(), { choices: [], ...usage(input, output) }],
    fail: (input: number, output: number) => ({ error: SERVER_ERROR.error, ...usage(input, output) }),
    billed: (output: number) => tokens(1000, output),
  },
  responses: {
    opening: [{ type: 'response.created', response: { status: 'in_progress', usage: null } }],
    say: (words: string) => [{ type: 'response.output_text.delta', output_index: 1, delta: words }],
    think: (words: string) => [{ type: 'response.reasoning_summary_text.delta', output_index: 0, delta: words }],
    encrypt: (data: string) => [item('done', { type: 'reasoning', id: 'rs', encrypted_content: data })],
    call: (args: string) => [{ type: 'response.function_call_arguments.delta', output_index: 2, delta: args }],
    end: (input_tokens: number, output_tokens: number) => [
      { type: 'response.completed', response: { status: 'completed', usage: { input_tokens, output_tokens } } },
    ],
    fail: (input_tokens: number, output_tokens: number) => ({
      type: 'response.failed',
      response: { status: 'failed', error: SERVER_ERROR.error, usage: { input_tokens, output_tokens } },
    }),
    billed: (output: number) => tokens(1000, output),
  },
  messages: {
    opening: [
      messageStart({ input_tokens: 900, output_tokens: 1 }),
      blockStart(0, { type: 'thinking' }),
      blockStart(1, { type: 'text', text: '' }),
    ],
    say: (words: string) => [blockDelta(1, { type: 'text_delta', text: words })],
    think: (words: string) => [blockDelta(0, { type: 'thinking_delta', thinking: words })],
    encrypt: (data: string) => [blockDelta(0, { type: 'signature_delta', signature: data })],
    call: (args: string) => [
      blockStart(2, { type: 'tool_use', id: 'c', name: '' }),
      blockDelta(2, { type: 'input_json_delta', partial_json: args }),
    ],
    end: (input_tokens: number, output_tokens: number) => [
      { type: 'message_delta', delta: { stop_reason: 'end_turn' }, usage: { input_tokens, output_tokens } },
      { type: 'message_stop' },
    ],
    fail: (input_tokens: number, output_tokens: number) => ({
      ...SERVER_ERROR,
      usage: { input_tokens, output_tokens },
    }),
    billed: (output: number) => tokens(900, output + 1),
  },
};

describe.each(['chat', 'responses', 'messages'] as const)('on %s', (api) => {
  const { opening, say, think, encrypt, call, end, fail, billed } = APIS[api];
  const begun = [...opening, ...say(WORDS)];
  const failsAfter = (...events: unknown[]) => stream(...opening, ...events, SERVER_ERROR);

  // biome-ignore format: one case a line
  test.each<[string, Script, Usage | undefined]>([
    ['fails in its text', failsAfter(...say(WORDS)), billed(100)],
    ['fails in text of three bytes a letter', failsAfter(...say('語'.repeat(400))), billed(300)],
    ['fails in its reasoning', failsAfter(...think(WORDS)), billed(100)],
    ['fails after encrypted reasoning and its summary', failsAfter(...think(WORDS), ...encrypt('g'.repeat(4000))), billed(500)],
    ['fails in a call', failsAfter(...say(WORDS), ...call(WORDS)), billed(200)],
    ['fails with counts in the error', stream(...begun, fail(950, 7000)), tokens(950, 7000)],
    ['fails with counts and no output', stream(fail(950, 0)), tokens(950, 0)],
    ['stalls', hang(sse(...begun)), billed(100)],
    ['stays silent', hang(sse(...opening), ': ping\n\n'), billed(0)],
    ['is never answered', () => {}, tokens(1000, 0)],
    ['loses its connection', (response) => response.write(sse(...begun), () => response.destroy()), billed(100)],
    ['breaks off before any output', stream(...opening), billed(0)],
    ['has a broken event', stream(...begun, '{"cho'), billed(100)],
    ['is refused with 400', refuse('No.'), undefined],
    ['is refused with 429', refuse('Slow down.', 429), undefined],
    ['is refused with 503', refuse('Overloaded.', 503), undefined],
    ['is refused in its first event', stream(SERVER_ERROR), undefined],
    ['gets an empty stream', stream(DONE), undefined],
    ['gets no body', respond(204, ''), undefined],
    ['gets a web page', respond(200, '<!doctype html><title>Sign in</title>'), undefined],
  ])('a request that %s', async (_name, script, expected) => {
    const { ask } = await serve(script);
    const spent: Usage[] = [];
    const outcome = await ask({ onSpent: (each) => spent.push(each) }, { api, ...SHORT_WAITS });
    expect(outcome).toHaveProperty('failure');
    expect([outcome.usage, spent]).toEqual([expected, []]);
  });

  test('a request that reaches no server costs nothing', async () => {
    const { ask, close } = await serve(ok);
    await close();
    const outcome = await ask({}, { api });
    expect([failureOf(outcome).kind, outcome.usage]).toEqual(['unreachable', undefined]);
  });

  test("a finished reply has the provider's counts, even where they are below our estimate", async () => {
    const { ask } = await serve(stream(...begun, ...end(950, 7)));
    expect(await ask({}, { api })).toMatchObject({ usage: tokens(950, 7), estimated: undefined });
  });

  test('a reply to a truncated prompt is billed although it is thrown away', async () => {
    const { ask } = await serve(stream(...begun, ...end(2048, 70)));
    const outcome = await ask({ promptTokens: 9000 }, { api });
    expect(outcome).toMatchObject({ failure: { reason: 'small_window' }, usage: tokens(2048, 70) });
  });

  test('a runaway reply counts for all that was streamed, not for the part that is kept', async () => {
    const { ask } = await serve(hang(sse(...opening), sse(...say(WORDS.repeat(2500)))));
    const outcome = await ask({}, { api });
    expect([replyOf(outcome).text.length, outcome.usage]).toEqual([2000, billed(1_250_000)]);
  });

  test('a reply that we have had enough of counts its reasoning too', async () => {
    const { ask } = await serve(hang(sse(...opening, ...think(WORDS), ...say(WORDS))));
    let heard = '';
    const outcome = await ask({ onText: (piece) => (heard += piece), enough: () => heard !== '' }, { api });
    expect(outcome).toMatchObject({ usage: billed(200), estimated: api === 'messages' ? undefined : true });
  });

  test('a request that is adjusted and sent again is reported apart from the reply', async () => {
    const { ask } = await serve(stream(...begun, FIELD_ERROR), stream(...begun, ...end(950, 7)));
    const spent: Usage[] = [];
    const outcome = await ask({ onSpent: (each) => spent.push(each) }, { api, ...WITH_FIELD });
    expect([spent, outcome.usage]).toEqual([[billed(100)], tokens(950, 7)]);
  });

  test('an aborted request is reported before the call rejects', async () => {
    const { ask } = await serve(hang(sse(...begun)));
    const controller = new AbortController();
    const spent: Usage[] = [];
    const onText = () => controller.abort(new Error('cancelled'));
    const asked = ask({ signal: controller.signal, onText, onSpent: (each) => spent.push(each) }, { api });
    await expect(asked).rejects.toThrow('cancelled');
    expect(spent).toEqual([billed(100)]);
  });

  test('a request whose listener throws is reported too', async () => {
    const { ask } = await serve(hang(sse(...begun)));
    const spent: Usage[] = [];
    const onText = () => {
      throw new Error('The disk is full.');
    };
    await expect(ask({ onText, onSpent: (each) => spent.push(each) }, { api })).rejects.toThrow('disk');
    expect(spent).toEqual([billed(100)]);
  });
});

const CACHED = { input_tokens: 50, cache_read_input_tokens: 700, cache_creation_input_tokens: 150, output_tokens: 1 };
const RATE_LIMITED = { type: 'response.failed', response: { error: { code: 'rate_limit_exceeded' }, usage: null } };
const WHOLE_CALL = { type: 'function_call', call_id: 'c', name: 'read', arguments: WORDS };
const piece = (args: string) => part({ index: 0, id: 'c', function: { name: 'write', arguments: args } });

// biome-ignore format: one case a line
test.each<[keyof typeof APIS, string, unknown[], Usage | undefined]>([
  ['chat', 'running totals cover what came before them', [{ ...text(WORDS), ...usage(900, 60) }, { ...text(WORDS), ...usage(900, 120) }, SERVER_ERROR], tokens(900, 120)],
  ['chat', 'output after the last total is added to it', [{ ...text('a'), ...usage(900, 5000) }, text(WORDS), SERVER_ERROR], tokens(900, 5100)],
  ['chat', 'a count of no output is only a placeholder', [{ ...text(WORDS), ...usage(900, 0) }, SERVER_ERROR], tokens(900, 100)],
  ['chat', 'a count of no input is only a placeholder', [{ ...text(WORDS), ...usage(0, 80) }, SERVER_ERROR], tokens(1000, 80)],
  ['chat', 'a finish that is an error keeps its counts and cost', [text('a'), { ...finish('error'), usage: { ...usage(900, 40).usage, cost: 0 } }], { ...tokens(900, 40), cost: 0 }],
  ['chat', 'arguments that are restated count once', [piece(`{"a":"${WORDS}`), piece(`{"a":"${WORDS}${WORDS}"}`), SERVER_ERROR], tokens(1000, 202)],
  ['chat', 'an empty stream keeps its counts', [{ choices: [], ...usage(900, 300) }, DONE], tokens(900, 300)],
  ['responses', 'a response that fails before any output is free', [...APIS.responses.opening, RATE_LIMITED], undefined],
  ['responses', 'a response that fails in hidden reasoning has read its prompt', [item('added', { type: 'reasoning' }), RATE_LIMITED], tokens(1000, 0)],
  ['responses', 'a call that was never streamed is counted', [{ type: 'response.completed', response: { output: [WHOLE_CALL] } }], tokens(1000, 101)],
  ['messages', 'a failure keeps the counts of the cache', [messageStart(CACHED), SERVER_ERROR], { ...tokens(900, 1), cachedTokens: 700, cacheWriteTokens: 150 }],
  ['messages', 'a stop with no counts leaves the output to our estimate', [...APIS.messages.opening, ...APIS.messages.say(WORDS), ...APIS.messages.end(0, 0)], tokens(900, 101)],
])('on %s, %s', async (api, _name, events, expected) => {
  const { ask } = await serve(stream(...events));
  expect((await ask({}, { api })).usage).toEqual(expected);
});

describe("a task's call", () => {
  /** Input costs a dollar for a thousand tokens, and output ten. */
  async function callWith(...scripts: Script[]) {
    const { origin } = await serve(...scripts);
    const controller = new AbortController();
    const notes: Draft[] = [];
    const endpoint = { baseUrl: origin, apiKey: KEY, model: 'm', ...WITH_FIELD };
    const caller = {
      task: {
        folder: { path: '' },
        settings: {},
        state: {},
        note: (draft: Draft) => notes.push(draft),
        warn: () => {},
      },
      model: { endpoint, prices: { input: 1000, output: 10_000 } },
      signal: controller.signal,
    } as unknown as Caller;
    const onText = (words: string) => words === 'stop' && controller.abort(new Error('cancelled'));
    const request = { system: '', messages: [user('Go.')], tools: [], promptTokens: 1000, onText };
    const outcome = await callModel(caller, request).catch((error: Error) => error.message);
    return { outcome, spent: notes.flatMap((note) => (note.type === 'spent' ? [note.usage] : [])) };
  }
  const adjusted = stream(text(WORDS), FIELD_ERROR);
  const FIRST_TRY = { ...tokens(1000, 100), cost: 2 };

  test('returns the price of its last request, and journals that of an earlier one', async () => {
    expect(await callWith(adjusted, stream({ ...text('ok'), ...usage(900, 10) }, DONE))).toEqual({
      outcome: { reply: expect.objectContaining({ text: 'ok' }), usage: { ...tokens(900, 10), cost: 1 } },
      spent: [FIRST_TRY],
    });
  });

  test('returns the price of a failure', async () => {
    expect(await callWith(stream(text(WORDS), SERVER_ERROR))).toEqual({
      outcome: { failure: expect.objectContaining({ kind: 'retry' }), usage: FIRST_TRY },
      spent: [],
    });
  });

  test('returns no usage for a request that was refused outright', async () => {
    expect(await callWith(refuse('Overloaded.', 503))).toStrictEqual({
      outcome: { failure: expect.objectContaining({ kind: 'retry' }) },
      spent: [],
    });
  });

  test('journals every request when it is aborted', async () => {
    expect(await callWith(adjusted, hang(sse(text('stop'))))).toEqual({
      outcome: 'cancelled',
      spent: [FIRST_TRY, { ...tokens(1000, 1), cost: 1.01 }],
    });
  });
});
