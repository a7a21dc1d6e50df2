/** Fetches what is new in the thread, and hands on what people with write access wrote, oldest first. */
import type { StoredTask } from '../../../journal/task.js';
import type { Comment, Pull, Review, ReviewComment } from '../../../protocol/github.js';
import { cursorAt, type Listed, movedPast, OVERLAP_MS, unreadOf, withRead } from './cursor.js';
import { markerOf } from './marker.js';
import type { OpenThread } from './open-thread.js';
import type { Cursor } from './state.js';
import type { Writers } from './writers.js';

/** GitHub's time of the latest change has whole seconds, so it is trusted only once it has stood for this long. */
const STEADY_MS = 60_000;
const READ_ANYWAY_MS = 1_800_000;

export type Heard = Listed & { number: number } & (
    | { comment: Comment }
    /** `all` has every review comment of the pull request, whoever wrote it. */
    | {
        review: Pick<Review, 'author' | 'body' | 'state' | 'url' | 'association'>;
        remarks: ReviewComment[];
        all: ReviewComment[];
      }
  );

interface Source {
  name: string;
  cursor: Cursor;
  listed: Heard[];
}

const isPersons = ({ body, isHidden }: Pick<Comment, 'body' | 'isHidden'>): boolean =>
  body.trim() !== '' && !isHidden && !markerOf(body);

const heardOf = (comment: Comment, number: number): Heard => ({
  id: `comment-${comment.id}`,
  at: comment.createdAt,
  number,
  comment,
});

/** One request brings the comments of all a backlog's issues, among those of the whole repository. */
async function ofIssues({ github, issues, state, task }: OpenThread): Promise<Source[]> {
  const [issue] = issues;
  if (!issue) return [];
  // A fork has no such mark, since it takes only what is written after it began.
  const { readUpTo } = task.settings.github ?? {};
  const cursor = state.cursors.issues ?? cursorAt(readUpTo ? readUpTo.at - OVERLAP_MS : task.state.createdAt);
  const comments: (Comment & { issue?: number })[] =
    issues.length > 1 ? await github.commentsOfRepository(cursor.since) : await github.comments(issue, cursor.since);
  const fresh = comments.filter((comment) => comment.id > (readUpTo?.comments[comment.issue ?? issue] ?? 0));
  return [{ name: 'issues', cursor, listed: fresh.map((comment) => heardOf(comment, comment.issue ?? issue)) }];
}

/**
 * A review counts from when it is submitted, and its comments with it, since those are dated and numbered as they are
 * drafted. A reply in a review thread is a review of its own.
 */
function reviewsOf(number: number, reviews: Review[], all: ReviewComment[]): Heard[] {
  const whole = reviews.map((review): Heard => {
    const remarks = all.filter(({ reviewId }) => reviewId === review.id);
    return { id: `review-${review.id}`, at: review.submittedAt, number, review, remarks, all };
  });
  const lone = all
    .filter(({ reviewId }) => reviewId === undefined)
    .map((remark): Heard => {
      const review = { ...remark, body: '', state: 'COMMENTED' };
      return { id: `remark-${remark.id}`, at: remark.createdAt, number, review, remarks: [remark], all };
    });
  return [...whole, ...lone];
}

async function ofPull({ github, state }: OpenThread, { number }: Pull): Promise<Source[]> {
  const source = (name: string): Omit<Source, 'listed'> => ({ name, cursor: state.cursors[name] ?? cursorAt(0) });
  const talk = source(`comments of ${number}`);
  const comments = await github.comments(number, talk.cursor.since);
  // The reviews come first, so that each one that is listed has all its comments listed too.
  const reviews = await github.reviews(number);
  const submitted = new Set(reviews.map(({ id }) => id));
  // The token's own account is shown its drafts too.
  const all = (await github.reviewComments(number)).filter(({ reviewId }) => !reviewId || submitted.has(reviewId));
  return [
    { ...talk, listed: comments.map((comment) => heardOf(comment, number)) },
    { ...source(`reviews of ${number}`), listed: reviewsOf(number, reviews, all) },
  ];
}

/** This is by the task's id, since the worker holds no task in memory between two looks. */
const lastRead = new Map<string, { stamp: string; first: number; latest: number }>();

const stampOf = (pull: Pull): string => [pull.url, pull.updatedAt, pull.comments, pull.reviewComments].join();

/** A pull request that has not changed is spared three requests a look. */
function mayHaveNews(task: StoredTask, pull: Pull): boolean {
  const read = lastRead.get(task.folder.id);
  if (read?.stamp !== stampOf(pull)) return true;
  return read.latest - read.first < STEADY_MS || Date.now() - read.latest > READ_ANYWAY_MS;
}

function noteRead(task: StoredTask, pull: Pull, at: number): void {
  const stamp = stampOf(pull);
  const read = lastRead.get(task.folder.id);
  lastRead.set(task.folder.id, { stamp, first: read?.stamp === stamp ? read.first : at, latest: at });
}

/** Gives it without dogged's own parts, if there is anything in it and its author is obeyed. */
async function obeyed(heard: Heard, writers: Writers): Promise<Heard | undefined> {
  if ('comment' in heard) {
    const { comment } = heard;
    return isPersons(comment) && (await writers.has(comment.author, comment.association)) ? heard : undefined;
  }
  const { review } = heard;
  const remarks = heard.remarks.filter((remark) => isPersons(remark) && remark.author.login === review.author.login);
  const saysAnything = review.state !== 'DISMISSED' && (isPersons(review) || remarks.length > 0);
  return saysAnything && (await writers.has(review.author, review.association)) ? { ...heard, remarks } : undefined;
}

/** `take` queues what follows from a comment. `carryOut` stores that together with the fact that it was read. */
export async function listen(
  thread: OpenThread,
  pull: Pull | undefined,
  writers: Writers,
  { take, carryOut }: { take(heard: Heard): Promise<void>; carryOut(): Promise<void> },
): Promise<void> {
  const { task, state, issues } = thread;
  const began = Date.now();
  const due = pull && mayHaveNews(task, pull) ? pull : undefined;
  const sources = [...(await ofIssues(thread)), ...(due ? await ofPull(thread, due) : [])];
  const isHere = ({ name }: Source, { number }: Heard): boolean => name !== 'issues' || issues.includes(number);
  const unread = sources
    .flatMap((source) => unreadOf(source.cursor, source.listed).map((heard) => ({ source, heard })))
    .filter(({ source, heard }) => isHere(source, heard))
    .sort((a, b) => a.heard.at - b.heard.at);
  for (const { source, heard } of unread) {
    const wanted = await obeyed(heard, writers);
    if (!wanted) continue;
    await take(wanted);
    source.cursor = withRead(source.cursor, heard, began);
    state.cursors[source.name] = source.cursor;
    await carryOut();
  }
  for (const { name, cursor, listed } of sources) state.cursors[name] = movedPast(cursor, listed, began);
  thread.save();
  if (due) noteRead(task, due, began);
}
