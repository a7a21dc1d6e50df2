/** Reads GitHub's replies into our own types. Only the fields that are used are asked for. */
import * as z from 'zod';
import type * as Ours from '../protocol/github.js';

export const maybe = <Value>(schema: z.ZodType<Value>): z.ZodType<Value | undefined> =>
  schema.nullish().transform((value) => value ?? undefined);
export const text = z
  .string()
  .nullish()
  .transform((value) => value ?? '');
export const time = z.string().transform(Date.parse);

/** What a deleted account wrote has no author. No account has an empty name, so it gets nobody's rights. */
export const Account: z.ZodType<Ours.Account> = maybe(z.object({ login: z.string(), type: text })).transform(
  (user) => ({
    login: user?.login ?? '',
    isBot: user?.type === 'Bot',
  }),
);

export const Repository: z.ZodType<Ours.Repository> = z
  .object({
    full_name: z.string(),
    default_branch: z.string(),
    clone_url: z.string(),
    html_url: z.string(),
    private: z.boolean(),
    archived: z.boolean(),
    permissions: maybe(z.object({ pull: z.boolean(), push: z.boolean() })),
  })
  .transform(({ permissions, ...repository }) => ({
    name: repository.full_name,
    defaultBranch: repository.default_branch,
    cloneUrl: repository.clone_url,
    url: repository.html_url,
    isPrivate: repository.private,
    isArchived: repository.archived,
    // An app's token is told that it has no right at all, not even the one that it has just used.
    canPush: permissions?.pull ? permissions.push : undefined,
  }));

const THREAD = {
  number: z.number(),
  title: z.string(),
  body: text,
  user: Account,
  state: z.enum(['open', 'closed']),
  html_url: z.string(),
  updated_at: time,
  comments: z.number(),
};

export const Issue: z.ZodType<Ours.Issue> = z
  .object({
    ...THREAD,
    locked: z.boolean(),
    pull_request: maybe(z.object({})),
    labels: z.array(z.union([z.string(), z.object({ name: text }).transform(({ name }) => name)])),
  })
  .transform(({ user, html_url, updated_at, locked, pull_request, ...same }) => ({
    ...same,
    author: user,
    url: html_url,
    updatedAt: updated_at,
    isLocked: locked,
    isPull: pull_request !== undefined,
  }));

const Branch = z.object({ ref: z.string(), sha: z.string() });

export const Pull: z.ZodType<Ours.Pull> = z
  .object({
    ...THREAD,
    draft: maybe(z.boolean()),
    merged: z.boolean(),
    mergeable: maybe(z.boolean()),
    head: Branch,
    base: Branch,
    review_comments: z.number(),
  })
  .transform(({ user, html_url, updated_at, draft, merged, review_comments, ...same }) => ({
    ...same,
    state: merged ? 'merged' : same.state,
    author: user,
    url: html_url,
    updatedAt: updated_at,
    isDraft: draft === true,
    reviewComments: review_comments,
  }));

const AnyComment = z.object({
  id: z.number(),
  body: text,
  user: Account,
  html_url: z.string(),
  created_at: time,
  updated_at: time,
  author_association: text,
  minimized: z.unknown().optional(),
});

const commentOf = (comment: z.infer<typeof AnyComment>): Ours.Comment => ({
  id: comment.id,
  body: comment.body,
  author: comment.user,
  url: comment.html_url,
  createdAt: comment.created_at,
  updatedAt: comment.updated_at,
  association: comment.author_association,
  isHidden: !!comment.minimized,
});

export const Comment: z.ZodType<Ours.Comment> = AnyComment.transform(commentOf);

export const IssueComment: z.ZodType<Ours.Comment & { issue: number }> = AnyComment.extend({
  issue_url: z.string(),
}).transform((comment) => ({ ...commentOf(comment), issue: Number(comment.issue_url.split('/').at(-1)) }));

const number = maybe(z.number());

export const ReviewComment: z.ZodType<Ours.ReviewComment> = AnyComment.extend({
  path: z.string(),
  diff_hunk: text,
  commit_id: z.string(),
  original_commit_id: z.string(),
  side: maybe(z.enum(['LEFT', 'RIGHT'])),
  subject_type: text,
  line: number,
  start_line: number,
  original_line: number,
  original_start_line: number,
  pull_request_review_id: number,
  in_reply_to_id: number,
}).transform((comment) => {
  const isOfFile = comment.subject_type === 'file';
  const isOutdated = !isOfFile && comment.line === undefined;
  const place = isOutdated
    ? { commit: comment.original_commit_id, line: comment.original_line, startLine: comment.original_start_line }
    : { commit: comment.commit_id, ...(!isOfFile && { line: comment.line, startLine: comment.start_line }) };
  return {
    ...commentOf(comment),
    ...place,
    isOutdated,
    path: comment.path,
    side: comment.side ?? 'RIGHT',
    diffHunk: comment.diff_hunk,
    reviewId: comment.pull_request_review_id,
    inReplyTo: comment.in_reply_to_id,
  };
});

/** A review that its author has yet to submit has the time 0. */
export const Review: z.ZodType<Ours.Review> = z
  .object({
    id: z.number(),
    body: text,
    user: Account,
    state: z.string(),
    commit_id: maybe(z.string()),
    html_url: z.string(),
    author_association: text,
    submitted_at: maybe(time),
  })
  .transform(({ user, commit_id, html_url, author_association, submitted_at = 0, ...same }) => ({
    ...same,
    author: user,
    association: author_association,
    commit: commit_id,
    url: html_url,
    submittedAt: submitted_at,
  }));
