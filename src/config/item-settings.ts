/** An item stores only its own part of the work. All else is read from its backlog, so it is never out of date. */
import * as z from 'zod';
import { Checkout } from '../protocol/checkout-schema.js';
import { TaskId } from '../protocol/task.js';
import { SETTINGS_VERSION, type TaskSettings, WORK_FIELDS } from './task-settings.js';

export const ItemSettings = z.lazy(() =>
  z.object({
    ...WORK_FIELDS,
    version: z.literal(SETTINGS_VERSION),
    ancestors: z.array(TaskId).max(0),
    itemOf: TaskId,
    workspace: z.string(),
    checkout: Checkout,
    branch: z.string(),
    /** These checks of the backlog failed where the item began, so it need not make them pass. */
    excused: z.array(z.string()),
    /** The backlog had had this many amendments when the item began. */
    amended: z.number(),
    /** This installs the dependencies that earlier items changed. */
    install: z.string().optional(),
    isHeldOut: z.boolean().optional(),
    /** The first message has these: what the person asked of all the items, and what earlier ones did. */
    brief: z.string(),
    notes: z.string(),
    /** The item may use one of this many equal shares of each limit. */
    shares: z.number(),
  }),
);
export type ItemSettings = z.infer<typeof ItemSettings>;

/** Points every path that leads into one checkout at another. */
function moved<Value>(value: Value, from: string, to: string): Value {
  const quoted = (path: string): string => JSON.stringify(path).slice(1, -1);
  return JSON.parse(JSON.stringify(value).replaceAll(quoted(from), () => quoted(to)));
}

export function underBacklog(own: ItemSettings, backlog: TaskSettings): TaskSettings {
  const { checkout, branch, excused, amended, install, isHeldOut, ...work } = own;
  const { repository = '', path = '' } = backlog.worktree ?? {};
  const { env, policy, mcp } = moved(
    { env: backlog.env, policy: backlog.policy, mcp: backlog.mcp },
    path,
    checkout.path,
  );
  const checks = [...new Set([...own.checks, ...backlog.checks.filter((check) => !excused.includes(check))])];
  return {
    ...backlog,
    ...work,
    env,
    mcp,
    policy: { ...policy, checkout },
    worktree: { repository, path: checkout.path, branch },
    checks,
    // A local model reviews only when it is asked to, but nothing else could prove an item that has no check.
    review: backlog.review ?? (checks.length === 0 || undefined),
    protect: { ...backlog.protect, ...own.protect },
    amendments: backlog.amendments?.slice(amended),
    setup: backlog.setup ?? install,
    // The held-out tests are of the whole work, so they are run when all of it has landed.
    holdout: isHeldOut ? backlog.holdout : undefined,
    reviewsAlone: true,
    isBacklog: undefined,
    warnings: [],
  };
}
