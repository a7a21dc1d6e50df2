/**
 * Our conversation as provider messages. A message's bytes depend only on what precedes it, so each request extends
 * the last one and prompt caches hold.
 */
import { createHash } from 'node:crypto';
import type { Endpoint, Message, Reply, ToolCall } from '../protocol/conversation.js';
import { asFields, type Fields, isFields, parseJson, wellFormed } from '../protocol/json.js';
import type { Known } from './quirks.js';

export type WireMessage = Fields & { role: 'system' | 'user' | 'assistant' | 'tool' };

const PORTABLE_ID = /^[\w-]{1,40}$/;
const PLAIN_ID = /^[a-zA-Z0-9]{9}$/;
/** Google's stand-in for the signature of a call that another model made. */
const UNSIGNED = { google: { thought_signature: 'skip_thought_signature_validator' } };

/** Names the endpoint and model that wrote a reply: the only ones to which its reasoning means anything. */
export function sourceOf({ baseUrl, model }: Endpoint): string {
  const place = baseUrl.replace(/\/*(\?.*)?$/, '');
  return createHash('sha256').update(`${place}\n${model}`).digest('hex').slice(0, 8);
}

export class History {
  readonly #usedIds = new Set<string>();
  readonly #blanks: Fields;
  #lastRole: WireMessage['role'] | undefined;

  constructor(
    system: string,
    private readonly source: string,
    private readonly quirks: Known,
    private readonly emit: (message: WireMessage) => void,
  ) {
    this.#blanks = blanksFor(quirks);
    if (system) this.#send({ role: quirks.noSystemRole ? 'user' : 'system', content: system });
  }

  add(message: Message): void {
    const { quirks } = this;
    if (message.role === 'user') {
      this.#send({ role: 'user', content: orElse(message.text, '(empty)') });
      return;
    }
    const { reply, results } = message;
    const own = reply.source === this.source;
    const calls = reply.calls.map((call) => ({
      ...call,
      id: claimId(call.id, own, this.#usedIds, quirks),
      // A model may invent a name that its own provider then refuses in history.
      name: call.name.replace(/[^\w-]/g, '_').slice(0, 64) || 'unnamed',
    }));
    this.#send(assistantMessage(reply, calls, own, quirks));
    for (const [at, { id, name }] of calls.entries()) {
      const content = orElse(results[at] ?? '(no result)', '(no output)');
      this.#send({ role: 'tool', tool_call_id: id, content, ...(quirks.nameResults ? { name } : {}) });
    }
  }

  #send(message: WireMessage): void {
    const filler = this.quirks.alternate && fillerBetween(this.#lastRole, message.role);
    for (const next of filler ? [filler, message] : [message])
      this.emit(next.role === 'assistant' ? { ...this.#blanks, ...next } : next);
    this.#lastRole = message.role;
  }
}

function assistantMessage(reply: Reply, calls: ToolCall[], own: boolean, quirks: Known): WireMessage {
  const echoed = (extra: Fields | undefined): Fields =>
    own && extra ? Object.fromEntries(Object.entries(extra).filter(([name]) => !quirks[`strip:${name}`])) : {};
  const { content: thinking, ...extra } = echoed(reply.extra);
  const content = withThinking(thinking, orElse(reply.text, calls.length > 0 ? '' : '(no reply)'));
  if (calls.length === 0) return { role: 'assistant', content, ...extra };

  const signature = quirks.signCalls ? { extra_content: extra.extra_content ?? UNSIGNED } : {};
  const toolCalls = calls.map((call, at) => {
    const { function: inner, ...outer } = echoed(call.extra);
    const wireFunction = { ...asFields(inner), name: call.name, arguments: sendable(call.arguments) };
    // Gemini signs only the first call of a reply.
    return { id: call.id, type: 'function', function: wireFunction, ...(at === 0 ? signature : {}), ...outer };
  });
  return { role: 'assistant', content: content || (quirks.noNullContent ? '' : null), ...extra, tool_calls: toolCalls };
}

/** Reasoning that came inside `content`, as a tagged prefix or as parts, goes back there. */
function withThinking(thinking: unknown, text: string): string | unknown[] {
  if (Array.isArray(thinking)) return text ? [...thinking, { type: 'text', text }] : thinking;
  return typeof thinking === 'string' ? thinking + text : text;
}

/** Servers parse the arguments of past calls, and one bad call would fail every later request. */
function sendable(text: string): string {
  const value = parseJson(text);
  if (!isFields(value)) return '{}';
  return /\\ud[89a-f]/i.test(text) ? JSON.stringify(wellFormed(value)) : text;
}

/** An endpoint gets its own ids back whatever their shape, because some carry meaning in them. */
function claimId(id: string, own: boolean, used: Set<string>, quirks: Known): string {
  const acceptable = quirks.plainIds ? PLAIN_ID.test(id) : own || PORTABLE_ID.test(id);
  let claimed = acceptable ? id : '';
  for (let n = used.size; claimed === '' || used.has(claimed); n++) claimed = `call${n.toString(36).padStart(5, '0')}`;
  used.add(claimed);
  return claimed;
}

function blanksFor(quirks: Known): Fields {
  const names = Object.keys(quirks).filter((name) => name.startsWith('fill:'));
  // A space, because some servers take an empty string for a missing field.
  return Object.fromEntries(names.map((name) => [name.slice('fill:'.length), ' ']));
}

function fillerBetween(previous: WireMessage['role'] | undefined, next: WireMessage['role']): WireMessage | undefined {
  const modelsTurn = previous === 'user' || previous === 'tool';
  if (next === 'user' && modelsTurn) return { role: 'assistant', content: 'Noted.' };
  if (next === 'assistant' && !modelsTurn) return { role: 'user', content: 'Go on.' };
  return undefined;
}

/** Several providers refuse blank content. */
function orElse(text: string, placeholder: string): string {
  return /\S/.test(text) ? text : placeholder;
}
