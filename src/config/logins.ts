/** Empties the logins in a tool's settings file and keeps the rest, whether it is INI, TOML, YAML, XML or a script. */
import { readTextStart } from './text-file.js';

const MAX_BYTES = 1024 * 1024;
const LOGIN =
  '(?:password|passwd|passphrase|secret|token|credentials?|apikey|api[-_.]key|(?:access|private|secret|signing|publish)[-_.]?key|' +
  'authident|_auth|extraheader|(?<![a-z])(?:otp|key|pass|pwd|pat)|bundle_(?!mirror)\\w+__\\w+)';
const QUOTED = `"""[^]*?"""|'''[^]*?'''|"(?:[^"\\\\\\n]|\\\\.)*"|'[^'\\n]*'`;
/** A bare value runs to the end of its line, and on over lines that a backslash joins. */
const ASSIGNED = new RegExp(
  `(${LOGIN}["']?(?:[ \\t]*[=:](?!/)[ \\t]*|[ \\t(]+(?=["'])))(${QUOTED}|(?:[^\\n\\\\]|\\\\[^])+)`,
  'gi',
);
const ELEMENT = new RegExp(`(<([\\w.-]*${LOGIN}|httpHeaders)>)([^]*?)(?=</\\2>)`, 'gi');
const REFERENCE = /^["']?\$\{?(?:env\.)?(\w+)[^}]*\}?["']?$/;

export const urlsWithoutLogins = (text: string): string =>
  text.replace(/\b(https?|socks\w*)(\\?:\/\/)[^\s/"'<>]+@/gi, '$1$2');

/** Git's `user.signingKey` only says which key to use, while Gradle's property of that name holds the key itself. */
const isGitsKeyName = (name: string, before: string): boolean =>
  /^signingkey/i.test(name) && /^\[user\]/i.test(before.match(/(?<=^[ \t]*)\[.*/gm)?.at(-1) ?? '');

/** A value that only names a variable is kept, if the task is `given` that variable. */
export function withoutLogins(text: string, given: string[]): string {
  const isGiven = (value: string): boolean => given.includes(REFERENCE.exec(value.trim())?.[1] ?? '');
  const plain = urlsWithoutLogins(text);
  if (plain.trimStart().startsWith('<'))
    return plain.replace(ELEMENT, (all, tag: string, _name, value: string) => (isGiven(value) ? all : tag));
  // A login is emptied and not dropped, since a build may fail on a property that is missing.
  return plain.replace(ASSIGNED, (all, name: string, value: string, at: number) =>
    isGiven(value) || isGitsKeyName(name, plain.slice(0, at)) ? all : name + (/^["']/.exec(value)?.[0].repeat(2) ?? ''),
  );
}

/** Gives the version of a settings file that commands see. One that cannot be read as text is shown empty. */
export function redacted(path: string, given: string[]): { text: string; hadLogins: boolean } {
  try {
    const { text: original = '', size = 0 } = readTextStart(path, MAX_BYTES) ?? {};
    const text = withoutLogins(original, given);
    return { text, hadLogins: text !== original || size > MAX_BYTES };
  } catch {
    return { text: '', hadLogins: true };
  }
}
