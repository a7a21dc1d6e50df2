/** Builds the conversation that the model sees, from the journal's entries since the last compaction. */

import { BYTES_PER_TOKEN } from '../model/meter.js';
import type { Image, Message, Reply } from '../protocol/conversation.js';
import type { Entry, EntryOf } from '../protocol/journal.js';
import { checklist } from '../protocol/plan.js';
import type { Prompt } from '../protocol/prompt.js';
import { reasoningOf } from '../protocol/reasoning.js';
import { clip } from '../text/strings.js';
import { pointerTo } from '../tools/files/masked.js';
import { type Called, type FileUse, filesRead } from './files-read.js';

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
  /** Its size in the window. Reasoning counts as the text of as many tokens would. */
  bytes: number;
  /** How many of the bytes are reasoning. */
  reasoning: number;
  /** How many masking would free. */
  maskable: number;
  /** How many of the maskable bytes show files, which the model may need again. */
  ofFiles: number;
  /** How many show files that the model is working on. These are not maskable. */
  inUse: number;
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

/** Leaves out a reply's reasoning, since its size in the window cannot be told from the reply. */
export function bytesOf(message: Message): number {
  const images = imageBytes(message.images?.flat());
  if (message.role === 'user') return Buffer.byteLength(message.text) + OVERHEAD_BYTES + images;
  const { reply, results } = message;
  const parts = [reply.text, ...results, ...reply.calls.map((call) => call.name + call.arguments)];
  return parts.reduce((sum, part) => sum + Buffer.byteLength(part) + OVERHEAD_BYTES, images);
}

const writtenBytes = (reply: Reply): number => bytesOf({ role: 'assistant', reply, results: [] });

/**
 * Reasoning that is sent back fills the window with the tokens that it was billed as.
 * The length of its ciphertext, its signature or its summary says little about that.
 */
function reasoningBytes({ reply, usage }: EntryOf<'turn'>): number {
  if (![reply, ...reply.calls].some(({ extra }) => extra)) return 0;
  const tokens = usage.reasoningTokens ?? usage.outputTokens - writtenBytes(reply) / BYTES_PER_TOKEN;
  return Math.max(tokens * BYTES_PER_TOKEN, Buffer.byteLength(reasoningOf(reply)));
}

type VisibleEntry = EntryOf<'turn' | 'message' | 'nudge' | 'resumed' | 'warning' | 'note'>;

interface Result {
  key?: string;
  text: string;
  images?: Image[];
  /** This would replace the result, if it may be masked. */
  pointer?: string;
}

interface RawExchange {
  entry: VisibleEntry;
  results: Result[];
}

interface Measured {
  message: Message;
  textBytes: number;
  reasoning: number;
  /** The size of each result, as it is sent. */
  resultSizes: number[];
}

/** Each entry's message is cached, so that the work of a turn does not grow with the conversation. */
const messageCache = new WeakMap<Entry, Measured & { resultBytes: number; results: Result[] }>();

function textOf(entry: Exclude<VisibleEntry, { type: 'turn' }>, resultBytes: number): string {
  if (entry.type === 'warning') return entry.message;
  return entry.type === 'nudge' ? clip(entry.text, resultBytes) : (entry.text ?? '');
}

function messageOf({ entry, results }: RawExchange, resultBytes: number): Message {
  if (entry.type !== 'turn')
    return {
      role: 'user',
      text: textOf(entry, resultBytes),
      images: entry.type === 'message' ? entry.images : undefined,
    };
  const texts = results.map(({ text }) => text);
  const images = results.some(({ images }) => images) ? results.map(({ images = [] }) => images) : undefined;
  return { role: 'assistant', reply: entry.reply, results: clipTogether(texts, resultBytes), images };
}

