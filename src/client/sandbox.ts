/** Whether a sandbox can be had here. If not, nothing runs unconfined unless a person has said that it may. */

import { execFile } from 'node:child_process';
import { existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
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
  /** Asked once for a home, where no sandbox can be had. */
  allowUnconfined?(why: string): Promise<boolean>;
}

export async function workingSandbox(
  { env, progress }: SandboxSearch,
  install = true,
): Promise<{ backend: string; path: string } | { why: string }> {
  let why = 'the sandbox is bubblewrap, which needs Linux';
  for (const { name, program, probe } of BACKENDS.filter(({ platform }) => platform === process.platform)) {
    const lookup = { cache: cacheFolder(env), env, configured: env[PROGRAMS[program].setting], progress };
    try {
      const found = install ? await ensureProgram(program, lookup) : findProgram(program, lookup);
      if (!found) throw new Error(`${name} is not installed yet; the first task installs it if it can`);
      const path = realpathSync(found);
      await promisify(execFile)(path, probe, { timeout: 20_000 });
      return { backend: name, path };
    } catch (error) {
      const { stderr } = error as { stderr?: string };
      why = stderr ? `${name} does not work here: ${oneLine(stderr, 300)}` : messageOf(error).replace(/\.$/, '');
    }
  }
  return { why };
}

export const mayRunUnconfined = (home: Home): boolean => existsSync(join(home.path, 'unconfined.json'));

/** The settings with a sandbox found, or with the sandbox off and a warning that says so. */
export async function confined(settings: TaskSettings, home: Home, search: SandboxSearch): Promise<TaskSettings> {
  const { policy, warnings } = settings;
  if (policy.mode === 'off') return settings;
  const found = await workingSandbox(search);
  if ('path' in found) return { ...settings, policy: { ...policy, backend: found.backend, bwrap: found.path } };

  // Leave to run unconfined was not leave to ignore a stricter request.
  const onlyDefault = policy.mode === 'workspace' && policy.network;
  if (!onlyDefault || !(mayRunUnconfined(home) || (await search.allowUnconfined?.(found.why)))) {
    throw new UsageError(
      `No sandbox can be had: ${found.why}.\nTo run the model's commands with all your rights, give --sandbox off.`,
    );
  }
  replaceFile(join(home.path, 'unconfined.json'), JSON.stringify({ version: 1, why: found.why }));
  return {
    ...settings,
    policy: { ...policy, mode: 'off', bwrap: undefined },
    warnings: [...warnings, `Commands run with no sandbox: ${found.why}.`],
  };
}
