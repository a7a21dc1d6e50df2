/**
 * Reads the body of a successful response, and says how it ended. Bytes become events, and the wire's decoder makes a
 * reply of them. Only the model's own output extends the deadline, so pings cannot keep a dead stream open. The
 * exception is a model that has said that it is thinking, for which pings are the only sign of life.
 */
import { asFields, type Fields, parseJson } from '../text/json.js';
import type { Deadline } from './deadline.js';
import { EventReader, errorIn, type StreamEvent } from './events.js';
import { type Refusal, readRefusal } from './refusal.js';
import type { Answer, ModelRequest } from './types.js';
import type { Decoder } from './wire/decoder.js';
import type { Finish } from './wire/finish.js';
import type { Wire } from './wire/wire.js';

export type RequestEnding =
  | { type: 'answered'; answer: Answer; finish: Finish | undefined; filterReason: string }
  /** The provider sent an error, as an HTTP status or inside the stream. */
  | { type: 'refused'; refusal: Refusal }
  | { type: 'unreachable'; cause: string }
  /** The first token did not come in time. */
  | { type: 'silent' }
  /** The output began, and its next token did not come in time. */
  | { type: 'stalled'; seconds: number }
  /** The model was still thinking, or gathering a call, when its time was up. */
  | { type: 'thinking'; seconds: number }
  /** The stream ended properly, but held no reply. */
  | { type: 'empty' }
  /** The body ended before the reply did, or held broken JSON. */
  | { type: 'broken' }
  /** The body was something other than a model's reply, such as a web page. */
  | { type: 'junk'; message: string };

export interface Timeouts {
  firstTokenS: number;
  stallS: number;
  /** This replaces `stallS` while the model does something that is not streamed, such as hidden reasoning. */
  quietS: number;
  /** Pings keep such a silence going for at most this long. */
  longestQuietS: number;
}

/** This is what the sending of one request and the reading of its reply share. */
export interface Exchange {
  request: Pick<ModelRequest, 'endpoint' | 'promptTokens' | 'enough'>;
  wire: Wire;
  decoder: Decoder;
  deadline: Deadline;
  timeouts: Timeouts;
  /** The reply gets this as its `source`. */
  source: string;
}

/** We wait this long for `[DONE]` after a finish reason. Usage may still follow, and some servers send more calls. */
const AFTER_FINISH_MS = 1000;
const AFTER_USAGE_MS = 250;
/** We wait this long for the end of a body that we no longer need, so that its connection can be used again. */
const DRAIN_MS = 1000;

export class ReplyReader {
  readonly #events = new EventReader();
  #lastOutputAt = performance.now();

  constructor(
    private readonly body: ReadableStreamDefaultReader<Uint8Array> | undefined,
    private readonly exchange: Exchange,
  ) {}

  async read(): Promise<RequestEnding> {
    let ending: RequestEnding | undefined;
    try {
      ending = await this.#readEvents();
      return ending;
    } finally {
      // A model that is still generating stops only when we hang up.
      void this.#drain(this.#mayBeGenerating(ending) ? 0 : DRAIN_MS);
    }
  }

