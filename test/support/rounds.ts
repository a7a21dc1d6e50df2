/** Scripts and repositories for tasks that work in rounds, or land their work. */
import fs from 'node:fs';
import { join } from 'node:path';
import { execaSync } from 'execa';
import { eventually, type TestTask } from './machine.js';
import { call, type Reply, type Request, type Script } from './scripted-model.js';

export const roundOf = ({ messages }: Request) => Number(/^# Round (\d+)$/m.exec(messages[1].content ?? '')?.[1] ?? 1);

/** Each round makes its calls, and then answers. The last round's are repeated. */
export const byRound =
  (...rounds: (Reply | string | (Reply | string)[])[]): Script =>
  (request) =>
    [rounds[Math.min(roundOf(request), rounds.length) - 1]].flat()[request.turn] ?? `Idea ${roundOf(request)}.`;

export const write = (path: string, content: string | number) => call('write', { path, content: `${content}` });

/** As the person, in the task's workspace. */
export function gitOf({ workspace, machine }: Pick<TestTask, 'workspace' | 'machine'>) {
  const env = { PATH: process.env.PATH, HOME: machine.env.HOME };
  const person = ['-c', 'user.name=Person', '-c', 'user.email=person@example.com'];
  return (...args: string[]) =>
    execaSync('git', [...person, ...args], { cwd: workspace, env, extendEnv: false }).stdout;
}

/** Commits all that is in the workspace. */
export function repository(task: TestTask) {
  const git = gitOf(task);
  git('init', '-q', '-b', 'main');
  git('add', '-A');
  git('commit', '-qm', 'Start', '--allow-empty');
  return git;
}

/** The files that a ratchet's rounds work on, which are never the person's own. */
export function checkoutOf(task: TestTask) {
  const path = (name: string) =>
    join(JSON.parse(fs.readFileSync(`${task.folder}/settings.json`, 'utf8')).workspace, name);
  return {
    path,
    /** Waits until `GATED` runs there. */
    gated: () => eventually(() => fs.existsSync(path('ledger')), 'the gated command'),
    go: () => fs.writeFileSync(path('go'), ''),
  };
}
