/**
 * Responses and Messages give a reply as a list of parts, which must be sent back in order. We store it like any other
 * reply, as text and calls. Its `extra` holds the reasoning, and says where the text and the calls stood.
 */
import * as z from 'zod';
import type { Reply, ToolCall } from '../../protocol/conversation.js';
import { type Fields, isEmpty, parseJson } from '../../text/json.js';
import type { DecodedReply } from './decoder.js';

/** `fields` are the provider's own. */
export type Part = { fields: Fields } & (
  | { type: 'reasoning' }
  | { type: 'text'; text: string }
  | { type: 'call'; call: ToolCall }
);

const StoredPart = z.object({
  type: z.enum(['reasoning', 'text', 'call']),
  fields: z.record(z.string(), z.unknown()).optional(),
  /** Each text part but the last stores its length, so that the joined text can be split again. */
  length: z.number().optional(),
});
const Layout = z.array(StoredPart);

export function flatten(all: Part[], separator: string): DecodedReply {
  const parts = all.filter((part) => part.type !== 'text' || part.text !== '');
  const texts = parts.flatMap((part) => (part.type === 'text' ? [part.text] : []));
  const calls = parts.flatMap((part) => (part.type === 'call' ? [part.call] : []));
  const lastText = parts.findLast(({ type }) => type === 'text');
  const layout = parts.map((part) => ({
    type: part.type,
    ...(!isEmpty(part.fields) && { fields: part.fields }),
    ...(part.type === 'text' && part !== lastText && { length: part.text.length }),
  }));
  return {
    text: texts.join(separator),
    calls,
    extra: layout.some(({ fields }) => fields) ? { parts: layout } : undefined,
    unfinished: calls.some((call) => call.arguments.startsWith('{') && parseJson(call.arguments) === undefined),
  };
}

/**
 * Turns a stored reply back into at least one part, with no blank text. Reasoning at the end is left out, because
 * providers refuse reasoning that leads to nothing.
 */
export function partsOf({ text, calls, extra }: Reply, separator: string): Part[] {
  const unplaced = [...calls];
  let rest = text;
  const place = ({ type, fields = {}, length = rest.length }: z.infer<typeof StoredPart>): Part[] => {
    if (type === 'reasoning') return [{ type, fields }];
    if (type === 'call') return unplaced.splice(0, 1).map((call) => ({ type, fields, call }));
    const piece = rest.slice(0, length);
    rest = rest.slice(length + separator.length);
    return /\S/.test(piece) ? [{ type, fields, text: piece }] : [];
  };
  const parts = [
    ...(Layout.safeParse(extra?.parts).data ?? []).flatMap(place),
    ...place({ type: 'text' }),
    ...calls.flatMap(() => place({ type: 'call' })),
  ];
  const sendable = parts.slice(0, parts.findLastIndex(({ type }) => type !== 'reasoning') + 1);
  return sendable.length > 0 ? sendable : [{ type: 'text', text: '(no reply)', fields: {} }];
}
