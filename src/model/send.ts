/** One request and its answer, under deadlines that only the model's own output can extend. */
import type { Usage } from '../protocol/conversation.js';
import { codeOf, messageOf, rootCause } from '../protocol/errors.js';
import { asFields, parseJson } from '../text/json.js';
import { EventReader, errorIn, type StreamEvent } from './events.js';
import { HttpError, NEVER_MS } from './http.js';
import { type Refusal, readRefusal } from './refusal.js';
import type { Answer, ModelRequest } from './types.js';
import type { Decoder } from './wire/decoder.js';
import type { Finish } from './wire/finish.js';
import type { SentRequest, Wire } from './wire/wire.js';

type Ending =
  | { type: 'answered'; answer: Answer; finish: Finish | undefined; filterReason: string }
  | { type: 'refused'; refusal: Refusal }
  | { type: 'unreachable'; cause: string }
  /** No first token in time, or no next one. */
  | { type: 'silent' }
  | { type: 'stalled'; seconds: number }
  /** The body ended with nothing in it, or partway through. */
  | { type: 'empty' | 'broken' }
  | { type: 'junk'; message: string };

/** `usage` is what the provider will bill for the request, however it ended. It is undefined if that is nothing. */
export type RequestResult = Ending & { usage: Usage | undefined };

export interface Timeouts {
  firstTokenS: number;
  stallS: number;
  /** In place of `stallS`, while the model is at something that is not streamed. */
  quietS: number;
}

type Body = Pick<SentRequest, 'body'> & { source: string };
type Reader = ReadableStreamDefaultReader<Uint8Array> | undefined;

/** After a finish reason, how long to wait for `[DONE]`: usage may follow, and from some servers more calls. */
const AFTER_FINISH_MS = 1000;
const AFTER_USAGE_MS = 250;
/** How long the end of a body may take once we have what we need. A body read to its end frees its connection. */
const DRAIN_MS = 1000;

/** Aborts the request when its time is up. */
class Deadline {
  readonly controller = new AbortController();
  #timer: NodeJS.Timeout | undefined;

  get passed(): boolean {
    return this.controller.signal.aborted;
  }

  set(ms: number): void {
    this.clear();
    this.#timer = setTimeout(() => this.controller.abort(), Math.min(ms, NEVER_MS)).unref();
  }

