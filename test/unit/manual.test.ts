/** The manual against itself and against the CLI, so that neither moves on without the other. */
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { marked } from 'marked';
import { expect, test } from 'vitest';
import { program } from '../../src/cli/program.js';
import { ROOT } from '../support/machine.js';

const PAGES = ['README.md', ...fs.readdirSync(join(ROOT, 'docs')).map((name) => `docs/${name}`)].filter((name) =>
  name.endsWith('.md'),
);

const textOf = (page) => fs.readFileSync(join(ROOT, page), 'utf8');

function tokensOf(page, ...types) {
  const found = [];
  marked.walkTokens(marked.lexer(textOf(page)), (token) => void found.push(token));
  return found.filter(({ type }) => types.includes(type));
}

const anchorOf = ({ text }) =>
  text
    .toLowerCase()
    .replace(/[^\w -]/g, '')
    .replaceAll(' ', '-');

const isShown = (command) => command.parent.createHelp().visibleCommands(command.parent).includes(command);
const under = (command) => command.commands.filter(isShown).flatMap((each) => [each, ...under(each)]);
const flagsOf = (command) => command.options.flatMap(({ long, short }) => [long, short]);

test('every link in the manual leads to a file, and to a heading in it', () => {
  const links = PAGES.flatMap((page) => tokensOf(page, 'link', 'image').map(({ href }) => ({ page, href })));
  const broken = links.filter(({ page, href }) => {
    if (/^https?:/.test(href)) return false;
    const [path, anchor] = href.split('#');
    const target = path ? join(dirname(page), path) : page;
    if (!fs.existsSync(join(ROOT, target))) return true;
    return anchor && !tokensOf(target, 'heading').map(anchorOf).includes(anchor);
  });
  expect(links).not.toEqual([]);
  expect(broken).toEqual([]);
});

test("the manual's examples give a command only flags that it has", () => {
  const used = PAGES.flatMap((page) => tokensOf(page, 'code', 'codespan')).flatMap(({ text }) => {
    const bare = text.replaceAll('\\\n', ' ').replace(/"[^"$]*"|'[^']*'/g, 'TEXT');
    return [...bare.matchAll(/\bdogged ([a-z][^\n|;&#)]*)/g)].flatMap(([, line]) => {
      const words = line.split(' -- ')[0].split(/\s+/);
      const named = (parent, word) => parent?.commands.find((each) => each.name() === word);
      const command = named(named(program, words[0]), words[1]) ?? named(program, words[0]);
      return command ? words.filter((word) => /^--?[a-zA-Z][\w-]*$/.test(word)).map((flag) => ({ command, flag })) : [];
    });
  });
  const unknown = used.filter(({ command, flag }) => flag !== '--help' && !flagsOf(command).includes(flag));
  expect(used).not.toEqual([]);
  expect(unknown.map(({ command, flag }) => `${command.name()} ${flag}`)).toEqual([]);
});

test('every command and flag is in the manual', () => {
  const words = new Set(
    PAGES.flatMap((page) => tokensOf(page, 'code', 'codespan')).flatMap(({ text }) => text.split(/[^\w-]+/)),
  );
  const missing = under(program).flatMap((command) => [
    ...(words.has(command.name()) ? [] : [command.name()]),
    ...command.options
      .filter(({ hidden, long, short }) => !hidden && !words.has(long) && !words.has(short))
      .map(({ long }) => `${command.name()} ${long}`),
  ]);
  expect(missing).toEqual([]);
});
