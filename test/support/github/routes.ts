/** Answers each operation, by its id in GitHub's description. Only the fields that mean something are written here. */
import type { Comment, Issue, Job, Pull, ReviewComment } from './project.js';

export class Answer {
  constructor(
    readonly status: number,
    readonly body?: unknown,
    readonly headers: Record<string, string> = {},
  ) {}
}

const DOCS = 'https://docs.github.com/rest';
export const refusal = (status: number, message: string, headers = {}, more = {}) =>
  new Answer(status, { message, documentation_url: DOCS, ...more }, headers);
const invalid = (message: string) =>
  refusal(422, 'Validation Failed', {}, { errors: [{ resource: 'PullRequest', code: 'custom', message }] });
const created = (body: unknown) => new Answer(201, body);

const MOST_BODY = 65_536;
const tooLong = (text = '') => text.length > MOST_BODY && invalid('Body is too long (maximum is 65536 characters)');
const time = (ms: number) => new Date(ms).toISOString().replace(/\.\d+/, '');
const isSince = (since?: string) => (comment: Comment) => !since || comment.updatedAt >= Date.parse(since);
const userOf = (login: string | null) => login && { login, type: login.endsWith('[bot]') ? 'Bot' : 'User' };
const RUNNING = ['queued', 'in_progress', 'waiting', 'requested', 'pending'];
const progressOf = (state: string) =>
  RUNNING.includes(state) ? { status: state, conclusion: null } : { status: 'completed', conclusion: state };

