/** Turns the config file's `hide` into paths, and says which of its entries hide nothing. */
import { existsSync } from 'node:fs';
import { isAbsolute, resolve } from 'node:path';
import { escapePath, globSync, isDynamicPattern } from 'tinyglobby';
import { isWithin, outermost, realOrFuture } from '../os/paths.js';
import { UsageError } from '../protocol/errors.js';
import { printable } from '../text/strings.js';
import type { Env } from './paths.js';

/** Each hidden path costs a mount whenever a sandbox starts. */
const MOST_MATCHES = 1000;
const VARIABLE = /^~(?=\/|$)|\$(\w+)|\$\{(\w+)\}/g;

interface Context {
  env: Env;
  userHome: string;
  workspace: string;
}

function matching(pattern: string, cwd: string): string[] {
  const ignore = ['**/.git/**', '**/node_modules/**'].filter((folder) => !pattern.includes(folder.slice(3, -3)));
  const options = { dot: true, absolute: true, onlyFiles: false, expandDirectories: false };
  // A search at any depth could follow a link across the whole machine.
  const followSymbolicLinks = !pattern.includes('**');
  return globSync(pattern, { ...options, cwd, ignore, followSymbolicLinks }).map((path) => resolve(path));
}

/** Gives the paths that an entry names. Those that it spells out are among them, whether or not they exist yet. */
function pathsOf(entry: string, lookUp: (name: string) => string, { userHome, workspace }: Context): string[] {
  const expanded = (written: (value: string) => string): string =>
    entry.replace(VARIABLE, (_, bare, braced) => written(lookUp(bare ?? braced ?? 'HOME'))).replace(/(?<=.)\/+$/, '');
  const path = expanded((value) => value);
  const pattern = expanded(escapePath);
  const isGlob = isDynamicPattern(entry.replace(VARIABLE, 'x'));
  const spelled = [workspace, userHome].map((folder) => resolve(folder, path));
  if (isAbsolute(path)) return [...spelled, ...(isGlob ? matching(pattern, '/') : [])];
  // As in a .gitignore, a name with no slash is looked for at any depth.
  const inWorkspace = matching(path.includes('/') ? pattern : `**/${pattern}`, workspace);
  return [...spelled, ...inWorkspace, ...(isGlob && !pattern.includes('**') ? matching(pattern, userHome) : [])];
}

export function hiddenBy(entries: string[], context: Context, warn: (warning: string) => void): string[] {
  const { env, userHome, workspace } = context;
  const lookUp = (name: string): string => (name === 'HOME' ? userHome : (env[name] ?? ''));
  return entries.flatMap((entry) => {
    const subject = `The config file's hide: ${printable(entry)}`;
    const unset = [...entry.matchAll(VARIABLE)].find(([, bare, braced]) => !lookUp(bare ?? braced ?? 'HOME'));
    if (unset) {
      warn(`${subject} hides nothing, since ${unset[0]} is not set.`);
      return [];
    }
    const named = pathsOf(entry.trim(), lookUp, context).map(realOrFuture);
    const isNeeded = (path: string): boolean => isWithin(path, workspace) || isWithin(path, userHome);
    const paths = outermost(named.filter((path) => !isNeeded(path)));
    if (paths.length > MOST_MATCHES)
      throw new UsageError(
        `${subject} matches ${paths.length} paths, and the limit is ${MOST_MATCHES}. Name their folder.`,
      );
    const needed = named.find(isNeeded);
    if (needed) warn(`${subject} cannot hide ${printable(needed)}, which holds the workspace or your home.`);
    else if (!paths.some((path) => existsSync(path)))
      warn(`${subject} hides nothing, since it matches no file or folder.`);
    return paths;
  });
}
