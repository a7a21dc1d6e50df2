/** Values as people type them are read as they were meant, or refused with the line and the cure. */
// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are references to variables, as people write them
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { parseSkill, readSkills } from '../../src/agent/skills.js';
import { pasteIn } from '../../src/cli/terminal/paste.js';
import { readInstructions } from '../../src/config/instructions.js';
import { readProjectConfig } from '../../src/config/project-config.js';
import { readUserConfig } from '../../src/config/user-config.js';
import { isToolEnabled } from '../../src/protocol/mcp.js';
import { stoppingAtFailure } from '../../src/text/strict-shell.js';
import { readActions } from '../../src/tools/library/actions.js';
import { manualRun } from '../../src/tools/library/by-hand.js';
import { parseMcpFile } from '../../src/tools/mcp/file.js';

const root = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'dogged-typed-')));
afterAll(() => fs.rmSync(root, { recursive: true }));

function folderWith(files: Record<string, string>) {
  const folder = fs.mkdtempSync(join(root, 'f'));
  for (const [path, content] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(folder, path)), { recursive: true });
    fs.writeFileSync(join(folder, path), content);
  }
  return folder;
}
const ENV = { HOME: '/home/me', MY_KEY: 'made-up', BUDGET: '7' };

describe('the config file', () => {
  const config = (content: string) =>
    readUserConfig({ ...ENV, XDG_CONFIG_HOME: folderWith({ 'dogged/config.yaml': content }) });

  test.each([
    ['model: 4.10\napi_key: 0012345678901234567890', { model: '4.10', api_key: '0012345678901234567890' }],
    [
      'headers: { X-Version: 1.10, X-On: True, 007: 1e3 }',
      { headers: { 'X-Version': '1.10', 'X-On': 'True', '007': '1e3' } },
    ],
    ['body: { temperature: 1.0, store: null, tag: "1.0" }', { body: { temperature: 1, store: null, tag: '1.0' } }],
    [
      'max_turns: 1.000\nmax_tokens: 20,000,000\nmax_context_tokens: 128k',
      { max_turns: 1000, max_tokens: 2e7, max_context_tokens: 128_000 },
    ],
    [
      'max_cost: $1,000.50\nprices: { m: { input: $0.50, output: 1.250 } }',
      { max_cost: 1000.5, prices: { m: { input: 0.5, output: 1.25 } } },
    ],
    [
      'stall_timeout_s: 5m\nfirst_token_timeout_s: 90\nidle_minutes: 2h',
      { stall_timeout_s: 300, first_token_timeout_s: 90, idle_minutes: 120 },
    ],
    ['idle_minutes: 30\nmax_time: None\nreview: off', { idle_minutes: 30, max_time: 'none', review: false }],
    [
      'hide: "*.{pem,key}"\ndeny_commands: git push\nenv: A, B\nlocal_args: -ngl 99',
      { hide: ['*.{pem,key}'], deny_commands: ['git push'], env: ['A', 'B'], local_args: ['-ngl', '99'] },
    ],
    ['body:\n  top_p: "0.9"\n  seed: $BUDGET\n  store: no', { body: { top_p: 0.9, seed: 7, store: false } }],
    [
      'max_cost: 2,50\nprices: { m: { input: 0,125, output: $1,5 } }',
      { max_cost: 2.5, prices: { m: { input: 0.125, output: 1.5 } } },
    ],
    ['models: { a: { max_output_tokens: 32,000 } }', { models: { a: { max_output_tokens: 32_000 } } }],
    ['deny_commands: git\u00a0push', { deny_commands: ['git push'] }],
    ['api_key: ${MY_KEY}\nmax_cost: $BUDGET\nmodel: ${NOPE:-m}', { api_key: 'made-up', max_cost: 7, model: 'm' }],
    [
      'headers:\n  A: Bearer $MY_KEY\n  B: pa$SWORD\ntemporal_bin: ~/t',
      { headers: { A: 'Bearer made-up', B: 'pa$SWORD' }, temporal_bin: '/home/me/t' },
    ],
    ['notify: say ${DOGGED_TASK_ID} $(date) # loud', { notify: 'say ${DOGGED_TASK_ID} $(date)' }],
    [
      'models:\n  a:\n    api_key: ${UNSET}\n  b:\n    api_key_env: $MY_KEY',
      { models: { a: { api_key_env: 'UNSET' }, b: { api_key_env: 'MY_KEY' } } },
    ],
    [
      'models:\n  a: &a { model: x }\n  b: { <<: *a, vision: yes }',
      { models: { a: { model: 'x' }, b: { model: 'x', vision: true } } },
    ],
  ])('%j is read as it was meant', async (text, meant) => {
    expect(await config(text)).toEqual(meant);
  });

  test.each([
    ['prices:\n  m: { input: 0, 5, output: 0 }', /:2: .*a comma ends a value/],
    ['prices:\n  m:\n    input: 1,250\n    output: 0', /:3: prices.m.input: .*a point for decimals/],
    ['prices:\n  m: { input: 0.000002, output: 0 }', /:2: prices.m.input: .*a million tokens/],
    ['max_cost: 1,000', /:1: max_cost: .*no comma/],
    ['max_time: 1,5h', /:1: max_time: expected a duration/],
    ['model: a\napi_key: ${UNSET}', /:2: api_key: the variable UNSET is not set/],
    ['api_key: MY_KEY', /write \$\{MY_KEY\}/],
    ['api_key: $(pass show key)', /no command is run/],
    ['api_key: os.environ/MY_KEY', /write a variable as/],
    ['api_key: "${{ secrets.KEY }}"', /write a variable as/],
    ['model: “gpt”', /straight quotes/],
    ['notify: slack send #alerts', /drops what follows/],
    ['hide:\n  .env\n  secrets', /:2: .*join these lines/],
    ['deny_commands: git push, rm -rf', /several values as \[a, b\]/],
    ['hide: *.pem', /starts with \* in quotes/],
  ])('%j is refused', async (text, message) => {
    await expect(config(text)).rejects.toThrow(message);
  });

  test('one name does not hide the other', async () => {
    const XDG_CONFIG_HOME = folderWith({ 'dogged/config.yaml': '', 'dogged/config.yml': 'max_cost: 1' });
    await expect(readUserConfig({ XDG_CONFIG_HOME })).rejects.toThrow(/Keep one/);
  });
});

