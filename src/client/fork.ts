/** A fork is a new task that starts from another task's conversation and files. The source task is only read. */
import fs from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import { requireSupplied } from '../config/forgetting.js';
import { worktreeFolder } from '../config/paths.js';
import { sandboxCache } from '../config/policy.js';
import { withHostsIn } from '../config/reach.js';
import { repositoryOf } from '../config/repository.js';
import { type Options, optionsOf, parseOptions, type ResumeOptions } from '../config/task-options.js';
import { words } from '../config/values.js';
import type { TaskFolder } from '../journal/folder.js';
import { copyPast, pointIn } from '../journal/fork.js';
import { Inbox } from '../journal/inbox.js';
import { failpoint } from '../os/failpoint.js';
import { removeTree } from '../os/files.js';
import { flush } from '../os/flush.js';
import { UsageError } from '../protocol/errors.js';
import { someOf } from '../text/strings.js';
import { copyFilesToFork } from '../workspace/changes/fork.js';
import { markOf, openLog } from '../workspace/changes/open.js';
import { untilStored } from '../workspace/checkout/abandoned.js';
import {
  addWorktree,
  branchFor,
  checkoutPathOf,
  copyWorkspace,
  discard,
  inPersonsFolder,
  type OwnPlace,
  repositoryRootOf,
} from '../workspace/checkout/worktree.js';
import { placeOf } from '../workspace/place.js';
import { headOf } from '../workspace/repository.js';
import type { Link } from './link.js';
import { newId, resumedSettings } from './settings.js';
import { opened, prepareToCreate } from './start.js';

export type ForkOptions = ResumeOptions &
  Options<'id' | 'setup' | 'copy'> & {
    /**
     * The fork starts from when this step was finished.
     * By default it starts from the source's end, or from its present state if it is still open.
     */
    step?: number;
    /** The new task reads this message first. */
    message?: string;
  };

const ForkOptions = z.lazy(() =>
  z.strictObject({
    ...optionsOf(({ of, fork }) => of !== 'new' || fork),
    step: z.int().positive().optional(),
    message: words.optional(),
  }),
) as z.ZodType<ForkOptions>;

export async function fork(link: Link, source: TaskFolder, given: ForkOptions): Promise<TaskFolder> {
  const { id: chosen, step, message, setup, copy, ...options } = parseOptions(ForkOptions, given);
  const { env, home, store } = link;
  const before = await link.withOwnSecrets(source.settings());
  if (before.pool || before.manual)
    throw new UsageError(
      `Task ${source.id} is ${before.pool ? "a pool's" : 'an action that was run by hand'}, and cannot be forked.`,
    );
  if (!fs.existsSync(before.workspace))
    throw new UsageError(`The workspace ${before.workspace} is gone. Put it back first.`);
  const point = pointIn(source, step);
  const { tracker } = await openLog(source, true, placeOf);
  await tracker.exclusively(() => tracker.look());
  const { result, rounds } = point.state;
  const { marks, start } = tracker.log;
  // A ratchet's latest round counts only once it is kept. Until then, the best state is where that round began.
  const atBest = rounds?.best && rounds.outcome !== 'kept' ? marks.get('round') : undefined;
  const seq = step ? markOf(tracker.log, step) : ((result ? marks.get('end') : atBest) ?? Infinity);

  const id = chosen ?? newId(before.private ? 'private' : before.goal);
  const own = {
    id,
    forkOf: source.id,
    attemptOf: undefined,
    ...{ itemOf: undefined, shares: undefined, brief: undefined, notes: undefined, jobs: undefined },
    // A fork is an experiment, so it opens no pull request unless it is asked to.
    github: before.github && { ...before.github, pr: undefined, readUpTo: undefined },
    forgotten: undefined,
    setup: setup ?? before.setup,
    copy: copy ?? before.copy,
  };
  // The settings are validated first, so that a refusal leaves nothing behind.
  const renewed = await link.equip(await resumedSettings({ ...before, ...own }, options, env, home));
  requireSupplied({ ...renewed, id: source.id, forgotten: before.forgotten });
  await prepareToCreate(link, id, chosen !== undefined);
  const head = renewed.policy.git && (start?.head ?? (await headOf(tracker.place)));
  const checkouts = worktreeFolder(env, home);
  const meant = {
    path: checkoutPathOf(checkouts, id),
    repository: repositoryRootOf(renewed),
    branch: branchFor(id),
    journal: store.folder(id).journal,
  };

  const storeIn = async (
    { checkout, workspace, worktree, warnings }: OwnPlace,
    staging: string,
  ): Promise<TaskFolder> => {
    const inFork = { git: repositoryOf(workspace), cache: sandboxCache(env, workspace), checkout };
    const place = placeOf({ ...renewed, workspace, policy: { ...renewed.policy, ...inFork } }, staging);
    const uncopied = await copyFilesToFork(tracker, seq, place);
    await flush([workspace]);
    const policy = { ...before.policy, ...inFork };
    const settings = await link.equip(
      await resumedSettings({ ...before, ...own, workspace, worktree, origin: undefined, policy }, options, env, home),
    );
    const text = `You go on in a copy of the workspace, at ${workspace}, with the files as they were at this point. Nothing that you started is running, and ignored files, such as a build, may be the person's and not yours.`;
    const folder = store.create(link.remembered(withHostsIn(settings, message, setup)), {
      fill(path) {
        copyPast(source, point, path, workspace, [
          { type: 'forked', from: source.id, step },
          { type: 'note', text },
        ]);
        if (fs.existsSync(place.store)) fs.renameSync(place.store, placeOf(settings, path).store);
        if (message) new Inbox(join(path, 'inbox')).post({ type: 'message', text: message });
      },
    });
    if (uncopied.length > 0)
      warnings.push(`The fork lacks the files of which no copy was kept: ${someOf(uncopied, 5)}`);
    for (const line of [`Working ${worktree ? `on the branch ${worktree.branch}, ` : ''}in ${workspace}`, ...warnings])
      link.options.progress?.(line);
    return folder;
  };

  return untilStored(checkouts, meant, renewed.env, async () => {
    // The fork borrows from the person's own folder, since the source's checkout may be removed before the fork is.
    const made = head
      ? await addWorktree(inPersonsFolder(renewed), checkouts, head)
      : await copyWorkspace(renewed, checkouts);
    failpoint('checkout-made');
    const staging = fs.mkdtempSync(join(home.tasks, '.new-'));
    try {
      return await opened(link, await storeIn(made, staging));
    } catch (error) {
      await discard(made, renewed.env);
      throw error;
    } finally {
      removeTree(staging);
    }
  });
}
