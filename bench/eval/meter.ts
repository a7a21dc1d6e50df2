/** Stands between an agent and the endpoint, so that all agents are counted, limited and recorded in one way. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { Agent, request } from 'undici';

export interface Upstream {
  baseUrl: string;
  apiKey: string | undefined;
}

export interface Reading {
  turns: number;
  inputTokens: number;
  outputTokens: number;
  /** The agent asked for a turn past the limit. */
  cutOff: boolean;
  /** The last request, which holds the conversation, and the stream that answered it. `earlier` are those of other contexts. */
  transcript: { request?: { messages?: unknown[] }; reply?: string; earlier?: unknown[] };
}

export interface Meter {
  url: string;
  reading: Reading;
  /** The stream of each turn. */
  replies: string[];
  close(): Promise<void>;
}

const lastCount = (stream: string, field: string): number =>
  Number([...stream.matchAll(new RegExp(`(?<!\\\\)"${field}": ?(\\d+)`, 'g'))].at(-1)?.[1] ?? 0);

/** `fields` are put in every request. The first turns get the streams in `replayed`, and not the model's. */
export async function startMeter(
  { baseUrl, apiKey }: Upstream,
  maxTurns: number,
  fields: object = {},
  replayed: string[] = [],
): Promise<Meter> {
  const replies: string[] = [];
  const reading: Reading = { turns: 0, inputTokens: 0, outputTokens: 0, cutOff: false, transcript: {} };
  const target = new URL(baseUrl);
  target.pathname = `${target.pathname.replace(/\/$/, '')}/chat/completions`;
  const dispatcher = new Agent({ headersTimeout: 0, bodyTimeout: 0 });
  const headers = { 'content-type': 'application/json', ...(apiKey && { authorization: `Bearer ${apiKey}` }) };

  const server = createServer(async (incoming, response) => {
    if (incoming.method === 'GET') return void response.writeHead(404).end();
    try {
      const sent = JSON.parse(await text(incoming));
      // Agents name their cap on a reply in two ways.
      const body = JSON.stringify({
        ...sent,
        ...('max_tokens' in fields && { max_completion_tokens: undefined }),
        ...fields,
      });
      const { earlier = [], ...last } = reading.transcript;
      const isAnew = sent.messages?.length < (last.request?.messages?.length ?? 0);
      reading.transcript = { request: sent, earlier: isAnew ? [...earlier, last] : earlier };
      reading.cutOff = reading.turns >= maxTurns;
      if (reading.cutOff) {
        response.writeHead(400).end(JSON.stringify({ error: { message: 'The eval allows no more turns.' } }));
        return;
      }
      const left = new AbortController();
      response.on('close', () => left.abort());
      const again = replayed[reading.turns];
      const answer = again
        ? { statusCode: 200, headers: { 'content-type': 'text/event-stream' }, body: [Buffer.from(again)] }
        : await request(target, { method: 'POST', headers, body, dispatcher, signal: left.signal });
      response.writeHead(answer.statusCode, { 'content-type': answer.headers['content-type'] ?? 'text/plain' });
      const chunks: Buffer[] = [];
      // On leaving, since an agent may hang up once it has heard enough.
      response.on('close', () => {
        const reply = Buffer.concat(chunks).toString();
        reading.transcript.reply = reply;
        if (answer.statusCode !== 200) return;
        reading.turns++;
        replies.push(reply);
        // A stream that was cut has no counts: a token is then four bytes of the request, or one event of the reply.
        reading.inputTokens += lastCount(reply, 'prompt_tokens') || Math.ceil(body.length / 4);
        reading.outputTokens += lastCount(reply, 'completion_tokens') || reply.split('\n\n').length - 1;
      });
      for await (const chunk of answer.body) {
        chunks.push(chunk);
        response.write(chunk);
      }
      response.end();
    } catch {
      response.destroy();
    }
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  return {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`,
    reading,
    replies,
    async close() {
      server.closeAllConnections();
      await Promise.all([once(server.close(), 'close'), dispatcher.destroy()]);
    },
  };
}
