/**
 * This is the wire for Anthropic's Messages API. Thinking is sent back block for block, and marks say what to cache.
 */
import Anthropic from '@anthropic-ai/sdk';
import type { Endpoint } from '../../protocol/conversation.js';
import { asFields, asList, type Fields, parseJson } from '../../text/json.js';
import { clientOptions } from '../http.js';
import { mentionsField } from '../wording.js';
import { listedModel } from './listed-model.js';
import { MessageDecoder } from './messages-decoder.js';
import { partsOf } from './parts.js';
import {
  type Adjustment,
  CACHE_MARK,
  type Content,
  type EncodeInput,
  type OutgoingMessage,
  placesToMark,
  type RefusedRequest,
  type Wire,
} from './wire.js';

const NOTES_BETA = 'thinking-display-updates-2026-08-18';

export const wire: Wire = {
  capFields: ['max_tokens'],
  // Every Claude in service takes a cap this high. Thinking counts against the cap.
  defaultCap: 64_000,
  essential: ['messages', 'system'],
  translate,
  encode,
  // We give the path, because the SDK's own begins with /v1, which is already part of our base URL.
  send: (endpoint, body, signal) =>
    anthropic(endpoint)
      .messages.create(body as unknown as Anthropic.MessageCreateParamsStreaming, {
        path: '/messages',
        signal,
        headers: asksForNotes(body) ? withNotesBeta(endpoint) : undefined,
      })
      .asResponse(),
  decoder: (toolNames, listener, body = {}) => new MessageDecoder(toolNames, listener, asksForNotes(body)),
  refreshFields: { max_tokens: 0, stream: false },
  errorIn: () => undefined,
  rules: [dropNotes],
  async models(endpoint, signal) {
    const { data } = await anthropic(endpoint).models.list({ limit: 1000 }, { path: '/models', signal });
    return data.filter(({ lifecycle }) => lifecycle !== 'retired').map((model) => listedModel(model, model.retires_at));
  },
};

function anthropic(endpoint: Endpoint): Anthropic {
  // A key is sent bare, since fewer of the servers that copy this API take it as a Bearer token.
  const keyHeader = endpoint.keyHeader ?? (endpoint.keySetting === 'ANTHROPIC_AUTH_TOKEN' ? undefined : 'x-api-key');
  const options = clientOptions({ ...endpoint, keyHeader }, process.env.ANTHROPIC_CUSTOM_HEADERS);
  return new Anthropic({ ...options, openTelemetry: false });
}

const asksForNotes = (body: Fields): boolean => asFields(body.thinking).display === 'updates';

/** Nobody asked for the notes but us, so they are given up without a warning. */
function dropNotes({ refusal: { text }, body }: RefusedRequest): Adjustment | undefined {
  const isAboutNotes = /\b(?:display|beta|updates|adaptive)\b/i.test(text) || mentionsField(text, 'thinking');
  return asksForNotes(body) && isAboutNotes ? { quirks: { progressNotes: false } } : undefined;
}

function withNotesBeta({ headers = {} }: Endpoint): Record<string, string> {
  const given = Object.entries(headers).flatMap(([name, value]) => (/^anthropic-beta$/i.test(name) ? [value] : []));
  return { 'anthropic-beta': [...given, NOTES_BETA].join(',') };
}

function blocksOf({ text, images }: Content): Fields[] {
  const imageParts = images.map(({ type, base64 }) => ({
    type: 'image',
    source: { type: 'base64', media_type: type, data: base64 },
  }));
  return [{ type: 'text', text }, ...imageParts];
}

function translate(message: OutgoingMessage): Fields[] {
  if (message.role === 'user') return [{ role: 'user', content: blocksOf(message) }];
  const content = partsOf(message.reply, '').flatMap((part): Fields[] => {
    if (part.type === 'reasoning') return message.own ? [part.fields] : [];
    if (part.type === 'text' && part.fields.note && message.own) return [asFields(part.fields.note)];
    if (part.type === 'text') return [{ type: 'text', text: part.text }];
    return [{ type: 'tool_use', id: part.call.id, name: part.call.name, input: parseJson(part.call.arguments) }];
  });
  const results = message.results.map((result) => ({
    type: 'tool_result',
    tool_use_id: result.id,
    content: result.images.length > 0 ? blocksOf(result) : result.text,
  }));
  return [{ role: 'assistant', content }, ...(results.length > 0 ? [{ role: 'user', content: results }] : [])];
}

function encode(input: EncodeInput): Fields {
  const { endpoint, system, tools, force, serial, cacheKey, custom, quirks, showReasoning } = input;
  const mark = cacheKey && !quirks.noCacheMarks ? CACHE_MARK : {};
  const effort = endpoint.reasoningEffort;
  // A summary of the thinking holds the progress notes too.
  const display = showReasoning ? 'summarized' : quirks.progressNotes && 'updates';
  const adaptive = (effort || display) && { type: 'adaptive', ...(display && { display }) };
  const thinking = custom.thinking ?? (effort === 'none' ? { type: 'disabled' } : adaptive || undefined);
  const canForce = !quirks.noForce && asFields(thinking).type !== 'enabled';
  const forced = canForce && force;
  const toolChoice = { ...choiceFor(forced), ...(serial && { disable_parallel_tool_use: true }) };
  return {
    thinking,
    ...custom,
    ...(effort && effort !== 'none' && { output_config: { effort, ...asFields(custom.output_config) } }),
    ...((forced || serial) && { tool_choice: toolChoice }),
    tools: tools.map(({ name, description, parameters }) => ({ name, description, input_schema: parameters })),
    system: system ? [{ type: 'text', text: system, ...mark }] : undefined,
    messages: messagesOf(input, mark),
  };
}

function choiceFor(force: EncodeInput['force']): Fields {
  if (force === true) return { type: 'any' };
  return force ? { type: 'tool', name: force } : { type: 'auto' };
}

/** Joins neighbouring items of one role into a message, and adds `mark` to the blocks that end a cached prefix. */
function messagesOf({ items, cacheAt }: Pick<EncodeInput, 'items' | 'cacheAt'>, mark: Fields): Fields[] {
  const messages: { role: unknown; content: unknown[] }[] = [];
  const prefixEnds: unknown[] = [];
  for (const [at, { role, content }] of items.entries()) {
    const last = messages.at(-1);
    if (last && last.role === role) last.content.push(...asList(content));
    else messages.push({ role, content: [...asList(content)] });
    if (cacheAt.includes(at)) prefixEnds.push(asList(content).at(-1));
  }
  // The end of the last request is marked too, since the cache is searched only 20 blocks back from a mark.
  const requestEnds = messages.filter(({ role }) => role === 'user').map(({ content }) => content.at(-1));
  const marked = placesToMark(requestEnds.at(-1), prefixEnds, requestEnds.at(-2));
  const withMark = (block: unknown): unknown => (marked.includes(block) ? { ...asFields(block), ...mark } : block);
  return messages.map(({ role, content }) => ({ role, content: content.map(withMark) }));
}
