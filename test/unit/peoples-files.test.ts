import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { parseSkill, readSkills } from '../../src/agent/skills.js';
import { readInstructions } from '../../src/config/instructions.js';
import { readUserConfig } from '../../src/config/user-config.js';

const root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'dogged-files-')));
afterAll(() => fs.rmSync(root, { recursive: true }));

function folderWith(files: Record<string, string | Buffer>) {
  const folder = fs.mkdtempSync(join(root, 'f'));
  for (const [path, content] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(folder, path)), { recursive: true });
    fs.writeFileSync(join(folder, path), content);
  }
  return folder;
}
const config = (content: string | Buffer) =>
  readUserConfig({ XDG_CONFIG_HOME: folderWith({ 'dogged/config.yaml': content }) });
const crlf = (text: string) => text.replaceAll('\n', '\r\n');

describe.each<[string, (text: string) => string | Buffer]>([
  ['UTF-8', (text) => text],
  ['a BOM and CRLF', (text) => `\ufeff${crlf(text)}`],
  ['CR alone', (text) => text.replaceAll('\n', '\r')],
  ['UTF-16 LE', (text) => Buffer.from(`\ufeff${crlf(text)}`, 'utf16le')],
  ['UTF-16 BE', (text) => Buffer.from(`\ufeff${text}`, 'utf16le').swap16()],
  ['UTF-16 with no BOM', (text) => Buffer.from(text, 'utf16le')],
  ['Windows-1252', (text) => Buffer.from(crlf(text).replace('€', '\x80'), 'latin1')],
  ['blank lines around, and no final newline', (text) => `\n\n${text.trimEnd()}`],
])('saved as %s', (_, save) => {
  test('config, instructions and skills read the same', async () => {
    expect(await config(save('# mine\nmodel: café € # cheap\nmax_turns: "50"\nnotify:\n'))).toEqual({
      model: 'café €',
      max_turns: 50,
    });
    const workspace = folderWith({
      'AGENTS.md': save('Café €\nrules\n'),
      '.agents/skills/a/SKILL.md': save('---\nname: ship\ndescription: >\n  Café €\n  release\n---\nBody\n'),
    });
    expect(readInstructions(workspace, '/none', { warn: expect.unreachable })).toMatchObject([
      { text: 'Café €\nrules' },
    ]);
    expect(readSkills(workspace, '/none', { warn: expect.unreachable })).toMatchObject([
      { name: 'ship', description: 'Café € release' },
    ]);
  });
});

test('no-break spaces from a web page, and a version in quotes, are understood', async () => {
  expect(await config('version: "1"\nheaders:\n\u00a0\u00a0a:\u00a0b\n')).toMatchObject({ headers: { a: 'b' } });
});

test.each([
  ['```yaml\nmodel: a\n```\n', /config.yaml:1: remove the ``` lines/],
  ['model: a\nmax_turns: many\n', /config.yaml:2: max_turns: expected number/],
  ['model: a\n\nprices:\n  m:\n    input: 1\n', /config.yaml:4: prices.m.output: it is missing/],
  ['prices:\n  m: free\n', /config.yaml:2: prices.m: expected "provider"/],
  ['model: a\nmodel: b\n', /config.yaml:2: .*unique/],
  ['headers:\n\ta: b\n', /config.yaml:2: Tabs/],
  ['version: 2\n', /config.yaml:1: version: this dogged reads only/],
  ['just words', /config.yaml:1: expected object/],
  ['#'.repeat(2_000_000), /the limit is 1048576/],
])('a fault in the config is located (%#)', async (text, message) => {
  await expect(config(text)).rejects.toThrow(message);
});

test.each([
  ['description: Use when: cutting a release', 'Use when: cutting a release'],
  ['description: Use when: a\n  or: b\nlicense: MIT', 'Use when: a or: b'],
  ['description: |\n  One\n\n  two\nbroken: [', 'One two'],
  ['description: "Quoted: yes"', 'Quoted: yes'],
  ['description: [draft] for `x`', '[draft] for `x`'],
  ['description: 2024', '2024'],
])('front matter %j', (fields, description) => {
  expect(parseSkill(`---\n${fields}\n---\nSteps\n`, 'folder')).toEqual({ name: 'folder', description });
});

test('past the cap the nearest instructions win, and both the person and the model are told', () => {
  const repo = folderWith({
    '.git': '',
    'AGENTS.md': `${'r'.repeat(90_000)}END-ROOT`,
    'pkg/AGENTS.md': `${'p'.repeat(50_000)}END-PKG`,
  });
  const warnings: string[] = [];
  const [far, near] = readInstructions(join(repo, 'pkg'), '/none', { warn: (warning) => warnings.push(warning) });
  expect([near.text.endsWith('END-PKG'), far.text.includes('END-ROOT')]).toEqual([true, false]);
  expect(warnings).toEqual([expect.stringContaining(`${repo}/AGENTS.md`)]);
  expect(far.text).toContain(warnings[0]);
});

test("a project's link to a file outside it is not read", () => {
  const outside = folderWith({ 'SKILL.md': '---\ndescription: private\n---\n' });
  const workspace = folderWith({ '.agents/skills/.keep': '' });
  fs.symlinkSync(join(outside, 'SKILL.md'), join(workspace, 'AGENTS.md'));
  fs.symlinkSync(outside, join(workspace, '.agents/skills/linked'));
  const warnings: string[] = [];
  const warn = (warning: string) => warnings.push(warning);
  expect([...readInstructions(workspace, '/none', { warn }), ...readSkills(workspace, '/none', { warn })]).toEqual([]);
  expect(warnings).toEqual([expect.stringContaining('outside'), expect.stringContaining('outside')]);
});

test('imports are followed, but not in code, in a circle, or out of the project', () => {
  const home = folderWith({ 'mine.md': 'MINE', 'config/AGENTS.md': '@~/mine.md' });
  const workspace = folderWith({
    '.claude/CLAUDE.md': 'See @../docs/rules.md. Ask @someone.\n`@../no.md`\n```\n@../no.md\n```\n@gone.md\n@~/mine.md',
    'CLAUDE.local.md': 'LOCAL',
    'docs/rules.md': 'RULES\r\n@two\\ words.md',
    'docs/two words.md': 'DEEPER @rules.md',
    'no.md': 'NOT THIS',
  });
  const warnings: string[] = [];
  const found = readInstructions(workspace, join(home, 'config'), {
    warn: (line) => warnings.push(line),
    userHome: home,
  });
  expect(found.map(({ text }) => text.split(/\s/)[0])).toEqual([
    '@~/mine.md',
    'MINE',
    'See',
    'RULES',
    'DEEPER',
    'LOCAL',
  ]);
  expect(warnings).toEqual([
    expect.stringContaining('imports gone.md'),
    expect.stringContaining('outside the project'),
  ]);
});
