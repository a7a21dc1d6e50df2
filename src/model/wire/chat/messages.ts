/** Translates our conversation into the messages of Chat Completions. */
import type { Reply } from '../../../protocol/conversation.js';
import { asFields, type Fields } from '../../../text/json.js';
import type { KnownQuirks } from '../../quirks.js';
import {
  CACHE_MARK,
  type Content,
  dataUrl,
  type EncodeInput,
  imagesAsMessage,
  type OutgoingMessage,
  placesToMark,
} from '../wire.js';

/** Google takes this in place of a signature, for a call that another model made. */
const UNSIGNED = { google: { thought_signature: 'skip_thought_signature_validator' } };

export function translate(message: OutgoingMessage, quirks: KnownQuirks): Fields[] {
  if (message.role === 'user') return [userMessage(message)];
  const { reply, own, results } = message;
  return [
    assistantMessage(reply, own, quirks),
    ...results.map(({ id, name, text }) => ({
      role: 'tool',
      tool_call_id: id,
      content: text,
      ...(quirks.nameResults ? { name } : {}),
    })),
    ...imagesAsMessage(results).map(userMessage),
  ];
}

export function messagesOf({ system, items, cacheAt, cacheKey, quirks }: EncodeInput): Fields[] {
  const blanks = blanksFor(quirks);
  const opening = system ? [{ role: quirks.noSystemRole ? 'user' : 'system', content: system }] : [];
  const messages = [...opening, ...items]
    .flatMap((message, at, all) => {
      const filler = quirks.alternate && fillerBetween(all[at - 1]?.role, message.role);
      return filler ? [filler, message] : [message];
    })
    .map((message) => (blanks && message.role === 'assistant' ? { ...blanks, ...message } : message));
  if (!cacheKey || quirks.cacheBy !== 'marks' || quirks.noCacheMarks) return messages;
  const prefixEnds = cacheAt.map((at) => messages.indexOf(items[at] ?? {}));
  const lastRequestEnd = messages.findLastIndex(({ role }) => role === 'assistant') - 1;
  const places = placesToMark(messages.length - 1, prefixEnds, lastRequestEnd);
  return messages.map((message, at) => (at === 0 || places.includes(at) ? withMark(message) : message));
}

function withMark({ content, ...message }: Fields): Fields {
  const parts: unknown[] = Array.isArray(content) ? content : [{ type: 'text', text: content }];
  return { ...message, content: parts.with(-1, { ...asFields(parts.at(-1)), ...CACHE_MARK }) };
}

function userMessage({ text, images }: Content): Fields {
  const imageParts = images.map((image) => ({ type: 'image_url', image_url: { url: dataUrl(image) } }));
  return { role: 'user', content: imageParts.length > 0 ? [{ type: 'text', text }, ...imageParts] : text };
}

function assistantMessage({ text, calls, extra: fields }: Reply, own: boolean, quirks: KnownQuirks): Fields {
  const providerFields = (extra: Fields | undefined): Fields =>
    own && extra ? Object.fromEntries(Object.entries(extra).filter(([name]) => !quirks[`strip:${name}`])) : {};
  const { content: thinking, ...extra } = providerFields(fields);
  const placeholder = calls.length > 0 ? '' : '(no reply)';
  const content = withThinking(thinking, /\S/.test(text) ? text : placeholder);
  if (calls.length === 0) return { role: 'assistant', content, ...extra };

  const signature = quirks.signCalls ? { extra_content: extra.extra_content ?? UNSIGNED } : {};
  const toolCalls = calls.map((call, at) => {
    const { function: inner, ...outer } = providerFields(call.extra);
    const wireFunction = { ...asFields(inner), name: call.name, arguments: call.arguments };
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

function blanksFor(quirks: KnownQuirks): Fields | undefined {
  const names = Object.keys(quirks).filter((name) => name.startsWith('fill:'));
  // The filler is a space, because some servers take an empty string for a missing field.
  return names.length > 0 ? Object.fromEntries(names.map((name) => [name.slice('fill:'.length), ' '])) : undefined;
}

function fillerBetween(previous: unknown, next: unknown): Fields | undefined {
  const modelsTurn = previous === 'user' || previous === 'tool';
  if (next === 'user' && modelsTurn) return { role: 'assistant', content: 'Noted.' };
  if (next === 'assistant' && !modelsTurn) return { role: 'user', content: 'Go on.' };
  return undefined;
}
