/** What the stand-in's one repository holds, and what people do to it. */
import { join } from 'node:path';
import { Remote } from './remote.js';

export interface Job {
  name: string;
  /** This is a conclusion or a status in GitHub's words, such as `success`, `failure`, `in_progress` or `pending`. */
  state: string;
  /** A job of Actions is the default. An `app` makes a check run with no log, and a `workflow` is a run with no job. */
  kind?: 'job' | 'app' | 'status' | 'workflow';
  /** A function gives the raw log in pieces. A text gets a time on each line, as the runner's does. */
  log?: string | (() => Iterable<string>);
  summary?: string;
  annotations?: { path: string; line: number; message: string }[];
  /** A job that is run again has a new attempt, and so a new id. */
  attempt?: number;
}

export interface Commit {
  sha: string;
  read(path: string): string | undefined;
}

export interface Comment {
  id: number;
  /** This is the number of its issue or pull request. */
  on: number;
  by: string | null;
  body: string;
  createdAt: number;
  updatedAt: number;
  reactions: string[];
  isHidden?: boolean;
}

interface Remark {
  path: string;
  body: string;
  /** A remark with no line is about the whole file. */
  line?: number;
  startLine?: number;
  side?: 'LEFT' | 'RIGHT';
  isOutdated?: boolean;
  inReplyTo?: number;
}

export type ReviewComment = Comment & Remark & { review: number; commit: string };
export type Review = Comment & { state: string; commit: string };

export interface Issue {
  number: number;
  title: string;
  body: string | null;
  by: string | null;
  labels: string[];
  labelledBy?: string;
  labelledAt?: number;
  editedAt?: number;
  renamedAt?: number;
  state: 'open' | 'closed' | 'deleted';
  locked?: boolean;
  updatedAt: number;
}

export interface Pull extends Issue {
  head: string;
  base: string;
  /** The head stays as it was once the pull request is closed. */
  sha: string;
  draft: boolean;
  merged?: boolean;
  /** GitHub works out whether two commits merge only after it has been asked. */
  tried?: { commits: string; mergeable: boolean };
}

export class Project {
  readonly remote: Remote;
  /** Anyone else is a stranger, who may read a public repository. The token's account is `me`. */
  readonly rights: Record<string, 'admin' | 'maintain' | 'write' | 'triage' | 'read'> = {
    me: 'write',
    maintainer: 'maintain',
    reader: 'read',
    triager: 'triage',
  };
  readonly issues: (Issue | Pull)[] = [];
  readonly comments: Comment[] = [];
  readonly reviews: Review[] = [];
  readonly reviewComments: ReviewComment[] = [];
  allowsDrafts = true;
  isArchived = false;
  /** This says what CI shows for a commit. It is asked at each request, so its answer may change. */
  ci: (commit: Commit) => Job[] = () => [];
  now = () => Date.now();
  private lastId = 3_000_000_000;
  private readonly ids = new Map<string, number>();
  readonly jobs = new Map<number, Job & { id: number; sha: string }>();

  constructor(
    folder: string,
    readonly name: string,
  ) {
    this.remote = new Remote(join(folder, 'remote.git'));
  }

  get pulls() {
    return this.issues.filter((issue): issue is Pull => 'head' in issue).map((pull) => this.followed(pull));
  }

  issue(number: number) {
    return this.issues.find((issue) => issue.number === number);
  }

  pull(number: number) {
    return this.pulls.find((pull) => pull.number === number);
  }

  private followed(pull: Pull) {
    const sha = pull.state === 'open' && this.remote.head(pull.head);
    return sha && sha !== pull.sha ? Object.assign(pull, { sha, updatedAt: this.now() }) : pull;
  }

  addIssue<More extends Partial<Pull>>(given: More = {} as More) {
    const number = Math.max(0, ...this.issues.map((issue) => issue.number)) + 1;
    const usual: Issue = {
      number,
      title: 'An issue',
      body: null,
      by: 'maintainer',
      labels: [],
      state: 'open',
      updatedAt: this.now(),
    };
    const issue = { ...usual, ...given };
    this.issues.push(issue);
    return issue;
  }

