/** A probe makes one real tool call, to see whether an endpoint answers and which mode suits it. */

import type { EndpointOptions } from '../config/endpoint.js';
import { modelsFor } from '../config/models.js';
import { readUserConfig } from '../config/user-config.js';
import { complete } from '../model/complete.js';
import { provided } from '../model/local/provide.js';
import { ModelServers } from '../model/local/servers.js';
import { entryOf, servedModels, withSuggestions } from '../model/served.js';
import type { ModelOutcome } from '../model/types.js';
import { type Endpoint, hasAgent } from '../protocol/conversation.js';
import { DoggedError } from '../protocol/errors.js';
import type { Model } from '../protocol/task.js';
import { asFields, asString, parseJson } from '../text/json.js';
import { oneLine } from '../text/strings.js';
import { examined } from './agents.js';
import type { Link } from './link.js';

export interface Probe {
  model: string;
  /** A local model has no URL, and nor has an agent. */
  baseUrl?: string;
  /** This is the model's context window in tokens, if its server says. */
  window?: number;
  mode: 'tools' | 'codeact';
  /** This says in a sentence what the model did. */
  finding: string;
  /** The provider plans to retire the model on this day. Not every provider says. */
  shutdownDate?: string;
}

const FIRST_TOKEN_TIMEOUT_S = 120;
const FILE = 'notes-41.txt';
const READ = {
  name: 'read',
  description: 'Read a text file.',
  parameters: { type: 'object', properties: { path: { type: 'string' } }, required: ['path'] },
};

/** An agent's session is kept in `folder` while it lasts. */
type Asking = { endpoint: Endpoint; folder: string; signal: AbortSignal };

function ask({ endpoint, folder, signal }: Asking, withTool: boolean): Promise<ModelOutcome> {
  // The tool call is not forced, since a task needs a model that calls tools of its own accord.
  return complete({
    endpoint: { ...endpoint, firstTokenTimeoutS: endpoint.firstTokenTimeoutS ?? FIRST_TOKEN_TIMEOUT_S },
    quirks: {},
    session: { folder },
    system: withTool ? 'You are an agent. Act by calling tools.' : 'Be brief.',
    messages: [{ role: 'user', text: withTool ? `Read the file ${FILE}.` : 'Say hello.' }],
    tools: withTool ? [READ] : [],
    promptTokens: 0,
    signal,
  });
}

async function examine(asking: Asking): Promise<Pick<Probe, 'mode' | 'finding'>> {
  const { endpoint, signal } = asking;
  const outcome = await ask(asking, true);
  if ('failure' in outcome) {
    const { kind, message } = await withSuggestions(outcome.failure, endpoint, signal);
    // Servers refuse tools with all kinds of messages and statuses.
    // So if the same request works without tools, the tools are taken to be the cause.
    const mayBeTools =
      !endpoint.agent &&
      !['unreachable', 'person', 'limit', 'halted'].includes(kind) &&
      !('afterMs' in outcome.failure && outcome.failure.afterMs);
    if (!mayBeTools || 'failure' in (await ask(asking, false))) throw new DoggedError(message);
    return { mode: 'codeact', finding: `It answers, but not when offered a tool: ${message}` };
  }
  const { calls, text, flaw } = outcome.reply;
  const [call] = calls;
  if (call?.name === READ.name && pathIn(call.arguments)?.endsWith(FILE))
    return { mode: 'tools', finding: 'It made a correct tool call.' };
  if (call)
    return { mode: 'codeact', finding: `It made a wrong call: ${oneLine(`${call.name} ${call.arguments}`, 150)}` };
  const what = flaw === 'call_as_text' ? 'Its call came as text, which the server did not parse' : 'It called no tool';
  return { mode: 'codeact', finding: `${what}: "${oneLine(text, 150)}"` };
}

const pathIn = (args: string): string => asString(asFields(parseJson(args)).path);

/** With `fallback`, the fallback model is probed instead of the main one. */
export type ProbeOptions = EndpointOptions & { fallback?: boolean };

/** Runs `work` against the model's endpoint. A local model is served meanwhile, and `work` is given its window. */
export async function withServer<Value>(
  { env, engine, options }: Link,
  { endpoint, contextTokens }: Model,
  signal: AbortSignal,
  work: (endpoint: Endpoint, window?: number) => Promise<Value>,
): Promise<Value> {
  if (!endpoint.local) return work(endpoint);
  return new ModelServers(engine.records).borrow(
    await provided(endpoint.local, { env, progress: options.progress, signal }),
    contextTokens,
    ({ window, ...served }) => work({ ...endpoint, ...served }, window),
    signal,
  );
}

async function probeOne(link: Link, chosen: Model, signal: AbortSignal): Promise<Probe> {
  const { model, baseUrl, local } = chosen.endpoint;
  const folder = link.home.engine;
  if (hasAgent(chosen.endpoint)) {
    const { endpoint } = await examined(chosen.endpoint, link.env, (link.home.lasting ?? link.home).path);
    return { model, ...(await examine({ endpoint, folder, signal })) };
  }
  return withServer(link, chosen, signal, async (endpoint, window) => {
    const found = await examine({ endpoint, folder, signal });
    if (local) return { model, window, ...found };
    const { shutdownDate, window: stated } = entryOf(model, await servedModels(endpoint, signal)) ?? {};
    return { model, baseUrl, window: stated, ...found, shutdownDate };
  });
}

export async function probe(link: Link, { fallback, ...options }: ProbeOptions, signal: AbortSignal): Promise<Probe> {
  const models = await modelsFor(options, link.env, await readUserConfig(link.env));
  return probeOne(link, (fallback && models.fallback) || models, signal);
}
