/** One request and its answer, under deadlines that only the model's own output can extend. */
import { codeOf, messageOf } from '../protocol/errors.js';
import { asList } from '../protocol/json.js';
import { Accumulator } from './accumulator.js';
import { EventReader, type StreamEvent } from './events.js';
import type { Finish } from './finish.js';
import { sourceOf } from './history.js';
import { NEVER_MS, post, type Response } from './http.js';
import { type Refusal, readRefusal } from './refusal.js';
import type { Answer, ModelRequest } from './types.js';

export type Attempt =
  | { type: 'answered'; answer: Answer; finish: Finish | undefined }
  | { type: 'refused'; refusal: Refusal }
  | { type: 'unreachable'; cause: string }
  /** No first token in time, or no next one. */
  | { type: 'silent' | 'stalled' }
  /** The body ended with nothing in it, or partway through. */
  | { type: 'empty' | 'broken' }
  | { type: 'junk'; said: string };

export interface Patience {
  firstTokenS: number;
  stallS: number;
}

type Reader = Response['body'];

/** After a finish reason, how long to wait for `[DONE]`: usage may follow, and from some servers more calls. */
const AFTER_FINISH_MS = 1000;
const AFTER_USAGE_MS = 250;
/** How long the end of a body may take once we have what we need. A body read to its end frees its connection. */
const DRAIN_MS = 1000;
const ERROR_BODY_MS = 3000;
const MAX_ERROR_BYTES = 2_000_000;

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

export async function attempt(request: ModelRequest, body: Buffer, patience: Patience): Promise<Attempt> {
  const { signal } = request;
  signal.throwIfAborted();
  const deadline = new Deadline();
  const abort = () => deadline.controller.abort();
  signal.addEventListener('abort', abort);
  deadline.set(patience.firstTokenS * 1000);
  try {
    const result = await exchange(request, body, patience, deadline);
    signal.throwIfAborted();
    return result;
  } finally {
    signal.removeEventListener('abort', abort);
  }
}

async function exchange(request: ModelRequest, body: Buffer, patience: Patience, deadline: Deadline): Promise<Attempt> {
  let response: Response;
  try {
    response = await post(request.endpoint, body, deadline.controller.signal);
  } catch (error) {
    deadline.clear();
    return deadline.passed ? { type: 'silent' } : { type: 'unreachable', cause: rootCause(error) };
  }
  const reader = response.body;
  let result: Attempt | undefined;
  try {
    result = response.ok
      ? await readReply(reader, request, patience, deadline)
      : await readError(reader, response, deadline);
    return result;
  } finally {
    // Hanging up is what stops a model that is still generating.
    const stillTalking =
      result?.type !== 'answered' || result.answer.reply.flaw === 'cut' || (!result.finish && request.enough?.());
    void release(reader, deadline, stillTalking ? 0 : DRAIN_MS);
  }
}

async function readReply(
  reader: Reader,
  request: ModelRequest,
  patience: Patience,
  deadline: Deadline,
): Promise<Attempt> {
  const events = new EventReader();
  const gathered = new Accumulator(
    request.tools.map((tool) => tool.name),
    (delta) => request.onText?.(delta),
  );
  const answered = (): Attempt => {
    const reply = { ...gathered.end(), source: sourceOf(request.endpoint) };
    return { type: 'answered', answer: { reply, usage: gathered.usage }, finish: gathered.finish };
  };

  const take = (event: StreamEvent): Attempt | undefined => {
    if (event.type === 'error') return { type: 'refused', refusal: readRefusal(200, event.raw) };
    if (event.type === 'done') return gathered.finish || gathered.size > 0 ? answered() : { type: 'empty' };
    if (event.type === 'junk') {
      if (gathered.finish) return answered();
      return event.raw ? { type: 'junk', said: readRefusal(200, event.raw).said } : { type: 'broken' };
    }
    const { size, finish, usage } = gathered;
    gathered.add(event.chunk, performance.now());
    const counted = gathered.usage !== usage;
    if (gathered.runaway || (finish && counted && asList(event.chunk.choices).length === 0)) return answered();
    if (gathered.size === size && gathered.finish === finish) return undefined;
    if (!gathered.finish) deadline.set(patience.stallS * 1000);
    else deadline.set(counted && gathered.size === size ? AFTER_USAGE_MS : AFTER_FINISH_MS);
    return undefined;
  };

  for (let open = true; open; ) {
    const bytes = await next(reader);
    open = bytes !== undefined;
    for (const event of bytes ? events.feed(bytes) : events.end()) {
      const result = take(event);
      // Half an event at the deadline is part of the stall, not a fault of its own.
      if (result && !(deadline.passed && result.type === 'broken')) return result;
    }
    if (!gathered.finish && request.enough?.()) return answered();
  }
  if (gathered.finish) return answered();
  if (deadline.passed) return { type: gathered.size > 0 ? 'stalled' : 'silent' };
  return { type: 'broken' };
}

async function readError(reader: Reader, response: Response, deadline: Deadline): Promise<Attempt> {
  deadline.set(ERROR_BODY_MS);
  const parts: Uint8Array[] = [];
  let size = 0;
  for (let bytes = await next(reader); bytes && size < MAX_ERROR_BYTES; bytes = await next(reader)) {
    parts.push(bytes);
    size += bytes.length;
  }
  const location = response.status < 400 && response.headers.get('location');
  // Some servers frame even an HTTP error as an event.
  const raw = location ? `moved to ${location}` : new TextDecoder().decode(Buffer.concat(parts)).replace(/^data:/, '');
  return { type: 'refused', refusal: readRefusal(response.status, raw, response.headers) };
}

/** A connection that breaks or is aborted reads as the end: what came before decides what that means. */
async function next(reader: Reader): Promise<Uint8Array | undefined> {
  try {
    return (await reader.next()).value;
  } catch {
    return undefined;
  }
}

async function release(reader: Reader, deadline: Deadline, graceMs: number): Promise<void> {
  deadline.set(graceMs);
  while (await next(reader));
  deadline.clear();
}

/** The error that says something may be wrapped in others. */
function rootCause(error: unknown): string {
  const inner: unknown = error instanceof AggregateError ? error.errors[0] : error instanceof Error && error.cause;
  if (inner instanceof Error) return rootCause(inner);
  const code = codeOf(error);
  if (code === 'ERR_SSL_WRONG_VERSION_NUMBER') return 'it does not speak TLS, so try http://';
  return messageOf(error) || (code ?? 'no answer');
}
