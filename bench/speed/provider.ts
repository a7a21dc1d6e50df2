/** A scripted provider that keeps the real one's caching rules, and prices each request by the catalogue. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text as readText } from 'node:stream/consumers';
import { listPrice } from '../../src/model/catalogue.js';
import type { Usage } from '../../src/protocol/conversation.js';
import { addUsage, NO_USAGE } from '../../src/protocol/usage.js';
import { messages } from '../../test/support/apis/messages.js';
import { responses } from '../../test/support/apis/responses.js';

/** The cache's clock, by which each request takes this long. */
const REQUEST_MS = 15_000;

export interface Priced {
  provider: 'anthropic' | 'openai';
  model: string;
}

export type Said = { text: string; tool?: string; args?: object; reasoningTokens?: number };

export interface Provider {
  url: string;
  usage: Usage;
  requests: number;
  /** Of the first request, in characters. */
  fixed: { prompt: number; tools: number };
  close(): Promise<void>;
}

export async function startProvider(
  priced: Priced,
  script: (request: string, tools: string[]) => Said,
): Promise<Provider> {
  const dialect = (priced.provider === 'anthropic' ? messages : responses)(() => provider.requests * REQUEST_MS);
  const server = createServer(async (incoming, response) => {
    if (incoming.method === 'GET') return void response.writeHead(404).end();
    const request = await readText(incoming);
    const body = JSON.parse(request);
    const tools: { name: string }[] = body.tools ?? [];
    if (provider.requests++ === 0) {
      const prompt = body.instructions ?? body.system?.map(({ text }: Said) => text).join('') ?? body.input[0].content;
      provider.fixed = { prompt: prompt.length, tools: JSON.stringify(tools).length };
    }
    const {
      text,
      tool,
      args,
      reasoningTokens = 0,
    } = script(
      request,
      tools.map(({ name }) => name),
    );
    response.writeHead(200, { 'content-type': 'text/event-stream' });
    const send = (event: { type: string }): boolean =>
      response.write(`event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`);
    const writer = dialect.reply(body, send, tool !== undefined, reasoningTokens);
    const called = tool ? JSON.stringify(args) : '';
    const outputTokens = Math.ceil((text + called).length / 4) + reasoningTokens;
    const counts = { prompt_tokens: 0, ...writer.input, completion_tokens: outputTokens };
    const usage = {
      inputTokens: counts.prompt_tokens,
      outputTokens,
      cachedTokens: counts.prompt_tokens_details?.cached_tokens ?? 0,
      cacheWriteTokens: counts.prompt_tokens_details?.cache_write_tokens ?? 0,
    };
    const cost = await listPrice(usage, priced);
    provider.usage = addUsage(provider.usage, { ...usage, cost });
    writer.text(text);
    if (tool) writer.call(0, tool, called);
    writer.end(tool ? 'tool_calls' : 'stop', counts);
    response.end();
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const provider: Provider = {
    url: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    usage: NO_USAGE,
    requests: 0,
    fixed: { prompt: 0, tools: 0 },
    async close() {
      server.closeAllConnections();
      await once(server.close(), 'close');
    },
  };
  return provider;
}
