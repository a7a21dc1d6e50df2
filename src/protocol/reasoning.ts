/** This module extracts the readable reasoning from a stored reply. It skips signatures and encrypted parts. */

import { isFields } from '../text/json.js';
import type { Reply } from './conversation.js';

/** Some models reason in a tag at the start of their text. In a stream, the tag may not be closed yet. */
export const THINKING = /^\s*<(think|thinking|thought)>(.*?)(?:<\/\1>|$)/s;
const READABLE = /^(reasoning(_content|_text|_details)?|thinking(_blocks)?|thought|summary|text|content|parts|fields)$/;

function proseIn(value: unknown): string {
  if (typeof value === 'string') return value;
  if (Array.isArray(value)) return value.map(proseIn).filter(Boolean).join('\n\n');
  // Some gateways give the same words in two fields.
  const fields = isFields(value) ? Object.entries(value).filter(([name]) => isReadable(name)) : [];
  return fields.map(([, each]) => proseIn(each)).find(Boolean) ?? '';
}

export const isReadable = (field: string): boolean => READABLE.test(field);

export const reasoningOf = ({ extra }: Reply): string =>
  proseIn(extra)
    .replace(/^\s*<(think|thinking|thought)>|<\/(think|thinking|thought)>\s*$/g, '')
    .trim();
