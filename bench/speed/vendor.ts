/** A scripted stand-in for Anthropic's or OpenAI's API, which every agent can speak to. It keeps its maker's caching rules. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo, Server } from 'node:net';
import { text as readText } from 'node:stream/consumers';
import type { Usage } from '../../src/protocol/conversation.js';
import type { Json } from '../../test/support/apis/dialect.js';
import { messages } from '../../test/support/apis/messages.js';
import { responses } from '../../test/support/apis/responses.js';
import { asCustomCall, toolsIn } from '../../test/support/real-agents/endpoint.js';
import type { Call } from '../../test/support/scripted-model.js';

export type Maker = 'anthropic' | 'openai';

export interface Asked {
  raw: string;
  body: Json;
  tools: string[];
  /** When the whole request had come, by `performance.now`. */
  at: number;
}

export interface Said {
  text?: string;
  /** If its arguments are a string, the tool takes plain text. */
  call?: Call;
  reasoningTokens?: number;
  /** The reply is made ready, and is sent in one piece once this has settled. */
  hold?(usage: Usage): Promise<unknown>;
}

export interface Vendor {
  url: string;
  close(): Promise<void>;
}

/** `now` is the cache's clock. */
export function startVendor(listener: Server, maker: Maker, script: (asked: Asked) => Said, now = Date.now): Vendor {
  const dialect = (maker === 'anthropic' ? messages : responses)(now);
  const url = `http://127.0.0.1:${(listener.address() as AddressInfo).port}`;
  const server = createServer(async (incoming, response) => {
    const raw = await readText(incoming).catch(() => '');
    const at = performance.now();
    if (!raw || !new URL(incoming.url ?? '', url).pathname.endsWith(dialect.path))
      return void response.writeHead(404).end();
    const body = JSON.parse(raw);
    const { text = '', call, reasoningTokens = 0, hold } = script({ raw, body, tools: toolsIn(body), at });
    const [name, args = ''] = call ?? [];
    const called = typeof args === 'string' ? args : JSON.stringify(args);

    let stream = '';
    const send = (event: Json): void => {
      const isCustom = typeof args === 'string' && event.item?.type === 'function_call';
      const sent = isCustom ? { ...event, item: asCustomCall(event.item) } : event;
      stream += `event: ${event.type}\ndata: ${JSON.stringify(sent)}\n\n`;
    };
    const writer = dialect.reply(body, send, call !== undefined, reasoningTokens);
    const outputTokens = Math.ceil((text + called).length / 4) + reasoningTokens;
    const counts = { prompt_tokens: 0, ...writer.input, completion_tokens: outputTokens };
    if (text) writer.text(text);
    if (name) writer.call(0, name, called);
    writer.end(call ? 'tool_calls' : 'stop', counts);

    await hold?.({
      inputTokens: counts.prompt_tokens,
      outputTokens,
      cachedTokens: counts.prompt_tokens_details?.cached_tokens ?? 0,
      cacheWriteTokens: counts.prompt_tokens_details?.cache_write_tokens ?? 0,
    });
    response.writeHead(200, { 'content-type': 'text/event-stream' }).end(stream);
  }).listen(listener);
  return {
    url,
    async close() {
      server.closeAllConnections();
      await once(server.close(), 'close');
    },
  };
}
