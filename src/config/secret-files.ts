/**
 * Says which files may hold secrets, and reads the secrets out of one.
 * No parser of one format would do: programs disagree on `#` and quotes in a `.env`, and a value that is commented out still counts.
 */
import { basename } from 'node:path';
import { secretsInValue } from './secret-values.js';
import { readTextStart } from './text-file.js';

const MAX_BYTES = 256 * 1024;
const MOST_SECRETS = 500;
/** A private key is the longest thing that is a secret. Anything longer is data. */
const LONGEST_VALUE = 16_000;

const ENV_FILE = /^\.(env|envrc|flaskenv|secrets?|dev\.vars)([._-].*)?$|\.env(\.local)?$|^env\.(sh|local|list)$/i;
const KEY_FILE =
  /\.(pem|key|token|secret|p8)$|^id_(rsa|ecdsa|ed25519)$|^\.?(\w+[_-])?(token|password|api[_-]?key)(\.txt)?$/i;
const LOGIN_FILE = /^\.(npmrc|pypirc|netrc|pgpass|git-credentials|my\.cnf)$|\.tfvars(\.json)?$/;
const SETTINGS_FILE = /\.(json[c5]?|ya?ml|toml|ini|cfg|conf|cnf|properties|xml)$|^\.\w+rc$/i;
const SETTINGS_AS_CODE = /(config|settings|local|secret|credential|env|keys)[^/]*\.(py|rb|[cm]?[jt]s|php|sh|exs)$/i;
const SAYS_SECRET = /(^|[._-])(secrets?|credentials?|service[_-]?account|client_secret)([._-]|$)/i;
const IN_SECRETS_FOLDER = /(^|\/)\.?(secrets|credentials|envs)\/(\.\w+\/)?[^/]+$/;
const TEMPLATE = /[._-](example|sample|template|dist|defaults)(\.\w+)?$/i;

/**
 * A file of `secrets` is named for them, and a file of `settings` may have a password among much else.
 * A `template` shows the values that are meant to be shared.
 */
export type SecretFileKind = 'secrets' | 'settings' | 'template';

export interface Found {
  name: string;
  value: string;
}

export function kindOfFile(path: string): SecretFileKind | undefined {
  const name = basename(path);
  if (TEMPLATE.test(name)) return ENV_FILE.test(name) ? 'template' : undefined;
  const isSettings = SETTINGS_FILE.test(name) || SETTINGS_AS_CODE.test(name);
  const isPlain = /^\.?[^.]+(\.txt)?$/.test(name);
  const isNamed = [ENV_FILE, KEY_FILE, LOGIN_FILE].some((pattern) => pattern.test(name));
  const isAmongSecrets = IN_SECRETS_FOLDER.test(path) && (isSettings || isPlain);
  if (isNamed || isAmongSecrets || (SAYS_SECRET.test(name) && (isSettings || isPlain))) return 'secrets';
  return isSettings ? 'settings' : undefined;
}

export const isCodeFile = (path: string): boolean => SETTINGS_AS_CODE.test(basename(path)) && !path.endsWith('.sh');

/** By custom, these files are never committed, whether or not git has been told so. */
export const isPersonal = (path: string): boolean => /^\.env(rc)?$|^\.env.*\.local$/.test(basename(path));

const NAME = String.raw`(?<![\w.-])([A-Za-z_][\w.-]{0,80})`;
const QUOTED = String.raw`"((?:[^"\\]|\\[^])*)"|'([^']*)'|\x60([^\x60]*)\x60`;
/** A bare value runs to the end of its line, or to the next assignment there. A number in JSON is passed over. */
const BARE = String.raw`(?!(?:[\d.-]+|true|false|null)\s*[,}\]])([^\s{[]\S*(?= +\w+=|;? +(?:&& +)?export )|[^\s{[].*)`;
const ASSIGNMENT = new RegExp(
  String.raw`${NAME}["'\]]{0,2}[ \t]*(?:=>|[:?]?=|:(?=[ \t"'])|(?<=['"]),)[ \t]*(?:${QUOTED}|[|>][+-]?\n((?:[ \t]+.*\n?)+)|${BARE})`,
  'g',
);
const OTHER_FORMS = [
  /<([\w.-]{1,80})>([^<\n]+)<\//g,
  /(?:^|\s)(password)[ \t]+([^\s=:]\S*)/g,
  /^(?:set(?:env)?)(?: -\w+)* (\w+) +["']?([^"'\n]+)/gm,
];
const PRIVATE_KEY = /-----BEGIN [A-Z ]*PRIVATE KEY.*?-----END/gs;

/** Gives each thing that a program could take a bare value for. A comment may follow it, with or without a space. */
function readingsOf(rest: string): string[] {
  const value = rest.replace(/\s+#.*/, '').trim();
  const uncommented = value.replace(/#.*/, '');
  return [value, uncommented, uncommented.replace(/^["']|[;,"']$/g, '')];
}

function* assignmentsIn(text: string, isCode: boolean): Generator<Found> {
  for (const [, name = '', double, single, backticks, block, bare] of text.matchAll(ASSIGNMENT)) {
    const quoted = double ?? single ?? backticks ?? block;
    const values = quoted !== undefined ? [quoted] : isCode ? [] : readingsOf(bare ?? '');
    if (double && !double.includes('\\n')) values.push(double.replace(/\\(["\\$`/])/g, '$1'));
    for (const value of new Set(values)) if (value.length <= LONGEST_VALUE) yield { name, value };
    // A value may itself be settings, as JSON is. And a quote that is never closed takes in the lines below it.
    if (quoted && /\n.*=|":/.test(quoted)) yield* assignmentsIn(quoted.replaceAll('\\"', '"'), isCode);
  }
  for (const form of OTHER_FORMS) for (const [, name = '', value = ''] of text.matchAll(form)) yield { name, value };
}

export function secretsInText(path: string, text: string): Found[] {
  const file = basename(path);
  const trust = kindOfFile(path) === 'settings' ? 'settings' : 'secrets';
  const isCode = isCodeFile(file) && !ENV_FILE.test(file);
  const found = [...assignmentsIn(text, isCode)].flatMap(({ name, value }) =>
    secretsInValue(name, value, trust).map((secret) => ({ name, value: secret })),
  );
  // Some files have no names in them, only a key, a token or a login on each line.
  const lines = text.split('\n').map((line) => line.trim());
  const isOneValue = trust === 'secrets' && !ENV_FILE.test(file) && /^[^\s=]+=*$/.test(text.trim());
  const unnamed = [
    ...(text.match(PRIVATE_KEY) ?? []),
    ...(isOneValue ? [text.trim()] : []),
    ...(file === '.git-credentials' ? lines : []),
  ];
  const values = file === '.pgpass' ? lines.map((line) => line.split(':').slice(4).join(':')) : unnamed;
  const whole = values.flatMap((value) => secretsInValue(file, value, 'given')).map((value) => ({ name: file, value }));
  const firsts = new Map([...found, ...whole].toReversed().map((each) => [each.value, each]));
  return [...found, ...whole].filter((each) => firsts.get(each.value) === each).slice(0, MOST_SECRETS);
}

/** A file that cannot be read as text has none. */
export function secretsInFile(path: string): Found[] {
  try {
    return secretsInText(path, readTextStart(path, MAX_BYTES)?.text ?? '');
  } catch {
    return [];
  }
}
