/**
 * This module finds a sandbox that works here.
 * Without one, nothing runs unless a person has allowed it to run unconfined.
 */

import { existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { cacheFolder, type Env, type Home } from '../config/paths.js';
import type { TaskSettings } from '../config/task-settings.js';
import { ensureProgram, findProgram, PROGRAMS } from '../engine/install/programs.js';
import { BACKENDS } from '../exec/sandbox/backends.js';
import { replaceFile } from '../os/files.js';
import { messageOf, UsageError } from '../protocol/errors.js';
import { oneLine } from '../text/strings.js';

export interface SandboxSearch {
  env: Env;
  progress?(line: string): void;
  /** This is called if no sandbox works. A yes is remembered for the home. */
  allowUnconfined?(why: string, cure?: string): Promise<boolean>;
}

export type NoSandbox = { why: string; cure?: string | undefined };

export async function workingSandbox(
  { env, progress }: SandboxSearch,
  install = true,
): Promise<{ backend: string; path: string } | NoSandbox> {
  let none: NoSandbox = { why: 'there is one only for Linux and macOS' };
  const find = async (program: 'bwrap'): Promise<string | undefined> => {
    const lookup = { cache: cacheFolder(env), env, configured: env[PROGRAMS[program].setting], progress };
    return install ? ensureProgram(program, lookup) : findProgram(program, lookup);
  };
  for (const { name, program, prove, cure } of BACKENDS.filter(({ platform }) => platform === process.platform)) {
    let path = '';
    try {
      const found = program === 'bwrap' ? await find(program) : program;
      if (!found) throw new Error(`${name} is not installed yet; the first task installs it if it can`);
      path = realpathSync(found);
      await prove(path);
      return { backend: name, path };
    } catch (error) {
      const { stderr } = error as { stderr?: string };
      none = stderr
        ? { why: `${name} does not work here: ${oneLine(stderr, 300)}`, cure: cure?.(stderr, path) }
        : { why: messageOf(error).replace(/\.$/, '') };
    }
  }
  return none;
}

export const mayRunUnconfined = (home: Home): boolean => existsSync(join(home.path, 'unconfined.json'));

/** Returns the settings with a working sandbox, or else with the sandbox off and a warning that says so. */
export async function confined(settings: TaskSettings, home: Home, search: SandboxSearch): Promise<TaskSettings> {
  const { policy, warnings } = settings;
  if (policy.mode === 'off') return settings;
  const found = await workingSandbox(search);
  if ('path' in found) return { ...settings, policy: { ...policy, backend: found.backend, bwrap: found.path } };

  // Permission to run unconfined covers only the default policy. A stricter one, such as read-only, is never dropped.
  const isDefaultPolicy = policy.mode === 'workspace' && policy.network;
  const cure = found.cure ? `\n${found.cure}` : '';
  if (!isDefaultPolicy || !(mayRunUnconfined(home) || (await search.allowUnconfined?.(found.why, found.cure)))) {
    throw new UsageError(
      `No sandbox can be had: ${found.why}.${cure}\nTo run the model's commands with all your rights, give --sandbox off.`,
    );
  }
  replaceFile(join(home.path, 'unconfined.json'), JSON.stringify({ version: 1, why: found.why }));
  return {
    ...settings,
    policy: { ...policy, mode: 'off', bwrap: undefined },
    warnings: [...warnings, `Commands run with no sandbox: ${found.why}.${cure}`],
  };
}
