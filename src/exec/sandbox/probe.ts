/** Whether a sandbox can be had here. If not, nothing runs unconfined unless a person has said that it may. */
import { execFile } from 'node:child_process';
import { existsSync, realpathSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { cacheFolder, type Env, type Home } from '../../config/paths.js';
import type { TaskSettings } from '../../config/task-settings.js';
import { ensureProgram, findProgram } from '../../engine/install/programs.js';
import { replaceFile } from '../../os/files.js';
import { messageOf, UsageError } from '../../protocol/errors.js';
import { oneLine } from '../../text/strings.js';
import { ISOLATION } from './mounts.js';

export interface SandboxSearch {
  env: Env;
  progress?(line: string): void;
  /** Asked once for a home, where no sandbox can be had. */
  allowUnconfined?(why: string): Promise<boolean>;
}

export async function workingBubblewrap(
  { env, progress }: SandboxSearch,
  install = true,
): Promise<{ bwrap: string } | { why: string }> {
  if (process.platform !== 'linux') return { why: 'the sandbox is bubblewrap, which needs Linux' };
  const lookup = { cache: cacheFolder(env), env, configured: env.DOGGED_BWRAP_BIN, progress };
  try {
    const found = install ? await ensureProgram('bwrap', lookup) : findProgram('bwrap', lookup);
    if (!found) return { why: 'bubblewrap is not installed yet; the first task installs it if it can' };
    const bwrap = realpathSync(found);
    await promisify(execFile)(
      bwrap,
      [...ISOLATION, '--ro-bind', '/', '/', '--dev', '/dev', '--proc', '/proc', '/bin/sh', '-c', ':'],
      { timeout: 20_000 },
    );
    return { bwrap };
  } catch (error) {
    const { stderr } = error as { stderr?: string };
    return {
      why: stderr ? `bubblewrap does not work here: ${oneLine(stderr, 300)}` : messageOf(error).replace(/\.$/, ''),
    };
  }
}

export const mayRunUnconfined = (home: Home): boolean => existsSync(join(home.path, 'unconfined.json'));

/** The settings with bubblewrap found, or with the sandbox off and a warning that says so. */
export async function confined(settings: TaskSettings, home: Home, search: SandboxSearch): Promise<TaskSettings> {
  const { policy, warnings } = settings;
  if (policy.mode === 'off') return settings;
  const found = await workingBubblewrap(search);
  if ('bwrap' in found) return { ...settings, policy: { ...policy, bwrap: found.bwrap } };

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
