/** Sets variables so that no program waits for a person, or fails only because nobody confirmed a default. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { Env } from '../../config/paths.js';

/** These override the person's own values, which are meant for a terminal. */
const NO_TERMINAL = {
  PAGER: 'cat',
  GIT_PAGER: 'cat',
  GH_PAGER: 'cat',
  MANPAGER: 'cat',
  AWS_PAGER: '',
  EDITOR: 'false',
  VISUAL: 'false',
  // Git proposes a message or a list of steps, and `true` accepts it as it is. An empty message still fails.
  GIT_EDITOR: 'true',
  GIT_SEQUENCE_EDITOR: 'true',
  GIT_MERGE_AUTOEDIT: 'no',
  GIT_TERMINAL_PROMPT: '0',
  GCM_INTERACTIVE: 'never',
  SSH_ASKPASS_REQUIRE: 'never',
  DEBIAN_FRONTEND: 'noninteractive',
  PYTHONUNBUFFERED: '1',
  TERM: 'dumb',
};

/** The person's own values override these. `CI=true` is not among them, since it changes what test runners do. */
const TAKE_THE_DEFAULT = {
  COREPACK_ENABLE_DOWNLOAD_PROMPT: '0',
  npm_config_update_notifier: 'false',
  PIP_YES: '1',
  CONDA_ALWAYS_YES: 'true',
  COMPOSER_NO_INTERACTION: '1',
  GH_PROMPT_DISABLED: '1',
  TF_INPUT: '0',
  MAVEN_ARGS: '--batch-mode',
};

export function unattended(env: Env, script: string, workspace: string): Env {
  // npm warns of each setting that it does not know, so pnpm's setting is given only where pnpm is used.
  const usesPnpm = /\bpnpm\b/.test(script) || existsSync(join(workspace, 'pnpm-lock.yaml'));
  return {
    ...TAKE_THE_DEFAULT,
    ...(usesPnpm && { npm_config_confirm_modules_purge: 'false' }),
    ...(/\bnpm (init|create)\b/.test(script) && { npm_config_yes: 'true' }),
    ...env,
    ...NO_TERMINAL,
  };
}
