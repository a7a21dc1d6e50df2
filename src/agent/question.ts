/** Puts a person's question about a task to the model, with a copy of the conversation. */
import type { TaskStatus } from '../journal/status.js';
import { flagLine } from '../protocol/flags.js';
import type { Entry } from '../protocol/journal.js';
import { checklist } from '../protocol/plan.js';
import type { Prompt } from '../protocol/prompt.js';
import { clipTogether, LOST_RESULT } from './conversation.js';
import { transcript } from './summary.js';
import { contextOf } from './window.js';

export const QUESTION_SYSTEM = `You are dogged, an agent that works on a person's goal. Below is the record of your work so far, and then a question from that person.
Answer it briefly and truthfully from the record, and say so if the record does not tell. You can do nothing here, and the task will not remember this: if they ask for a change, tell them to send it with "dogged say".`;

/**
 * The conversation is given as plain text, which works in every mode and API,
 * and even while a turn's calls are still running.
 */
export function questionWithRecord(
  question: string,
  entries: Entry[],
  prompt: Prompt,
  status: TaskStatus,
  window: number,
): string {
  const { first, exchanges, budget, tokensPerByte } = contextOf(entries, prompt, [], window);
  const now = [
    `The task's state: ${[status.state, status.reason, status.message].filter(Boolean).join(', ')}`,
    ...status.doing.map((doing) => `Running now: ${doing}`),
    ...status.flags.map((flag) => `Flag: ${flagLine(flag)}`),
    checklist(status.plan, { numbered: true }),
  ].join('\n');
  const maxBytes = (budget / tokensPerByte) * 0.9 - QUESTION_SYSTEM.length;
  const [opening = '', state = '', asked = ''] = clipTogether(
    [first.role === 'user' ? first.text : '', now, question],
    maxBytes / 2,
  );
  const maxTurnsBytes = maxBytes - Buffer.byteLength(opening + state + asked);
  const lines = exchanges.flatMap(transcript).map((line) => line.replace(LOST_RESULT, 'None yet.'));
  const [turns] = clipTogether([clipTogether(lines, maxTurnsBytes).join('\n')], maxTurnsBytes);
  return `${opening}\n\n# The turns\n${turns}\n\n# Now\n${state}\n\n# The person's question\n${asked}`;
}
