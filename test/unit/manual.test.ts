/** The manual against itself and against the CLI, so that neither moves on without the other. */
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { marked } from 'marked';
import { expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { program } from '../../src/cli/program.js';
import { parseBacklog } from '../../src/config/backlog/file.js';
import { openHome } from '../../src/config/paths.js';
import { policyFor } from '../../src/config/policy.js';
import { readProjectConfig } from '../../src/config/project-config.js';
import { readUserConfig } from '../../src/config/user-config.js';
import { removeTree } from '../../src/os/files.js';
import { Reason, TaskResult } from '../../src/protocol/task.js';
import { simpleCommands } from '../../src/text/shell.js';
import { parseAction } from '../../src/tools/library/action-file.js';
import { parseMcpFile } from '../../src/tools/mcp/file.js';
import { layOut } from '../support/lay-out.js';
import { KEY, ROOT } from '../support/machine.js';

const DOCS = fs.readdirSync(join(ROOT, 'docs')).flatMap((name) => (name.endsWith('.md') ? `docs/${name}` : []));
const PAGES = ['README.md', 'CHANGELOG.md', 'examples/deploy/README.md', ...DOCS];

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

const blocksIn = (...languages) =>
  PAGES.flatMap((page) => tokensOf(page, 'code').map(({ lang, text }) => ({ page, lang, text }))).filter(({ lang }) =>
    languages.includes(lang),
  );

const isWorkflow = (text) => 'jobs' in parse(text);
const scriptsOfWorkflow = (text) =>
  Object.values(parse(text).jobs).flatMap(({ steps }) => steps.flatMap(({ run }) => run ?? []));

/** Gives the arguments of each `dogged` in a script. A part in square brackets is optional, as in a usage line. */
const callsIn = (script) =>
  simpleCommands(script.replace(/[[\]]/g, '').replace(/^npm start( -s)? -- /gm, 'dogged '))
    .map(({ words }) => words)
    .flatMap(([name, ...words]) => (name === 'dogged' ? [words] : []));

function commandOf(words) {
  if (words.length === 0 || words[0].startsWith('-')) return commandOf(['chat', ...words]);
  const named = (parent, word) => parent?.commands.find((each) => each.name() === word);
  const command = named(program, words[0]);
  const inner = named(command, words[1]);
  return inner ? { command: inner, rest: words.slice(2) } : { command, rest: words.slice(1) };
}

/** A line in a script must be right as it stands. In prose, a word in capitals may stand for any command or value. */
function faultsOf(words, isProse) {
  const { command, rest } = commandOf(words);
  if (!command) return isProse && /^[A-Z]+$/.test(words[0]) ? [] : ['no such command'];
  const flags = rest.filter((word) => /^--?[a-zA-Z][\w-]*$/.test(word) && !['--help', '--version'].includes(word));
  const unknown = flags.filter((flag) => !flagsOf(command).includes(flag)).map((flag) => `no flag ${flag}`);
  if (isProse || unknown.length > 0) return unknown;
  const { operands } = command.parseOptions(rest);
  const taken = command.registeredArguments;
  if (operands.length < taken.filter(({ required }) => required).length) return ['too few arguments'];
  return operands.length > taken.length && !taken.at(-1)?.variadic ? ['too many arguments'] : [];
}

test("each of the manual's command lines is one that the CLI takes", () => {
  const scripts = [
    ...blocksIn('sh').map(({ text }) => text),
    ...blocksIn('yaml').flatMap(({ text }) => (isWorkflow(text) ? scriptsOfWorkflow(text) : [])),
  ];
  // What starts with a slash is typed at the prompt or on GitHub, and not in a shell.
  const spans = PAGES.flatMap((page) => tokensOf(page, 'codespan')).flatMap(({ text }) =>
    text.startsWith('/') ? [] : text,
  );
  const hints = blocksIn('text').flatMap(({ text }) => text.match(/(?<=^\$ |: )dogged [a-z].*/gm) ?? []);
  const faults = (lines, isProse) =>
    lines.flatMap(callsIn).flatMap((words) => faultsOf(words, isProse).map((fault) => `${words.join(' ')}: ${fault}`));
  expect([scripts, spans, hints].map((lines) => lines.flatMap(callsIn).length)).not.toContain(0);
  expect([...faults(scripts, false), ...faults([...spans, ...hints], true)]).toEqual([]);
});

test("the CLI's page names every reason, and no flag that has gone", () => {
  const flags = under(program).flatMap(flagsOf);
  const spans = tokensOf('docs/cli.md', 'codespan').map(({ text }) => text);
  const named = spans.flatMap((text) => text.match(/^--[\w-]+/) ?? []);
  expect(named.filter((flag) => !flags.includes(flag))).toEqual([]);
  expect(Reason.options.filter((reason) => !spans.includes(reason))).toEqual([]);
});

/** Loads a block as the file that its keys show it to be. What is none of the others must be the user's config. */
async function load({ lang, text }, top) {
  const env = { HOME: join(top, 'me'), OPENAI_API_KEY: KEY, MODEL_ID: 'scripted', TEAM_KEY: KEY, TEAM_TOKEN: KEY };
  const workspace = join(env.HOME, 'app');
  const home = openHome(join(top, 'dogged'));
  const refuse = (warning) => expect.unreachable(warning);
  layOut(env.HOME, { 'app/a.txt': '' });
  if (text.includes('"mcpServers"')) return parseMcpFile(text, 'mcp.json', { env, workspace }, refuse);
  if (lang === 'json') return text.includes('"stoppedBy"') ? TaskResult.parse(JSON.parse(text)) : JSON.parse(text);
  if (lang === 'markdown' || 'items' in parse(text)) return parseBacklog(text, `list.${lang}`);
  const keys = Object.keys(parse(text));
  if (isWorkflow(text)) return scriptsOfWorkflow(text);
  if (keys.includes('description')) return parseAction(text, 'action', 'action.yaml');
  if (keys.includes('check')) {
    layOut(workspace, { '.dogged/config.yaml': text });
    return readProjectConfig(workspace, home.path, refuse);
  }
  layOut(env.HOME, { '.config/dogged/config.yaml': text });
  // The paths that a file grants are looked for only when a task's policy is made.
  const config = await readUserConfig(env);
  return policyFor({}, { sandbox: 'workspace', network: true }, { env, home, workspace, config });
}

test.each(blocksIn('yaml', 'json', 'jsonc', 'markdown'))('$page has a $lang block that loads (%#)', async (block) => {
  const top = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'dogged-manual-')));
  onTestFinished(() => removeTree(top));
  expect(await load(block, top)).toBeDefined();
});

test('every command and flag is in the manual', () => {
  const words = new Set(
    DOCS.flatMap((page) => tokensOf(page, 'code', 'codespan')).flatMap(({ text }) => text.split(/[^\w-]+/)),
  );
  const missing = under(program).flatMap((command) => [
    ...(words.has(command.name()) ? [] : [command.name()]),
    ...command.options
      .filter(({ hidden, long, short }) => !hidden && !words.has(long) && !words.has(short))
      .map(({ long }) => `${command.name()} ${long}`),
  ]);
  expect(missing).toEqual([]);
});
