/** A scripted model for the real Claude Code and Codex. Their requests are their makers' own, so none is held to our rules. */
import { createServer } from 'node:http';
import type { AddressInfo, Server } from 'node:net';
import { text as readText } from 'node:stream/consumers';
import type { Dialect, Json } from '../apis/dialect.js';
import { messages } from '../apis/messages.js';
import { responses } from '../apis/responses.js';
import { call, type Reply, refusal, verdict } from '../scripted-model.js';
import type { Agent } from './programs.js';

export interface AgentRequest {
  agent: Agent;
  /** The whole body, as JSON. */
  raw: string;
  /** What the model reads after its latest reply, as JSON. */
  news: string;
  /** As `mcp__dogged__bash`, whichever agent offers them. */
  tools: string[];
  key?: string;
  session: string;
  at: number;
}

type Line = Reply | string;
type Scene = (request: AgentRequest) => Line | Promise<Line>;
/** A list gives one line to each request, and its last line repeats. */
export type AgentScript = Scene | (Line | Scene)[];

export const OURS = 'mcp__dogged';
const OWN = 'own:';
export const USAGE = { prompt_tokens: 1000, completion_tokens: 10 };

/** A call of one of the agent's own tools. Any other call is of one of dogged's. */
export const ownCall = (name: string, args: unknown) => call(`${OWN}${name}`, args);

/** A plan's limit, in the words of both makers at once. The time is in seconds. */
export const usageLimit = (resetsAt: number) =>
  refusal(
    429,
    'The usage limit has been reached',
    { type: 'usage_limit_reached', plan_type: 'plus', resets_at: resetsAt },
    {
      'anthropic-ratelimit-unified-status': 'rejected',
      'anthropic-ratelimit-unified-representative-claim': 'five_hour',
      'anthropic-ratelimit-unified-reset': `${resetsAt}`,
      'x-codex-primary-used-percent': '100',
      'x-codex-primary-window-minutes': '300',
      'x-codex-primary-reset-at': `${resetsAt}`,
    },
  );

/** The names of the tools that a request offers, in either API. */
export const toolsIn = ({ input = [], tools = [] }: Json): string[] =>
  [...tools, ...input.flatMap((item: Json) => (item.type === 'additional_tools' ? item.tools : []))].flatMap(
    (tool) => tool.tools?.map(({ name }: Json) => `${tool.name}__${name}`) ?? tool.name ?? tool.type,
  );

/** Codex's own tool takes a program as plain text, and so is not called as a function. */
export const asCustomCall = ({ id, call_id, name, arguments: input }: Json) => ({
  type: 'custom_tool_call',
  id,
  call_id,
  name,
  input,
});

interface Speaker {
  agent: Agent;
  dialect: Dialect;
  sessionHeader: string;
  conversation(body: Json): Json[];
  /** Adds to an event what the agent needs and dogged's own wires do not. */
  complete(event: Json): Json;
}

const claude = (): Speaker => ({
  agent: 'claude',
  dialect: messages(),
  sessionHeader: 'x-claude-code-session-id',
  conversation: (body) => body.messages,
  complete(event) {
    const { message, content_block: block } = event;
    if (message) {
      const usage = { input_tokens: USAGE.prompt_tokens, output_tokens: 1 };
      return { ...event, message: { ...message, usage } };
    }
    if (block?.type !== 'tool_use') return event;
    const name = block.name.startsWith(OWN) ? block.name.slice(OWN.length) : `${OURS}__${block.name}`;
    return { ...event, content_block: { ...block, name } };
  },
});

const codex = (): Speaker => ({
  agent: 'codex',
  dialect: responses(),
  sessionHeader: 'thread-id',
  conversation: (body) => body.input,
  complete(event) {
    const { item } = event;
    if (item?.type !== 'function_call') return event;
    if (!item.name.startsWith(OWN)) return { ...event, item: { ...item, namespace: OURS } };
    return { ...event, item: asCustomCall({ ...item, name: item.name.slice(OWN.length) }) };
  },
});

const isFromModel = ({ role, type }: Json) => role === 'assistant' || /_call$/.test(type);

export function agentEndpoint(listener: Server, script: AgentScript) {
  const work = { script, requests: [] as AgentRequest[] };
  const review = { script: [verdict(true)] as AgentScript, requests: [] as AgentRequest[] };
  const speakers = [claude(), codex()];
  const url = `http://127.0.0.1:${(listener.address() as AddressInfo).port}`;

  const server = createServer(async (incoming, response) => {
    const { headers } = incoming;
    const path = new URL(incoming.url as string, url).pathname;
    const speaker = speakers.find(({ dialect }) => path.endsWith(dialect.path));
    const raw = await readText(incoming).catch(() => '');
    if (!speaker || !raw) return void response.writeHead(404).end();
    const body = JSON.parse(raw);
    const conversation = speaker.conversation(body);
    const request: AgentRequest = {
      agent: speaker.agent,
      raw,
      news: JSON.stringify(conversation.slice(conversation.findLastIndex(isFromModel) + 1)),
      tools: toolsIn(body),
      key: headers['x-api-key']?.toString() ?? headers.authorization?.replace('Bearer ', ''),
      session: `${headers[speaker.sessionHeader]}`,
      at: Date.now(),
    };
    const { script, requests } = request.tools.includes(`${OURS}__verdict`) ? review : work;
    const scene = Array.isArray(script) ? script[Math.min(requests.length, script.length - 1)] : script;
    requests.push(request);
    const line = typeof scene === 'function' ? await scene(request) : scene;
    const { http, text, until, calls }: Reply = typeof line === 'string' ? { text: line } : line;
    if (http) {
      response.writeHead(http.status, { 'content-type': 'application/json', ...http.headers });
      return void response.end(JSON.stringify(speaker.dialect.error(http.status, http.body)));
    }

    response.writeHead(200, { 'content-type': 'text/event-stream' });
    const send = (event: Json) =>
      response.write(`event: ${event.type}\ndata: ${JSON.stringify(speaker.complete(event))}\n\n`);
    const writer = speaker.dialect.reply(body, send, calls !== undefined);
    if (text) writer.text(text);
    await until;
    for (const [index, [name, args]] of (calls ?? []).entries())
      writer.call(index, name, typeof args === 'string' ? args : JSON.stringify(args));
    writer.end(calls ? 'tool_calls' : 'stop', USAGE);
    response.end();
  }).listen(listener);

  return {
    url,
    requests: work.requests,
    /** The reviewer's requests are kept apart. It accepts everything, unless it is given a script. */
    reviews: review.requests,
    reviewWith(given: AgentScript) {
      review.script = given;
    },
    async close() {
      server.closeAllConnections();
      await new Promise((closed) => server.close(closed));
    },
  };
}

export type AgentEndpoint = ReturnType<typeof agentEndpoint>;