  addPull(given: Partial<Pull> & { head: string }) {
    return this.addIssue({ base: 'main', draft: false, sha: this.remote.head(given.head), ...given }) as Pull;
  }

  private written(on: number, body: string, by: string | null): Comment {
    const at = this.now();
    this.issue(on).updatedAt = at;
    return { id: ++this.lastId, on, by, body, createdAt: at, updatedAt: at, reactions: [] };
  }

  /** With `by` as null, the author has deleted their account. */
  comment(on: number, body: string, by: string | null = 'maintainer') {
    const comment = this.written(on, body, by);
    this.comments.push(comment);
    return comment;
  }

  commentsOn(number: number) {
    return this.comments.filter(({ on }) => on === number);
  }

  edit(comment: Comment, body: string) {
    return Object.assign(comment, { body, updatedAt: this.now() });
  }

  /** A review in the state PENDING, and its comments, are seen only by their author. */
  review(on: number, { by = 'maintainer', state = 'COMMENTED', body = '', comments = [] as Remark[] }) {
    const commit = this.pull(on).sha;
    const review = { ...this.written(on, body, by), state, commit };
    const made = comments.map((remark) => ({ ...this.written(on, '', by), ...remark, review: review.id, commit }));
    this.reviews.push(review);
    this.reviewComments.push(...made);
    return { ...review, comments: made };
  }

  /** GitHub wraps a reply in a review of its own, which has no text. */
  reply({ id, on, path, line, startLine, side, inReplyTo }: ReviewComment, body: string, by = 'maintainer') {
    return this.review(on, { by, comments: [{ path, line, startLine, side, body, inReplyTo: inReplyTo ?? id }] })
      .comments[0];
  }

  close(number: number) {
    Object.assign(this.pull(number) ?? this.issue(number), { state: 'closed', updatedAt: this.now() });
  }

  /** Merges as the button does, and closes the issues that the text says it closes. */
  merge(number: number, how: 'merge' | 'squash' = 'merge') {
    const pull = this.pull(number);
    const base = this.remote.head(pull.base);
    const tree = this.remote.mergedTree(base, pull.sha);
    if (!tree) throw new Error(`Pull request ${number} conflicts with its base`);
    this.remote.commit(pull.base, tree, how === 'merge' ? [base, pull.sha] : [base], `Merge pull request #${number}`);
    pull.merged = true;
    this.close(number);
    for (const [, closed] of pull.body?.matchAll(/\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):? #(\d+)/gi) ?? [])
      if (this.issue(Number(closed))) this.close(Number(closed));
  }

  mergeable(pull: Pull): boolean | null {
    if (pull.state !== 'open') return null;
    const base = this.remote.head(pull.base);
    if (pull.tried?.commits === base + pull.sha) return pull.tried.mergeable;
    pull.tried = { commits: base + pull.sha, mergeable: this.remote.mergedTree(base, pull.sha) !== undefined };
    return null;
  }

  idOf(...key: unknown[]) {
    if (!this.ids.has(String(key))) this.ids.set(String(key), ++this.lastId);
    return this.ids.get(String(key));
  }

  jobsOf(ref: string, ...kinds: Job['kind'][]) {
    const sha = this.remote.head(ref) ?? ref;
    const all = this.ci({ sha, read: (path) => this.remote.read(sha, path) }).map((job) => {
      const { name, kind = 'job', attempt = 1, state } = job;
      // A status is never changed. A new one takes its place.
      return { ...job, kind, sha, id: this.idOf(sha, name, kind, attempt, kind === 'status' && state) };
    });
    for (const job of all) this.jobs.set(job.id, job);
    return all.filter(({ kind }) => kinds.includes(kind));
  }
}
