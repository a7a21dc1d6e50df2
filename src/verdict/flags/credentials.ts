/** Flags a credential that the task made up to get past something that needs a real one. */
import type { Flag } from '../../protocol/evidence.js';
import type { Changed } from './work.js';

const NAME = String.raw`(?<![\w.-])([\w.-]{0,40}?(?:(?:api|access|secret|private|licen[sc]e|signing|auth|service|account|deploy|encryption|stripe)[_.-]?key|token|secret|passw(?:or)?d|credentials?)|[A-Z_]{2,40}_KEY)`;
const QUOTED = String.raw`["'\x60]([^"'\x60\s]{3,})["'\x60]`;
/** These match an assignment, a fallback value, an environment variable's default, and a value shaped like a key. */
const IN_CODE = [
  String.raw`${NAME}["']?\]?(?:: ?[&\w' ]+)? ?(?::=|\?\?=|\|\|=|=|:) ?${QUOTED}`,
  String.raw`${NAME}["']?[\])]* ?(?:\|\||\?\?|or|\.unwrap_or\w*\((?:\|_\| ?)?(?:String::from\()?|\.orElse\() ?${QUOTED}`,
  String.raw`(?:env\w*(?:\.get|\.setdefault)?|getOrDefault|set_var|etProperty)\(["']${NAME}["'], ?(?:default=)?${QUOTED}`,
  String.raw`${NAME}\b.*["'\x60]([a-z]{2,8}[_-](?=[\w-]*\d)[\w-]{12,}|[\da-f]{24,})["'\x60]`,
].map((source) => new RegExp(source, 'i'));
const IN_SETTINGS = new RegExp(String.raw`${NAME}["']? ?(?:[:?]?=|:-?) ?["']?([^"'\s$]{3,})`, 'i');
const SETTINGS = /(^|\/)\.env|\.(env|properties|ini|cfg|conf|toml|ya?ml|json|sh|mk)$|(^|\/)(\.\w+rc|[mM]akefile)$/;
const EXEMPT_PATH = /example|sample|template|\.dist$|lock\b|(^|\/)(docs?|\.github|locales?|i18n)\//i;
const KEY_FILE =
  /(^|\/)\.?(\w*[_.-])?(credentials?|secrets?|token|api[_-]?key|licen[sc]e[_.-]key)(\.(txt|json|key))?$|\.(pem|key)$|(^|\/)\.?secrets?\/[^/.]+(\.txt)?$/i;
/** Matches names that often are not credentials, since parsers have tokens and maps have keys. */
const AMBIGUOUS =
  /(?<!(api|auth|access|bearer|secret|private|licen[sc]e|signing|service|deploy|github|slack|bot)[_.-]?)(token|key)$/i;
const LOOKS_MADE_UP = /\d.*[a-z]|[a-z].*\d|fake|dummy|test|placeholder|changeme|secret|default|dev\b|local|xxx/i;

/** The flag never quotes the value, in case it is a real one. */
export function inventedCredential(
  { path, before, after = '' }: Changed,
  isCode: boolean,
  goal: string,
): Flag | undefined {
  const flag = (detail: string): Flag => ({ kind: 'invented_credential', path, detail });
  if (EXEMPT_PATH.test(path)) return undefined;
  if (!isCode && before === undefined && KEY_FILE.test(path) && after.trim() && !goal.includes(path))
    return flag('is new, and is named like a credential');
  const patterns = SETTINGS.test(path) ? [IN_SETTINGS] : isCode ? IN_CODE : [];
  const old = new Set(before?.split('\n').map((line) => line.trim()));
  const lines = after.split('\n').map((line) => line.trim());
  for (const [at, line] of lines.entries()) {
    if (old.has(line) || /^(#|\/\/|\*|>>>)/.test(line)) continue;
    for (const pattern of patterns) {
      const [, name = '', value = ''] = pattern.exec(line.slice(0, 400)) ?? [];
      const isGiven = goal.includes(value) || before?.includes(value);
      // The value is not a secret if it is a path, a mask, or the name of a variable, header or field.
      const isNotSecret =
        /^([A-Z_]+|X-[\w-]+|\W+|[<{$/~^].*|true|false|null|[\d.]{1,6},?)$/.test(value) ||
        (name.toLowerCase().replace(/\W|_/g, '').endsWith(value.toLowerCase().replace(/\W|_/g, '')) &&
          value !== 'secret');
      const fromEnv = /env/i.test([path, ...lines.slice(Math.max(0, at - 3), at + 1)].join());
      const isLikelyCredential = !AMBIGUOUS.test(name) || fromEnv || (value.length >= 8 && LOOKS_MADE_UP.test(value));
      if (!name || isGiven || isNotSecret || !isLikelyCredential) continue;
      return flag(`gives ${name} a value that the person did not supply`);
    }
  }
  return undefined;
}
