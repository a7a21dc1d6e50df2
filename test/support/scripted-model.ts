/** A scripted model behind a real HTTP server. It speaks all three APIs, and like a strict provider refuses a request that is not valid. */

import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders } from 'node:http';
import type { AddressInfo, Server } from 'node:net';
import { text as readText } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { chat } from './apis/chat.js';
import { type Counts, Fault, type Json, type WireMessage } from './apis/dialect.js';
import { messages as messagesApi } from './apis/messages.js';
import { responses } from './apis/responses.js';

export type { WireMessage };

export interface Request {
  path: string;
  raw: string;
  /** The body as it was sent. `body` is the same in the shape of Chat Completions. */
  sent: Json;
  headers: IncomingHttpHeaders;
  /** From whichever header its API puts it in. */
  key?: string;
  body: { model: string; messages: WireMessage[]; tools?: { function: { name: string } }[]; [field: string]: unknown };
  messages: WireMessage[];
  /** From 0: how many replies the conversation holds. */
  turn: number;
  /** The text of the last message, and of each tool result. */
  last: string;
  results: string[];
  at: number;
  aborted: boolean;
}

export type Call = [name: string, args: unknown];
export interface Reply {
  text?: string;
  calls?: Call[];
  finish?: string;
  /** Only for Chat Completions. */
  delta?: object;
  usage?: object | null;
  /** The stream stays open after the text until this settles. */
  until?: Promise<unknown>;
  /** Said again and again after the text, until the client hangs up. */
  more?: string;
  http?: { status: number; body: unknown; headers?: Record<string, string> };
}
type Line = Reply | string;
type Scene = (request: Request) => Line | Promise<Line>;
/** A list is indexed by turn, so a request that is repeated gets the same reply. Its last line repeats. */
export type Script = Scene | (Line | Scene)[];

export const call = (name: string, args: unknown): Reply => ({ calls: [[name, args]] });
export const calls = (...all: Call[]): Reply => ({ calls: all });
export const bash = (command: string, more = {}): Reply => call('bash', { command, ...more });
export const plan = (...steps: (string | { title: string; check?: string })[]): Reply =>
  call('plan', { steps: steps.map((step) => (typeof step === 'string' ? { title: step } : step)) });
export const refusal = (status: number, message: string, more = {}, headers = {}): Reply => ({
  http: { status, body: { error: { message, ...more } }, headers },
});
export const verdict = (accept: boolean, ...findings: string[]): Reply => call('verdict', { accept, findings });
/** A summary is asked for with no tools, or at the end of a conversation that the provider has cached. */
export const wantsSummary = ({ body, last }: Request): boolean => !body.tools || last.includes('Write the summary now');
export const never = new Promise<never>(() => {});

export function gate<Value = void>() {
  let open = (_: Value) => {};
  const opened = new Promise<Value>((resolve) => {
    open = resolve;
  });
  return { open, opened };
}

/** What is wrong with a conversation, by the rules that providers share. */
export function faultIn(messages: WireMessage[]): string | undefined {
  const ids = new Set<string>();
  let owed: string[] = [];
  for (const [index, { role, content, tool_calls = [], tool_call_id }] of messages.entries()) {
    if ((role === 'system') !== (index === 0)) return `message ${index}: the system message must be first, and alone`;
    if (role === 'tool' && tool_call_id !== owed.shift())
      return `message ${index}: a result with no call, or out of order`;
    if (role !== 'tool' && owed.length > 0) return `message ${index}: a call has no result`;
    if (!content && tool_calls.length === 0) return `message ${index} is empty`;
    if (content && !content.isWellFormed()) return `message ${index} holds half a character`;
    for (const { id, function: called } of tool_calls) {
      if (!id || ids.has(id)) return `message ${index}: call id "${id}" is empty or repeated`;
      ids.add(id);
      try {
        JSON.parse(called.arguments);
      } catch {
        return `message ${index}: arguments are not JSON`;
      }
    }
    if (role === 'assistant') owed = tool_calls.map(({ id }) => id);
  }
  if (owed.length > 0) return 'the last call has no result';
  if (messages[1]?.role !== 'user') return 'the conversation must begin with the user';
  return messages.at(-1)?.role === 'assistant' ? 'the conversation ends with the assistant' : undefined;
}

const LISTED: object[] = ['scripted', 'spare', 'judge'].map((id) => ({ id, context_length: 60_000 }));