describe("a project's file", () => {
  const read = (text: string) =>
    readProjectConfig(folderWith({ '.dogged/config.yml': text }), '/none', expect.unreachable);

  test('takes a single value or a list', async () => {
    expect(await read('check: python -c "import a, b"\nsetup: [npm ci, true]\nprotect: test/**\ncopy:\n')).toEqual({
      check: ['python -c "import a, b"'],
      setup: 'npm ci\ntrue',
      protect: ['test/**'],
      path: expect.any(String),
    });
  });

  test.each([
    ['allow_hosts: example.com', /:1: allow_hosts: a project's file takes only check, setup, protect and copy/],
    ['check: ! grep -r TODO src', /starts with ! in quotes/],
    ['check: pytest -k “a or b”', /straight quotes/],
    ['check: eslint –quiet', /plain hyphens/],
    ['check: [ -f done ]', /starts with \[ in quotes/],
    ['check:\n  - echo a: b', /:2: check.0: .*in quotes/],
    ['check:\n  npm run lint\n  npm test', /join these lines/],
  ])('%j is refused', async (text, message) => {
    await expect(read(text)).rejects.toThrow(message);
  });

  test('in a folder above the workspace is named, and not used', async () => {
    const repository = folderWith({ '.git': '', '.dogged/config.yaml': 'check: make', 'pkg/a': '' });
    const told = [];
    expect(await readProjectConfig(join(repository, 'pkg'), '/none', (line) => told.push(line))).toBeUndefined();
    expect(told).toEqual([expect.stringContaining(`workspace is ${repository}.`)]);
  });

  test('beside a .git folder that is no repository is not named', async () => {
    const folder = folderWith({ '.git/hooks/a': '', '.dogged/config.yaml': 'check: make', 'pkg/a': '' });
    const told = [];
    await readProjectConfig(join(folder, 'pkg'), '/none', (line) => told.push(line));
    expect(told).toEqual([]);
  });
});

describe('actions', () => {
  const PERSONAL = { configFolder: '/none', home: '/none' };
  const TAKES = `description: b
parameters:
  v: { type: string, default: 1.10, enum: [1.10, 1.20] }
  n: { type: number, minimum: 0.50, default: "2" }
  on: { type: boolean, default: no }
  tags: { type: array, default: 007 }
  more: { type: object, required: false }
  bare:
run: "true"
timeout_s: 5m`;
  const workspaceWith = (a: string) =>
    folderWith({ '.dogged/actions/a.yaml': `description: a\n${a}`, '.dogged/actions/b.yaml': TAKES });

  test('a value has the type that its parameter declares, wherever it is given', () => {
    const workspace = workspaceWith(
      'steps: { action: b, with: { v: 1.20, n: 1.50, on: yes, tags: x, more: { r: 1.0 } } }',
    );
    const [a, b] = readActions(workspace, PERSONAL, expect.unreachable);
    const meant = { v: '1.20', n: 1.5, on: true, tags: ['x'], more: { r: 1 } };
    expect(a.body.steps[0].with).toStrictEqual(meant);
    expect(b.timeoutS).toBe(300);
    expect(b.parameters).toStrictEqual({
      type: 'object',
      properties: {
        v: { type: 'string', default: '1.10', enum: ['1.10', '1.20'] },
        n: { type: 'number', minimum: 0.5, default: 2 },
        on: { type: 'boolean', default: false },
        tags: { type: 'array', items: { type: 'string' }, default: ['007'] },
        more: { type: 'object' },
        bare: { type: 'string' },
      },
      required: ['bare'],
    });
    const inputs = { v: '1.20', n: '1.50', on: 'yes', tags: 'x', more: '{"r": 1.0}' };
    expect(manualRun({ name: 'b', inputs }, workspace, PERSONAL)).toEqual({
      action: 'b',
      inputs: meant,
      missing: ['bare'],
    });
  });

  test.each([
    ['steps:\n  - { action: b, with: { vv: 1 } }', /a.yaml:3: steps: b has no input "vv"/],
    ['steps:\n  - { action: b, with: { v: 1.3 } }', /a.yaml:3: steps: The input v/],
    ['steps:\n  - action: b\n    with:\n      bare: #ops', /a.yaml:5: .*drops what follows/],
    ['steps:\n  - action: b\n    with:\n      bare: ${{ inputs.x }}', /a.yaml:5: .*no variable is filled in/],
    ['steps: b\ntimeout_s: 5', /a.yaml:3: timeout_s: .*move it there/],
    ['run:\n  ./build.sh\n  ./publish.sh', /a.yaml:3: .*join these lines/],
    ['parameters: { env: string }\nrun: deploy {{ env }}', /a.yaml:3: run: .*write "\$env"/],
    ['run: x\nparameters:\n  a: { description: one, or two }', /a.yaml:4: .*comma ends a value/],
  ])('%j is refused', (text, message) => {
    const faults = [];
    expect(readActions(workspaceWith(text), PERSONAL, (fault) => faults.push(fault))).toMatchObject([{ name: 'b' }]);
    expect(faults).toEqual([expect.stringMatching(message)]);
  });

  test.each([
    ['false\necho on', '', 1],
    ['(exit 3) | cat\necho on', '', 3],
    ['(exit 3) && echo built # why\necho on', '', 3],
    ['! true\necho on', '', 1],
    ['for x in 1; do\n  (exit 3) && echo built\ndone\necho on', '', 3],
    ['(exit 3) | cat <<END\nbody\nEND\necho on', 'body', 3],
    ['echo größe 🙂 | cat; (exit 3) | cat\necho on', 'größe 🙂', 3],
    ['(echo stopped; exit 3) | grep -q stopped\necho on', 'on', 0],
    ['(echo a; exit 3) | grep -v b\necho on', 'a', 3],
    ['yes | head -1\necho on', 'y on', 0],
    ['false || echo or\necho on', 'or on', 0],
    ['[ -f /none ] && echo there\necho a | grep -q b && echo b\necho on', 'on', 0],
    ['(exit 3) && exit 0\nexit 75', '', 75],
    ['if false | true; then echo yes; fi\nfalse | cat &\nwait\necho on', 'yes on', 0],
    ['echo a | while read -r x; do echo "$x"; done\ncase a in a) echo b | cat;; esac', 'a b', 0],
    ['set +e\nfalse\necho "$?"', '1', 0],
    ['false | true\necho "${PIPESTATUS[0]}"', '1', 0],
    ['set +e\nfalse\nset -e\nfalse | cat\necho on', '', 1],
  ])('the script %j prints %j and exits %i', (script, printed, status) => {
    const ran = spawnSync('bash', ['-c', stoppingAtFailure(script)], { encoding: 'utf8' });
    expect([ran.stdout.trim().replaceAll('\n', ' '), ran.stderr, ran.status]).toEqual([printed, '', status]);
  });
});

describe('mcp.json', () => {
  function read(content: string, taken?: Set<string>) {
    const warnings = [];
    const servers = parseMcpFile(content, 'mcp.json', { env: ENV, workspace: '/w', taken }, (line) =>
      warnings.push(line),
    );
    return { servers, warnings };
  }
  const entry = (fields: string) => read(`{"mcpServers": {"db": {"command": "run", ${fields}}}}`);

  test.each([
    ['"disabledTools": ["drop"]', 'get_a get_b'],
    ['"disabled_tools": "drop, get_a"', 'get_b'],
    ['"excludeTools": ["db__drop"], "disabledTools": ["mcp__db__get_a"]', 'get_b'],
    ['"includeTools": ["get_*"], "excludeTools": ["get_b"]', 'get_a'],
    ['"tools": ["*"], "disabledTools": []', 'get_a get_b drop'],
    ['"allowedTools": []', ''],
  ])('with %s the model has %j', (fields, offered) => {
    const { servers, warnings } = entry(fields);
    expect(['get_a', 'get_b', 'drop'].filter((tool) => isToolEnabled(servers[0], tool)).join(' ')).toBe(offered);
    expect(warnings).toEqual([]);
  });

  test.each([
    [
      '"args": [1.10, "~/a", "$HOME/b", "echo $X"]',
      { transport: { args: ['1.10', '/home/me/a', '/home/me/b', 'echo $X'] } },
    ],
    [
      '"args": "x", "env": {"A": "$MY_KEY", "B": 12345678901234567890}',
      { transport: { args: ['x'], env: { A: 'made-up', B: '12345678901234567890' } } },
    ],
    ['"timeout": 600, "startup_timeout_sec": "1m"', { callTimeoutS: 600, startupTimeoutS: 60 }],
    ['"timeout": 900000, "autoApprove": []', { callTimeoutS: 900 }],
  ])('%s is read as it was meant', (fields, meant) => {
    expect(entry(fields)).toMatchObject({ servers: [meant], warnings: [] });
  });

  test('what is not used is named, and so is a key that comes twice', () => {
    expect(entry('"envFile": ".env"').warnings).toEqual([
      expect.stringContaining('has envFile, which dogged does not'),
    ]);
    expect(entry('"args": "-y name"')).toEqual({ servers: [], warnings: [expect.stringContaining('each argument')] });
    expect(() => read('{"servers": {},\n"servers": {}}')).toThrow('mcp.json:2: "servers" is given twice');
  });

  test('a server that a nearer file turns off stays off, and both lists of a file count', () => {
    const taken = new Set<string>();
    read('{"mcpServers": {"a": {"disabled": true}}}', taken);
    const farther = read('{"mcpServers": {"a": {"command": "x"}}, "servers": {"b": {"command": "x"}}}', taken);
    expect(farther).toMatchObject({ servers: [{ name: 'b' }], warnings: [] });
  });
});

test.each([
  [{ 'AGENTS.md': '\ufeff \n' }, ['CLAUDE']],
  [{ 'AGENTS.md': '# Agents\n<!-- to do -->\n' }, ['# Agents\n<!-- to do -->', 'CLAUDE']],
  [{ 'AGENTS.md': 'See CLAUDE.md.' }, ['See CLAUDE.md.', 'CLAUDE']],
  [{ 'AGENTS.md': 'AGENTS' }, ['AGENTS']],
  [{ 'AGENTS.md': 'AGENTS', 'AGENTS.override.md': 'MINE' }, ['MINE']],
  [{ '.claude/CLAUDE.md': 'MORE' }, ['CLAUDE', 'MORE']],
])('beside a CLAUDE.md, %j gives %j', (files, texts) => {
  const found = readInstructions(folderWith({ 'CLAUDE.md': 'CLAUDE', ...files }), '/none', {
    warn: expect.unreachable,
  });
  expect(found.map(({ text }) => text)).toEqual(texts);
});

test('a skill keeps all of its description, and one that is not offered is named', () => {
  expect(parseSkill('---\ndescription: Fixes issue #12\ndisable_model_invocation: true # mine\n---\n', 'a')).toEqual({
    name: 'a',
    description: 'Fixes issue #12',
    manual: true,
  });
  const skill = '---\nname: ship\ndescription: Ships\n---\n';
  const names = ['a/SKILL.md', 'b/SKILL.md', 'c.md', 'README.md'];
  const workspace = folderWith(Object.fromEntries(names.map((name) => [`.dogged/skills/${name}`, skill])));
  const warnings = [];
  expect(readSkills(workspace, '/none', { warn: (line) => warnings.push(line) })).toHaveLength(1);
  expect(warnings).toEqual([expect.stringContaining('named ship too'), expect.stringContaining('c.md skipped')]);
});

test.each([
  ['go\r', undefined, 'go\r'],
  ['\tnow\r', undefined, '\tnow\r'],
  ['/q\r\u0004', undefined, '/q\r\u0004'],
  ['a\r!b\r', 'a\r!b', '\r'],
  ['a\\\r\nb', 'a\\\r\nb', ''],
  ['a\tb', 'a\tb', ''],
  ['\rsecond line', '\rsecond line', ''],
])('the keys %j, all at once, hold the paste %j', (keys, paste, rest) => {
  expect(pasteIn([...keys])).toEqual({ paste, rest: [...rest] });
});
