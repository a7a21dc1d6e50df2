/**
 * This is the wire for OpenAI's Responses API. The provider stores nothing, so requests carry the encrypted reasoning.
 */
import type { Responses } from 'openai/resources/responses/responses';
import type { Usage } from '../../protocol/conversation.js';
import { asFields, asList, asString, type Fields, isEmpty, isFields, overlay } from '../../text/json.js';
import type { KnownQuirks } from '../quirks.js';
import { type DecodedReply, Decoder } from './decoder.js';
import { finishFor } from './finish.js';
import { models, openai } from './openai.js';
import { flatten, type Part, partsOf } from './parts.js';
import { readUsage } from './usage.js';
import { type Content, dataUrl, type EncodeInput, imagesAsMessage, type OutgoingMessage, type Wire } from './wire.js';

const BETWEEN_MESSAGES = '\n\n';

export const wire: Wire = {
  capFields: ['max_output_tokens'],
  essential: ['input', 'instructions', 'store'],
  translate,
  encode,
  send: (endpoint, body, signal) =>
    openai(endpoint)
      .responses.create({ ...body, stream: true }, { signal })
      .asResponse(),
  decoder: (toolNames, listener) => new ResponseDecoder(toolNames, listener),
  errorIn(event) {
    // A failed response repeats our instructions and tools, so only its error is returned.
    const { error, status } = asFields(event.response ?? event);
    if (!isEmpty(error)) return { error };
    return status === 'failed' || status === 'cancelled'
      ? { code: 500, message: `The response ${status}.` }
      : undefined;
  },
  rules: [
    ({ refusal: { text }, quirks }) =>
      quirks.breakpoints && /breakpoint/i.test(text) ? { quirks: { breakpoints: false } } : undefined,
    ({ refusal: { text }, newestImages }) =>
      newestImages.length > 0 && /\boutput\b/i.test(text) && /\b(?:text|string)\b/i.test(text)
        ? { quirks: { picturesApart: true } }
        : undefined,
    ({ refusal: { text } }) => (/\bphase\b/.test(text) ? { quirks: { 'strip:phase': true } } : undefined),
  ],
  models,
};

function encode(input: EncodeInput): Fields {
  const { endpoint, system, items, cacheAt, tools, force, serial, cacheKey, custom, showReasoning, quirks } = input;
  return {
    store: false,
    include: ['reasoning.encrypted_content'],
    prompt_cache_key: cacheKey,
    parallel_tool_calls: serial ? false : undefined,
    ...custom,
    ...((endpoint.reasoningEffort || showReasoning) && {
      reasoning: {
        ...(endpoint.reasoningEffort && { effort: endpoint.reasoningEffort }),
        ...(showReasoning && { summary: 'auto' }),
        ...asFields(custom.reasoning),
      },
    }),
    ...(force && { tool_choice: force === true ? 'required' : { type: 'function', name: force } }),
    ...(force === false && { tool_choice: 'none' }),
    // Unless told not to, the API makes every optional argument required.
    tools: tools.map((tool): Responses.FunctionTool => ({ type: 'function', ...tool, strict: false })),
    instructions: system || undefined,
    input: quirks.breakpoints ? items.map((item, at) => (cacheAt.includes(at) ? withBreakpoint(item) : item)) : items,
  };
}

/** Adds a cache breakpoint to a user's message or a call's output. The model's own items cannot carry one. */
function withBreakpoint(item: Fields): Fields {
  const field = item.type === 'function_call_output' ? 'output' : item.role === 'user' ? 'content' : undefined;
  if (!field) return item;
  const parts: unknown[] = Array.isArray(item[field]) ? item[field] : [{ type: 'input_text', text: item[field] }];
  const last = { ...asFields(parts.at(-1)), prompt_cache_breakpoint: { mode: 'explicit' } };
  return { ...item, [field]: parts.with(-1, last) };
}

function contentOf({ text, images }: Content): string | Responses.ResponseInputContent[] {
  if (images.length === 0) return text;
  const imageParts = images.map(
    (image) => ({ type: 'input_image', detail: 'auto', image_url: dataUrl(image) }) as const,
  );
  return [{ type: 'input_text', text }, ...imageParts];
}

function translate(message: OutgoingMessage, quirks: KnownQuirks): Fields[] {
  const user = (content: Content): Fields => ({ role: 'user', content: contentOf(content) });
  if (message.role === 'user') return [user(message)];
  const { reply, own, results } = message;
  const parts = partsOf(reply, BETWEEN_MESSAGES);
  // An id ties an item to the reasoning before it. So ids are sent only if all of that reasoning can be sent in full.
  const withIds =
    own && parts.every(({ type, fields }) => type !== 'reasoning' || fields.encrypted_content || fields.content);
  const items = parts.flatMap((part): Fields[] => {
    const id = withIds ? part.fields.id : undefined;
    if (part.type === 'reasoning') return withIds ? [{ type: 'reasoning', summary: [], ...part.fields }] : [];
    if (part.type === 'call') {
      const { call } = part;
      const namespace = own ? part.fields.namespace : undefined;
      return [{ type: 'function_call', id, call_id: call.id, name: call.name, namespace, arguments: call.arguments }];
    }
    const phase = quirks['strip:phase'] ? undefined : part.fields.phase;
    const content = [{ type: 'output_text', text: part.text, annotations: [] }];
    return [{ type: 'message', role: 'assistant', id, status: 'completed', phase, content }];
  });
  const outputs = results.map((result) => ({
    type: 'function_call_output',
    call_id: result.id,
    output: quirks.picturesApart ? result.text : contentOf(result),
  }));
  return [...items, ...outputs, ...(quirks.picturesApart ? imagesAsMessage(results).map(user) : [])];
}

