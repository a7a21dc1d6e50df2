/** Turns a comment or a review by someone with write access into orders, and into what is posted in return. */
import { visibleText } from '../../../github/visible.js';
import { isAtOrBelow } from '../../../journal/thread.js';
import type { Comment, ReviewComment } from '../../../protocol/github.js';
import type { Heard } from './listen.js';
import { type Doubt, meaningOf } from './meaning.js';
import { commentMessage, type Remark, reviewMessage } from './messages.js';
import type { OpenThread } from './open-thread.js';
import { hintFor } from './posts.js';
import type { Quotes } from './quotes.js';
import type { Place, Request, ThreadOrder } from './state.js';
import { intentOf, ownText, quotedLines, wordsOf } from './words.js';

type HeardComment = Extract<Heard, { comment: Comment }>;
type HeardReview = Exclude<Heard, HeardComment>;

const EARLIER_REMARKS = 3;
const LONGEST_REASON = 20_000;

const DONE = {
  pause: 'The task pauses once what is running has ended. To go on, reply `/dogged resume`.',
  resume: 'The task goes on, if it had anything left to do.',
  cancel: 'The task is stopped. Its work stays as it is.',
};

/** The receipt sorts by time in the inbox, and is stored with the order, so that it is the same at each try. */
function order({ state }: OpenThread, heard: Heard, task: string, given: ThreadOrder): void {
  const receipt = `${Date.now()}-${heard.id}`;
  state.outbox.push({ type: 'order', task, order: given, receipt, place: { number: heard.number } });
}

function say(thread: OpenThread, heard: Heard, task: string, text: string, place: Place): void {
  const { state } = thread;
  order(thread, heard, task, { type: 'say', text, isData: true });
  // An attempt's or a sub-task's answer is not the task's, but an item's is its own.
  const answering = thread.itemAt(task)?.task ?? thread.task.settings.id;
  const before = state.owed[answering];
  state.owed[answering] = !before || before.under === place.under ? place : { number: place.number };
}

/** A comment on an item's issue is for that item, while it has a task that can still take one. */
function addresseeAt(thread: OpenThread, number: number): string {
  const { task } = thread;
  const item = thread.itemOf(number);
  const row = item ? thread.itemAt(item) : undefined;
  return row?.task && row.state !== 'landed' ? row.task : task.settings.id;
}

const isDecided = ({ kind, answeredBy }: Request): boolean => kind === 'approval' && answeredBy !== undefined;

/** On an item's issue, a reply can answer only what was posted there. Elsewhere it can answer anything. */
function answerableAt(thread: OpenThread, number: number): Request[] {
  return thread.state.requests.filter(
    (request) => !isDecided(request) && (request.place === number || !thread.itemOf(number)),
  );
}

/** People who only talk among themselves are told once for each approval, and a yes or no is told every time. */
function hint(thread: OpenThread, heard: Heard, doubt: Doubt): void {
  const approvals = answerableAt(thread, heard.number).filter(({ kind }) => kind === 'approval');
  const about = doubt === 'not_plain' ? approvals.map(({ code }) => code).join() : heard.id;
  thread.queuePost(`hint ${about}`, { number: heard.number }, hintFor(doubt, approvals));
}

function command(thread: OpenThread, heard: Heard, author: string, type: keyof typeof DONE): void {
  const orders = { pause: { type: 'pause' }, resume: { type: 'resume', options: {} } } as const;
  const given = type === 'cancel' ? { type, reason: `${author} stopped it, on #${heard.number}.` } : orders[type];
  const { id } = thread.task.settings;
  const addressee = addresseeAt(thread, heard.number);
  // An item cannot go on while its whole backlog is paused.
  order(thread, heard, type === 'resume' && thread.task.folder.pausedAt() ? id : addressee, given);
  thread.queuePost(`done ${heard.id}`, { number: heard.number }, DONE[type]);
}

function passOn(thread: OpenThread, heard: HeardComment, text: string, answered: Request | undefined): void {
  const { number, comment } = heard;
  const author = comment.author.login;
  const [asker] = thread.task.folder.others(answered ? [answered.task] : []);
  // A sub-task hears what the task above it is told, and that task must know it too.
  const task = asker && asker.kind().is !== 'sub-task' ? asker.id : addresseeAt(thread, number);
  const reached = answerableAt(thread, number).filter((each) =>
    each.kind === 'question' ? isAtOrBelow(each.task, task) : each.kind === 'stop' && each.task === task,
  );
  const isEarly = reached.some(({ kind, posted }) => kind === 'question' && (!posted || posted.id > comment.id));
  const where = number === thread.pull ? 'the pull request' : `issue #${number}`;
  say(thread, heard, task, commentMessage(author, where, text, isEarly), { number });
  for (const request of reached) request.answeredBy ??= author;
  thread.state.outbox.push({ type: 'react', on: 'comment', id: comment.id });
}

