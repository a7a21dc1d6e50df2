/** A new checkout's submodules, which git leaves empty. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Env } from '../config/paths.js';
import { realOrNothing } from '../os/paths.js';
import { oneLine } from '../text/strings.js';
import { theirGit as git } from './git.js';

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

/** Each comes from the person's own checkout of it, which needs no network or login, and has commits that were never pushed. */
export async function addSubmodules(theirs: string, ours: string, env: Env): Promise<string[]> {
  const warnings: string[] = [];
  for (const { name, path } of await submodulesOf(ours, env)) {
    const source = join(theirs, path);
    const isThere = existsSync(join(source, '.git'));
    const local = [
      'protocol.file.allow',
      'always',
      `submodule.${name}.url`,
      source,
      `submodule.${name}.active`,
      'true',
    ];
    const update = (given: Env): ReturnType<typeof git> =>
      git(ours, { ...given, GIT_TERMINAL_PROMPT: '0' }, 'submodule', '--quiet', 'update', '--init', '--', path);
    const copied = isThere && !(await update(withSettings(env, local))).failure;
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

/** `pairs` is each key followed by its value. */
function withSettings(env: Env, pairs: string[]): Env {
  const first = Number(env.GIT_CONFIG_COUNT ?? 0);
  const numbered = pairs.map((text, index) => [
    `GIT_CONFIG_${index % 2 ? 'VALUE' : 'KEY'}_${first + (index >> 1)}`,
    text,
  ]);
  return { ...env, ...Object.fromEntries(numbered), GIT_CONFIG_COUNT: `${first + pairs.length / 2}` };
}

/** Their repositories go with the worktree, so a file or a commit that only they hold must keep it. */
export async function submodulesHoldWork(theirs: string, ours: string, env: Env): Promise<boolean> {
  const onlyHere = `git status --porcelain --ignored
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
    onlyHere,
  );
  return said !== '' || failure !== undefined;
}
