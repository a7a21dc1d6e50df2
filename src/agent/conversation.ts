/** Builds the conversation that the model sees, from the journal's entries since the last compaction. */

import type { Image, Message } from '../protocol/conversation.js';
import type { Entry, EntryOf } from '../protocol/journal.js';
import { checklist } from '../protocol/plan.js';
import type { Prompt } from '../protocol/prompt.js';
import { clip } from '../text/strings.js';
import { pointerTo } from '../tools/files/masked.js';

export const LOST_RESULT =
  'Outcome unknown: the record of this result was damaged. See what was done before you repeat it.';
/** An estimate of what a message costs beyond its text. */
const OVERHEAD_BYTES = 40;
/** Providers charge about a token for 750 pixels, and scale a large image down first. */
const IMAGE_BYTES = { perPixel: 4 / 750, most: 12_000 };

/** A message, or a reply together with its results. Compaction keeps or drops each exchange whole. */
export interface Exchange {
  seq: number;
  message: Message;
  /** The person wrote the message, and not dogged. */
  fromPerson: boolean;
  bytes: number;
  /** How many of the bytes masking would free. */
  maskable: number;
  /** How many messages a provider sees in this exchange. */
  count: number;
}

export type Recap = Pick<EntryOf<'compaction'>, 'method' | 'summary' | 'messages' | 'plan' | 'guidance'>;

/** Shortens the longest texts, all to one length, until together they fit. */
export function clipTogether(texts: string[], limitBytes: number): string[] {
  const sizes = texts.map((text) => Buffer.byteLength(text));
  let bytesLeft = limitBytes;
  let maxBytesEach = Infinity;
  for (const [index, size] of sizes.toSorted((a, b) => a - b).entries()) {
    if (size > bytesLeft / (sizes.length - index)) {
      maxBytesEach = bytesLeft / (sizes.length - index);
      break;
    }
    bytesLeft -= size;
  }
  return texts.map((text, index) => {
    const size = sizes[index] ?? 0;
    return size > maxBytesEach ? clip(text, Math.floor((maxBytesEach * text.length) / size)) : text;
  });
}

/** Gives the bytes of text that would fill as much of the window as these images do. */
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

/** Each entry's exchange is cached, so that the work of a turn does not grow with the conversation. */
const exchangeCache = new WeakMap<Entry, { exchange: Exchange; resultBytes: number; results: string[] }>();

type VisibleEntry = EntryOf<'turn' | 'message' | 'nudge' | 'resumed' | 'warning' | 'note'>;

interface RawExchange {
  entry: VisibleEntry;
  results: string[];
  images?: Image[][];
  /** For each result that may be masked, the pointer that would replace it. */
  pointers: (string | undefined)[];
}

function textOf(entry: Exclude<VisibleEntry, { type: 'turn' }>, resultBytes: number): string {
  if (entry.type === 'warning') return entry.message;
  return entry.type === 'nudge' ? clip(entry.text, resultBytes) : (entry.text ?? '');
}

function masked({ entry, results, images, pointers }: RawExchange): RawExchange {
  return {
    entry,
    results: results.map((text, at) => pointers[at] ?? text),
    images: images?.map((some, at) => (pointers[at] ? [] : some)),
    pointers: [],
  };
}

function messageOf({ entry, results, images }: RawExchange, resultBytes: number): Message {
  return entry.type === 'turn'
    ? { role: 'assistant', reply: entry.reply, results: clipTogether(results, resultBytes), images }
    : { role: 'user', text: textOf(entry, resultBytes), images: entry.type === 'message' ? entry.images : undefined };
}

function exchangeOf(raw: RawExchange, resultBytes: number): Exchange {
  const { entry, results, pointers } = raw;
  const cached = exchangeCache.get(entry);
  if (cached?.resultBytes === resultBytes && cached.results.every((text, at) => text === results[at]))
    return cached.exchange;
  const message = messageOf(raw, resultBytes);
  const bytes = bytesOf(message);
  const maskable = pointers.some(Boolean) ? Math.max(0, bytes - bytesOf(messageOf(masked(raw), resultBytes))) : 0;
  const fromPerson = entry.type === 'message';
  const exchange = { seq: entry.seq, message, fromPerson, bytes, maskable, count: 1 + results.length };
  exchangeCache.set(entry, { exchange, resultBytes, results });
  return exchange;
}

/** One turn's results are clipped to `resultBytes` in total, so that no turn is larger than the window. */
export function exchangesOf(entries: Entry[], resultBytes: number): Exchange[] {
  const raws: RawExchange[] = [];
  const turns = new Map<number, RawExchange>();
  /**
   * The turns whose results hold the person's words, such as an answer or the reason for a denial.
   * They are never masked.
   */
  const turnsWithPersonsWords = new Set<number>();
  let maskedBefore = 0;
  for (const entry of entries) {
    if (entry.type === 'turn') {
      const turn = { entry, results: entry.reply.calls.map(() => LOST_RESULT), pointers: [] };
      turns.set(entry.turn, turn);
      raws.push(turn);
    } else if (entry.type === 'action' && !entry.parent) {
      const turn = turns.get(entry.turn);
      if (!turn || entry.call > turn.results.length) continue;
      turn.results[entry.call - 1] = entry.output;
      if (!turnsWithPersonsWords.has(entry.turn)) turn.pointers[entry.call - 1] = pointerTo(entry);
      if (entry.images) turn.images = (turn.images ?? turn.results.map(() => [])).with(entry.call - 1, entry.images);
    } else if (entry.type === 'answer' || (entry.type === 'decision' && entry.text))
      turnsWithPersonsWords.add(Number.parseInt(entry.action, 10));
    else if (entry.type === 'masked') maskedBefore = entry.before;
    else if (
      (entry.type === 'message' || entry.type === 'nudge' || entry.type === 'resumed' || entry.type === 'note') &&
      entry.text
    ) {
      raws.push({ entry, results: [], pointers: [] });
    } else if (entry.type === 'warning' && entry.toModel) raws.push({ entry, results: [], pointers: [] });
  }
  return raws.map((each) => exchangeOf(each.entry.seq < maskedBefore ? masked(each) : each, resultBytes));
}

/** The first message has the goal, and then the recap that stands in for any turns that compaction dropped. */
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
