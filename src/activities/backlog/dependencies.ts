import { join, relative } from 'node:path';
import type { TaskSettings } from '../../config/task-settings.js';
import { IN_TEST_FOLDER } from '../../ecosystems/index.js';
import type { Tip } from '../../protocol/items.js';
import { changedDependencies, mayDeclareDependencies } from '../../verdict/dependencies.js';
import { type Git, orNothing } from '../../workspace/checkout/git.js';
import { changedBetween } from '../../workspace/checkout/merge.js';

/** Gives the path from the workspace of a file that git names from the top of the checkout. */
export const fromWorkspace = ({ workspace, worktree }: TaskSettings, name: string): string =>
  relative(workspace, join(worktree?.path ?? workspace, name));

/** Lists the files whose dependencies differ, in `tree`, from those that the person has installed. */
export async function dependenciesAfter(
  settings: TaskSettings,
  git: Git,
  { commit, dependencies }: Pick<Tip, 'commit' | 'dependencies'>,
  tree: string,
): Promise<Tip['dependencies']> {
  const names = (await changedBetween(git, commit, tree)).filter(mayDeclareDependencies);
  const files = await Promise.all(
    names.map(async (name) => ({
      path: fromWorkspace(settings, name),
      before: await orNothing(git(['cat-file', 'blob', `${commit}:${name}`])),
      after: await orNothing(git(['cat-file', 'blob', `${tree}:${name}`])),
      isTest: IN_TEST_FOLDER.test(name),
    })),
  );
  const changed = changedDependencies(files);
  return changed.length > 0 ? [...new Set([...(dependencies ?? []), ...changed])] : dependencies;
}
