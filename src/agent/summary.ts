/** Makes the recap that stands in for the turns which compaction drops. */
import type { Reply } from '../protocol/conversation.js';
import type { Instruction } from '../protocol/journal.js';
import type { Step } from '../protocol/task.js';
import { clip } from '../text/strings.js';
import { clipTogether, type Exchange, type Recap } from './conversation.js';
import { type Context, SHARE } from './window.js';

/** A message is never clipped to less than this. It is left to the summary instead. */
const MIN_MESSAGE_BYTES = 300;
/** The size of the words that introduce each message. */
const MESSAGE_OVERHEAD_BYTES = 20;
export const MAX_SUMMARY_BYTES = 12_000;

const HEADINGS = `Write under four headings:
Done: what is finished, and what was tried and failed.
Remaining: what is still to do.
Decisions: what was chosen and why, and all that the person asked for.
Files: the paths, names, commands and values that will be needed again.`;

export const SUMMARY_SYSTEM = `You keep the notes of an agent on a long task. Its earlier turns are about to be removed, and your summary is all that it will remember of them. Do not go on with the task. ${HEADINGS}`;

const summaryBytes = ({ availableBytes }: Context): number =>
  Math.min(MAX_SUMMARY_BYTES, Math.floor(availableBytes * SHARE.summary));

const writeNow = (context: Context): string =>
  `Write the summary now, in at most ${Math.max(20, Math.floor(summaryBytes(context) / 10))} words.`;

/** Asks for the summary in a message at the end of the conversation itself, instead of in a separate request. */
export const inlineSummaryRequest = (context: Context): string =>
  `Pause the task, call no tool and run no code. All but your latest turns are about to be removed, and a summary is all that you will remember of them. It also replaces any earlier notes, so repeat what still holds of those. ${HEADINGS}\n\n${writeNow(context)}`;

export function transcript({ message, fromPerson }: Exchange): string[] {
  if (message.role === 'user') return [`[${fromPerson ? 'person' : 'dogged'}] ${message.text}`];
  const { reply, results } = message;
  const calls = reply.calls.flatMap((call, index) => [
    `[call] ${call.name} ${call.arguments}`,
    `[result] ${results[index]}`,
  ]);
  return reply.text ? [`[agent] ${reply.text}`, ...calls] : calls;
}

/** Makes a separate request for a summary, of at most about `limitBytes`. */
export function summaryRequest(
  context: Context,
  dropped: Exchange[],
  about: { goal: string; before: Recap | undefined },
  limitBytes: number,
): string {
  const notes = about.before?.summary ? [`Notes so far, which your summary replaces:\n${about.before.summary}`] : [];
  const head = clipTogether([`The goal:\n${about.goal}`, ...notes], limitBytes * 0.35).join('\n\n');
  const maxTurnsBytes = limitBytes - Buffer.byteLength(head) - SUMMARY_SYSTEM.length - 200;
  const turns = clipTogether([clipTogether(dropped.flatMap(transcript), maxTurnsBytes).join('\n')], maxTurnsBytes).join(
    '',
  );
  return `${head}\n\nThe turns to summarise:\n${turns}\n\n${writeNow(context)}`;
}

/**
 * Gives a reply's summary, or undefined if it is only reasoning or was cut off.
 * Such a reply must never replace the turns.
 */
export function usableSummary({ text, flaw, calls }: Reply): string | undefined {
  const summary = text.replace(/<think>.*?(<\/think>|$)/gs, '').trim();
  return flaw || calls.length > 0 || !summary ? undefined : summary;
}

/**
 * Fits instruction files into `maxBytes`, newest first.
 * The paths are fitted first, and then each whole text that still fits.
 */
function fitGuidance(all: Instruction[], maxBytes: number): Instruction[] {
  let bytesLeft = maxBytes;
  const fits = (text: string): boolean => {
    if (Buffer.byteLength(text) > bytesLeft) return false;
    bytesLeft -= Buffer.byteLength(text);
    return true;
  };
  const named = [...new Map(all.map((each) => [each.path, each])).values()].reverse().filter(({ path }) => fits(path));
  return named.map(({ path, text }) => ({ path, text: fits(text) ? text : '' })).reverse();
}

/**
 * Fits messages into `maxBytes`. If they are too long, the longest are clipped, and only then are the oldest left out.
 */
export function withinBudget(messages: string[], maxBytes: number): string[] {
  const distinct = [...new Set(messages.toReversed())];
  let minBytes = 0;
  const kept = distinct.filter((text, index) => {
    minBytes += Math.min(Buffer.byteLength(text), MIN_MESSAGE_BYTES) + MESSAGE_OVERHEAD_BYTES;
    return index === 0 || minBytes <= maxBytes;
  });
  return clipTogether(kept.reverse(), maxBytes - kept.length * MESSAGE_OVERHEAD_BYTES);
}

export function recapOf(
  context: Context,
  keep: number,
  facts: { before: Recap | undefined; summary: string | undefined; plan: Step[]; guidance?: Instruction[] },
): Recap {
  const { before, summary, plan } = facts;
  const guidance = fitGuidance(
    [...(before?.guidance ?? []), ...(facts.guidance ?? [])],
    context.availableBytes * SHARE.guidance,
  );
  const cut = context.exchanges.length - keep;
  const messages = [
    ...(before?.messages ?? []),
    ...context.exchanges
      .slice(0, cut)
      .flatMap(({ message, fromPerson }) => (fromPerson && message.role === 'user' ? [message.text] : [])),
  ];
  const kept = context.exchanges.slice(cut).reduce((sum, { bytes }) => sum + bytes, 0);
  const guidanceBytes = Buffer.byteLength(guidance.map(({ path, text }) => path + text).join(''));
  const spare = context.availableBytes * 0.9 - summaryBytes(context) - kept - guidanceBytes;
  // One long message may use all the spare bytes. Many messages may not, or every turn would need a compaction.
  const share = context.availableBytes * SHARE.personMessages;
  const longest = messages.reduce((most, text) => Math.max(most, Buffer.byteLength(text)), 0);
  const maxMessagesBytes = Math.max(share, Math.min(spare, 2 * share + longest));
  return {
    method: summary ? 'summary' : 'trim',
    summary: clip(summary ?? before?.summary ?? '', summaryBytes(context)),
    messages: withinBudget(messages, maxMessagesBytes),
    plan,
    guidance: guidance.length > 0 ? guidance : undefined,
  };
}
