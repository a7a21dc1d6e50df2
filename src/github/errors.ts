/** Classes a request's failure, and words it for a person. */
import { GitHubError } from '../protocol/github.js';
import { asFields } from '../text/json.js';
import { oneLine } from '../text/strings.js';

export interface Reply {
  status: number;
  headers: Record<string, string | number | undefined>;
  data: unknown;
}

/** GitHub asks for a minute's wait after a secondary limit that names no time. */
const USUAL_WAIT_MS = 60_000;
const LEAST_WAIT_MS = 1000;
const LONGEST_WAIT_MS = 3_700_000;

/** Gives GitHub's own words. A proxy's page of HTML is left out. */
function reasonIn({ status, data }: Reply): string {
  const { message, errors } = asFields(data);
  const details = (Array.isArray(errors) ? errors : []).map((each) => {
    const { message, field, code } = asFields(each);
    return typeof each === 'string' ? each : (message ?? `${field} is ${code}`);
  });
  const words = [typeof message === 'string' ? message : `HTTP ${status}`, ...details].join(': ');
  return oneLine(words, 400).replace(/\.$/, '');
}

/** The reset is measured against GitHub's clock, since this machine's may be wrong. */
function waitOf({ headers }: Reply, now: number): number {
  const theirNow = Date.parse(String(headers.date)) || now;
  const toReset = isSpent(headers) ? Number(headers['x-ratelimit-reset']) * 1000 - theirNow : Number.NaN;
  const named = [Number(headers['retry-after']) * 1000, toReset].filter(Number.isFinite);
  return named.length > 0 ? Math.min(Math.max(...named, LEAST_WAIT_MS), LONGEST_WAIT_MS) : USUAL_WAIT_MS;
}

const isSpent = (headers: Reply['headers']): boolean => String(headers['x-ratelimit-remaining']) === '0';

export function limitUntil(retryAt: number, now: number): GitHubError {
  const minutes = Math.round((retryAt - now) / 60_000);
  const when = minutes > 1 ? `${minutes} minutes` : 'a minute';
  return new GitHubError('limit', `GitHub's limit on requests is reached. It lifts in about ${when}.`, 429, retryAt);
}

/** `what` names the request, like `GET /repos/a/b`. */
export function errorOf(reply: Reply, what: string, now: number): GitHubError {
  const { status, headers } = reply;
  const reason = reasonIn(reply);
  const saysLimit = isSpent(headers) || 'retry-after' in headers || /rate limit|abuse detection/i.test(reason);
  // A burst of new comments is refused as if it were invalid.
  const isTooQuick = status === 422 && reason.includes('submitted too quickly');
  if (status === 429 || (status === 403 && saysLimit) || isTooQuick) return limitUntil(now + waitOf(reply, now), now);
  if (status === 401)
    return new GitHubError('token', `GitHub refused the token (${reason}). Set GH_TOKEN to one that works.`, status);
  if (status >= 500 || status === 408) return new GitHubError('down', `GitHub failed at ${what}: ${reason}.`, status);
  if (status === 404 || status === 410)
    return new GitHubError('missing', `GitHub has nothing for ${what}, or the token may not see it.`, status);
  if (status !== 403) return new GitHubError('refused', `GitHub refused ${what}: ${reason}.`, status);
  const needs = headers['x-accepted-github-permissions'];
  const advice = needs ? ` The token needs: ${oneLine(String(needs), 200)}.` : '';
  return new GitHubError('forbidden', `GitHub does not allow ${what}: ${reason}.${advice}`, status);
}