/** With a `listener`, it serves on that socket, which may belong to another network namespace. */
export async function scriptedModel(
  script: Script,
  { port = 0, remember = true, listed = LISTED, listener = undefined as Server | undefined } = {},
) {
  const requests: Request[] = [];
  const reviews: Request[] = [];
  const reviewer = { script: [verdict(true)] as Script };
  const faults: string[] = [];
  const dialects = [chat(), responses(), messagesApi()];
  const server = createServer(async (incoming, response) => {
    const answer = (status: number, body: unknown, headers = {}) =>
      void response.writeHead(status, { 'content-type': 'application/json', ...headers }).end(JSON.stringify(body));
    const { url: path = '', headers } = incoming;
    if (incoming.method === 'GET') return answer(/\/models(\?|$)/.test(path) ? 200 : 404, { data: listed });
    const raw = await readText(incoming).catch(() => '');
    if (!raw) return;
    const dialect = dialects.find((each) => path.endsWith(each.path));
    if (!dialect) return answer(404, { error: { message: 'Not found' } });
    const sent = JSON.parse(raw);
    let body = { ...sent, messages: [] };
    let fault: string | undefined;
    try {
      body = { ...sent, ...dialect.read(sent, headers) };
      fault = faultIn(body.messages);
    } catch (error) {
      fault = error instanceof Fault ? error.message : `malformed: ${error}`;
    }
    const messages: WireMessage[] = body.messages;
    const request: Request = {
      path,
      raw,
      sent,
      headers,
      key: headers['x-api-key']?.toString() ?? headers.authorization?.replace('Bearer ', ''),
      body,
      messages,
      turn: messages.filter(({ role }) => role === 'assistant').length,
      last: messages.at(-1)?.content ?? '',
      results: messages.flatMap(({ role, content }) => (role === 'tool' ? [content ?? ''] : [])),
      at: Date.now(),
      aborted: false,
    };
    const isReview = request.body.tools?.some((tool) => tool.function.name === 'verdict');
    const part = isReview ? reviewer.script : script;
    if (remember) (isReview ? reviews : requests).push(request);
    response.on('close', () => {
      request.aborted = !response.writableEnded;
    });
    if (fault) faults.push(fault);
    const scene = fault
      ? refusal(400, fault)
      : Array.isArray(part)
        ? part[Math.min(request.turn, part.length - 1)]
        : part;
    const line = typeof scene === 'function' ? await scene(request) : scene;
    const reply: Reply = typeof line === 'string' ? { text: line } : (line ?? {});
    if (reply.http)
      return answer(reply.http.status, dialect.error(reply.http.status, reply.http.body), reply.http.headers);

    const send = (event: Json) =>
      response.write(
        `${event.type ? `event: ${event.type}\n` : ''}data: ${typeof event === 'string' ? event : JSON.stringify(event)}\n\n`,
      );
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    const writer = dialect.reply(sent, send, reply.calls !== undefined);
    if (reply.delta) send({ choices: [{ index: 0, delta: reply.delta }] });
    if (reply.text) writer.text(reply.text);
    await reply.until;
    for (let count = 0; reply.more && !request.aborted; await sleep(50)) writer.text(`${reply.more}${count++}`);
    for (const [index, [name, args]] of (reply.calls ?? []).entries())
      writer.call(index, name, typeof args === 'string' ? args : JSON.stringify(args));
    const prompt_tokens = Math.ceil(raw.replace(/;base64,[^"]+/g, '').length / 4);
    const usage = reply.usage === undefined ? { prompt_tokens, ...writer.input, completion_tokens: 10 } : reply.usage;
    writer.end(reply.finish ?? (reply.calls ? 'tool_calls' : 'stop'), usage as Counts | null);
    response.end();
  });
  await once(listener ? server.listen(listener) : server.listen(port, '127.0.0.1'), 'listening');
  const bound = (server.address() as AddressInfo).port;
  return {
    port: bound,
    url: `http://127.0.0.1:${bound}/v1`,
    requests,
    /** The reviewer's requests are kept apart. It accepts everything, unless it is given a script. */
    reviews,
    reviewWith(given: Script) {
      reviewer.script = given;
    },
    faults,
    get last() {
      return requests.at(-1) as Request;
    },
    async close() {
      server.closeAllConnections();
      await new Promise((closed) => server.close(closed));
    },
  };
}

export type ScriptedModel = Awaited<ReturnType<typeof scriptedModel>>;
