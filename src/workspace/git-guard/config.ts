/**
 * Decides which changes to a repository's config are harmless: they run no program and weaken no signing.
 * The rest are undone.
 */
import { execFileSync } from 'node:child_process';

export type Setting = [key: string, value: string | undefined];

const HARMLESS = new RegExp(
  `^(${[
    'user\\.(name|email|useconfigonly)',
    'core\\.(repositoryformatversion|filemode|bare|logallrefupdates|ignorecase|precomposeunicode|symlinks|autocrlf|eol|safecrlf|quotepath|sparsecheckout(cone)?)',
    'remote\\..+\\.(url|pushurl|fetch|push|tagopt|prune|promisor|partialclonefilter)',
    'branch\\..+\\.(remote|pushremote|merge|rebase|description)',
    'submodule\\.(.+\\.)?(url|active|branch)',
    '(color|advice|gc)\\.(?!.*hook)[\\w.]+',
    'pull\\.(rebase|ff)|push\\.(default|autosetupremote)|fetch\\.prune|merge\\.(ff|conflictstyle)|init\\.defaultbranch',
    'extensions\\.(objectformat|worktreeconfig|refstorage)|lfs\\.repositoryformatversion',
  ].join('|')})$`,
);

/**
 * A URL is not harmless if it is like `ext::command`, which names a program, or starts with a dash,
 * which ssh takes for an option.
 */
function isHarmless([key, value = '']: Setting): boolean {
  return HARMLESS.test(key) && !(/url$|remote$/.test(key) && /^[\w+.-]+::|^-/.test(value));
}

/** Has git itself parse the text, with no repository and no includes. Gives undefined if git cannot read it. */
export function settingsIn(text: Buffer): Setting[] | undefined {
  try {
    const options = { input: text, cwd: '/', env: { PATH: process.env.PATH }, stdio: 'pipe', timeout: 5000 } as const;
    const listed = execFileSync('git', ['config', '--file', '-', '--no-includes', '--list', '-z'], options).toString();
    return listed
      .split('\0')
      .slice(0, -1)
      .map((item) => item.split(/\n(.*)/s))
      .map(([key = '', value]) => [key, value]);
  } catch {
    return undefined;
  }
}

function formatConfig(settings: Setting[]): string {
  const quoted = (text: string): string => `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n')}"`;
  let current = '';
  const lines = settings.map(([key, value]) => {
    const [, section, subsection, name] = /^([^.]*)\.(?:(.*)\.)?([^.]*)$/s.exec(key) ?? [];
    const header = subsection === undefined ? `[${section}]\n` : `[${section} ${quoted(subsection)}]\n`;
    const opening = header === current ? '' : header;
    current = header;
    return `${opening}\t${name}${value === undefined ? '' : ` = ${quoted(value)}`}\n`;
  });
  return lines.join('');
}

/** `core.worktree` stays, since a submodule's git folder finds its files by that. */
export const withOnlyHarmless = (settings: Setting[]): string =>
  formatConfig(settings.filter((setting) => isHarmless(setting) || setting[0] === 'core.worktree'));

function differingKeys(these: Setting[], those: Setting[]): string[] {
  const only = (a: Setting[], b: Setting[]): string[] =>
    a.filter(([key, value]) => !b.some((other) => other[0] === key && other[1] === value)).map(([key]) => key);
  return [...new Set([...only(those, these), ...only(these, those)])];
}

/** Gives the keys that differ, except the tracking settings that every new branch gets. */
export function changedSettings(before: Buffer, now: Buffer): string[] {
  const keys = before.equals(now) ? [] : differingKeys(settingsIn(before) ?? [], settingsIn(now) ?? []);
  return keys.filter((key) => !/^branch\..+\.(remote|merge)$/.test(key));
}

/**
 * Gives the config with its harmless changes kept and the rest reverted, or undefined if there is nothing to revert.
 */
export function revertRiskySettings(before: Buffer, now: Buffer): { text: Buffer; undone: string[] } | undefined {
  if (before.equals(now)) return undefined;
  const settingsBefore = settingsIn(before) ?? [];
  const settingsNow = settingsIn(now);
  if (!settingsNow) return { text: before, undone: ['text that git cannot read'] };
  const parts = (settings: Setting[], harmless: boolean): Setting[] =>
    settings.filter((setting) => isHarmless(setting) === harmless);
  const riskyBefore = parts(settingsBefore, false);
  const riskyNow = parts(settingsNow, false);
  if (JSON.stringify(riskyBefore) === JSON.stringify(riskyNow)) return undefined;
  const undone = differingKeys(riskyBefore, riskyNow);
  // If no harmless setting has changed, the old text is restored exactly, with its comments.
  const untouched = JSON.stringify(parts(settingsBefore, true)) === JSON.stringify(parts(settingsNow, true));
  return {
    text: untouched ? before : Buffer.from(formatConfig([...parts(settingsNow, true), ...riskyBefore])),
    undone,
  };
}
