/** Decodes a reply from the events of the Messages API. */
import type { Usage } from '../../protocol/conversation.js';
import { asFields, asList, asNumber, asString, type Fields, isEmpty } from '../../text/json.js';
import { type DecodedReply, Decoder, type Listener } from './decoder.js';
import { finishFor } from './finish.js';
import { flatten, type Part } from './parts.js';
import { readUsage } from './usage.js';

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

export class MessageDecoder extends Decoder {
  readonly #parts = new Map<unknown, Part>();
  #counts: Fields = {};
  protected callCount = 0;

  /** With `hasNotes`, progress notes were asked for, so the only thinking that has text is such a note. */
  constructor(
    toolNames: string[],
    listener: Listener | undefined,
    private readonly hasNotes: boolean,
  ) {
    super(toolNames, hasNotes ? { onText: listener?.onText } : listener);
  }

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
    if (part.type === 'call' && this.hasNotes) this.#showNote();
    this.#parts.set(index, part);
    if (part.type === 'text') this.addOutput('text', part.text, now);
    if (part.type === 'reasoning') this.meter.addEncryptedReasoning(asString(block.data ?? block.signature).length);
    if (part.type !== 'call') return;
    this.callCount++;
    this.addOutput('call', part.call.name + part.call.arguments, now);
  }

  /** A note comes just before its call. It is shown as the reply's text, and goes back as the block that it was. */
  #showNote(): void {
    const [index, last] = [...this.#parts].at(-1) ?? [];
    const note = last?.type === 'reasoning' ? asString(last.fields.thinking).trim() : '';
    if (!note) return;
    const text = this.decoded().text ? `\n\n${note}` : note;
    this.#parts.set(index, { type: 'text', text, fields: { note: last?.fields } });
    this.listener?.onText?.(text);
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