  clear(): void {
    clearTimeout(this.#timer);
  }
}

export async function sendRequest(
  request: ModelRequest,
  wire: Wire,
  sent: Body,
  timeouts: Timeouts,
): Promise<RequestResult> {
  const { signal } = request;
  signal.throwIfAborted();
  const deadline = new Deadline();
  const abort = () => deadline.controller.abort();
  signal.addEventListener('abort', abort);
  deadline.set(timeouts.firstTokenS * 1000);
  const toolNames = request.tools.map((tool) => tool.name);
  const decoder = wire.decoder(toolNames, request);
  let ending: Ending | undefined;
  try {
    ending = await exchange(request, wire, decoder, sent, timeouts, deadline);
    signal.throwIfAborted();
    return { ...ending, usage: billedUsage(ending, decoder, request.promptTokens) };
  } catch (error) {
    const usage = billedUsage(ending, decoder, request.promptTokens);
    if (usage) request.onSpent?.(usage);
    throw error;
  } finally {
    signal.removeEventListener('abort', abort);
  }
}

/** There is no `ending` if one of the request's listeners threw. */
function billedUsage(ending: Ending | undefined, decoder: Decoder, promptTokens: number): Usage | undefined {
  if (ending?.type === 'answered') return ending.answer.usage;
  const modelRan = decoder.generating || decoder.meter.reported !== undefined;
  // A model that shows nothing may be thinking. Its prompt is billed unless the provider itself ends the request.
  const abandoned = ending?.type === 'silent' || (ending?.type === 'broken' && decoder.accepted);
  return modelRan || abandoned ? decoder.meter.bill(promptTokens).usage : undefined;
}

async function exchange(
  request: ModelRequest,
  wire: Wire,
  decoder: Decoder,
  sent: Body,
  timeouts: Timeouts,
  deadline: Deadline,
): Promise<Ending> {
  let reader: Reader;
  try {
    reader = (await wire.send(request.endpoint, sent.body, deadline.controller.signal)).body?.getReader();
  } catch (error) {
    deadline.clear();
    const cause = rootCause(error);
    if (cause instanceof HttpError) return { type: 'refused', refusal: cause.refusal };
    return deadline.passed ? { type: 'silent' } : { type: 'unreachable', cause: connectionError(cause) };
  }
  let result: Ending | undefined;
  try {
    result = await readReply(reader, request, wire, decoder, sent.source, timeouts, deadline);
    return result;
  } finally {
    // Hanging up is what stops a model that is still generating.
    const mayBeGenerating =
      result?.type !== 'answered' || result.answer.reply.flaw === 'cut' || (!result.finish && request.enough?.());
    void release(reader, deadline, mayBeGenerating ? 0 : DRAIN_MS);
  }
}

async function readReply(
  reader: Reader,
  request: ModelRequest,
  wire: Wire,
  decoder: Decoder,
  source: string,
  timeouts: Timeouts,
  deadline: Deadline,
): Promise<Ending> {
  const events = new EventReader();
  const stallS = (): number => (decoder.quiet ? timeouts.quietS : timeouts.stallS);
  const answered = (): Ending => {
    const { finish, filterReason, meter } = decoder;
    const reply = { ...decoder.end(), source };
    return { type: 'answered', answer: { reply, ...meter.bill(request.promptTokens, reply) }, finish, filterReason };
  };
  const ended = (): Ending => (decoder.finish || decoder.size > 0 ? answered() : { type: 'empty' });
  const refused = (raw: string, event: unknown): Ending => {
    decoder.addUsage(asFields(event));
    return { type: 'refused', refusal: readRefusal(200, raw) };
  };

  const take = (event: StreamEvent): Ending | undefined => {
    if (event.type === 'error') return refused(event.raw, parseJson(event.raw));
    if (event.type === 'done') return ended();
    if (event.type === 'junk') {
      if (decoder.finish) return answered();
      return event.raw ? { type: 'junk', message: readRefusal(200, event.raw).message } : { type: 'broken' };
    }
    const error = wire.errorIn(event.chunk) ?? errorIn(event.chunk);
    // A gateway may follow a reply that met its cap with an error that says so.
    if (error && decoder.finish !== 'cut') return refused(JSON.stringify(error), event.chunk);
    const { size, finish, quiet } = decoder;
    const usage = decoder.meter.reported;
    decoder.add(event.chunk, performance.now());
    if (decoder.runaway || decoder.done) return answered();
    if (decoder.size === size && decoder.finish === finish && (decoder.quiet === quiet || size === 0)) return undefined;
    if (!decoder.finish) deadline.set(stallS() * 1000);
    else deadline.set(decoder.meter.reported !== usage && decoder.size === size ? AFTER_USAGE_MS : AFTER_FINISH_MS);
    return undefined;
  };

  for (let open = true; open; ) {
    const bytes = await readNext(reader);
    open = bytes !== undefined;
    for (const event of bytes ? events.feed(bytes) : events.end()) {
      const result = take(event);
      // Half an event at the deadline is part of the stall, not a fault of its own.
      if (result && !(deadline.passed && result.type === 'broken')) return result;
    }
    if (!decoder.finish && request.enough?.()) return answered();
  }
  if (decoder.finish || (decoder.receivedWhole && !events.streamed)) return ended();
  if (!deadline.passed) return { type: 'broken' };
  return decoder.size > 0 ? { type: 'stalled', seconds: stallS() } : { type: 'silent' };
}

/** A connection that breaks or is aborted reads as the end: what came before decides what that means. */
async function readNext(reader: Reader): Promise<Uint8Array | undefined> {
  try {
    return (await reader?.read())?.value;
  } catch {
    return undefined;
  }
}

async function release(reader: Reader, deadline: Deadline, graceMs: number): Promise<void> {
  deadline.set(graceMs);
  while (await readNext(reader));
  deadline.clear();
}

function connectionError(error: unknown): string {
  const code = codeOf(error);
  if (code === 'ERR_SSL_WRONG_VERSION_NUMBER') return 'it does not speak TLS, so try http://';
  return messageOf(error) || (code ?? 'no answer');
}
