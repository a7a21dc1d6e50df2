/** A scripted stand-in for Anthropic's or OpenAI's API, which every agent can speak to. It keeps its maker's caching rules. */
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo, Server } from 'node:net';
import { text as readText } from 'node:stream/consumers';
import type { Usage } from '../../src/protocol/conversation.js';
import type { Counts, Json } from '../../test/support/apis/dialect.js';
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
  /** If a call's arguments are a string, its tool takes plain text. */
  calls?: Call[];
  reasoningTokens?: number;
  /** The reply is made ready, and is sent in one piece once this has settled. */
  hold?(usage: Usage): Promise<unknown>;
}

export interface Vendor {
  url: string;
  /** Counts a request as if it came again now, and asked for no reply. */
  countAgain(body: Json): Usage;
  close(): Promise<void>;
}

/** OpenAI's server summarises for Codex, and answers with an item of a kind of its own. */
export const asksForCompaction = ({ input }: Json): boolean => input?.at(-1).type === 'compaction_trigger';

/** Gives an item of a reply the form that Codex needs, where that differs from the usual one. */
function forCodex(item: Json, body: Json, calls: Call[]): Json {
  if (item.type === 'message' && asksForCompaction(body))
    return { type: 'compaction', encrypted_content: item.content[0]?.text ?? '' };
  const isCustom = calls.some(([name, args]) => name === item.name && typeof args === 'string');
  return isCustom ? asCustomCall(item) : item;
}

const usageOf = (input: Omit<Counts, 'completion_tokens'> | undefined, outputTokens: number): Usage => ({
  inputTokens: input?.prompt_tokens ?? 0,
  outputTokens,
  cachedTokens: input?.prompt_tokens_details?.cached_tokens ?? 0,
  cacheWriteTokens: input?.prompt_tokens_details?.cache_write_tokens ?? 0,
});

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
    const { text = '', calls = [], reasoningTokens = 0, hold } = script({ raw, body, tools: toolsIn(body), at });

    let stream = '';
    const send = (event: Json): void => {
      const sent = event.item ? { ...event, item: forCodex(event.item, body, calls) } : event;
      stream += `event: ${event.type}\ndata: ${JSON.stringify(sent)}\n\n`;
    };
    const writer = dialect.reply(body, send, calls.length > 0, reasoningTokens);
    let characters = text.length;
    if (text) writer.text(text);
    for (const [index, [name, args]] of calls.entries()) {
      const written = typeof args === 'string' ? args : JSON.stringify(args);
      characters += written.length;
      writer.call(index, name, written);
    }
    const usage = usageOf(writer.input, Math.ceil(characters / 4) + reasoningTokens);
    const counts = { ...writer.input, prompt_tokens: usage.inputTokens, completion_tokens: usage.outputTokens };
    writer.end(calls.length > 0 ? 'tool_calls' : 'stop', counts);

    await hold?.(usage);
    response.writeHead(200, { 'content-type': 'text/event-stream' }).end(stream);
  }).listen(listener);
  return {
    url,
    countAgain: (body) => usageOf(dialect.reply(body, () => {}, false).input, 0),
    async close() {
      server.closeAllConnections();
      await once(server.close(), 'close');
    },
  };
}
