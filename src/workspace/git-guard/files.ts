/** Finds the files of a repository that can make git run a program. */
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { lstatOrNothing } from '../../os/files.js';
import { realOrNothing } from '../../os/paths.js';

const MAX_FILE_BYTES = 32 * 2 ** 20;
/** These prefixes stand in for the content of a link, and of a file that is too large or not a regular file. */
export const LINK = '\0link ';
export const UNREAD = '\0other ';

function namesIn(folder: string): string[] {
  try {
    return realOrNothing(folder) === folder ? fs.readdirSync(folder) : [];
  } catch {
    return [];
  }
}

/** Gives a file's content. A link is never followed, and is represented by the path that it points to. */
export function contentOf(path: string): Buffer | undefined {
  const stats = lstatOrNothing(path);
  if (stats?.isSymbolicLink()) return Buffer.from(`${LINK}${fs.readlinkSync(path)}`);
  if (!stats || stats.isDirectory()) return undefined;
  if (!stats.isFile() || stats.size > MAX_FILE_BYTES) return Buffer.from(`${UNREAD}${stats.size}`);
  const fd = fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK);
  try {
    return fs.readFileSync(fd);
  } finally {
    fs.closeSync(fd);
  }
}

/**
 * Lists the files of a git folder that say what to run or where to look for it,
 * including those of its worktrees and submodules.
 */
export function guardedIn(folder: string, depth = 0): string[] {
  const names = depth < 8 ? namesIn(folder) : [];
  const below = (name: string): string[] =>
    names.includes(name) ? namesIn(join(folder, name)).map((each) => join(folder, name, each)) : [];
  // A submodule's name may contain slashes, so a folder with no HEAD may have git folders deeper down.
  if (depth > 0 && !names.includes('HEAD')) return names.flatMap((name) => guardedIn(join(folder, name), depth + 1));
  return [
    ...['config', 'config.worktree', 'commondir', 'hooks', 'modules', 'worktrees']
      .filter((name) => names.includes(name))
      .map((name) => join(folder, name)),
    ...below('hooks').filter((path) => !path.endsWith('.sample')),
    ...[...below('worktrees'), ...below('modules')].flatMap((path) => [path, ...guardedIn(path, depth + 1)]),
  ];
}

/** Lists the `.git` of each embedded repository in the index, since `git status` runs git in those too. */
export function embeddedIn(root: string): string[] {
  try {
    const options = {
      cwd: root,
      env: { PATH: process.env.PATH },
      stdio: 'pipe',
      maxBuffer: 2 ** 28,
      timeout: 20_000,
    } as const;
    const index = execFileSync('git', ['-c', 'core.fsmonitor=false', 'ls-files', '--stage', '-z'], options).toString();
    return [...index.matchAll(/(?:^|\0)160000 \S+ \d\t([^\0]+)/g)].map(([, path = '']) => join(root, path, '.git'));
  } catch {
    return [];
  }
}