  async #readEvents(): Promise<RequestEnding> {
    const { request, decoder, deadline } = this.exchange;
    let bytes: Uint8Array | undefined;
    do {
      bytes = await this.#nextBytes();
      for (const event of bytes ? this.#events.feed(bytes) : this.#events.end()) {
        const ending = this.#onEvent(event);
        // If our deadline cut an event in half, that is a stall and not a broken stream.
        const isCutByDeadline = deadline.passed && ending?.type === 'broken';
        if (ending && !isCutByDeadline) return ending;
      }
      if (bytes && decoder.quiet && !decoder.finish) this.#waitWhileThinking();
      if (!decoder.finish && request.enough?.()) return this.#answered();
    } while (bytes);
    return this.#onBodyEnd();
  }

  #waitWhileThinking(): void {
    const { decoder, deadline, timeouts } = this.exchange;
    const leftMs = this.#lastOutputAt + timeouts.longestQuietS * 1000 - performance.now();
    const untilNextPingS = decoder.size > 0 ? timeouts.quietS : timeouts.firstTokenS;
    if (leftMs > 0) deadline.set(Math.min(untilNextPingS * 1000, leftMs));
  }

  /** Returns an ending if there is no need to read on. */
  #onEvent(event: StreamEvent): RequestEnding | undefined {
    switch (event.type) {
      case 'chunk':
        return this.#onChunk(event.chunk);
      case 'done':
        return this.#answeredOrEmpty();
      case 'error':
        return this.#refused(event.raw, asFields(parseJson(event.raw)));
      case 'junk':
        if (this.exchange.decoder.finish) return this.#answered();
        return event.raw ? { type: 'junk', message: readRefusal(200, event.raw).message } : { type: 'broken' };
    }
  }

  #onChunk(chunk: Fields): RequestEnding | undefined {
    const { wire, decoder, deadline } = this.exchange;
    const error = wire.errorIn(chunk) ?? errorIn(chunk);
    // A gateway may follow a reply that met its output cap with an error that only says so.
    if (error && decoder.finish !== 'cut') return this.#refused(JSON.stringify(error), chunk);

    const before = { size: decoder.size, finish: decoder.finish, quiet: decoder.quiet, usage: decoder.meter.reported };
    decoder.add(chunk, performance.now());
    if (decoder.runaway || decoder.done) return this.#answered();

    const hasGrown = decoder.size !== before.size;
    if (hasGrown) this.#lastOutputAt = performance.now();
    // Until there is some output, the time-out for the first token stays in force.
    const hasChangedPace = decoder.quiet !== before.quiet && before.size > 0;
    if (hasGrown || hasChangedPace || decoder.finish !== before.finish) {
      const gaveOnlyUsage = decoder.meter.reported !== before.usage && !hasGrown;
      if (decoder.finish) deadline.set(gaveOnlyUsage ? AFTER_USAGE_MS : AFTER_FINISH_MS);
      else deadline.set(this.#stallS * 1000);
    }
    return undefined;
  }

  #onBodyEnd(): RequestEnding {
    const { decoder, deadline } = this.exchange;
    const wasPlainJson = decoder.receivedWhole && !this.#events.streamed;
    if (decoder.finish || wasPlainJson) return this.#answeredOrEmpty();
    if (!deadline.passed) return { type: 'broken' };
    if (decoder.quiet)
      return { type: 'thinking', seconds: Math.round((performance.now() - this.#lastOutputAt) / 1000) };
    return decoder.size > 0 ? { type: 'stalled', seconds: this.#stallS } : { type: 'silent' };
  }

  get #stallS(): number {
    const { decoder, timeouts } = this.exchange;
    return decoder.quiet ? timeouts.quietS : timeouts.stallS;
  }

  #answered(): RequestEnding {
    const { request, decoder, source } = this.exchange;
    const { declined, meter } = decoder;
    const reply = { ...decoder.end(), source };
    const { finish, filterReason } = declined ? ({ finish: 'filtered', filterReason: reply.text } as const) : decoder;
    return { type: 'answered', answer: { reply, ...meter.bill(request.promptTokens, reply) }, finish, filterReason };
  }

  #answeredOrEmpty(): RequestEnding {
    const { finish, size } = this.exchange.decoder;
    return finish || size > 0 ? this.#answered() : { type: 'empty' };
  }

  #refused(rawError: string, event: Fields): RequestEnding {
    this.exchange.decoder.addUsage(event);
    return { type: 'refused', refusal: readRefusal(200, rawError) };
  }

  #mayBeGenerating(ending: RequestEnding | undefined): boolean {
    if (ending?.type !== 'answered' || ending.answer.reply.flaw === 'cut') return true;
    return !ending.finish && Boolean(this.exchange.request.enough?.());
  }

  /** A connection that breaks or is aborted reads as the end of the body. The events so far decide what that means. */
  async #nextBytes(): Promise<Uint8Array | undefined> {
    try {
      return (await this.body?.read())?.value;
    } catch {
      return undefined;
    }
  }

  async #drain(graceMs: number): Promise<void> {
    const { deadline } = this.exchange;
    deadline.set(graceMs);
    while (await this.#nextBytes());
    deadline.clear();
  }
}
