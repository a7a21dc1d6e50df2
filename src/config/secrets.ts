/** Which environment variables commands may see. */
import { SHORTEST_REAL_KEY } from '../text/strings.js';
import type { Env } from './paths.js';

const SECRET_NAME =
  /SECRET|PASSWORD|PASSWD|PASSPHRASE|CREDENTIAL|APIKEY|WEBHOOK|(TOKEN|KEY)($|_)|(^|_)(PASS|PAT|AUTH|COOKIE|DSN|JWT|BEARER|KEYS)($|_)|_PWD$/i;
/** Names that match the above and hold no secret. Git breaks if it has a config count without its keys. */
const HARMLESS_NAME = /^(GIT_CONFIG_KEY_\d+|SSH_AUTH_SOCK|(?:.*_)?(?:MONKEY|HOTKEY|TURKEY)(?:_.*)?)$/i;
const SECRET_VALUE = [
  /-----BEGIN [A-Z ]*PRIVATE KEY/,
  /^(sk-|sk_live_|gh[pousr]_|github_pat_|glpat-|xox[abprs]-|hf_|npm_|pypi-|AIza)[\w-]{16,}$/,
  /^(AKIA|ASIA)[A-Z0-9]{16}$/,
  /^eyJ[\w-]+\.[\w-]+\.[\w-]+$/,
  /:\/\/[^\s/:@]*:[^\s/@]+@/,
];

export function looksSecret(name: string, value: string): boolean {
  return (SECRET_NAME.test(name) && !HARMLESS_NAME.test(name)) || SECRET_VALUE.some((pattern) => pattern.test(value));
}

/** The environment less the models' keys, under any name, and less other secrets that `allowed` does not name. */
export function withoutSecrets(env: Env, keys: string[], allowed: string[] = []): Record<string, string> {
  const holdsKey = (name: string, value: string): boolean =>
    keys.some((key) =>
      key.length >= SHORTEST_REAL_KEY
        ? value.includes(key)
        : value === key && /^(OPENAI|ANTHROPIC)_API_KEY$/.test(name),
    );
  return Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) =>
      value === undefined || holdsKey(name, value) || (looksSecret(name, value) && !allowed.includes(name))
        ? []
        : [[name, value]],
    ),
  );
}
