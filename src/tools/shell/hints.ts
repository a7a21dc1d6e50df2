/** Explains failures that a command cannot explain itself: it lacked a secret, a grant or a person at the keyboard. */
import { existsSync } from 'node:fs';
import { howToAllow } from '../../config/allowing.js';
import type { TaskSettings } from '../../config/task-settings.js';
import { removeEmptiedLayers } from '../../exec/sandbox/checkout.js';
import { type Denial, denialsOf, type Ran } from '../../exec/sandbox/denials.js';
import type { Confinement } from '../../protocol/sandbox.js';
import { printable } from '../../text/strings.js';

const NO_LOGIN =
  /\b(E?40[137]|ENEEDAUTH)\b|unauthori[sz]ed|authentication (required|failed)|could not read (Username|Password)|not logged in|auth login|(no|locate|missing|invalid) (credentials|token)|no token found|User for \S+:|Failed to replace env/i;
const WANTED_TERMINAL =
  /[[(]y(es)?\/no?[^\s]*[\])]|EOF when reading a line|(not|no|without) a? ?(tty|terminal)|\/dev\/tty|ioctl for device/i;

/** Which logins a tool looks for: the names of its variables, and its files in the home. */
const LOGINS: [tool: RegExp, variables: RegExp, files: string][] = [
  [/\b(p?np[mx]|yarn|bun)\b/, /NPM|YARN|NODE_AUTH/, '.npmrc .yarnrc .yarnrc.yml .config/pnpm/rc .bunfig.toml'],
  [/\b(pip3?|uv|poetry|twine)\b/, /PIP_|UV_|PYPI|TWINE|POETRY/, '.netrc .pypirc pip.conf uv.toml pypoetry/auth.toml'],
  [/\bgo\b/, /^GO(PROXY|AUTH)/, '.netrc go/env'],
  [/\bcargo\b/, /CARGO/, 'credentials.toml .cargo/config.toml'],
  [/\bmvnw?\b/, /MAVEN|NEXUS|ARTIFACTORY/, 'settings.xml settings-security.xml'],
  [/\bgradlew?\b/, /GRADLE|NEXUS|ARTIFACTORY/, 'gradle.properties init.gradle'],
  [/\bgh\b/, /^(GH|GITHUB)_/, '.config/gh'],
  [/\bgit\b/, /^GIT_CONFIG/, '.git-credentials .gitconfig .netrc'],
  [/\b(aws|boto3?)\b/, /^AWS_/, '.aws'],
  [/\bdocker\b/, /^DOCKER/, '.docker'],
  [/proxy/i, /_PROXY$/, ''],
];

function withheldFrom({ script, output, failed }: Ran, { withheld, policy }: TaskSettings): Denial[] {
  const word = (name: string, before = '\\b'): RegExp => new RegExp(`${before}${name.replace(/\W/g, '.')}\\b`);
  const isWanted = (name: string): boolean =>
    (script.includes(name) && word(name, `(\\$\\{?|printenv |["'])`).test(script)) ||
    (failed && output.includes(name) && word(name).test(output));
  const named = withheld.filter(isWanted).map((name) => ({
    why: `${name} looks like a secret, so commands do not get it`,
    flags: ['--env', name],
  }));
  if (named.length > 0 || !failed || !NO_LOGIN.test(output)) return named;
  const tools = LOGINS.filter(([tool]) => tool.test(script) || tool.test(output));
  const variables = withheld.filter((name) => tools.some(([, names]) => names.test(name.toUpperCase())));
  const endings = tools.flatMap(([, , files]) => files.split(' ')).filter(Boolean);
  const files = (policy.mode === 'off' ? [] : policy.secret).filter(
    (path) => endings.some((ending) => path.endsWith(`/${ending}`)) && existsSync(path),
  );
  const flags = [...variables.flatMap((name) => ['--env', name]), ...files.flatMap((path) => ['--allow-read', path])];
  const why = `This may need a login, and commands do not get those in ${[...variables, ...files].join(', ')}`;
  return flags.length > 0 ? [{ why, flags }] : [];
}

export const noteOf = ({ why, flags }: Denial, settings: TaskSettings): string =>
  `${printable(why)}.${flags ? ` ${howToAllow(settings, flags)}` : ''}`;

/** These notes are shown to both the model and the person. */
export function denialNotes(
  ran: Ran,
  settings: TaskSettings,
  confinement: Confinement | undefined,
  taskFolder: string,
): string[] {
  const denials = [...withheldFrom(ran, settings), ...(confinement ? denialsOf(ran, confinement, taskFolder) : [])];
  return denials.map((denial) => noteOf(denial, settings));
}

export function terminalNote({ output, failed }: Ran): string[] {
  return failed && WANTED_TERMINAL.test(output.slice(-1000))
    ? [
        "It may have wanted a terminal, and there is none. Give it its flag for yes or no input, or pipe answers in: yes '' | COMMAND",
      ]
    : [];
}

/** A command that could not remove a layered folder has failed for no fault of its own. */
export function layerNotes({ output }: Ran, { policy: { checkout } }: TaskSettings): string[] {
  if (!checkout || !/resource busy|EBUSY/i.test(output)) return [];
  return removeEmptiedLayers(checkout).map(
    (name) =>
      `${printable(name)} was a mount, so the command could only empty it. It is removed now, and the command can be run again.`,
  );
}
