/** Decodes a reply from the chunks of Chat Completions. */
import type { Usage } from '../../../protocol/conversation.js';
import { isReadable } from '../../../protocol/reasoning.js';
import { asFields, asList, asString, type Fields, isEmpty, isFields } from '../../../text/json.js';
import { type DecodedReply, Decoder, type Listener, MAX_CALLS } from '../decoder.js';
import { readFinish } from '../finish.js';
import { readUsage } from '../usage.js';
import { Calls, readCallDelta } from './calls.js';
import { appendDelta, REASONING_FIELD, readableText, thinkingPrefix } from './reasoning.js';

export class ChatDecoder extends Decoder {
  readonly #calls: Calls;
  readonly #extra: Fields = {};
  #text = '';
  /** Some gateways send the same reasoning in two fields. Only this field's text is shown and metered. */
  #proseField: string | undefined;

  constructor(toolNames: string[], listener?: Listener) {
    super(toolNames, listener);
    this.#calls = new Calls(toolNames);
  }

  protected decode(chunk: Fields, now: number): void {
    const choices = asList(chunk.choices).map(asFields);
    for (const choice of choices) {
      this.#addDelta(asFields(choice.delta), now);
      if (isFields(choice.message)) this.#addMessage(choice.message, now);
      this.finish = readFinish(choice) ?? this.finish;
    }
    this.done = Boolean(this.finish && choices.length === 0 && this.usageIn(chunk));
  }

  protected usageIn(chunk: Fields): Usage | undefined {
    const holders = [chunk, chunk.x_groq, ...asList(chunk.choices)];
    return readUsage(holders.map((holder) => asFields(holder).usage).find(isFields), this.meter.reported);
  }

  protected get callCount(): number {
    return this.#calls.count;
  }

  protected decoded(): DecodedReply {
    const thinking = thinkingPrefix(this.#text);
    const extra = thinking ? { content: thinking, ...this.#extra } : this.#extra;
    return { ...this.#calls.end(), text: this.#text.slice(thinking.length), extra: isEmpty(extra) ? undefined : extra };
  }

  /** Some servers close a stream with the whole message again, and some show their calls only there. */
  #addMessage(message: Fields, now: number): void {
    this.receivedWhole = true;
    if (this.size === 0) this.#addDelta(numberCalls(message), now);
    else if (this.#calls.count === 0) this.#addDelta(numberCalls({ tool_calls: message.tool_calls }), now);
  }

  #addDelta(delta: Fields, now: number): void {
    for (const [name, value] of Object.entries(delta)) {
      // A model that did not reason this turn may still want the empty list back.
      if (name === 'reasoning_details' && Array.isArray(value)) this.#extra[name] ??= [];
      if (isEmpty(value)) continue;
      this.declined ||= name === 'refusal';
      if (name === 'content' || name === 'refusal') for (const part of asList(value)) this.#addContent(part, now);
      else if (name === 'tool_calls') for (const part of asList(value)) this.#addCallDelta(part, now);
      else if (name === 'function_call' && isEmpty(delta.tool_calls)) this.#addCallDelta({ function: value }, now);
      else if (REASONING_FIELD.test(name)) this.#addReasoning(name, value, now);
    }
  }

  #addContent(part: unknown, now: number): void {
    if (isFields(part) && REASONING_FIELD.test(asString(part.type))) {
      this.#addReasoning('content', [part], now);
      return;
    }
    const text = asString(isFields(part) ? (part.text ?? part.refusal) : part);
    this.declined ||= asFields(part).type === 'refusal';
    this.#text += text;
    this.addOutput('text', text, now);
  }

  #addReasoning(name: string, value: unknown, now: number): void {
    const prose = readableText(value);
    this.#extra[name] = appendDelta(name, this.#extra[name], value);
    const size = prose.length || JSON.stringify(value).length;
    if (prose && isReadable(name)) this.#proseField ??= name;
    else this.meter.addEncryptedReasoning(size);
    this.addOutput('reasoning', name === this.#proseField ? prose : '', now, size);
  }

  #addCallDelta(raw: unknown, now: number): void {
    if (this.#calls.count > MAX_CALLS) return;
    const part = readCallDelta(raw);
    this.addOutput('call', part.fragment, now, this.#calls.add(part));
  }
}

/** In a whole message each entry is a call of its own, whatever its index says. */
function numberCalls(message: Fields): Fields {
  return { ...message, tool_calls: asList(message.tool_calls).map((call, index) => ({ ...asFields(call), index })) };
}
