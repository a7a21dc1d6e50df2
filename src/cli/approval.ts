/** This module asks a person to approve an action, and reads what they type. */
import type { Decision, Proposal, TaskResult } from '../client.js';
import { labelOf, oneLine, printable } from '../text/strings.js';
import { diffLines } from './diffs.js';
import type { Paint } from './output.js';

export const MODES = {
  never: 'Ask for nothing',
  writes: 'Ask before edits and commands',
  always: 'Ask before every action',
} as const;
export type Mode = keyof typeof MODES;
export const isMode = (name: string): name is Mode => Object.hasOwn(MODES, name);

export const kindsInWords = ({ kinds }: Proposal): string =>
  kinds.map((kind) => oneLine(kind, 250).replace(/^bash: (.*)/, '`$1`')).join(', ');

/** Nothing in the proposal is cut to fit, since it is what the person agrees to. */
export function proposalLines(proposal: Proposal, paint: Paint): string[] {
  const { name, text, diff, why } = proposal;
  const head = paint('yellow', `? Allow ${oneLine(diff ? labelOf(proposal) : name, 5000)}?`);
  const body = diff
    ? diffLines(diff, paint)
    : printable(text)
        .split('\n')
        .map((line) => `    ${line}`);
  return [`${head} ${paint('dim', `It is asked because ${printable(why)}.`)}`, ...body];
}

export function choices(proposal: Proposal | undefined): string {
  const always = proposal?.kinds.length ? `, a to always allow ${kindsInWords(proposal)}` : '';
  return `Type y to approve${always}, or n and a reason to deny.`;
}

/** Returns what a waiting task is asking, if a person can answer it at a prompt. */
export function asking({ reason, message = '', approval }: TaskResult, paint: Paint): string | undefined {
  const question = paint('yellow', `? ${printable(message)}`);
  if (reason !== 'approval') return reason === 'question' ? question : undefined;
  return [...(approval ? proposalLines(approval, paint) : [question]), paint('yellow', choices(approval))].join('\n');
}

/**
 * Only a bare yes approves, and a sentence is a reason to deny.
 * It returns undefined for a single other word, which may be a typo, and for a qualified yes, such as "yes, but not
 * that file".
 */
export function decisionIn(line: string, proposal?: Proposal): Decision | undefined {
  const text = line.trim();
  const only = proposal?.id;
  if (/^y(es)?$/i.test(text)) return { approved: true, only };
  if (/^a(lways)?$/i.test(text)) return proposal?.kinds.length ? { approved: true, always: true, only } : undefined;
  const isNo = /^no?\b/i.test(text);
  if (!isNo && /^(\S*$|(y|yes|ok|okay|sure)\b)/i.test(text)) return undefined;
  return { approved: false, reason: text.replace(/^no?\b[\s,:.]*/i, '') || undefined, only };
}
