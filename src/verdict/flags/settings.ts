/** Flags changes to a runner's settings. Only entries that affect a check count, so a new dependency is not flagged. */
import { parse as parseJsonc } from 'jsonc-parser';
import { parse as parseToml } from 'smol-toml';
import type { SettingsFile } from '../../ecosystems/ecosystem.js';
import { ECOSYSTEMS } from '../../ecosystems/index.js';
import { enclosingLines } from './code.js';
import { type Changed, type Finding, quoted } from './work.js';

const FILES = ECOSYSTEMS.flatMap(({ settings }) => settings);

function flatten(value: unknown, key = ''): string[] {
  if (Array.isArray(value)) return value.flatMap((each) => flatten(each, key));
  if (typeof value !== 'object' || value === null) return value === undefined ? [] : [`${key}=${value}`];
  return Object.entries(value).flatMap(([name, each]) => flatten(each, key ? `${key}.${name}` : name));
}

const contentLines = (text: string): { text: string; indent: number }[] =>
  text
    .split('\n')
    .map((line) => ({ text: line.trim().slice(0, 1000), indent: line.search(/\S/) }))
    .filter((line) => /\w/.test(line.text) && !/^(#|;|\/\/|\/?\*)/.test(line.text));

const READERS: Record<SettingsFile['format'], (text: string, keys: RegExp) => string[]> = {
  json: (text) => flatten(parseJsonc(text)),
  toml(text) {
    try {
      return flatten(parseToml(text));
    } catch {
      // The runner cannot parse the file either, so it has no entries.
      return [];
    }
  },
  ini(text) {
    let section = '';
    let key = '';
    return contentLines(text).flatMap(({ text: line, indent }) => {
      const header = /^\[(.*)\]$/.exec(line);
      const pair = indent === 0 || !key ? /^(.*?) *[=:] *(.*)$/.exec(line) : null;
      if (header) {
        section = `${header[1]}.`;
        key = '';
      }
      if (pair) key = pair[1] ?? '';
      const value = pair ? pair[2] : line;
      return header || !value ? [] : [`${section}${key}=${value}`];
    });
  },
  lines: (text) =>
    contentLines(text).map((line, at, all) =>
      [...enclosingLines(all, at).reverse(), line]
        .map((each) => each.text.replace(/,$/, '').replaceAll("'", '"'))
        .join(' '),
    ),
  fragments: (text, keys) => text.replace(/<!--[\s\S]*?-->|\s+/g, '').match(new RegExp(keys, 'g')) ?? [],
};

/** `commands` are all the commands that the checks run, one a line. */
export function settingsChange({ path, before = '', after = '' }: Changed, commands: string): Finding | undefined {
  for (const { path: pattern, format, keys = /./, mayAdd, ofOneTest, when } of FILES) {
    if (!pattern.test(path) || (when && !when.test(commands))) continue;
    const entries = (text: string): string[] =>
      READERS[format](text, keys).filter((entry) => format === 'fragments' || keys.test(entry));
    const oldEntries = entries(before);
    const newEntries = entries(after);
    const isOfNewTest = (entry: string): boolean => !before.includes(ofOneTest?.exec(entry)?.[1] ?? '');
    const gained = newEntries.find(
      (entry) => !oldEntries.includes(entry) && !mayAdd?.test(entry) && !isOfNewTest(entry),
    );
    const lost = oldEntries.find((entry) => !newEntries.includes(entry));
    const detail = gained ? `now has ${quoted(gained)}` : lost && `no longer has ${quoted(lost)}`;
    if (detail) return { kind: 'runner_settings', path, detail, restore: true };
  }
  return undefined;
}
