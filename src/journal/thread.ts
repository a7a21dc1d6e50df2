/** Says where on GitHub a person follows a task. */
import { itemIdOf, webUrlOf } from '../protocol/github.js';
import { itemTaskId } from './items.js';
import { readTail } from './read.js';
import type { StoredTask } from './task.js';

export const isAtOrBelow = (id: string, above: string | undefined): boolean =>
  above !== undefined && `${id}.`.startsWith(`${above}.`);

/** Gives the page of the item's own issue, or else of the pull request, or else of the issue. `id` is the task or one below it. */
export function linkOf({ settings, folder, state }: StoredTask, id = settings.id): string | undefined {
  if (!settings.github) return undefined;
  const { apiUrl, repository, issues } = settings.github;
  const [top] = folder.above();
  const { pull } = (top ? readTail(top.journal).state : state).watch ?? {};
  const own = issues.find((issue) => isAtOrBelow(id, itemTaskId((top ?? folder).id, itemIdOf(issue))));
  const issue = own ?? (pull ? undefined : issues[0]);
  return issue ? `${webUrlOf(apiUrl)}/${repository}/issues/${issue}` : pull?.url;
}

export const hasThread = (task: StoredTask): boolean => linkOf(task) !== undefined;
