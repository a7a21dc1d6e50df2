/** A sub-task that runs beside others works in a checkout of its parent's files, until its work has landed. */
import * as z from 'zod';
import { withPathReplaced } from '../os/paths.js';
import { Checkout } from '../protocol/checkout-schema.js';
import { Policy } from '../protocol/sandbox.js';
import type { TaskId } from '../protocol/task.js';
import { isShownAtSource } from './aimed.js';
import { ownerOf } from './task-kind.js';
import type { TaskSettings } from './task-settings.js';

export const SubTaskPlace = z.lazy(() =>
  z.object({
    checkout: Checkout,
    workspace: z.string(),
    git: Policy.shape.git,
    /** A sub-task that goes on after it has landed works in its parent's files, as a lone one does. */
    isLanded: z.boolean().optional(),
  }),
);
export type SubTaskPlace = z.infer<typeof SubTaskPlace>;

/** `place` is the sub-task's own, and is stored. `filesOf` names the sub-task whose checkout it works in. */
export type Placed = TaskSettings & { place?: SubTaskPlace; filesOf?: TaskId };

/** Returns the task whose files and change log this one uses, which may be the task itself. */
export const filesOwnerOf = (settings: Placed): TaskId => settings.filesOf ?? ownerOf(settings);

export const sharesFiles = (settings: Placed): boolean => filesOwnerOf(settings) !== settings.id;

/** Points each text in a value that leads into a checkout's source at the checkout. */
function relocated<Value>(value: Value, { source, path }: Checkout): Value {
  return JSON.parse(JSON.stringify(value), (_key, each) =>
    typeof each === 'string' ? withPathReplaced(each, source, path) : each,
  );
}

/** `settings` are those that the sub-task would have in its parent's files. */
export function inPlace(settings: Placed, place: SubTaskPlace | undefined): Placed {
  if (!place || place.isLanded) return { ...settings, place };
  const { checkout, workspace, git } = place;
  const { id, env, mcp, policy } = settings;
  return {
    ...settings,
    place,
    filesOf: id,
    workspace,
    policy: { ...policy, git, checkout },
    env: isShownAtSource({ ...policy, checkout }) ? env : relocated(env, checkout),
    // A server runs outside the sandbox, where the source's path leads to the parent's files.
    mcp: relocated(mcp, checkout),
    mcpGiven: settings.mcpGiven && relocated(settings.mcpGiven, checkout),
    worktree: undefined,
    origin: undefined,
  };
}

/** Its checkout is about to go, so its checks name the parent's files again. Its siblings must pass them too. */
export function asLanded(settings: Placed, place: SubTaskPlace): Placed {
  const { path, source } = place.checkout;
  const checks = settings.checks.map((check) => withPathReplaced(check, path, source));
  return { ...settings, checks, place: { ...place, isLanded: true } };
}

/** Rewrites a goal that names the parent's files, if commands would not see the checkout at that path. */
export function wordedFor(text: string, place: SubTaskPlace | undefined): string {
  return place && !place.checkout.shownAt ? relocated(text, place.checkout) : text;
}
