/** A conversation's messages as they were last sent, so that a turn converts and serialises only what it has added. */
import { isDeepStrictEqual } from 'node:util';
import type { Message } from '../protocol/conversation.js';
import { wellFormed } from '../protocol/json.js';
import { History, type WireMessage } from './history.js';
import type { Known } from './quirks.js';

/** All that decides how a message is sent, beside the messages before it. */
type Terms = [system: string, source: string, quirks: Known];

export class Prefix {
  #terms: Terms | undefined;
  #history: History | undefined;
  #messages: Message[] = [];
  #wire: WireMessage[] = [];
  #json = Buffer.alloc(0);
  #length = 0;

  /** `json` is the messages with commas between them. Both results hold until the next call. */
  extendTo(messages: Message[], ...terms: Terms): { wire: WireMessage[]; json: Buffer } {
    const holds = (sent: Message, at: number): boolean =>
      sent === messages[at] || isDeepStrictEqual(sent, messages[at]);
    if (!this.#history || !isDeepStrictEqual(terms, this.#terms) || !this.#messages.every(holds)) {
      [this.#terms, this.#messages, this.#wire, this.#length] = [terms, [], [], 0];
      this.#history = new History(...terms, (message) => this.#append(wellFormed(message) as WireMessage));
    }
    for (const message of messages.slice(this.#messages.length)) this.#history.add(message);
    this.#messages = [...messages];
    return { wire: this.#wire, json: this.#json.subarray(0, this.#length) };
  }

  #append(message: WireMessage): void {
    const text = `${this.#wire.length > 0 ? ',' : ''}${JSON.stringify(message)}`;
    const needed = this.#length + Buffer.byteLength(text);
    if (needed > this.#json.length) this.#json = Buffer.concat([this.#json], Math.ceil(needed * 1.5));
    this.#length += this.#json.write(text, this.#length);
    this.#wire.push(message);
  }
}
