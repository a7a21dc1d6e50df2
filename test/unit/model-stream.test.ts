import { once } from 'node:events';
import { gzipSync } from 'node:zlib';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { remoteProxy } from '../../src/os/connections.js';
import {
  DONE,
  delta,
  failureOf,
  finish,
  hang,
  KEY,
  ok,
  part,
  replyOf,
  respond,
  type Script,
  serve,
  sse,
  stream,
  text,
  usage,
} from '../support/wire.js';

/** What a reply of a few letters is taken to cost when the server counts nothing. */
const ESTIMATE = { inputTokens: 1000, outputTokens: 1, cachedTokens: 0 };

describe('the request', () => {
  test('asks for no compression, and reads a reply that is compressed all the same', async () => {
    const zipped = gzipSync(sse(text('ok'), finish(), DONE));
    const { ask, sent } = await serve((response) =>
      response.writeHead(200, { 'content-encoding': 'gzip' }).end(zipped),
    );
    expect(replyOf(await ask()).text).toBe('ok');
    expect(sent[0].headers['accept-encoding']).toBe('identity');
  });

  test('has the fewest fields, and teaches nothing when all goes well', async () => {
    const { ask, sent, body } = await serve(stream(text('o'), text('k'), finish(), DONE));
    const quirks = {};
    const deltas: string[] = [];
    const outcome = await ask({ quirks, tools: [], force: 'read', serial: true, onText: (d) => deltas.push(d) });
    expect(body(0)).toEqual({
      model: 'm',
      stream: true,
      stream_options: { include_usage: true },
      messages: [
        { role: 'system', content: 'Be brief.' },
        { role: 'user', content: 'Go.' },
      ],
    });
    expect(sent[0]).toMatchObject({ url: '/v1/chat/completions', headers: { authorization: `Bearer ${KEY}` } });
    expect(outcome).toEqual({
      quirks,
      warnings: [],
      reply: { text: 'ok', calls: [], source: expect.any(String) },
      usage: ESTIMATE,
      estimated: true,
    });
    expect(outcome.quirks).toBe(quirks);
    expect(deltas).toEqual(['o', 'k']);
  });

  test("carries Azure's query and key header, and the user's settings", async () => {
    const { ask, sent, origin } = await serve(ok);
    const baseUrl = `${origin}/openai/deployments/d/?api-version=2024-10-21`;
    const settings = { headers: { 'X-Team': 't' }, body: { top_k: 4 }, reasoningEffort: 'low', maxOutputTokens: 900 };
    await ask({}, { baseUrl, keyHeader: 'api-key', ...settings });
    expect(sent[0]).toMatchObject({
      url: '/openai/deployments/d/chat/completions?api-version=2024-10-21',
      headers: { 'api-key': KEY, 'x-team': 't' },
      body: { top_k: 4, reasoning_effort: 'low', max_tokens: 900 },
    });
    expect(sent[0]?.headers.authorization).toBeUndefined();
  });

  test("takes nothing from the worker's environment", async () => {
    onTestFinished(() => void vi.unstubAllEnvs());
    for (const name of ['API_KEY', 'ADMIN_KEY', 'ORG_ID', 'PROJECT_ID']) vi.stubEnv(`OPENAI_${name}`, 'stray');
    vi.stubEnv('OPENAI_CUSTOM_HEADERS', 'x-other: stray');
    const { ask, sent } = await serve(ok);
    replyOf(await ask({}, { apiKey: undefined }));
    expect(JSON.stringify(sent[0]?.headers)).not.toMatch(/stray|authorization/);
  });

  test('reuses connections', async () => {
    const { ask, sent } = await serve(ok);
    for (let n = 0; n < 10; n++) await ask();
    expect(new Set(sent.map(({ port }) => port)).size).toBeLessThan(5);
  });

  test('follows a redirect within the origin, and no other', async () => {
    const other = await serve(ok);
    const { ask } = await serve(respond(307, '', { location: '/v2' }), respond(308, '', { location: other.origin }));
    expect(failureOf(await ask())).toMatchObject({
      reason: 'bad_endpoint',
      message: expect.stringContaining(other.origin),
    });
    expect(other.sent).toEqual([]);
  });

  test("goes through the task's proxy", async () => {
    const { ask, sent, origin } = await serve(ok);
    const baseUrl = origin.replace('127.0.0.1', '127.0.0.2');
    replyOf(await ask({}, { baseUrl, proxy: { http: origin } }));
    expect(sent[0]?.url).toBe(`${baseUrl}/chat/completions`);
  });

  test.each([
    ['https://api.example.test', '', 'http://secure:1'],
    ['https://api.example.test', 'a.test, .example.test', undefined],
    ['https://api.example.test', 'example.test:443', undefined],
    ['https://api.example.test', 'ample.test', 'http://secure:1'],
    ['http://example.test', '*', undefined],
    ['http://localhost:11434', '', undefined],
  ])('to %s with no_proxy %j takes the proxy %s', (url, no, expected) => {
    expect(remoteProxy(new URL(url), { http: 'http://plain:1', https: 'secure:1', no })).toBe(expected);
  });
});