function partOf(item: Fields): Part | undefined {
  const { type, id, phase, namespace, summary, content, encrypted_content } = item;
  if (type === 'reasoning') return { type, fields: overlay({}, { id, summary, content, encrypted_content }) };
  if (type === 'function_call') {
    const args = isFields(item.arguments) ? JSON.stringify(item.arguments) : asString(item.arguments);
    const call = { id: asString(item.call_id), name: asString(item.name), arguments: args };
    return { type: 'call', call, fields: overlay({}, { id, namespace }) };
  }
  // Any other item is the work of a hosted tool, which we never offer.
  if (type !== 'message') return undefined;
  const pieces = asList(content).map((piece) => (isFields(piece) ? (piece.text ?? piece.refusal) : piece));
  return { type: 'text', text: pieces.map(asString).join(''), fields: overlay({}, { id, phase }) };
}

/** A server that does not stream sends the finished response itself, with no event around it. */
function isWholeResponse({ output, status }: Fields): boolean {
  return Array.isArray(output) && !/in_progress|queued/.test(asString(status));
}

/** Deltas show progress, and stand in for an item that never ends. The final response replaces what they built. */
class ResponseDecoder extends Decoder {
  /** The key is the part's index in the output, or its id if the server gives no indexes. */
  #parts = new Map<unknown, Part>();
  protected callCount = 0;

  protected decode(event: Fields, now: number): void {
    const type = asString(event.type);
    const item = asFields(event.item);
    const key = event.output_index ?? event.item_id ?? item.id ?? item.call_id;
    const delta = asString(event.delta);
    if (type === 'response.output_item.added' || type === 'response.output_item.done') {
      const begins = type.endsWith('added');
      // An item's encrypted reasoning is incomplete when the item begins, so only the finished item's is kept.
      this.#put(key, begins ? { ...item, encrypted_content: undefined } : item, now);
      this.quiet = begins && item.type === 'reasoning';
      if (!begins) this.meter.addEncryptedReasoning(asString(item.encrypted_content).length);
    } else if (type === 'response.output_text.delta' || type === 'response.refusal.delta') {
      const part = this.#parts.get(key) ?? { type: 'text', text: '', fields: {} };
      if (part.type === 'text') this.#parts.set(key, { ...part, text: part.text + delta });
      this.quiet = false;
      this.declined ||= type === 'response.refusal.delta';
      this.addOutput('text', delta, now);
    } else if (type === 'response.function_call_arguments.delta') {
      const part = this.#parts.get(key);
      if (part?.type === 'call') part.call.arguments += delta;
      this.addOutput('call', delta, now);
    } else if (type.endsWith('.delta')) this.addOutput('reasoning', delta, now);
    else if (/^response\.(?:completed|incomplete|done)$/.test(type)) this.#conclude(asFields(event.response), now);
    else if (isWholeResponse(event)) this.#conclude(event, now);
  }

  protected usageIn(event: Fields): Usage | undefined {
    return readUsage(asFields(event.response).usage ?? event.usage, this.meter.reported);
  }

  protected decoded(): DecodedReply {
    return flatten([...this.#parts.values()], BETWEEN_MESSAGES);
  }

  #put(key: unknown, item: Fields, now: number): void {
    const part = partOf(item);
    if (!part) return;
    if (!this.#parts.has(key) && part.type === 'call') {
      this.callCount++;
      this.addOutput('call', part.call.name + part.call.arguments, now);
    }
    this.#parts.set(key, part);
  }

  #conclude(response: Fields, now: number): void {
    const output = asList(response.output).map(asFields);
    const encrypted = [...this.#parts.values()].filter(({ fields }) => fields.encrypted_content);
    const finalPart = (item: Fields): Part | undefined =>
      encrypted.find(({ fields }) => fields.id === item.id) ?? partOf(item);
    // Some servers do not repeat what they have streamed.
    if (output.length > 0) this.#parts = new Map(output.flatMap((item) => finalPart(item) ?? []).entries());
    this.declined ||= output.some(({ content }) => asList(content).some((piece) => asFields(piece).refusal));
    const { text, calls } = this.decoded();
    this.callCount = calls.length;
    if (this.size === 0) this.addOutput('text', text, now);
    const reason = asString(asFields(response.incomplete_details).reason);
    const incomplete = reason !== '' || response.status === 'incomplete';
    if (incomplete) this.finish = finishFor(reason) === 'filtered' ? 'filtered' : 'cut';
    else this.finish = 'stop';
    this.done = true;
  }
}
