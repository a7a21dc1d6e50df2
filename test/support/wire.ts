/** A scripted endpoint on loopback that works at the level of bytes, and the notation for its streams. */
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { onTestFinished } from 'vitest';
import { complete } from '../../src/model/complete.js';
import type { ModelOutcome, ModelRequest } from '../../src/model/types.js';
import type { Endpoint, Failure, Message, Reply, ToolSpec } from '../../src/protocol/conversation.js';

type Fields = Record<string, unknown>;
export type SentMessage = Fields & { role: string; tool_calls?: (Fields & { id: string; function: Fields })[] };
export type SentBody = Fields & { messages: SentMessage[]; tools?: { function: { name: string } }[] };
export type Sent = { url: string; headers: IncomingHttpHeaders; raw: string; body: SentBody; port: number | undefined };
export type Script = (response: ServerResponse) => void;

export const KEY = 'sk-dummy-0123456789';
export const DONE = '[DONE]';
export const delta = (fields: Fields) => ({ choices: [{ index: 0, delta: fields, finish_reason: null }] });
export const text = (content: string) => delta({ content });
export const part = (fields: Fields) => delta({ tool_calls: [fields] });
export const finish = (reason = 'stop') => ({ choices: [{ index: 0, delta: {}, finish_reason: reason }] });
export const usage = (input: number, output: number) => ({
  usage: { prompt_tokens: input, completion_tokens: output },
});
export const sse = (...events: unknown[]) =>
  events
    .map(
      (event) =>
        `${Object(event).type ? `event: ${Object(event).type}\n` : ''}data: ${typeof event === 'string' ? event : JSON.stringify(event)}\n\n`,
    )
    .join('');

export function respond(status: number, body: unknown, headers: Record<string, string> = {}): Script {
  return (response) => response.writeHead(status, headers).end(typeof body === 'string' ? body : JSON.stringify(body));
}
export const stream = (...events: unknown[]) => respond(200, sse(...events), { 'content-type': 'text/event-stream' });
export const refuse = (message: string, status = 400) => respond(status, { error: { message } });
export const ok = stream(text('ok'), finish(), DONE);

/** Sends `first`, leaves the body open, and sends `again` over and over until the client hangs up. */
export function hang(first: string, again = ''): Script {
  return (response) => {
    response.writeHead(200).write(first);
    const timer = setInterval(() => response.write(again), 2);
    response.on('close', () => clearInterval(timer));
  };
}

export const tool = (name: string): ToolSpec => ({ name, description: name, parameters: { type: 'object' } });
export const user = (words: string): Message => ({ role: 'user', text: words });
export const turn = (reply: Reply, ...results: string[]): Message => ({ role: 'assistant', reply, results });

/** Answers each request with the next script, and with the last one from then on. It closes when the test ends. */
export async function serve(...scripts: Script[]) {
  const sent: Sent[] = [];
  const server = createServer(async (request, response) => {
    const raw = Buffer.concat(await request.toArray()).toString();
    const { url = '', headers, socket } = request;
    sent.push({ url, headers, raw, body: JSON.parse(raw || '{}'), port: socket.remotePort });
    (scripts[sent.length - 1] ?? scripts.at(-1))?.(response);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => new Promise((closed) => server.close(closed).closeAllConnections());
  onTestFinished(async () => void (await close()));
  const origin = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  const ask = (request: Partial<Omit<ModelRequest, 'endpoint'>> = {}, endpoint: Partial<Endpoint> = {}) =>
    complete({
      endpoint: { baseUrl: `${origin}/v1`, apiKey: KEY, model: 'm', ...endpoint },
      quirks: {},
      system: 'Be brief.',
      messages: [user('Go.')],
      tools: [tool('read'), tool('write')],
      promptTokens: 1000,
      signal: new AbortController().signal,
      ...request,
    });
  const body = (at: number) => (sent.at(at) as Sent).body;
  return { origin, sent, body, ask, close };
}

export function replyOf(outcome: ModelOutcome): Reply {
  if ('failure' in outcome) throw new Error(`Expected a reply, got ${JSON.stringify(outcome.failure)}`);
  return outcome.reply;
}

export function failureOf(outcome: ModelOutcome): Failure {
  if ('reply' in outcome) throw new Error(`Expected a failure, got ${JSON.stringify(outcome.reply)}`);
  return outcome.failure;
}
