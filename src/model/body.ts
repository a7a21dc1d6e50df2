/** Builds a request's body from the fewest fields that do the job, and leaves out whatever the endpoint has refused. */

import type { Endpoint } from '../protocol/conversation.js';
import { asNumber, type Fields, wellFormed } from '../text/json.js';
import type { ApiName } from './apis.js';
import { History, type RequestWithHistory } from './history.js';
import { narrowSchema } from './narrow-schema.js';
import type { KnownQuirks } from './quirks.js';
import type { ModelRequest } from './types.js';
import type { SentRequest, Wire } from './wire/wire.js';

const TOOL_FIELDS = ['tools', 'tool_choice', 'parallel_tool_calls'];

/** The returned `source` is to be stored with the reply. It decides whether the reply's reasoning can be sent back. */
export function buildBody(
  request: RequestWithHistory,
  api: ApiName,
  wire: Wire,
  quirks: KnownQuirks,
): SentRequest & { source: string } {
  const { endpoint, history = new History() } = request;
  const { system, tools, custom } = wellFormed({
    system: request.system,
    tools: request.tools
      .filter((tool) => !quirks[`dropTool:${tool.name}`])
      .map((tool) => (quirks.narrowSchemas ? { ...tool, parameters: narrowSchema(tool.parameters) } : tool)),
    custom: endpoint.body ?? {},
  }) as Pick<ModelRequest, 'system' | 'tools'> & { custom: Fields };
  const toolNames = tools.map(({ name }) => name);
  const force = typeof request.force !== 'string' || toolNames.includes(request.force) ? request.force : undefined;

  const { items, ends, source, reasoning, newestImages } = history.extendTo(request, wire, {
    modelIdentity: identityOf(endpoint, api),
    system,
    tools,
    quirks,
  });
  const cacheAt = (request.cachePrefixes ?? []).flatMap((count) => ends[count - 1] ?? []);

  // We set these fields ourselves, so the user's values for them are not passed on.
  const { max_tokens, max_completion_tokens, max_output_tokens, model, stream, messages, ...others } = custom;
  const fields = {
    model: endpoint.model,
    stream: true,
    ...outputCap(custom, endpoint, wire, quirks),
    ...wire.encode({ ...request, system, items, cacheAt, tools, force, custom: others, quirks }),
  };
  const isSent = ([name, value]: [string, unknown]): boolean =>
    value !== undefined &&
    value !== null &&
    !quirks[`drop:${name}`] &&
    (tools.length > 0 || !TOOL_FIELDS.includes(name));
  return {
    body: Object.fromEntries(Object.entries(fields).filter(isSent)),
    toolNames,
    reasoning,
    newestImages,
    source,
  };
}

/** Chat Completions is left unnamed, so that replies stored when it was the only API keep their `source`. */
function identityOf({ baseUrl, model }: Endpoint, api: ApiName): string {
  const bareUrl = baseUrl.replace(/\/*(\?.*)?$/, '');
  return [bareUrl, model, ...(api === 'chat' ? [] : [api])].join('\n');
}

/** Returns the field that caps the output. The user may spell it as any API does, so it survives a change of API. */
function outputCap(custom: Fields, endpoint: Endpoint, wire: Wire, quirks: KnownQuirks): Fields {
  const { max_tokens, max_completion_tokens, max_output_tokens } = custom;
  const asked = max_output_tokens ?? max_completion_tokens ?? max_tokens ?? endpoint.maxOutputTokens ?? wire.defaultCap;
  const caps = [asked, quirks.outputCap].flatMap((cap) => asNumber(cap) ?? []);
  const spelling = quirks.capField ?? (max_completion_tokens && 'max_completion_tokens');
  const field = wire.capFields.find((name) => name === spelling) ?? wire.capFields[0];
  return { [field]: caps.length > 0 ? Math.min(...caps) : undefined };
}
