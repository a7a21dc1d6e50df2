/**
 * Keeps the description of a task's changes true as its answers come. It is made of those answers, and costs no turn.
 * A follow-up is told after the description, and replaces it only if the model says so or the work that it tells is gone.
 */
import type { Account, Description } from '../protocol/description.js';
import type { TaskResult } from '../protocol/task.js';
import { clip } from '../text/strings.js';
import { gistOf, subjectOf, titled } from '../text/subject.js';

const MOST = { text: 16_000, followUpText: 4000, followUps: 100, followUpsInFull: 10, markedFiles: 20 };
/** A shorter answer than this, with no title, may be only a courtesy. */
const REMARK_CHARS = 200;

type Ended = Pick<TaskResult, 'answer' | 'description' | 'iterations' | 'metric'>;

export interface Answered {
  goal: string;
  /** This is the person's latest message. */
  message?: string;
  answer: string;
  isAccepted: boolean;
  turn: number;
  at: number;
  /** This is missing if the task has no snapshots. Each changed file has the fingerprints of its name and its content. */
  work?: { lastEdit: number; files: number[][] };
}

const wordCount = (text = ''): number => text.split(' ').length;

/** A goal says what is wanted in the mood of a subject, so it comes first unless it is too short to say much. */
function titleFromGoal(goal: string, answer: string): string {
  const subject = subjectOf(goal);
  const gist = gistOf(answer);
  return !subject || (wordCount(subject) < 3 && wordCount(gist) >= 3) ? (gist ?? 'Change the files') : subject;
}

/** A ratchet's answer tells of one round, so its title is not that of the whole. */
export function descriptionOf({ description, answer, iterations, metric }: Ended, goal: string): Description {
  if (description) return description;
  const { title, text } = metric ? { title: subjectOf(goal), text: answer } : titled(answer);
  return { title: title ?? titleFromGoal(goal, text), text, turn: iterations, at: 0, followUps: [], marks: [] };
}

/** Gives the description as an ending left it. An earlier release stored none, so its answer stands in. */
export function descriptionAt(ended: Ended & Pick<TaskResult, 'stoppedBy'>, goal: string): Description | undefined {
  const wasAccepted = ended.answer !== '' && ['success', 'model'].includes(ended.stoppedBy);
  return wasAccepted ? descriptionOf(ended, goal) : ended.description;
}

function withFollowUp(before: Description, account: Account): Account[] {
  const all = [...before.followUps, { ...account, text: clip(account.text, MOST.followUpText) }].slice(-MOST.followUps);
  return all.map((each, at) => (at < all.length - MOST.followUpsInFull ? { ...each, text: '' } : each));
}

export function describedAfter(before: Description | undefined, answered: Answered): Description | undefined {
  const { goal, message = '', answer, isAccepted, turn, at, work } = answered;
  const { title, text, isRevised } = titled(answer);
  // A plain answer that was not accepted is a claim or an excuse, and describes nothing.
  if (!answer.trim() || (!isAccepted && !title) || before?.turn === turn) return before;
  const marksOf = (files: number[][] = []): number[] => files.slice(0, MOST.markedFiles).flat();
  const accountWith = (fallback: string): Account => ({
    title: title ?? fallback,
    text: clip(text, MOST.text),
    turn,
    at,
  });
  const anew = (fallback: string): Description => ({
    ...accountWith(fallback),
    followUps: [],
    lastEdit: work?.lastEdit,
    marks: marksOf(work?.files),
  });
  if (!before) return anew(titleFromGoal(goal, text));

  const ownTitle = gistOf(text) ?? gistOf(message);
  const hasEdits = work && before.lastEdit !== undefined ? work.lastEdit !== before.lastEdit : undefined;
  const isRemark = !title && text.length < REMARK_CHARS;
  if (isRevised) return anew(before.title);
  // Until a file is changed, the answers are the work, and only a courtesy does not take the place of the last.
  if (before.lastEdit === 0)
    return isRemark && !hasEdits && text.length < before.text.length ? before : anew(ownTitle ?? before.title);
  if (!(hasEdits ?? !isRemark)) return before;

  const standing = work?.files.filter((file) => file.some((mark) => before.marks.includes(mark)));
  if (before.marks.length > 0 && standing?.length === 0) return anew(ownTitle ?? subjectOf(goal));
  const followUps = withFollowUp(before, accountWith(ownTitle ?? subjectOf(`Follow up: ${before.title}`)));
  return { ...before, followUps, lastEdit: work?.lastEdit, marks: marksOf(standing) };
}

/** Gives an account as text. A title that was taken from the text is not said twice. */
export const toldOf = ({ title, text }: Pick<Account, 'title' | 'text'>): string =>
  gistOf(text) === title ? text : `${title}.\n\n${text}`.trim();
