/** Scripts for backlogs. */
import type { TestTask } from './machine.js';
import type { Reply, Request, Script } from './scripted-model.js';

type Line = Reply | string;
type Lines = (Line | ((request: Request) => Line | Promise<Line>))[];

export const itemOf = ({ messages }: Request) =>
  /The workspace is \S+?\.([\w-]+)\/[\w-]+\.\1\b/.exec(messages[1].content ?? '')?.[1] ?? '';

/** Each item has a line for each of its turns, and answers once they are used up. */
export const byItem =
  (scripts: Record<string, Lines> | ((item: string) => Lines)): Script =>
  (request) => {
    const item = itemOf(request);
    const line = (typeof scripts === 'function' ? scripts(item) : scripts[item])?.[request.turn] ?? `Did ${item}.`;
    return typeof line === 'function' ? line(request) : line;
  };

/** Writes the list beside the workspace, and gives the flags that name it. */
export function listed(task: Pick<TestTask, 'workspace' | 'machine'>, items: object[]) {
  const path = `${task.workspace}.yaml`;
  task.machine.write(path, JSON.stringify({ items }));
  return ['--backlog', path];
}

export const statesIn = ({ items }: { items: { id: string; state: string }[] }) =>
  Object.fromEntries(items.map(({ id, state }) => [id, state]));
