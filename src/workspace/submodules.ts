/** Fills a new checkout's submodules, which git leaves empty. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Env } from '../config/paths.js';
import { realOrNothing } from '../os/paths.js';
import { oneLine } from '../text/strings.js';
import { gitAsPerson as git } from './git.js';

export async function submodulesOf(folder: string, env: Env): Promise<{ name: string; path: string }[]> {
  if (!existsSync(join(folder, '.gitmodules'))) return [];
  const { said } = await git(
    folder,
    env,
    'config',
    '-z',
    '--file',
    '.gitmodules',
    '--get-regexp',
    '^submodule\\..*\\.path$',
  );
  return [...said.matchAll(/submodule\.(.*)\.path\n([^\0]*)/g)]
    .map(([, name = '', path = '']) => ({ name, path }))
    .filter(({ path }) => join(folder, path) !== folder && realOrNothing(join(folder, path))?.startsWith(`${folder}/`));
}

/**
 * Clones each submodule from the person's own checkout of it where possible. That needs no network or login, and has
 * the commits that they never pushed. Gives a warning for each that stays empty.
 */
export async function addSubmodules(theirs: string, ours: string, env: Env): Promise<string[]> {
  const warnings: string[] = [];
  for (const { name, path } of await submodulesOf(ours, env)) {
    const source = join(theirs, path);
    const isCheckedOut = existsSync(join(source, '.git'));
    const localSettings = [
      'protocol.file.allow',
      'always',
      `submodule.${name}.url`,
      source,
      `submodule.${name}.active`,
      'true',
    ];
    const update = (given: Env): ReturnType<typeof git> =>
      git(ours, { ...given, GIT_TERMINAL_PROMPT: '0' }, 'submodule', '--quiet', 'update', '--init', '--', path);
    const copied = isCheckedOut && !(await update(withSettings(env, localSettings))).failure;
    const { failure } = copied ? { failure: undefined } : await update(env);
    if (failure) warnings.push(`The submodule ${oneLine(path, 200)} is empty in the worktree: ${failure}`);
    else warnings.push(...(await addSubmodules(source, join(ours, path), env)));
    // A push from the copy must go where the person's goes, and not into their checkout.
    const origin = copied && (await git(source, env, 'config', 'remote.origin.url')).said;
    if (copied)
      await git(join(ours, path), env, 'remote', ...(origin ? ['set-url', 'origin', origin] : ['remove', 'origin']));
  }
  return warnings;
}

/** Adds git settings to an environment. `pairs` has each key followed by its value. */
function withSettings(env: Env, pairs: string[]): Env {
  const first = Number(env.GIT_CONFIG_COUNT ?? 0);
  const numbered = pairs.map((text, index) => [
    `GIT_CONFIG_${index % 2 ? 'VALUE' : 'KEY'}_${first + (index >> 1)}`,
    text,
  ]);
  return { ...env, ...Object.fromEntries(numbered), GIT_CONFIG_COUNT: `${first + pairs.length / 2}` };
}

/**
 * Whether a submodule has a file or a commit that the person's checkout lacks. Removing the worktree would destroy it.
 */
export async function submodulesHoldWork(theirs: string, ours: string, env: Env): Promise<boolean> {
  const listUnsavedWork = `git status --porcelain --ignored
    for commit in $(git rev-list -n 1000 --all --reflog --not --remotes); do
      (unset GIT_DIR; git -C "$THEIRS/$displaypath" cat-file -e "$commit") || echo "$commit"
    done`;
  const { said, failure } = await git(
    ours,
    { ...env, THEIRS: theirs },
    'submodule',
    '--quiet',
    'foreach',
    '--recursive',
    listUnsavedWork,
  );
  return said !== '' || failure !== undefined;
}
