/** A task whose workspace is a clone of the stand-in GitHub's repository. */
import fs from 'node:fs';
import { standInGitHub } from './github/for-test.js';
import type { Options } from './github/index.js';
import type { Commit, Job } from './github/project.js';
import { eventually, type Machine } from './machine.js';
import { gitOf } from './rounds.js';
import type { Script } from './scripted-model.js';

export const PASSING: Job[] = [{ name: 'test', state: 'success' }];

/** CI whose one job fails while the file holds this text. */
export const failingOn =
  (path: string, text: string) =>
  ({ read }: Commit): Job[] =>
    read(path)?.includes(text) ? [{ name: 'test', state: 'failure', log: `error: ${path} says ${text}` }] : PASSING;

export async function taskOnGitHub(machine: Machine, script: Script, files = {}, options: Options = {}) {
  const hub = await standInGitHub(options);
  const task = await machine.task(script, { 'a.txt': 'old\n', ...files });
  hub.adopt(task.workspace);
  hub.ci = () => PASSING;
  Object.assign(machine.env, hub.env);
  const branch = `dogged/${task.id}`;
  const notices = `${task.workspace}.notices`;
  return {
    hub,
    task,
    branch,
    git: gitOf(task),
    pushed: (path: string) => hub.remote.read(branch, path),
    notify: ['--notify', `echo $DOGGED_STOPPED_BY $DOGGED_REASON >> ${notices}`],
    notices: () => (fs.existsSync(notices) ? fs.readFileSync(notices, 'utf8').trim().split('\n') : []),
    seen: (event: string, times = 1) =>
      eventually(() => task.entries('github').filter((entry) => entry.event === event).length >= times, event),
    closed: () => eventually(() => !fs.existsSync(`${machine.home}/open/${task.id}`), 'the task to close'),
  };
}