/** A handler that gives nothing answers 404. A list is paged by the server. */
export function routesOf(hub) {
  const web = `${hub.origin}/${hub.name}`;
  const canPush = (login: string) => ['admin', 'maintain', 'write'].includes(hub.rights[login]);
  const linkTo = (number: number) => `${web}/${'head' in hub.issue(number) ? 'pull' : 'issues'}/${number}`;
  const isSeen = ({ id }: { id: number }) => {
    const { state, by } = hub.reviews.find((review) => review.id === id);
    return state !== 'PENDING' || by === hub.login;
  };
  const reviewCommentsOn = (number: number) =>
    hub.reviewComments.filter(({ on, review }) => on === number && isSeen({ id: review }));

  const threadOf = ({ number, title, body, by, state, locked = false, labels, updatedAt }: Issue) => ({
    ...{ number, title, body, state, locked },
    user: userOf(by),
    labels: labels.map((name) => ({ name })),
    html_url: linkTo(number),
    updated_at: time(updatedAt),
  });
  const issueOf = (issue: Issue) => ({
    ...threadOf(issue),
    comments: hub.commentsOn(issue.number).length,
    pull_request: 'head' in issue ? { html_url: linkTo(issue.number) } : undefined,
  });
  const listedPullOf = (pull: Pull) => ({
    ...threadOf(pull),
    draft: pull.draft,
    head: { ref: pull.head, sha: pull.sha },
    base: { ref: pull.base, sha: hub.remote.head(pull.base) },
    merged_at: pull.merged ? time(pull.updatedAt) : null,
  });
  const pullOf = (pull: Pull) => ({
    ...listedPullOf(pull),
    merged: pull.merged === true,
    mergeable: hub.mergeable(pull),
    comments: hub.commentsOn(pull.number).length,
    review_comments: reviewCommentsOn(pull.number).length,
  });
  const writingOf = ({ id, body, by, on }: Comment, anchor: string) => ({
    ...{ id, body, user: userOf(by) },
    html_url: `${linkTo(on)}#${anchor}${id}`,
    author_association: hub.rights[by] ? 'COLLABORATOR' : 'NONE',
  });
  const timesOf = ({ createdAt, updatedAt }: Comment) => ({ created_at: time(createdAt), updated_at: time(updatedAt) });
  const commentOf = (comment: Comment) => ({
    ...writingOf(comment, 'issuecomment-'),
    ...timesOf(comment),
    issue_url: `${hub.apiUrl}/repos/${hub.name}/issues/${comment.on}`,
    minimized: comment.isHidden ? { reason: 'spam' } : null,
  });
  const reviewCommentOf = (comment: ReviewComment) => ({
    ...writingOf(comment, 'discussion_r'),
    ...timesOf(comment),
    ...(!comment.isOutdated && { line: comment.line, start_line: comment.startLine }),
    path: comment.path,
    side: comment.side ?? 'RIGHT',
    subject_type: comment.line ? 'line' : 'file',
    original_line: comment.line,
    original_start_line: comment.startLine,
    commit_id: comment.isOutdated ? comment.commit : hub.pull(comment.on).sha,
    original_commit_id: comment.commit,
    diff_hunk: `@@ -0,0 +${comment.line ?? 1} @@\n+${hub.remote.read(comment.commit, comment.path)?.split('\n')[comment.line - 1] ?? ''}`,
    pull_request_review_id: comment.review,
    in_reply_to_id: comment.inReplyTo,
  });
  const runOf = ({ id, name, state, sha }: Job & { id: number; sha: string }) => ({
    ...{ id, name, head_sha: sha, html_url: `${web}/runs/${id}` },
    ...progressOf(state),
  });
  /** A commit's jobs are those of one workflow. */
  const workflowOf = (sha: string) => {
    const states = hub.jobsOf(sha, 'job').map(({ state }) => state);
    const isRunning = states.some((state) => RUNNING.includes(state));
    const state = isRunning ? 'in_progress' : (states.find((each) => !/success|skipped/.test(each)) ?? 'success');
    const workflow = { id: hub.idOf(sha, 'workflow'), name: 'CI', state, sha };
    hub.jobs.set(workflow.id, workflow);
    return states.length > 0 ? [workflow] : [];
  };
  const react = (all: Comment[]) => (request, body) => {
    const comment = all.find(({ id }) => id === request.comment_id);
    if (!comment || comment.reactions.includes(body.content)) return comment && body;
    comment.reactions.push(body.content);
    return created(body);
  };
  const notForToken = (needs: string) =>
    refusal(403, `Resource not accessible by ${hub.isApp ? 'integration' : 'personal access token'}`, {
      'x-accepted-github-permissions': needs,
    });

  return {
    'users/get-authenticated': () => (hub.isApp ? notForToken('') : userOf(hub.login)),
    'repos/get': () => ({
      ...{ full_name: hub.name, default_branch: 'main', html_url: web, clone_url: hub.cloneUrl },
      archived: hub.isArchived,
      permissions: { admin: false, pull: !hub.isApp, push: !hub.isApp && canPush(hub.login) },
    }),
    'repos/get-collaborator-permission-level': ({ username }) => {
      if (!hub.isApp && !canPush(hub.login))
        return refusal(403, 'Must have push access to view collaborator permission.');
      if (username === 'ghost') return refusal(404, `${username} is not a user`);
      const role_name = hub.rights[username] ?? 'read';
      return { permission: { maintain: 'write', triage: 'read' }[role_name] ?? role_name, role_name, user: null };
    },
    'repos/list-collaborators': ({ permission }) =>
      Object.entries(hub.rights)
        .filter(([login]) => permission !== 'push' || canPush(login))
        .map(([login, role_name]) => ({ login, type: 'User', role_name })),
    'git/get-ref': ({ ref }) => {
      const sha = hub.remote.head(ref.replace(/^heads\//, ''));
      return sha && { ref: `refs/${ref}`, object: { type: 'commit', sha } };
    },

    'issues/list-for-repo': ({ labels = '', state = 'open', direction }) => {
      const has = (issue: Issue, name: string) => issue.labels.some((own) => own.toLowerCase() === name.toLowerCase());
      const found = hub.issues.filter(
        (issue) => [issue.state, 'all'].includes(state) && labels.split(',').every((name) => !name || has(issue, name)),
      );
      return (direction === 'asc' ? found : found.reverse()).map(issueOf);
    },
    'issues/get': ({ issue_number }) => {
      const issue = hub.pull(issue_number) ?? hub.issue(issue_number);
      return issue?.state === 'deleted' ? refusal(410, 'This issue was deleted') : issue && issueOf(issue);
    },
    'issues/list-events': ({ issue_number }) => {
      const { labels, by, labelledBy = by, updatedAt, labelledAt = updatedAt, renamedAt } = hub.issue(issue_number);
      const labelled = { event: 'labeled', actor: userOf(labelledBy), created_at: time(labelledAt) };
      const renamed = renamedAt ? [{ event: 'renamed', actor: userOf(by), created_at: time(renamedAt) }] : [];
      return [...labels.map((name) => ({ ...labelled, label: { name } })), ...renamed];
    },
    'issues/list-comments': ({ issue_number, since }) =>
      hub.issue(issue_number) && hub.commentsOn(issue_number).filter(isSince(since)).map(commentOf),
    'issues/list-comments-for-repo': ({ since }) => hub.comments.filter(isSince(since)).map(commentOf),
    'issues/create-comment': ({ issue_number }, { body }) => {
      const issue = hub.issue(issue_number);
      if (issue?.locked && !canPush(hub.login))
        return refusal(403, 'Unable to create comment because issue is locked.');
      return issue && (tooLong(body) || created(commentOf(hub.comment(issue_number, body, hub.login))));
    },
    'issues/update-comment': ({ comment_id }, { body }) => {
      const comment = hub.comments.find(({ id }) => id === comment_id);
      return comment && (tooLong(body) || commentOf(hub.edit(comment, body)));
    },
    'reactions/create-for-issue-comment': react(hub.comments),
    'reactions/create-for-pull-request-review-comment': react(hub.reviewComments),

    'pulls/list': ({ head = '', state = 'open' }) => {
      const [owner, branch] = head.split(':');
      const isFrom = (pull: Pull) => owner !== hub.name.split('/')[0] || pull.head === branch;
      const found = hub.pulls.filter((pull) => [pull.state, 'all'].includes(state) && isFrom(pull));
      return found.reverse().map(listedPullOf);
    },
    'pulls/get': ({ pull_number }) => hub.pull(pull_number) && pullOf(hub.pull(pull_number)),
    'pulls/create': (_, { base, title, body = null, draft = false, ...given }) => {
      const head = given.head.split(':').at(-1);
      const field = Object.entries({ head, base }).find(([, branch]) => !hub.remote.head(branch))?.[0];
      if (field) return refusal(422, 'Validation Failed', {}, { errors: [{ field, code: 'invalid' }] });
      if (draft && !hub.allowsDrafts) return refusal(422, 'Draft pull requests are not supported in this repository.');
      if (hub.pulls.some((pull) => pull.state === 'open' && pull.head === head && pull.base === base))
        return invalid(`A pull request already exists for ${hub.name.split('/')[0]}:${head}.`);
      if (!hub.remote.git('rev-list', `${base}..${head}`)) return invalid(`No commits between ${base} and ${head}`);
      if (!title || title.length > 256) return invalid('title is missing or too long (maximum is 256 characters)');
      return tooLong(body ?? '') || created(pullOf(hub.addPull({ head, base, title, body, draft, by: hub.login })));
    },
    'pulls/update': ({ pull_number }, changes) => {
      const pull = hub.pull(pull_number);
      return pull && (tooLong(changes.body) || pullOf(Object.assign(pull, changes, { updatedAt: hub.now() })));
    },
    'pulls/list-reviews': ({ pull_number }) =>
      hub.reviews
        .filter((review) => review.on === pull_number && isSeen(review))
        .map((review) => ({
          ...writingOf(review, 'pullrequestreview-'),
          state: review.state,
          commit_id: review.commit,
          submitted_at: review.state === 'PENDING' ? undefined : time(review.createdAt),
        })),
    'pulls/list-review-comments': ({ pull_number, since }) =>
      reviewCommentsOn(pull_number).filter(isSince(since)).map(reviewCommentOf),
    'pulls/create-reply-for-review-comment': ({ pull_number, comment_id }, { body }) => {
      const first = reviewCommentsOn(pull_number).find(({ id, inReplyTo }) => id === comment_id && !inReplyTo);
      return first && created(reviewCommentOf(hub.reply(first, body, hub.login)));
    },

    'checks/list-for-ref': ({ ref }) => {
      if (hub.tokenKind === 'fine-grained') return notForToken('checks=read');
      const check_runs = hub.jobsOf(ref, 'job', 'app').map((job) => ({
        ...runOf(job),
        app: { slug: job.kind === 'job' ? 'github-actions' : 'other-ci' },
        output: { summary: job.summary ?? null, annotations_count: job.annotations?.length ?? 0 },
      }));
      return { total_count: check_runs.length, check_runs };
    },
    'checks/list-annotations': ({ check_run_id }) =>
      (hub.jobs.get(check_run_id)?.annotations ?? []).map(({ line, ...same }) => ({ ...same, start_line: line })),
    'repos/get-combined-status-for-ref': ({ ref }) => {
      const statuses = hub.jobsOf(ref, 'status').map(({ id, name, state, summary = null }) => ({
        ...{ id, state, context: name, description: summary },
        target_url: `https://ci.invalid/${id}`,
      }));
      const has = (pattern: RegExp) => statuses.some(({ state }) => pattern.test(state));
      const state = has(/failure|error/) ? 'failure' : has(/pending/) || !has(/success/) ? 'pending' : 'success';
      return { state, sha: ref, total_count: statuses.length, statuses };
    },
    'actions/list-workflow-runs-for-repo': ({ head_sha }) => {
      const workflow_runs = [...workflowOf(head_sha), ...hub.jobsOf(head_sha, 'workflow')].map(runOf);
      return { total_count: workflow_runs.length, workflow_runs };
    },
    'actions/list-jobs-for-workflow-run': ({ run_id }) => {
      const { sha, kind } = hub.jobs.get(run_id);
      const jobs = kind === 'workflow' ? [] : hub.jobsOf(sha, 'job').map(runOf);
      return { total_count: jobs.length, jobs };
    },
    'actions/download-job-logs-for-workflow-run': ({ job_id }) =>
      hub.jobs.get(job_id)?.log !== undefined &&
      new Answer(302, undefined, { location: `${hub.origin}/logs/${job_id}?signature=signed` }),
  };
}
