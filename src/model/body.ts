/** The request body: the fewest fields that do the job, less whatever this endpoint has refused. */

import { asNumber, asString, type Fields, wellFormed } from '../protocol/json.js';
import { sourceOf, type WireMessage } from './history.js';
import { Prefix } from './prefix.js';
import type { Known } from './quirks.js';
import type { ModelRequest } from './types.js';

export interface Body extends Fields {
  model: string;
  messages: WireMessage[];
  stream: true;
  tools?: { type: 'function'; function: { name: string } }[];
}

export const CAP_FIELDS = ['max_tokens', 'max_completion_tokens'] as const;
const TOOL_FIELDS = ['tools', 'tool_choice', 'parallel_tool_calls'];

export function buildBody(request: ModelRequest, quirks: Known): { body: Body; bytes: Buffer } {
  const { endpoint, force, serial } = request;
  const tools = request.tools.filter((tool) => !quirks[`dropTool:${tool.name}`]);
  const { max_tokens, max_completion_tokens, ...custom } = endpoint.body ?? {};
  const caps = [max_completion_tokens ?? max_tokens ?? endpoint.maxOutputTokens, quirks.outputCap].flatMap(
    (cap) => asNumber(cap) ?? [],
  );
  const capField = asString(quirks.capField) || (max_completion_tokens ? 'max_completion_tokens' : 'max_tokens');

  const fields: Fields = {
    stream_options: { include_usage: true },
    [capField]: caps.length > 0 ? Math.min(...caps) : undefined,
    reasoning_effort: endpoint.reasoningEffort,
    parallel_tool_calls: serial ? false : undefined,
    ...custom,
    ...(quirks.noReasoning && tools.length > 0 ? { reasoning_effort: 'none' } : {}),
    ...(force === true && { tool_choice: 'required' }),
    ...(tools.some((tool) => tool.name === force) && { tool_choice: { type: 'function', function: { name: force } } }),
    tools: tools.map(({ name, description, parameters }) => ({
      type: 'function',
      function: { name, description, parameters },
    })),
  };
  const sent = Object.entries(fields).filter(
    ([name, value]) =>
      value !== undefined &&
      value !== null &&
      !quirks[`drop:${name}`] &&
      (tools.length > 0 || !TOOL_FIELDS.includes(name)),
  );
  const { messages: _, ...rest } = wellFormed({
    ...Object.fromEntries(sent),
    model: endpoint.model,
    stream: true,
  }) as Body;
  const { prefix = new Prefix() } = request;
  const { wire, json } = prefix.extendTo(request.messages, request.system, sourceOf(endpoint), quirks);
  const opening = `${JSON.stringify(rest).slice(0, -1)},"messages":[`;
  return { body: { ...rest, messages: wire }, bytes: Buffer.concat([Buffer.from(opening), json, Buffer.from(']}')]) };
}