describe('the answer', () => {
  const completion = { choices: [{ message: { role: 'assistant', content: 'ok' } }] };
  test.each<[string, Script]>([
    ['[DONE] without a finish', stream(text('ok'), DONE)],
    ['a finish without [DONE]', stream(text('ok'), finish())],
    ['[DONE] with the body left open', hang(sse(text('ok'), finish(), DONE))],
    ['a finish and usage with the body left open', hang(sse(text('ok'), finish(), { choices: [], ...usage(9, 1) }))],
    ['a finish and then only pings', hang(sse(text('ok'), { ...finish(), ...usage(9, 1) }), ': ping\n\n')],
    ['a plain completion', respond(200, JSON.stringify(completion, null, 2))],
    ['the whole message again at the end', stream(text('ok'), completion, DONE)],
    ['events without blank lines', respond(200, sse(text('o'), text('k'), DONE).replaceAll('\n\n', '\n'))],
    [
      'chunks that say nothing',
      stream({ choices: [] }, { choices: null, error: null }, 'ping', 'null', text('ok'), DONE),
    ],
    ['content in parts', stream(delta({ content: [{ type: 'text', text: 'ok' }] }), DONE)],
  ])('is whole after %s', async (_name, script) => {
    const { ask } = await serve(script);
    expect(replyOf(await ask())).toEqual({ text: 'ok', calls: [], source: expect.any(String) });
  });

  test('may be empty, if it finishes properly', async () => {
    const { ask } = await serve(stream(finish(), DONE));
    expect(replyOf(await ask()).text).toBe('');
  });

  test('keeps the calls that follow an early finish', async () => {
    const call = (id: string) => part({ id, function: { name: 'read', arguments: '{}' } });
    const { ask } = await serve(stream(call('a'), { ...finish('tool_calls'), ...usage(9, 1) }, call('b'), DONE));
    expect(replyOf(await ask()).calls).toHaveLength(2);
  });

  test.each<[string, Script]>([
    ['ends without a finish', stream(text('The fix is to'))],
    ['ends inside an event', respond(200, sse(text('a'), part({ function: { arguments: '{}' } })).slice(0, -20))],
    ['loses its connection', (response) => response.write(sse(text('a')), () => response.destroy())],
    ['has a broken event in the middle', stream(text('a'), '{"choices":[{"del', text('c'), finish(), DONE)],
    ['is only [DONE]', stream(DONE)],
    ['has no body', respond(204, '')],
    ['is a web page', respond(200, '<!doctype html><title>Sign in</title>')],
  ])('is garbled when it %s', async (_name, script) => {
    const { ask } = await serve(script);
    expect(failureOf(await ask()).kind).toBe('garbled');
  });

  test.each<[string, unknown[], unknown]>([
    [
      'cumulative',
      [{ ...text('a'), ...usage(900, 1) }, { ...text('b'), ...usage(900, 2) }, finish()],
      { inputTokens: 900, outputTokens: 2, cachedTokens: 0 },
    ],
    [
      'late',
      [
        text('a'),
        finish(),
        { choices: [], usage: { ...usage(900, 2).usage, prompt_tokens_details: { cached_tokens: 800 }, cost: 0.5 } },
      ],
      { inputTokens: 900, outputTokens: 2, cachedTokens: 800, cost: 0.5 },
    ],
    ['absent', [text('a'), finish()], ESTIMATE],
    ['zero', [text('a'), { ...finish(), ...usage(0, 0) }], ESTIMATE],
  ])('reports %s usage', async (_name, events, expected) => {
    const { ask } = await serve(stream(...events, DONE));
    expect(await ask()).toHaveProperty('usage', expected);
  });

  test('is cut, and the server hung up on, when it never ends', async () => {
    let closed: Promise<unknown> | undefined;
    const { ask } = await serve((response) => {
      closed = once(response, 'close');
      hang('', sse(text('Again and again. '.repeat(10_000))))(response);
    });
    const reply = replyOf(await ask());
    expect([reply.flaw, reply.text.length]).toEqual(['cut', 2000]);
    await closed;
  });
});

describe('waiting', () => {
  test.each([
    ['silence', ''],
    ['comments', ': ping\n\n'],
    ['empty deltas', sse(text(''))],
  ])('ends in a retry when only %s follows a token', async (_name, noise) => {
    const { ask } = await serve(hang(sse(text('a')), noise));
    const failure = failureOf(await ask({}, { stallTimeoutS: 0.05 }));
    expect(failure).toEqual({ kind: 'retry', message: expect.stringContaining('stall_timeout_s') });
  });

  test('is longer after a stall, unless the user set the limit', async () => {
    const { ask } = await serve(hang(sse(text('a'))));
    expect((await ask({ quirks: { stallS: 0.05 } })).quirks).toEqual({ stallS: 0.1 });
  });

  test('for the first token has its own limit', async () => {
    const slow: Script = (response) => {
      response.write(sse(delta({ role: 'assistant', content: '' })));
      setTimeout(() => response.end(sse(text('ok'), DONE)), 200);
    };
    const { ask } = await serve(slow, () => {});
    expect(replyOf(await ask({}, { stallTimeoutS: 0.05 })).text).toBe('ok');
    const failure = failureOf(await ask({}, { firstTokenTimeoutS: 0.05 }));
    expect(failure).toEqual({ kind: 'retry', message: expect.stringContaining('first_token_timeout_s') });
  });

  test.each(['before the headers', 'in mid-stream'])('aborted %s rejects with the reason', async (when) => {
    const controller = new AbortController();
    const reason = new Error('cancelled');
    const abort = () => controller.abort(reason);
    const { ask } = await serve(when === 'in mid-stream' ? hang(sse(text('a'))) : abort);
    await expect(ask({ signal: controller.signal, onText: abort })).rejects.toBe(reason);
  });
});
