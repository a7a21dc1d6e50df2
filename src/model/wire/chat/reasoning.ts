/** Collects reasoning and signatures under the field names that they came in, so that they can go back the same way. */
import { asString, type Fields, isEmpty, isFields, overlay } from '../../../text/json.js';

/**
 * Only these fields of a delta are kept. Other unknown fields are bookkeeping, which strict servers refuse to take
 * back.
 */
export const REASONING_FIELD = /reasoning|think|thought|signature|encrypted|^extra_content$|^provider_specific/;
const PROSE_FIELDS = ['text', 'summary', 'thinking'];
const THINK_TAG = /^\s*<(think|thinking|thought)>[\s\S]*?<\/\1>\s*/;

/** Returns the reasoning at the head of a text, with its tags. The opening tag may have been part of the prompt. */
export function thinkingPrefix(text: string): string {
  const tagged = THINK_TAG.exec(text)?.[0];
  const close = /^<\/think>\n\s*/m.exec(text);
  if (tagged || !close) return tagged ?? '';
  const before = text.slice(0, close.index);
  const quoted = before.includes('<think>') || before.split('```').length % 2 === 0;
  return quoted ? '' : before + close[0];
}

/** Returns a field's value so far, with the next delta's value added. */
export function appendDelta(name: string, old: unknown, next: unknown): unknown {
  if (typeof next === 'string') {
    const repeatedToken = next === old && /signature|opaque|encrypted|id$/.test(name);
    return repeatedToken ? old : asString(old) + next;
  }
  if (Array.isArray(next)) return next.reduce(addBlock, Array.isArray(old) ? old : []);
  return isFields(old) && isFields(next) ? overlay(old, next) : next;
}

/** A signature covers a whole block, so the pieces of one must be joined again. */
function addBlock(blocks: unknown[], next: unknown): unknown[] {
  const last = blocks.at(-1);
  if (!isFields(last) || !isFields(next) || !continues(last, next)) {
    blocks.push(next);
    return blocks;
  }
  const joined = overlay(last, next);
  for (const name of PROSE_FIELDS) {
    if (!isEmpty(last[name]) && !isEmpty(next[name])) joined[name] = appendDelta(name, last[name], next[name]);
  }
  blocks[blocks.length - 1] = joined;
  return blocks;
}

function continues(last: Fields, next: Fields): boolean {
  const agree = (name: string) => isEmpty(last[name]) || isEmpty(next[name]) || last[name] === next[name];
  const isSigned = !isEmpty(last.signature) && next.index === undefined;
  return !isSigned && PROSE_FIELDS.some((name) => name in last) && ['type', 'index', 'id', 'signature'].every(agree);
}

/** Returns the readable part of a value, without the envelope that every delta repeats. */
export function readableText(value: unknown): string {
  if (Array.isArray(value)) return value.map(readableText).join('');
  return isFields(value) ? PROSE_FIELDS.map((name) => readableText(value[name])).join('') : asString(value);
}