async function takeComment(thread: OpenThread, heard: HeardComment, quotes: Quotes): Promise<boolean> {
  const { state } = thread;
  const { number, comment } = heard;
  const author = comment.author.login;
  const words = wordsOf(comment.body);
  const requests = answerableAt(thread, number);
  const names = requests.flatMap(({ posted }) => posted?.by ?? []);
  const intent = intentOf(visibleText(ownText(words)), names);
  if (intent.is === 'command') {
    command(thread, heard, author, intent.command);
    return true;
  }

  const quoted = quotedLines(words);
  const needsThread = intent.is === 'yes' || intent.is === 'no' || (quoted.length > 0 && requests.length > 0);
  const comments = needsThread ? await quotes.commentsOn(number, ...requests.map(({ place }) => place)) : [];
  const meaning = meaningOf(
    { id: comment.id, at: comment.createdAt, author, intent, quoted },
    {
      requests,
      comments: comments.filter(({ id }) => id !== comment.id),
      isAfterApproval: state.ended?.isLatest === true || state.requests.some(isDecided),
    },
  );
  if (meaning.is === 'decision') {
    const { request, approved, reason } = meaning;
    request.answeredBy = author;
    order(thread, heard, request.task, {
      type: 'decide',
      approved,
      reason: reason?.slice(0, LONGEST_REASON),
      only: request.action,
    });
    return true;
  }
  if (meaning.is === 'message') passOn(thread, heard, await quotes.shown(comment.body, number), meaning.request);
  if (meaning.doubt) hint(thread, heard, meaning.doubt);
  return meaning.is === 'message';
}

async function remarkOf(comment: ReviewComment, { number, all }: HeardReview, quotes: Quotes): Promise<Remark> {
  const { id, inReplyTo } = comment;
  const isEarlier = (other: ReviewComment): boolean => other.id < id && (other.inReplyTo ?? other.id) === inReplyTo;
  const earlier: Remark['earlier'] = [];
  for (const other of all.filter(isEarlier).slice(-EARLIER_REMARKS)) {
    const text =
      !other.isHidden && (await quotes.mayShow(other)) ? await quotes.shown(other.body, number, all) : undefined;
    earlier.push({ author: other.author.login, text });
  }
  return { comment, text: await quotes.shown(comment.body, number, all), earlier };
}

async function takeReview(thread: OpenThread, heard: HeardReview, quotes: Quotes): Promise<boolean> {
  const { number, review, remarks: comments, all } = heard;
  const asksNothing = ({ body }: { body: string }): boolean => {
    const { is } = intentOf(visibleText(ownText(wordsOf(body))));
    return is === 'courtesy' || (is === 'yes' && review.state === 'APPROVED');
  };
  // In a review thread, even "ok" may be the go-ahead for what was proposed there.
  const isBare = asksNothing(review) && comments.every((each) => !each.inReplyTo && asksNothing(each));
  if (isBare && review.state !== 'CHANGES_REQUESTED') return false;
  const remarks: Remark[] = [];
  for (const comment of comments) remarks.push(await remarkOf(comment, heard, quotes));
  const body = await quotes.shown(review.body, number, all);
  const [first] = comments;
  const under = first && comments.length === 1 && !body ? (first.inReplyTo ?? first.id) : undefined;
  const text = reviewMessage(review.author.login, review.state, body, remarks);
  say(thread, heard, thread.task.settings.id, text, { number, under });
  if (first) thread.state.outbox.push({ type: 'react', on: 'reviewComment', id: first.id });
  if (thread.state.requests.some(({ kind }) => kind === 'approval')) hint(thread, heard, 'not_plain');
  return true;
}

export async function obey(thread: OpenThread, heard: Heard, quotes: Quotes): Promise<void> {
  const isOrder = await ('comment' in heard ? takeComment(thread, heard, quotes) : takeReview(thread, heard, quotes));
  const { author, url } = 'comment' in heard ? heard.comment : heard.review;
  if (isOrder) await thread.note(`Heard ${author.login} in ${url}`);
}
