/** The conversation as the model sees it, made from the journal's entries since the last compaction. */

import type { Image, Message } from '../protocol/conversation.js';
import type { Entry, EntryOf } from '../protocol/journal.js';
import { checklist } from '../protocol/plan.js';
import type { Prompt } from '../protocol/prompt.js';
import { clip } from '../text/strings.js';
import { pointerTo } from '../tools/files/masked.js';

export const LOST_RESULT =
  'Outcome unknown: the record of this result was damaged. See what was done before you repeat it.';
/** What a message costs beyond its text. */
const OVERHEAD_BYTES = 40;
/** Providers charge about a token for 750 pixels, and scale a large image down first. */
const IMAGE_BYTES = { perPixel: 4 / 750, most: 12_000 };

/** The unit that compaction keeps or drops whole. */
export interface Exchange {
  seq: number;
  message: Message;
  /** The person wrote it, rather than dogged. */
  fromPerson: boolean;
  bytes: number;
  /** How many of them masking would free. */
  maskable: number;
  /** How many messages a provider sees in it. */
  count: number;
}

export type Recap = Pick<EntryOf<'compaction'>, 'method' | 'summary' | 'messages' | 'plan' | 'guidance'>;

/** Shortens the longest texts, all to one length, until together they fit. */
export function clipTogether(texts: string[], limitBytes: number): string[] {
  const sizes = texts.map((text) => Buffer.byteLength(text));
  let room = limitBytes;
  let share = Infinity;
  for (const [index, size] of sizes.toSorted((a, b) => a - b).entries()) {
    if (size > room / (sizes.length - index)) {
      share = room / (sizes.length - index);
      break;
    }
    room -= size;
  }
  return texts.map((text, index) => {
    const size = sizes[index] ?? 0;
    return size > share ? clip(text, Math.floor((share * text.length) / size)) : text;
  });
}

/** As much text as would fill as much of the window. */
export function imageBytes(images: Image[] = []): number {
  const sizes = images.map(({ width, height }) => Math.min(width * height * IMAGE_BYTES.perPixel, IMAGE_BYTES.most));
  return sizes.reduce((sum, size) => sum + Math.ceil(size), 0);
}

export function bytesOf(message: Message): number {
  const images = imageBytes(message.images?.flat());
  if (message.role === 'user') return Buffer.byteLength(message.text) + OVERHEAD_BYTES + images;
  const { reply, results } = message;
  const parts = [reply.text, ...results, ...reply.calls.map((call) => call.name + call.arguments)];
  const extra = reply.extra ? JSON.stringify(reply.extra).length : 0;
  return parts.reduce((sum, part) => sum + Buffer.byteLength(part) + OVERHEAD_BYTES, extra + images);
}

/** Each entry's exchange is made once, so that a turn's work does not grow with the conversation. */
const made = new WeakMap<Entry, { exchange: Exchange; resultBytes: number; results: string[] }>();

type Spoken = EntryOf<'turn' | 'message' | 'nudge' | 'resumed' | 'warning' | 'note'>;

interface Found {
  entry: Spoken;
  results: string[];
  images?: Image[][];
  /** For each result that may be masked. */
  pointers: (string | undefined)[];
}

function textOf(entry: Exclude<Spoken, { type: 'turn' }>, resultBytes: number): string {
  if (entry.type === 'warning') return entry.message;
  return entry.type === 'nudge' ? clip(entry.text, resultBytes) : (entry.text ?? '');
}

function masked({ entry, results, images, pointers }: Found): Found {
  return {
    entry,
    results: results.map((text, at) => pointers[at] ?? text),
    images: images?.map((some, at) => (pointers[at] ? [] : some)),
    pointers: [],
  };
}

function messageOf({ entry, results, images }: Found, resultBytes: number): Message {
  return entry.type === 'turn'
    ? { role: 'assistant', reply: entry.reply, results: clipTogether(results, resultBytes), images }
    : { role: 'user', text: textOf(entry, resultBytes), images: entry.type === 'message' ? entry.images : undefined };
}

function exchangeOf(found: Found, resultBytes: number): Exchange {
  const { entry, results, pointers } = found;
  const known = made.get(entry);
  if (known?.resultBytes === resultBytes && known.results.every((text, at) => text === results[at]))
    return known.exchange;
  const message = messageOf(found, resultBytes);
  const bytes = bytesOf(message);
  const maskable = pointers.some(Boolean) ? Math.max(0, bytes - bytesOf(messageOf(masked(found), resultBytes))) : 0;
  const fromPerson = entry.type === 'message';
  const exchange = { seq: entry.seq, message, fromPerson, bytes, maskable, count: 1 + results.length };
  made.set(entry, { exchange, resultBytes, results });
  return exchange;
}

/** One turn's results may take `resultBytes` together, so that no turn is larger than the window. */
export function exchangesOf(entries: Entry[], resultBytes: number): Exchange[] {
  const found: Found[] = [];
  const turns = new Map<number, Found>();
  /** The turns whose results hold the person's words: an answer, or the reason for a denial. */
  const spokenIn = new Set<number>();
  let maskedBefore = 0;
  for (const entry of entries) {
    if (entry.type === 'turn') {
      const turn = { entry, results: entry.reply.calls.map(() => LOST_RESULT), pointers: [] };
      turns.set(entry.turn, turn);
      found.push(turn);
    } else if (entry.type === 'action' && !entry.parent) {
      const turn = turns.get(entry.turn);
      if (!turn || entry.call > turn.results.length) continue;
      turn.results[entry.call - 1] = entry.output;
      if (!spokenIn.has(entry.turn)) turn.pointers[entry.call - 1] = pointerTo(entry);
      if (entry.images) turn.images = (turn.images ?? turn.results.map(() => [])).with(entry.call - 1, entry.images);
    } else if (entry.type === 'answer' || (entry.type === 'decision' && entry.text))
      spokenIn.add(Number.parseInt(entry.action, 10));
    else if (entry.type === 'masked') maskedBefore = entry.before;
    else if (
      (entry.type === 'message' || entry.type === 'nudge' || entry.type === 'resumed' || entry.type === 'note') &&
      entry.text
    ) {
      found.push({ entry, results: [], pointers: [] });
    } else if (entry.type === 'warning' && entry.toModel) found.push({ entry, results: [], pointers: [] });
  }
  return found.map((each) => exchangeOf(each.entry.seq < maskedBefore ? masked(each) : each, resultBytes));
}

/** The goal, then whatever stands in for the turns that were cut. */
export function firstMessage(
  { opening, images }: Pick<Prompt, 'opening' | 'images'>,
  recap: Recap | undefined,
): Message {
  const parts = recap && [
    'You have been working on this for a while. The earlier turns were removed to save room.',
    recap.summary && `Your notes on them:\n${recap.summary}`,
    recap.summary && recap.method === 'trim' && 'Some turns after those notes were removed with no summary.',
    ...(recap.guidance ?? []).map(({ path, text }) =>
      text
        ? `These instructions from ${path} still hold:\n${text}`
        : `${path} still holds. Read it again before work that it covers.`,
    ),
    ...recap.messages.map((text) => `The person wrote:\n${text}`),
    `The plan, as it stood at that point:\n${checklist(recap.plan, { numbered: true })}`,
  ];
  return { role: 'user', text: [opening, ...(parts ?? [])].filter(Boolean).join('\n\n'), images };
}
