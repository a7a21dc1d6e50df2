/** What stands in for the turns that compaction drops. */
import type { Reply } from '../protocol/conversation.js';
import type { Instruction } from '../protocol/journal.js';
import type { Step } from '../protocol/task.js';
import { clip } from '../text/strings.js';
import { clipTogether, type Exchange, type Recap } from './conversation.js';
import { type Context, SHARE } from './window.js';

const PERSON_MESSAGES = 3;
const LONGEST_SUMMARY_BYTES = 12_000;

export const SUMMARY_SYSTEM = `You keep the notes of an agent on a long task. Its earlier turns are about to be removed, and your summary is all that it will remember of them. Do not go on with the task. Write under four headings:
Done: what is finished, and what was tried and failed.
Remaining: what is still to do.
Decisions: what was chosen and why, and all that the person asked for.
Files: the paths, names, commands and values that will be needed again.`;

const summaryBytes = ({ roomBytes }: Context): number =>
  Math.min(LONGEST_SUMMARY_BYTES, Math.floor(roomBytes * SHARE.summary));

function transcript({ message, fromPerson }: Exchange): string[] {
  if (message.role === 'user') return [`[${fromPerson ? 'person' : 'dogged'}] ${message.text}`];
  const { reply, results } = message;
  const calls = reply.calls.flatMap((call, index) => [
    `[call] ${call.name} ${call.arguments}`,
    `[result] ${results[index]}`,
  ]);
  return reply.text ? [`[agent] ${reply.text}`, ...calls] : calls;
}

/** The request for a summary, in at most about `limitBytes`. */
export function summaryRequest(
  context: Context,
  dropped: Exchange[],
  about: { goal: string; before: Recap | undefined },
  limitBytes: number,
): string {
  const notes = about.before?.summary ? [`Notes so far, which your summary replaces:\n${about.before.summary}`] : [];
  const head = clipTogether([`The goal:\n${about.goal}`, ...notes], limitBytes * 0.35).join('\n\n');
  const room = limitBytes - Buffer.byteLength(head) - SUMMARY_SYSTEM.length - 200;
  const turns = clipTogether([clipTogether(dropped.flatMap(transcript), room).join('\n')], room).join('');
  const words = Math.max(20, Math.floor(summaryBytes(context) / 10));
  return `${head}\n\nThe turns to summarise:\n${turns}\n\nWrite the summary now, in at most ${words} words.`;
}

/** A summary that is only reasoning, or was cut off, must never replace the turns. */
export function usableSummary({ text, flaw, calls }: Reply): string | undefined {
  const summary = text.replace(/<think>.*?(<\/think>|$)/gs, '').trim();
  return flaw || calls.length > 0 || !summary ? undefined : summary;
}

/** Word for word while there is room, newest first. Of the others only the path is kept, while there is room for that. */
function carried(all: Instruction[], roomBytes: number): Instruction[] {
  let room = roomBytes;
  const fits = (text: string): boolean => {
    if (Buffer.byteLength(text) > room) return false;
    room -= Buffer.byteLength(text);
    return true;
  };
  const named = [...new Map(all.map((each) => [each.path, each])).values()].reverse().filter(({ path }) => fits(path));
  return named.map(({ path, text }) => ({ path, text: fits(text) ? text : '' })).reverse();
}

export function recapOf(
  context: Context,
  keep: number,
  facts: { before: Recap | undefined; summary: string | undefined; plan: Step[]; guidance?: Instruction[] },
): Recap {
  const { before, summary, plan } = facts;
  const guidance = carried(
    [...(before?.guidance ?? []), ...(facts.guidance ?? [])],
    context.roomBytes * SHARE.guidance,
  );
  const cut = context.exchanges.length - keep;
  const written = (exchanges: Exchange[]): string[] =>
    exchanges.flatMap(({ message, fromPerson }) => (fromPerson && message.role === 'user' ? [message.text] : []));
  const wanted = PERSON_MESSAGES - written(context.exchanges.slice(cut)).length;
  const earlier = [...(before?.messages ?? []), ...written(context.exchanges.slice(0, cut))];
  // The person's words come first, and may use all the room that the newest turns and the summary leave.
  const kept = context.exchanges.slice(cut).reduce((sum, { bytes }) => sum + bytes, 0);
  const room = Math.max(
    context.roomBytes * SHARE.personMessages,
    context.roomBytes * 0.9 -
      summaryBytes(context) -
      kept -
      Buffer.byteLength(guidance.map(({ path, text }) => path + text).join('')),
  );
  return {
    method: summary ? 'summary' : 'trim',
    summary: clip(summary ?? before?.summary ?? '', summaryBytes(context)),
    messages: clipTogether(wanted > 0 ? earlier.slice(-wanted) : [], room),
    plan,
    guidance: guidance.length > 0 ? guidance : undefined,
  };
}
