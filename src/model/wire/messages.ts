/**
 * This is the wire for Anthropic's Messages API. Thinking is sent back block for block, and marks say what to cache.
 */
import Anthropic from '@anthropic-ai/sdk';
import type { Endpoint, Usage } from '../../protocol/conversation.js';
import { asFields, asList, asNumber, asString, type Fields, isEmpty, overlay, parseJson } from '../../text/json.js';
import { clientOptions } from '../http.js';
import { type DecodedReply, Decoder } from './decoder.js';
import { finishFor } from './finish.js';
import { flatten, type Part, partsOf } from './parts.js';
import { readUsage } from './usage.js';
import { CACHE_MARK, type Content, type EncodeInput, type OutgoingMessage, placesToMark, type Wire } from './wire.js';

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
      .messages.create(body as unknown as Anthropic.MessageCreateParamsStreaming, { path: '/messages', signal })
      .asResponse(),
  decoder: (toolNames, listener) => new MessageDecoder(toolNames, listener),
  errorIn: () => undefined,
  rules: [],
  async models(endpoint, signal) {
    const { data } = await anthropic(endpoint).models.list({ limit: 1000 }, { path: '/models', signal });
    return data
      .filter(({ lifecycle }) => lifecycle !== 'retired')
      .map(({ id, retires_at }) => ({ id, shutdownDate: retires_at ?? undefined }));
  },
};

function anthropic(endpoint: Endpoint): Anthropic {
  // The SDK would send a Bearer token, which fewer of the servers that copy this API take.
  const options = clientOptions(
    { keyHeader: 'x-api-key', ...overlay({}, endpoint) } as Endpoint,
    process.env.ANTHROPIC_CUSTOM_HEADERS,
  );
  return new Anthropic({ ...options, openTelemetry: false });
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
  const adaptive = (effort || showReasoning) && { type: 'adaptive', ...(showReasoning && { display: 'summarized' }) };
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

function partOf(block: Fields): Part | undefined {
  const { type, thinking = '', signature = '', data, input } = block;
  if (type === 'text') return { type, text: asString(block.text), fields: {} };
  if (type === 'thinking') return { type: 'reasoning', fields: { type, thinking, signature } };
  if (type === 'redacted_thinking') return { type: 'reasoning', fields: { type, data } };
  // Any other block is the work of a hosted tool, which we never offer.
  if (type !== 'tool_use') return undefined;
  const call = {
    id: asString(block.id),
    name: asString(block.name),
    arguments: isEmpty(input) ? '' : JSON.stringify(input),
  };
  return { type: 'call', call, fields: {} };
}

class MessageDecoder extends Decoder {
  readonly #parts = new Map<unknown, Part>();
  #counts: Fields = {};
  protected callCount = 0;

  protected decode(event: Fields, now: number): void {
    const delta = asFields(event.delta);
    if (event.type === 'content_block_start') this.#begin(event.index, asFields(event.content_block), now);
    else if (event.type === 'content_block_delta') this.#extend(this.#parts.get(event.index), delta, now);
    else if (event.type === 'content_block_stop') this.quiet = false;
    else if (event.type === 'message_delta') this.#stop(delta);
    else if (event.type === 'message_stop') this.done = this.finish !== undefined;
    else if (event.type === 'message') this.#addWhole(event, now);
  }

  protected decoded(): DecodedReply {
    return flatten([...this.#parts.values()], '');
  }

  #addWhole(message: Fields, now: number): void {
    const blocks = asList(message.content).map(asFields);
    this.#stop(message);
    // The input of a call that was cut short is still valid JSON, so it is emptied to keep the call from running.
    const endsInCutCall = this.finish === 'cut' && blocks.at(-1)?.type === 'tool_use';
    if (endsInCutCall) blocks.push({ ...blocks.pop(), input: {} });
    for (const [index, block] of blocks.entries()) this.#begin(index, block, now);
    this.receivedWhole = true;
  }

  #begin(index: unknown, block: Fields, now: number): void {
    const part = partOf(block);
    // Thinking may be hidden, and each of a call's arguments comes only once it is whole.
    this.quiet = part?.type !== 'text';
    if (!part) return;
    this.#parts.set(index, part);
    if (part.type === 'text') this.addOutput('text', part.text, now);
    if (part.type === 'reasoning') this.meter.addEncryptedReasoning(asString(block.data ?? block.signature).length);
    if (part.type !== 'call') return;
    this.callCount++;
    this.addOutput('call', part.call.name + part.call.arguments, now);
  }

  #extend(part: Part | undefined, delta: Fields, now: number): void {
    const piece = asString(delta.text ?? delta.partial_json ?? delta.thinking ?? delta.signature);
    const isSignature = delta.type === 'signature_delta';
    if (!part) return;
    if (part.type === 'text') part.text += piece;
    else if (part.type === 'call') part.call.arguments += piece;
    else {
      const field = isSignature ? 'signature' : 'thinking';
      part.fields[field] = asString(part.fields[field]) + piece;
    }
    if (isSignature) this.meter.addEncryptedReasoning(piece.length);
    this.addOutput(part.type, isSignature ? '' : piece, now, piece.length);
  }

  #stop({ stop_reason: reason, stop_details: details }: Fields): void {
    if (reason) this.finish = finishFor(asString(reason));
    this.filterReason = asString(asFields(details).explanation ?? asFields(details).category);
  }

  /**
   * The counts are running totals. This API counts cache reads and writes apart from the input, so we add them to it.
   */
  protected usageIn(event: Fields): Usage | undefined {
    const usage = asFields(event.usage ?? asFields(event.message).usage);
    const stated = Object.entries(usage).filter(([, count]) => count);
    if (stated.length === 0) return undefined;
    this.#counts = { ...this.#counts, ...Object.fromEntries(stated) };
    const { input_tokens, cache_read_input_tokens, cache_creation_input_tokens } = this.#counts;
    const input = [input_tokens, cache_read_input_tokens, cache_creation_input_tokens].map((n) => asNumber(n) ?? 0);
    return readUsage({ ...this.#counts, prompt_tokens: input.reduce((sum, n) => sum + n) }, undefined);
  }
}
