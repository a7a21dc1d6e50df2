/** Decides which part of a setting's value is a secret, if any. A wrong yes hides ordinary words and holds back files. */
import { looksSecret } from './secrets.js';

const SHORTEST = 6;
const SHORTEST_WORD = 8;
const SHORTEST_LINE = 12;

/** A name like `TOKEN_TTL` or `KEY_FILE` says something about a secret, and does not hold it. */
const ABOUT_A_SECRET =
  /_(FILE|PATH|DIR|URL|URI|HOST|DOMAIN|ENDPOINT|PORT|NAME|USER(NAME)?|EMAIL|TYPE|MODE|METHOD|PROVIDER|BACKEND|DRIVER|STORE|HEADER|PREFIX|SCOPES?|ISSUER|AUDIENCE|REGION|ALG(ORITHM)?|TTL|TIMEOUT|LIFETIME|EXPIR\w+|LENGTH|ENABLED|ID)$/i;
const PUBLIC = /(^|_)(PUBLIC|PUBLISHABLE|SHA\d*|COMMIT|REVISION|VERSION|DIGEST|CHECKSUM|MODEL|IMAGE)($|_)/i;
/** Settings of all kinds have a `key` or a `token`, so outside a file of secrets only these names count. */
const SURELY_SECRET =
  /(SECRET|PASSWORD|PASSWD|PASSPHRASE|(^|_)(PASS|PWD|TOKEN)|(API|ACCESS|SECRET|PRIVATE|SIGNING|ENCRYPTION|MASTER)_?KEY|KEY_BASE)$/i;
const USUAL_WORD =
  /^(password|passw0rd|postgres(ql)?|secret|localhost|undefined|disabled|required|optional|development|production|database|username|anonymous|minioadmin|rabbitmq|not[-_ ]?(set|needed|required|used))$/i;
const PLACEHOLDER =
  /^<.*>$|^\[.*\]$|^(.)\1*$|x{6}|\*{3}|\.{3}|^(change|replace)[-_ ]?(me|this|it)|(^|[-_ ])(your|placeholder)[-_ ]|[-_ ]here$/i;
const REFERENCE = /^\$\w+$|\$\{[^}]*\}|\$\(|^`|\{\{.*\}\}|^%\w+%$|^(op|vault):\/\//;
const PATH = /^(~|\.{0,2})\/[\w./@ -]*$|^[A-Z]:\\|^[\w./-]+\.(pem|key|crt|json|p12|jks|txt|ya?ml|db|sqlite3?)$/i;
const ADDRESS = /^[\w.-]+:\d{2,5}$|^\d+(\.\d+){3}$/;
const URL_START = /\b[a-z][\w+.:-]{0,30}:\/\//i;
const NAMED_PART = /(?:^|[?&;\s])-{0,2}([\w.-]{1,40})=([^&;\s]+)/g;

const inSnakeCase = (name: string): string => name.replace(/([a-z\d])([A-Z])/g, '$1_$2').replace(/\W+/g, '_');

/** Whether a program made it up. Words, versions and dates seldom go back and forth between digits, capitals and small letters. */
function isRandom(value: string): boolean {
  if (/^[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}$/i.test(value)) return true;
  const words = value.match(/[A-Za-z\d+]{12,}/g) ?? [];
  return words.some((word) => {
    const runs = word.match(/\d+|[A-Z]?[a-z]+|[A-Z]/g)?.length ?? 0;
    return /\d/.test(word) ? runs >= 5 : word !== word.toUpperCase() && runs >= word.length / 2.5;
  });
}

/** Whether a value that is given as a secret is worth hiding. */
function isWorthHiding(value: string): boolean {
  const isPlain = /^([a-z]+|[\d.]+\w{0,2})$/i.test(value);
  if (value.length < (isPlain ? SHORTEST_WORD : SHORTEST) || REFERENCE.test(value)) return false;
  if (PATH.test(value)) return isRandom(value.slice(value.lastIndexOf('/') + 1)) && !value.includes('.');
  return isRandom(value) || ![USUAL_WORD, PLACEHOLDER, ADDRESS].some((pattern) => pattern.test(value));
}

function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

/** The host of an address is no secret. Its password is, and so is a token in the place of a user or in its path. */
function secretsOfUrl(url: string, isSecretName: boolean): string[] {
  const [, user = '', password = ''] = /:\/\/([^\s/:@]*)(?::(\S*))?@/.exec(url) ?? [];
  const path = url.replace(/^.*?:\/\/(\S*@)?[^/]*/, '').split(/[/?&=#]/);
  const tokens = [user, ...(isSecretName || /hook/i.test(url) ? path : [])].filter(isRandom);
  return [password, decoded(password), ...tokens];
}

/**
 * `trust` says what is known of the place. A `given` value is a secret whatever its name. In a file of `secrets`, its name or
 * its look may make it one. In a file of `settings`, only a plain name or a well-known form does.
 */
export function secretsInValue(given: string, value: string, trust: 'given' | 'secrets' | 'settings'): string[] {
  const name = inSnakeCase(given);
  const hasSecretName =
    trust === 'settings' ? SURELY_SECRET.test(name) : looksSecret(name, '') || /SALT|PEPPER/i.test(name);
  const isNamed = trust === 'given' || (hasSecretName && !ABOUT_A_SECRET.test(name) && !PUBLIC.test(name));
  const lines = value.split(/\r?\n|(?:\\r)?\\n/).map((line) => line.trim());
  // Each line is masked by itself, since tools number, indent and escape lines.
  if (lines.length > 1 && (value.includes('\n') || value.includes('-----BEGIN '))) {
    if (/-----BEGIN (CERTIFICATE|PUBLIC)/.test(value) && !value.includes('PRIVATE KEY')) return [];
    const isWhollySecret = isNamed || value.includes('PRIVATE KEY');
    const isSecretLine = (line: string): boolean =>
      isWhollySecret ? line.length >= SHORTEST_LINE || isWorthHiding(line) : isRandom(line) && !/[=:]./.test(line);
    return lines.filter((line) => !line.includes('-----') && isSecretLine(line));
  }
  const isUrl = URL_START.test(value);
  const parts = [...value.matchAll(NAMED_PART)].flatMap(([, key = '', part = '']) =>
    looksSecret(inSnakeCase(key), '') || /^(pwd|sig)$/i.test(key) ? [part, decoded(part)] : [],
  );
  const fallback = /^\$\{\w+:?[-=](.+)\}$/.exec(value)?.[1];
  const bare = (fallback ?? value).replace(/^(Bearer|Basic|token) +/i, '');
  const isProse = trust === 'settings' && (/\s/.test(bare) || /^[a-z_.-]+$/i.test(bare));
  const isByLook = looksSecret('', bare) || (trust === 'secrets' && isRandom(bare) && !PUBLIC.test(name));
  const isWhole = isNamed ? !isProse : isByLook && parts.length === 0;
  const found = isUrl ? secretsOfUrl(value, hasSecretName || trust === 'given') : isWhole ? [bare] : [];
  return [...new Set([...found, ...parts])].filter(isWorthHiding);
}