function measured(raw: RawExchange, resultBytes: number): Measured {
  const { entry, results } = raw;
  const cached = messageCache.get(entry);
  if (cached?.resultBytes === resultBytes && cached.results.every(({ text }, at) => text === results[at]?.text))
    return cached;
  const message = messageOf(raw, resultBytes);
  const sent = message.role === 'assistant' ? message.results : [];
  const fresh = {
    message,
    textBytes: bytesOf(message),
    reasoning: entry.type === 'turn' ? reasoningBytes(entry) : 0,
    resultSizes: sent.map((text, at) => Buffer.byteLength(text) + imageBytes(results[at]?.images)),
  };
  messageCache.set(entry, { ...fresh, resultBytes, results });
  return fresh;
}

function exchangeOf(
  raw: RawExchange,
  resultBytes: number,
  uses: Map<string | undefined, FileUse>,
  hasReasoning: boolean,
): Exchange {
  const { entry, results } = raw;
  const { message, textBytes, resultSizes, ...sizes } = measured(raw, resultBytes);
  const freed = { read: 0, in_use: 0, other: 0 };
  for (const [at, { key, pointer }] of results.entries())
    if (pointer) freed[uses.get(key) ?? 'other'] += Math.max(0, (resultSizes[at] ?? 0) - pointer.length);
  const reasoning = hasReasoning ? sizes.reasoning : 0;
  return {
    seq: entry.seq,
    message,
    fromPerson: entry.type === 'message',
    bytes: textBytes + reasoning,
    reasoning,
    maskable: freed.read + freed.other,
    ofFiles: freed.read,
    inUse: freed.in_use,
    count: 1 + results.length,
  };
}

/** A file that is in use is spared for good, since to mask it later would break the cache far back. */
function mask(raws: RawExchange[], uses: Map<string | undefined, FileUse>): void {
  const settled = ({ key, text, images, pointer }: Result): Result =>
    pointer && uses.get(key) !== 'in_use' ? { text: pointer } : { text, images };
  for (const raw of raws) raw.results = raw.results.map(settled);
}

/**
 * One turn's results are clipped to `resultBytes` in total, so that no turn is larger than the window.
 * With `bindsReasoning`, the model loses its reasoning whenever the conversation before that changes.
 */
export function exchangesOf(entries: Entry[], resultBytes: number, bindsReasoning: boolean): Exchange[] {
  const raws: RawExchange[] = [];
  const turns = new Map<number, RawExchange & { entry: EntryOf<'turn'> }>();
  const calls: Called[] = [];
  /**
   * The turns whose results hold the person's words, such as an answer or the reason for a denial.
   * They are never masked.
   */
  const turnsWithPersonsWords = new Set<number>();
  let changedAt = 0;
  for (const entry of entries) {
    if (entry.type === 'turn') {
      const turn = { entry, results: entry.reply.calls.map(() => ({ text: LOST_RESULT })) };
      turns.set(entry.turn, turn);
      raws.push(turn);
    } else if (entry.type === 'action' && !entry.parent) {
      const turn = turns.get(entry.turn);
      const call = turn?.entry.reply.calls[entry.call - 1];
      if (!turn || !call) continue;
      const pointer = turnsWithPersonsWords.has(entry.turn) ? undefined : pointerTo(entry);
      turn.results[entry.call - 1] = { key: entry.key, text: entry.output, images: entry.images, pointer };
      calls.push({ action: entry, args: call.arguments });
    } else if (entry.type === 'answer' || (entry.type === 'decision' && entry.text))
      turnsWithPersonsWords.add(Number.parseInt(entry.action, 10));
    else if (entry.type === 'masked') {
      const old = raws.filter((raw) => raw.entry.seq < entry.before);
      mask(old, filesRead(calls));
      changedAt = entry.seq;
    } else if (entry.type === 'compaction') changedAt = entry.seq;
    else if (
      (entry.type === 'message' || entry.type === 'nudge' || entry.type === 'resumed' || entry.type === 'note') &&
      entry.text
    ) {
      raws.push({ entry, results: [] });
    } else if (entry.type === 'warning' && entry.toModel) raws.push({ entry, results: [] });
  }
  const uses = filesRead(calls);
  return raws.map((raw) => exchangeOf(raw, resultBytes, uses, !bindsReasoning || raw.entry.seq > changedAt));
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
