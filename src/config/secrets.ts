/** Decides which environment variables commands may see. */
import { urlsWithoutLogins } from './logins.js';
import type { Env } from './paths.js';

/** A shorter key is a placeholder for a local server. It may be an ordinary word, so it is not removed from text. */
export const MIN_REAL_KEY_LENGTH = 12;

const SECRET_NAME =
  /SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|APIKEY|WEBHOOK|(TOKEN|KEY)($|_)|(^|_)(PASS|PAT|AUTH|COOKIE|DSN|JWT|BEARER|KEYS)($|_)|_PWD$/i;
/** These names match `SECRET_NAME` but hold no secret. Git breaks if it has a config count without its keys. */
const HARMLESS_NAME = /^(GIT_CONFIG_KEY_\d+|SSH_AUTH_SOCK|(?:.*_)?(?:MONKEY|HOTKEY|TURKEY)(?:_.*)?)$/i;
const SECRET_VALUE = [
  /-----BEGIN [A-Z ]*PRIVATE KEY/,
  /^(sk-|sk_live_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hf_|npm_|pypi-|AIza)[\w-]{16,}$/,
  /gh[pousr]_[A-Za-z\d]{36}|github_pat_\w{36}/,
  /\bAuthorization: *(Basic|Bearer|token) \S/i,
  /^(AKIA|ASIA)[A-Z0-9]{16}$/,
  /^eyJ[\w-]+\.[\w-]+\.[\w-]+$/,
  /:\/\/[^\s/:@]*:[^\s/@]+@/,
];

export function looksSecret(name: string, value: string): boolean {
  return (SECRET_NAME.test(name) && !HARMLESS_NAME.test(name)) || SECRET_VALUE.some((pattern) => pattern.test(value));
}

const KEY_VARIABLES = ['OPENAI_API_KEY', 'ANTHROPIC_API_KEY', 'ANTHROPIC_AUTH_TOKEN'];

export const modelKeysIn = (env: Env): string[] => KEY_VARIABLES.flatMap((name) => env[name] || []);

/** Removes the models' keys, under any name, and every other secret that `allowed` does not name. */
export function withoutSecrets(env: Env, keys: string[], allowed: string[] = []): Record<string, string> {
  const holdsKey = (name: string, value: string): boolean =>
    keys.some((key) =>
      key.length >= MIN_REAL_KEY_LENGTH ? value.includes(key) : value === key && KEY_VARIABLES.includes(name),
    );
  const kept = Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) =>
      value === undefined || holdsKey(name, value) || (looksSecret(name, value) && !allowed.includes(name))
        ? []
        : [[name, value]],
    ),
  );
  return withWholeGitSettings(kept);
}

/**
 * Git refuses to run if one of its GIT_CONFIG_COUNT settings lacks a key or a value.
 * So such a setting is dropped, and the rest are renumbered.
 */
function withWholeGitSettings(env: Record<string, string>): Record<string, string> {
  const count = Number(env.GIT_CONFIG_COUNT);
  const numbers = Object.keys(env)
    .flatMap((name) => /^GIT_CONFIG_KEY_(\d+)$/.exec(name)?.[1] ?? [])
    .map(Number);
  const whole = numbers.filter((n) => n < count && `GIT_CONFIG_VALUE_${n}` in env).sort((a, b) => a - b);
  if (!(whole.length < count)) return env;
  return Object.fromEntries([
    ...Object.entries(env).filter(([name]) => !/^GIT_CONFIG_(KEY|VALUE)_\d+$/.test(name)),
    ...whole.flatMap((from, to) =>
      ['KEY', 'VALUE'].map((part) => [`GIT_CONFIG_${part}_${to}`, env[`GIT_CONFIG_${part}_${from}`]]),
    ),
    ['GIT_CONFIG_COUNT', `${whole.length}`],
  ]);
}

const ADDRESS =
  /^((HTTPS?|ALL)_PROXY|GOPROXY|(PIP|UV)_\w*(INDEX(_URL)?|FIND_LINKS)|(NPM_CONFIG|YARN|COREPACK)_\w*REGISTRY(_SERVER)?|CARGO_REGISTRIES_\w+_INDEX)$/i;

/**
 * Gives the addresses of mirrors and proxies without their logins.
 * If they were withheld whole, a tool would go to the public registry or bypass the proxy.
 */
export function addressesWithoutLogins(env: Env, allowed: string[]): Record<string, string> {
  const bare = (value: string): string => urlsWithoutLogins(value).replace(/^[^\s/]+@/, '');
  return Object.fromEntries(
    Object.entries(env).flatMap(([name, value = '']) =>
      ADDRESS.test(name) && !allowed.includes(name) && bare(value) !== value ? [[name, bare(value)]] : [],
    ),
  );
}

/**
 * Names the withheld variables that hold git's settings. Git reads them by itself, so no command would mention them.
 */
export function withheldGitSettings(env: Env, allowed: string[]): string[] {
  return Object.entries(env).flatMap(([name, value = '']) =>
    /^GIT_CONFIG_(KEY_\d+|VALUE_\d+|PARAMETERS)$/.test(name) && looksSecret(name, value) && !allowed.includes(name)
      ? name
      : [],
  );
}
