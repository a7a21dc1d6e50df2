/** Chunks in, one reply out. It does no I/O, and is told the time. */
import type { Reply, Usage } from '../protocol/conversation.js';
import { asFields, asList, asString, type Fields, isEmpty, isFields } from '../protocol/json.js';
import { Calls, readPart } from './calls.js';
import { type Finish, readFinish } from './finish.js';
import { holdsCall } from './markup.js';
import { extend, proseOf, REASONING_FIELD, thinkingPrefix } from './reasoning.js';
import { RepetitionWatch } from './repetition.js';
import { readUsage } from './usage.js';

/** Text, reasoning and arguments together. */
const MAX_REPLY_CHARS = 4_000_000;
export const MAX_CALLS = 128;
/** The rest of a runaway reply would only fill the context and invite more of the same. */
const RUNAWAY_KEPT_CHARS = 2000;

export class Accumulator {
  /** Characters gathered. It changes only when the model has really said something. */
  size = 0;
  finish: Finish | undefined;
  usage: Usage | undefined;

  readonly #toolNames: string[];
  readonly #onText: ((delta: string) => void) | undefined;
  readonly #calls: Calls;
  readonly #extra: Fields = {};
  readonly #proseWatch = new RepetitionWatch(3000);
  /** A file may rightly repeat itself for longer than prose does. */
  readonly #argumentWatch = new RepetitionWatch(20_000);
  #text = '';
  #looping = false;

  constructor(toolNames: string[], onText?: (delta: string) => void) {
    this.#toolNames = toolNames;
    this.#onText = onText;
    this.#calls = new Calls(toolNames);
  }

  /** The reply has passed one of our limits, and reading should stop. */
  get runaway(): boolean {
    return this.#looping || this.size > MAX_REPLY_CHARS || this.#calls.count > MAX_CALLS;
  }

  /** Takes a chunk of a stream, or a whole completion. */
  add(chunk: Fields, now: number): void {
    let usage = chunk.usage ?? asFields(chunk.x_groq).usage;
    for (const choice of asList(chunk.choices).map(asFields)) {
      this.#addDelta(asFields(choice.delta), now);
      if (isFields(choice.message)) this.#addMessage(choice.message, now);
      this.finish = readFinish(choice) ?? this.finish;
      usage ??= choice.usage;
    }
    this.usage = readUsage(usage, this.usage) ?? this.usage;
  }

  end(): Reply {
    const gathered = this.#calls.end();
    const stopped = this.runaway || this.finish === 'cut' || this.finish === 'filtered';
    const calls = gathered.calls.slice(0, MAX_CALLS).map((call, at) => {
      // A call that was stopped before its arguments began must not pass for one that takes none.
      const takesNone = call.arguments.trim() === '' && !(stopped && at === gathered.calls.length - 1);
      return takesNone ? { ...call, arguments: '{}' } : call;
    });
    if (this.runaway) return { text: this.#text.slice(0, RUNAWAY_KEPT_CHARS).toWellFormed(), calls, flaw: 'cut' };

    const thinking = thinkingPrefix(this.#text);
    const text = this.#text.slice(thinking.length);
    const extra = thinking ? { content: thinking, ...this.#extra } : this.#extra;
    const reply: Reply = { text, calls, ...(!isEmpty(extra) && { extra }) };
    if (stopped || gathered.unfinished) return { ...reply, flaw: 'cut' };
    const missedCall =
      calls.length === 0 && this.#toolNames.length > 0 && (this.finish === 'call' || holdsCall(text, this.#toolNames));
    return missedCall ? { ...reply, flaw: 'call_as_text' } : reply;
  }

  /** Some servers close a stream with the whole message again, and some show their calls only there. */
  #addMessage(message: Fields, now: number): void {
    if (this.size === 0) this.#addDelta(numberCalls(message), now);
    else if (this.#calls.count === 0) this.#addDelta(numberCalls({ tool_calls: message.tool_calls }), now);
  }

  #addDelta(delta: Fields, now: number): void {
    for (const [name, value] of Object.entries(delta)) {
      // A model that did not reason this turn may still want the empty list back.
      if (name === 'reasoning_details' && Array.isArray(value)) this.#extra[name] ??= [];
      if (isEmpty(value)) continue;
      if (name === 'content' || name === 'refusal') for (const part of asList(value)) this.#addContent(part, now);
      else if (name === 'tool_calls') for (const part of asList(value)) this.#addCallPart(part, now);
      else if (name === 'function_call' && isEmpty(delta.tool_calls)) this.#addCallPart({ function: value }, now);
      else if (REASONING_FIELD.test(name)) this.#addReasoning(name, value, now);
    }
  }

  #addContent(part: unknown, now: number): void {
    if (isFields(part) && REASONING_FIELD.test(asString(part.type))) {
      this.#addReasoning('content', [part], now);
      return;
    }
    const text = asString(isFields(part) ? (part.text ?? part.refusal) : part);
    if (text === '') return;
    this.#text += text;
    this.size += text.length;
    this.#looping ||= this.#proseWatch.add(text, now);
    this.#onText?.(text);
  }

  #addReasoning(name: string, value: unknown, now: number): void {
    const prose = proseOf(value);
    this.#extra[name] = extend(name, this.#extra[name], value);
    this.size += prose.length || JSON.stringify(value).length;
    this.#looping ||= this.#proseWatch.add(prose, now);
  }

  #addCallPart(raw: unknown, now: number): void {
    if (this.#calls.count > MAX_CALLS) return;
    const part = readPart(raw);
    this.size += this.#calls.add(part);
    this.#looping ||= this.#argumentWatch.add(part.fragment, now);
  }
}

/** In a whole message each entry is a call of its own, whatever its index says. */
function numberCalls(message: Fields): Fields {
  return { ...message, tool_calls: asList(message.tool_calls).map((call, index) => ({ ...asFields(call), index })) };
}
