/** The messages that dogged itself sends the model when its answer is not accepted. */

import type { TaskSettings } from '../config/task-settings.js';
import type { StoredTask } from '../journal/task.js';
import type { Reply } from '../protocol/conversation.js';
import { checklist } from '../protocol/plan.js';
import type { CheckResult, Step } from '../protocol/task.js';
import { hasWrittenList } from '../tools/control/write-items.js';
import { openSteps } from '../verdict/steps.js';

const ANNOUNCEMENT =
  /(?:^|[.!\n]\s*)(?:(?:next|now|first|then|ok|okay),?\s+)?(?:I['’]ll|I will|I['’]m going to|I am going to|let me|let['’]s)\s+(?:now |first |next )?(?:open|read|check|run|look|start|begin|create|write|fix|edit|try|update|inspect|examine|add|implement|search|verify)\b(?![^\n]*\b(?:if|when|once|after|you)\b)(?:[^.!?\n]|\.\S)*[.…]*$/i;
const CLAIM = /\b(?:all|the) (?:\w+ )?tests (?:now )?(?:pass|are (?:now )?passing)\b/i;

const CALL_IN_TEXT = /"name":\s*"\w+",\s*"arguments"/;

const SAYS_DONE = /^\s*(all |now )?(done|finished)[.!]/i;
const ASIDE = "it replied to the person's message";

/**
 * Like `whyUnfinished`, for the task's latest reply.
 * If the person wrote while work was under way, the reply may only be answering them.
 */
export function whyNoAnswer(task: StoredTask, reply: Reply): string | undefined {
  const { state, settings, journal } = task;
  const isMidWork = state.asideTurn === state.turn && (!state.planned || openSteps(task).length > 0);
  const isAside = isMidWork && (!SAYS_DONE.test(reply.text) || journal.last('message')?.text.includes('?'));
  // Where there are checks, they judge a claim that the tests pass.
  const testsFail = settings.checks.length === 0 && state.proof?.lastTestFailed === true;
  if (settings.role === 'split' && !hasWrittenList(task)) return 'no list has been accepted, so call write_items';
  return whyUnfinished(reply, testsFail) ?? (isAside ? ASIDE : undefined);
}

/** Says why a reply with no tool call is not an answer, if it is not. */
export function whyUnfinished({ text, flaw }: Reply, testsFail: boolean): string | undefined {
  const tail = text.trim().slice(-400);
  if (flaw === 'cut') return 'the reply was cut off by the output limit';
  if (flaw === 'call_as_text') return "a tool call came as text, which the server's tool parser did not understand";
  if (!tail) return 'the reply was empty';
  if (tail.endsWith(':') || ANNOUNCEMENT.test(tail)) return 'the reply announced a next move and did not make it';
  return testsFail && CLAIM.test(text) ? 'the reply says that the tests pass, but their last run failed' : undefined;
}

export function notDone(facts: {
  /** The text of the reply. */
  said: string;
  mode: TaskSettings['mode'];
  unfinished: string | undefined;
  open: Step[] | undefined;
  failed: CheckResult[];
  /** The checks of open steps that the answer failed. */
  failedSteps: (CheckResult & { step?: number })[];
  /** The goal has checks, and they all pass. */
  met: boolean;
  /** What the proof holds against the work, although the checks pass. */
  objection?: string;
  mayGiveUp?: boolean;
  isSmall: boolean;
  /** No file has changed, whatever the reply says. */
  isUntouched?: boolean;
}): string {
  if (facts.unfinished === ASIDE && facts.failed.length === 0 && !facts.objection)
    return 'The person can read your reply. Now go on with the goal, or give your final answer if no work is left.';
  return [
    'The task is not done.',
    facts.unfinished && `That was no final answer: ${facts.unfinished}.`,
    ...facts.failed.map(({ command, output }) => `This check failed: ${command}\n${output}`),
    ...facts.failedSteps.map(({ step, command, output }) => `The check of step ${step} failed: ${command}\n${output}`),
    facts.isUntouched && 'You have changed no file yet.',
    facts.objection,
    facts.open &&
      `Steps are still open. Do each and call finish_step, or revise the plan:\n${checklist(facts.open, { numbered: true })}`,
    facts.met &&
      facts.open?.some(({ check, tick }) => check && !tick) &&
      "The goal's own checks pass. If a step's check is wrong, call plan again with a right one.",
    // Small models often write out a command, and wait to be told to go ahead.
    (CALL_IN_TEXT.test(facts.said) || (facts.isSmall && facts.said.includes('```'))) &&
      'Nothing in your reply was run, and nobody will run or confirm it for you.',
    facts.mayGiveUp && 'Only if no honest work could ever meet the goal, call give_up with the reason.',
    // An objection alone does not ask for more work, since the objection may be wrong.
    facts.isSmall &&
      (facts.open || facts.failed.length > 0 || facts.unfinished) &&
      (facts.mode === 'codeact' ? 'Go on now, with a Python block.' : 'Go on now, by calling a tool.'),
  ]
    .filter(Boolean)
    .join('\n\n');
}

/** Whether the model has lost sight of some earlier output. */
export const isShortened = ({ journal }: StoredTask): boolean =>
  journal.entries.some(({ type }) => type === 'compaction' || type === 'masked');

export function repeating(times: number, isShortened: boolean): string {
  return [
    `Warning: you have repeated the same calls ${times} times with the same results.`,
    // The model cannot see the earlier times, so it would not believe the warning.
    isShortened &&
      'Earlier output is removed to save room, so reading it all again will not keep it: act on each part while you can see it.',
    'If their work is done, go on to what is next, or give your final answer. If not, try something different, or the task will be stopped as stuck.',
  ]
    .filter(Boolean)
    .join(' ');
}
