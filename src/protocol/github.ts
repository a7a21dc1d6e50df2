/** This is what dogged knows of GitHub's things. Times are in milliseconds since 1970. */
import * as z from 'zod';
import { Endpoint } from './conversation.js';
import { DoggedError } from './errors.js';

export const GitHubSettings = z.lazy(() =>
  z.object({
    apiUrl: z.string(),
    /** This has the form `owner/name`. */
    repository: z.string(),
    /** An ended task has forgotten its token, and its route, since a proxy's address may hold a login. */
    token: z.string().optional(),
    route: Endpoint.pick({ proxy: true, tls: true }).optional(),
    /** The task's goal, or its backlog's items, were made from these issues. */
    issues: z.array(z.number()),
    /** The goal has each issue's thread up to the comment with this id. `at` is GitHub's time just before they were read. */
    readUpTo: z.object({ comments: z.record(z.string(), z.number()), at: z.number() }).optional(),
    /** The task opens a pull request once its work is proved. */
    pr: z.boolean().optional(),
  }),
);
export type GitHubSettings = z.infer<typeof GitHubSettings>;

/** Gives the id that an issue has as an item of a backlog. */
export const itemIdOf = (issue: number): string => `issue-${issue}`;

/** Gives the origin of the pages and the git repositories that go with an API. */
export function webUrlOf(apiUrl: string): string {
  const { origin, pathname } = new URL(apiUrl);
  return pathname === '/' ? origin.replace('://api.', '://') : origin;
}

/** A member or a collaborator may have only read access, so this says only who is worth asking about. */
export const isInsider = (association = ''): boolean => ['OWNER', 'MEMBER', 'COLLABORATOR'].includes(association);

/** With `down` no whole answer came, so a write may or may not have been made. With the others it was not. */
export type GitHubFault = 'limit' | 'down' | 'token' | 'forbidden' | 'missing' | 'refused';

export class GitHubError extends DoggedError {
  override name = 'GitHubError';

  constructor(
    readonly kind: GitHubFault,
    message: string,
    readonly status?: number,
    /** After a `limit`, no request may be made before this time. */
    readonly retryAt?: number,
  ) {
    super(message);
  }
}

/** Makes a handler that turns these faults into undefined, and throws any other. */
export const unless =
  (...kinds: GitHubFault[]) =>
  (error: unknown): undefined => {
    if (error instanceof GitHubError && kinds.includes(error.kind)) return undefined;
    throw error;
  };

export interface Account {
  login: string;
  isBot: boolean;
}

export interface Repository {
  /** This is `owner/name` as GitHub spells it today, after any renaming. */
  name: string;
  defaultBranch: string;
  cloneUrl: string;
  url: string;
  isPrivate: boolean;
  isArchived: boolean;
  /** This is the right of the token's account. The token itself may have fewer, and an app's token does not say. */
  canPush?: boolean;
}

export interface Issue {
  number: number;
  title: string;
  body: string;
  author: Account;
  state: 'open' | 'closed';
  isLocked: boolean;
  isPull: boolean;
  labels: string[];
  url: string;
  comments: number;
  updatedAt: number;
}

export interface Comment {
  id: number;
  body: string;
  author: Account;
  url: string;
  createdAt: number;
  updatedAt: number;
  /** This is GitHub's word for the author's tie to the repository, such as MEMBER. It says nothing of their rights. */
  association?: string;
  /** A maintainer has hidden it, as spam or as outdated, say. */
  isHidden?: boolean;
}

export interface ReviewComment extends Comment {
  path: string;
  /** A comment on a whole file has no line. That of an outdated one is a line of `commit`. */
  line?: number;
  startLine?: number;
  /** A comment on the left is about a line that the change removes. */
  side: 'LEFT' | 'RIGHT';
  isOutdated: boolean;
  diffHunk: string;
  commit: string;
  reviewId?: number;
  inReplyTo?: number;
}

export interface Review {
  id: number;
  body: string;
  author: Account;
  association?: string;
  /** GitHub's words are APPROVED, CHANGES_REQUESTED, COMMENTED and DISMISSED. */
  state: string;
  commit?: string;
  url: string;
  submittedAt: number;
}

export interface Pull {
  number: number;
  url: string;
  title: string;
  body: string;
  state: 'open' | 'closed' | 'merged';
  isDraft: boolean;
  head: { ref: string; sha: string };
  base: { ref: string; sha: string };
  /** This is undefined while GitHub is still working it out. */
  mergeable?: boolean;
  author: Account;
  updatedAt: number;
  comments: number;
  reviewComments: number;
}

/** A `blocked` check waits for a person, such as one who must approve a workflow or a deployment. */
export type CheckState = 'pending' | 'passed' | 'failed' | 'cancelled' | 'skipped' | 'blocked';

export interface WorkflowRun {
  id: number;
  name: string;
  state: CheckState;
  /** This is GitHub's own word for the state, such as `timed_out`. */
  conclusion: string;
  url?: string;
}

/** A check is a check run or a commit status. Its id changes when it is run again. */
export interface Check extends Omit<WorkflowRun, 'id'> {
  id: string;
  summary: string;
  /** A check run has its own number here, and one of GitHub Actions has a job too. */
  runId?: number;
  jobId?: number;
}
