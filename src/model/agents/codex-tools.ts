/**
 * Finds which tools Codex would offer its model, since its output does not say. It is started just as it will be for the
 * task, but with a server of ours for its endpoint, and its first request is read.
 */
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { unlessAborted } from '../../os/abort.js';
import { asFields, asList, asString, type Fields } from '../../text/json.js';
import { Child } from './child.js';
import { type Invocation, type Launch, NAMESPACE } from './program.js';

/**
 * No flag turns these off, and none can act. `exec` runs JavaScript that has no files, processes or network, and reaches
 * only the tools that its description lists. `apply_patch` has no place to write. The resources are our server's: none.
 * `tool_search` only looks up the groups that `deferredIn` lists.
 */
const HARMLESS = `exec wait apply_patch update_plan tool_search clock__curr_time request_user_input
  request_user_input_async send_message_to_user_async message_user list_mcp_resources list_mcp_resource_templates read_mcp_resource`.split(
  /\s+/,
);

function namesOf(tool: unknown): string[] {
  const { type, name, tools, description } = asFields(tool);
  if (name === NAMESPACE) return [];
  if (type === 'namespace') return asList(tools).flatMap(namesOf);
  const nested = name === 'exec' ? [...asString(description).matchAll(/^### `(\w+)`/gm)] : [];
  return [asString(name ?? type), ...nested.map(([, each = '']) => each)];
}

/** Codex names in prose the groups of tools that the model may look up later. */
function deferredIn({ role, content }: Fields): string[] {
  const parts = role === 'developer' ? asList(content).map((part) => asString(asFields(part).text)) : [];
  const lists = parts.filter((part) => part.startsWith('<tools>'));
  return lists.flatMap((list) => [...list.matchAll(/^- (\w+)/gm)].map(([, name = '']) => name));
}

export function actingToolsIn({ tools, input }: Fields): string[] {
  const items = asList(input).map(asFields);
  const added = items.flatMap((item) => (item.type === 'additional_tools' ? asList(item.tools) : []));
  const names = [...[...asList(tools), ...added].flatMap(namesOf), ...items.flatMap(deferredIn)];
  return [...new Set(names)].filter((name) => !HARMLESS.includes(name) && !name.startsWith(NAMESPACE));
}

/** Rejects with Codex's own complaint if it ends before it has made a request. */
export async function firstRequestOf(
  launch: Launch,
  invocation: (launch: Launch) => Invocation,
  signal: AbortSignal,
): Promise<Fields> {
  const server = createServer().listen(0, '127.0.0.1');
  const heard = new Promise<Fields>((resolve, reject) =>
    server.on('request', (request, response) => {
      if (request.method !== 'POST') response.writeHead(404).end();
      else
        text(request)
          .then((body) => resolve(JSON.parse(body)))
          .catch(reject);
    }),
  );
  await once(server, 'listening');
  const baseUrl = `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`;
  const endpoint = { ...launch.endpoint, apiKey: undefined, agent: { ...launch.endpoint.agent, baseUrl } };
  const trial = { ...launch, endpoint, resumes: undefined, prompt: { text: 'Hello.', pictures: [] } };
  const { args, ...rest } = invocation(trial);
  const child = new Child(trial, { ...rest, args: args.toSpliced(1, 0, '--ephemeral') }, () => {});
  const gone = child.closed.then((exit) => Promise.reject(Object.assign(new Error(exit.complaint), exit)));
  try {
    return await unlessAborted(signal, () => Promise.race([heard, gone]));
  } finally {
    gone.catch(() => {});
    await child.stop();
    server.close().closeAllConnections();
  }
}
