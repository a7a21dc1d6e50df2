/** Takes the paths of the person's machine out of text that others will read. */
import { homedir } from 'node:os';
import { dirname } from 'node:path';
import { holderOf } from '../protocol/checkout.js';
import { homeOf } from '../protocol/sandbox.js';
import type { TaskSettings } from './task-settings.js';

const literally = (path: string): string =>
  path.replace(/[^\w/]/g, (mark) => (/[ -~]/.test(mark) ? `\\${mark}` : mark));

/** A path in the project becomes relative, or starts with `project` if that is given. One in a home starts with `~` or `$DOGGED_HOME`. */
export function withoutLocalPaths(
  { workspace, origin, worktree, policy, env }: TaskSettings,
  project = '.',
): (text: string) => string {
  const { checkout } = policy;
  const patternsOf = (paths: (string | undefined)[]): string[] =>
    paths
      .flatMap((path) => (path && path !== '/' ? path : []))
      .sort((a, b) => b.length - a.length)
      .map(literally);
  const tops = [workspace, origin?.workspace, worktree?.repository, policy.git?.root, checkout?.shownAt];
  // A short path such as /app says nothing of the person, and is as likely to be a route of their program.
  const ofProject = patternsOf(tops.filter((path) => path && dirname(path) !== '/'));
  // The checkouts of a family's items and attempts are beside this one.
  const ofCheckouts = checkout ? [`${literally(dirname(holderOf(checkout)))}/[\\w.-]+/[\\w.-]+`] : [];
  const places: [string[], string][] = [
    [[...ofProject, ...ofCheckouts], project],
    [patternsOf([homeOf(policy)]), '$DOGGED_HOME'],
    [patternsOf([env.HOME, homedir()]), '~'],
  ];
  const replacements = places
    .filter(([patterns]) => patterns.length > 0)
    .map(([patterns, name]) => ({
      pattern: new RegExp(`(?:file://|(?<![\\w./~]))(?:${patterns.join('|')})(?![\\w-]|\\.\\w)(/(?=[\\w.]))?`, 'g'),
      name,
    }));
  return (text) =>
    replacements.reduce(
      (all, { pattern, name }) =>
        all.replace(pattern, (_path, slash = '') => (name === '.' && slash ? '' : name + slash)),
      text,
    );
}
