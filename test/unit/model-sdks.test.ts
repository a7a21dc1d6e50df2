/** What the official SDKs lose, which is why we have a transport and a reader. One that fails here may let code go. */
import Anthropic from '@anthropic-ai/sdk';
import OpenAI from 'openai';
import { describe, expect, test } from 'vitest';
import { failureOf, KEY, replyOf, respond, serve, sse } from '../support/wire.js';

const options = (origin: string) => ({ baseURL: origin, apiKey: KEY, maxRetries: 0, logLevel: 'off' }) as const;
const SDKS = {
  chat: {
    create: (origin: string) =>
      new OpenAI(options(origin)).chat.completions.create({ model: 'm', messages: [], stream: true }),
    whole: { choices: [{ message: { content: 'ok' } }] },
  },
  responses: {
    create: (origin: string) => new OpenAI(options(origin)).responses.create({ model: 'm', stream: true }),
    whole: { status: 'completed', output: [{ type: 'message', content: [{ type: 'output_text', text: 'ok' }] }] },
  },
  messages: {
    create: (origin: string) =>
      new Anthropic(options(origin)).messages.create({ model: 'm', max_tokens: 9, messages: [], stream: true }),
    whole: { type: 'message', content: [{ type: 'text', text: 'ok' }], stop_reason: 'end_turn' },
  },
};

describe.each(Object.entries(SDKS))('the SDK for %s', (api, { create, whole }) => {
  async function eventsOf(origin: string) {
    const events: unknown[] = [];
    for await (const event of await create(origin)) events.push(event);
    return events;
  }

  test('sees nothing in a reply that a gateway sends in one piece', async () => {
    const { origin, ask } = await serve(respond(200, whole, { 'content-type': 'application/json' }));
    expect(await eventsOf(origin)).toEqual([]);
    expect(replyOf(await ask({}, { api })).text).toBe('ok');
  });

  test('sees nothing in an error that comes outside the protocol', async () => {
    const { origin, ask } = await serve(respond(200, 'error: {"code":400,"message":"The prompt is too long"}\n\n'));
    expect(await eventsOf(origin)).toEqual([]);
    expect(failureOf(await ask({}, { api })).kind).toBe('overflow');
  });

  test('throws at a keep-alive in words', async () => {
    const { origin, ask } = await serve(respond(200, `event: alive\n${sse('still here', whole, '[DONE]')}`));
    await expect(eventsOf(origin)).rejects.toThrow(SyntaxError);
    expect(replyOf(await ask({}, { api })).text).toBe('ok');
  });

  test("follows a redirect to another origin, with the task's whole conversation", async () => {
    const other = await serve(respond(200, ''));
    const { origin, ask } = await serve(respond(307, '', { location: other.origin }));
    expect(failureOf(await ask({}, { api }))).toMatchObject({ reason: 'bad_endpoint' });
    expect(other.sent).toHaveLength(0);
    await eventsOf(origin);
    expect(other.sent).toHaveLength(1);
  });

  test('will not try the ports that browsers block, such as 1 or 6000', async () => {
    const { ask } = await serve();
    await expect(create('http://127.0.0.1:1')).rejects.toMatchObject({ cause: { cause: { message: 'bad port' } } });
    expect(failureOf(await ask({}, { api, baseUrl: 'http://127.0.0.1:1' })).message).toContain('ECONNREFUSED');
  });
});

test("OpenAI's SDK drops an error's body unless it is in OpenAI's envelope", async () => {
  const { origin, ask } = await serve(respond(400, { detail: 'The prompt is too long' }));
  await expect(SDKS.chat.create(origin)).rejects.toMatchObject({
    error: undefined,
    message: expect.not.stringContaining('too long'),
  });
  expect(failureOf(await ask()).kind).toBe('overflow');
});
