/** A scripted endpoint for timing dogged alone. It never parses a request, so its own work does not grow with a conversation. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { buffer } from 'node:stream/consumers';

export type Line = { tool: string; args: object } | { text: string };

export interface Turn {
  /** When the whole request had come, and when the reply was sent, by `performance.now`. */
  askedAt: number;
  answeredAt: number;
  bytes: number;
}

export interface Endpoint {
  url: string;
  /** Requests for a summary are no turns, so their time falls into a gap. */
  turns: Turn[];
  summaries: number;
  close(): Promise<void>;
}

export const shell = (command: string): Line => ({ tool: 'bash', args: { command } });
export const DONE: Line = { text: 'Done.' };

/** The work of every measured turn. */
export const effect = (turn: number, log = 'effects.log'): string =>
  `echo ${turn} >> ${log}; head -c 1500 /dev/urandom | base64`;

export const work = (turn: number, log?: string): Line => shell(effect(turn, log));

function answer(line: Line, number: number, request: Buffer): { type: string; body: string } {
  const called = 'tool' in line && { name: line.tool, arguments: JSON.stringify(line.args) };
  const message = {
    role: 'assistant',
    content: 'text' in line ? line.text : null,
    ...(called && { tool_calls: [{ index: 0, id: `call_${number}`, type: 'function', function: called }] }),
  };
  const finish_reason = called ? 'tool_calls' : 'stop';
  const prompt_tokens = Math.ceil(request.length / 4);
  const usage = { prompt_tokens, completion_tokens: 10, total_tokens: prompt_tokens + 10 };
  const framed = (rest: object): string => JSON.stringify({ id: `reply_${number}`, model: 'scripted', ...rest });
  if (!request.includes('"stream":true'))
    return { type: 'application/json', body: framed({ choices: [{ index: 0, message, finish_reason }], usage }) };
  const chunks = [
    { choices: [{ index: 0, delta: message, finish_reason: null }] },
    { choices: [{ index: 0, delta: {}, finish_reason }] },
    { choices: [], usage },
  ];
  return {
    type: 'text/event-stream',
    body: [...chunks.map(framed), '[DONE]'].map((data) => `data: ${data}\n\n`).join(''),
  };
}

/** `script` is given the number of the request, from 1. */
export async function startEndpoint(
  script: (turn: number, request: Buffer) => Line | Promise<Line>,
): Promise<Endpoint> {
  let turns = 0;
  let replies = 0;
  const server = createServer(async (incoming, response) => {
    if (incoming.method === 'GET') return void response.writeHead(404).end();
    const request = await buffer(incoming).catch(() => undefined);
    if (!request) return;
    const askedAt = performance.now();
    const isTurn = request.includes('"tools":[');
    const { type, body } = answer(isTurn ? await script(++turns, request) : { text: 'Notes.' }, ++replies, request);
    if (isTurn) endpoint.turns.push({ askedAt, answeredAt: performance.now(), bytes: request.length });
    else endpoint.summaries++;
    response.writeHead(200, { 'content-type': type }).end(body);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const endpoint: Endpoint = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    turns: [],
    summaries: 0,
    async close() {
      server.closeAllConnections();
      await once(server.close(), 'close');
    },
  };
  return endpoint;
}

/** From the end of each reply to the next request, in ms. The first is the cost of turn 1. */
export const gapsOf = ({ turns }: Endpoint): number[] =>
  turns.slice(1).map(({ askedAt }, index) => askedAt - (turns[index]?.answeredAt ?? Number.NaN));
