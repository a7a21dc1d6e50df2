/** The conversation as the model sees it, made from the journal's entries since the last compaction. */
import type { Message } from '../protocol/conversation.js';
import type { Entry, EntryOf } from '../protocol/journal.js';
import { checklist } from '../protocol/plan.js';
import { clip } from '../protocol/text.js';

const LOST_RESULT = 'Outcome unknown: the record of this result was damaged. See what was done before you repeat it.';
/** What a message costs beyond its text. */
const OVERHEAD_BYTES = 40;

/** The unit that compaction keeps or drops whole. */
export interface Exchange {
  seq: number;
  message: Message;
  /** The person wrote it, rather than dogged. */
  fromPerson: boolean;
  bytes: number;
  /** How many messages a provider sees in it. */
  count: number;
}

export type Recap = Pick<EntryOf<'compaction'>, 'method' | 'summary' | 'messages' | 'plan'>;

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

export function bytesOf(message: Message): number {
  if (message.role === 'user') return Buffer.byteLength(message.text) + OVERHEAD_BYTES;
  const { reply, results } = message;
  const parts = [reply.text, ...results, ...reply.calls.map((call) => call.name + call.arguments)];
  const extra = reply.extra ? JSON.stringify(reply.extra).length : 0;
  return parts.reduce((sum, part) => sum + Buffer.byteLength(part) + OVERHEAD_BYTES, extra);
}

/** One turn's results may take `resultBytes` together, so that no turn is larger than the window. */
export function exchangesOf(entries: Entry[], resultBytes: number): Exchange[] {
  const found: Omit<Exchange, 'bytes' | 'count'>[] = [];
  const resultsByTurn = new Map<number, string[]>();
  for (const entry of entries) {
    if (entry.type === 'turn') {
      const results = entry.reply.calls.map(() => LOST_RESULT);
      resultsByTurn.set(entry.turn, results);
      found.push({ seq: entry.seq, message: { role: 'assistant', reply: entry.reply, results }, fromPerson: false });
    } else if (entry.type === 'action' && !entry.parent) {
      const results = resultsByTurn.get(entry.turn);
      if (results && entry.call <= results.length) results[entry.call - 1] = entry.output;
    } else if ((entry.type === 'message' || entry.type === 'nudge' || entry.type === 'resumed') && entry.text) {
      const text = entry.type === 'nudge' ? clip(entry.text, resultBytes) : entry.text;
      found.push({ seq: entry.seq, message: { role: 'user', text }, fromPerson: entry.type === 'message' });
    }
  }
  return found.map(({ seq, message, fromPerson }) => {
    if (message.role === 'assistant') message.results = clipTogether(message.results, resultBytes);
    const count = message.role === 'assistant' ? 1 + message.results.length : 1;
    return { seq, message, fromPerson, bytes: bytesOf(message), count };
  });
}

/** The goal, then whatever stands in for the turns that were cut. */
export function firstMessage(opening: string, recap: Recap | undefined): Message {
  const parts = recap && [
    'You have been working on this for a while. The earlier turns were removed to save room.',
    recap.summary && `Your notes on them:\n${recap.summary}`,
    recap.summary && recap.method === 'trim' && 'Some turns after those notes were removed with no summary.',
    ...recap.messages.map((text) => `The person wrote:\n${text}`),
    `The plan, as it stood at that point:\n${checklist(recap.plan, { numbered: true })}`,
  ];
  return { role: 'user', text: [opening, ...(parts ?? [])].filter(Boolean).join('\n\n') };
}
