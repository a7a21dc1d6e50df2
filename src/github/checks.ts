/** Reads what CI says of a commit. GitHub has two systems for that, check runs and statuses, and a project may use both. */
import * as z from 'zod';
import { type Check, type CheckState, unless, type WorkflowRun } from '../protocol/github.js';
import { clip, printable } from '../text/strings.js';
import type { Api } from './api.js';
import { endOfLog } from './log.js';
import { maybe, text } from './replies.js';

const STATES: Record<string, CheckState> = {
  success: 'passed',
  neutral: 'skipped',
  skipped: 'skipped',
  failure: 'failed',
  error: 'failed',
  timed_out: 'failed',
  startup_failure: 'failed',
  cancelled: 'cancelled',
  stale: 'cancelled',
  action_required: 'blocked',
  waiting: 'blocked',
};

const MOST_SUMMARY = 8000;
const FOR_A_DAY_MS = 86_400_000;

const Run = z.object({ id: z.number(), name: text, status: text, conclusion: text, html_url: maybe(z.string()) });

/** A word that is not known counts as pending, so that it is never taken for a pass. */
function runOf({ id, name, status, conclusion, html_url }: z.infer<typeof Run>): WorkflowRun {
  const word = conclusion || status;
  return { id, name, state: STATES[word] ?? 'pending', conclusion: word, url: html_url };
}

/** A job of GitHub Actions is a check run too, and has the same number. */
function checkOf(run: z.infer<typeof Run>, isJob: boolean, summary = ''): Check {
  return { ...runOf(run), id: `run-${run.id}`, runId: run.id, jobId: isJob ? run.id : undefined, summary };
}

const CheckRun = Run.extend({
  app: maybe(z.object({ slug: text })),
  output: z.object({ title: text, summary: text, text }),
}).transform(({ app, output, ...run }) => {
  const summary = [output.title, output.summary, output.text].filter(Boolean).join('\n\n');
  return checkOf(run, app?.slug === 'github-actions', clip(summary, MOST_SUMMARY));
});

const Status = z
  .object({ id: z.number(), context: z.string(), state: z.string(), description: text, target_url: maybe(z.string()) })
  .transform(({ id, context, state, description, target_url }): Check => {
    const run = runOf({ id, name: context, status: state, conclusion: '', html_url: target_url });
    return { ...run, id: `status-${id}`, summary: description };
  });

const under = <Item>(key: string, item: z.ZodType<Item>): z.ZodType<Item[]> =>
  z.object({ [key]: z.array(item) }).transform((reply) => reply[key] ?? []);

const CheckRuns = under('check_runs', CheckRun);
const Statuses = under('statuses', Status);
const WorkflowRuns = under('workflow_runs', Run.transform(runOf));
const Jobs = under(
  'jobs',
  Run.transform((job) => checkOf(job, true)),
);
const Annotations = z.array(z.object({ path: z.string(), start_line: z.number(), message: text }));

export const workflowRunsOf = (api: Api, sha: string): Promise<WorkflowRun[]> =>
  api.list('actions/runs', { head_sha: sha, exclude_pull_requests: true }, WorkflowRuns);

/** A fine-grained token cannot be given the right to read a private repository's check runs, but it can read its jobs. */
async function checkRunsOf(api: Api, sha: string, repository: string): Promise<Check[]> {
  let direct: Check[] | undefined;
  const read = (): Promise<Check[]> => api.list('commits/{sha}/check-runs', { sha, filter: 'latest' }, CheckRuns);
  const mayRead = await api.memory.recent(`check runs of ${repository}`, FOR_A_DAY_MS, async () => {
    direct = await read().catch(unless('forbidden'));
    return direct !== undefined;
  });
  if (mayRead) return direct ?? read();
  const runs = await workflowRunsOf(api, sha);
  const jobs = runs.map(({ id }) => api.list('actions/runs/{id}/jobs', { id, filter: 'latest' }, Jobs));
  return (await Promise.all(jobs)).flat();
}

export async function checksOf(api: Api, sha: string, repository: string): Promise<Check[]> {
  const both = [checkRunsOf(api, sha, repository), api.list('commits/{sha}/status', { sha }, Statuses)];
  return (await Promise.all(both)).flat();
}

/** Only a job has a log here, and that expires. Other checks have what they wrote about themselves. */
export async function logOf(api: Api, { jobId, runId, summary }: Check, limit: number): Promise<string> {
  const unlessGone = unless('missing', 'forbidden');
  const log = jobId && (await endOfLog(api.download(`actions/jobs/${jobId}/logs`), limit).catch(unlessGone));
  if (log) return log;
  const path = `check-runs/${runId}/annotations`;
  const annotations = (runId && (await api.get(path, { per_page: 50 }, Annotations).catch(unlessGone))) || [];
  const lines = annotations.map(({ path, start_line, message }) => `${path}:${start_line}: ${message}`);
  return clip(printable([summary, ...lines].join('\n').trim()), limit);
}
