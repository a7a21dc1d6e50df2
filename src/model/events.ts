/** Turns a successful response's body into events. The body may be server-sent events, one JSON value or JSON lines. */
import { createParser } from 'eventsource-parser';
import { asList, asString, type Fields, isEmpty, isFields, parseJson } from '../text/json.js';

export type StreamEvent =
  { type: 'chunk'; chunk: Fields } | { type: 'done' } | { type: 'error'; raw: string } | { type: 'junk'; raw: string };

/** One event must be able to hold the largest reply, with its escapes. */
const MAX_EVENT_CHARS = 16_000_000;

export class EventReader {
  /** `TextDecoder` drops a byte order mark, and joins characters split across packets. */
  readonly #decoder = new TextDecoder();
  readonly #events: StreamEvent[] = [];
  readonly #parser = createParser({
    maxBufferSize: MAX_EVENT_CHARS,
    onEvent: ({ event, data }) => {
      if (event === 'error') this.#events.push({ type: 'error', raw: data });
      else this.#addData(data);
    },
    onError: ({ type, field, value = '', line = '' }) => {
      if (type === 'max-buffer-size-exceeded') this.#events.push(TOO_LARGE);
      // Some servers break the protocol, and send an error as an `error:` field or as a bare line of JSON.
      else if (field === 'error') this.#events.push({ type: 'error', raw: value });
      else if (line.startsWith('{')) this.#addData(line);
    },
  });
  streamed = false;
  /** The body is held here until its first characters show that it is a stream of events. */
  #held = '';
  #start = '';

  feed(bytes: Uint8Array): StreamEvent[] {
    const text = this.#decoder.decode(bytes, { stream: true });
    if (this.streamed) {
      this.#parser.feed(text);
      return this.#events.splice(0);
    }
    this.#held += text;
    if (this.#start.length < 8) this.#start = (this.#start + text).trimStart().slice(0, 8);
    this.streamed = /^(?:data|event|id|retry|error)?:/.test(this.#start);
    if (this.streamed) this.#parser.feed(this.#held.trimStart());
    return this.#held.length > MAX_EVENT_CHARS ? [TOO_LARGE] : this.#events.splice(0);
  }

  end(): StreamEvent[] {
    // The last event may lack its blank line.
    if (this.streamed) this.#parser.feed('\n\n');
    else if (/^[{[]/.test(this.#start)) this.#addData(this.#held);
    else if (this.#start) return [{ type: 'junk', raw: this.#held }];
    return this.#events.splice(0);
  }

  #addData(data: string): void {
    const text = data.trim();
    const value = text === '[DONE]' ? undefined : parseJson(text);
    if (text === '[DONE]') this.#events.push({ type: 'done' });
    else if (value !== undefined)
      for (const chunk of asList(value).filter(isFields)) this.#events.push({ type: 'chunk', chunk });
    else if (text.includes('\n')) for (const line of text.split('\n')) this.#addData(line);
    // Plain words are a keep-alive and can be skipped. Skipping broken JSON would leave a hole in the reply.
    else if (text.startsWith('{')) this.#events.push({ type: 'junk', raw: '' });
  }
}

const TOO_LARGE: StreamEvent = { type: 'junk', raw: 'One event was too large to read.' };

/** Returns the error that a chunk holds, if any. It knows the shapes that servers of all the APIs use. */
export function errorIn(chunk: Fields): Fields | undefined {
  const stated = [chunk.error, chunk.errors, chunk.error_message].some((error) => error && !isEmpty(error));
  const flat = chunk.choices === undefined && chunk.type !== 'ping' && (chunk.detail ?? asString(chunk.message));
  // The choices are left out, so that the model's words cannot be taken for the error's.
  return stated || flat || chunk.object === 'error' ? { ...chunk, choices: undefined } : undefined;
}
