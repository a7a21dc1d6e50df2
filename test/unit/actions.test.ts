import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { firstBlock } from '../../src/tools/codeact/blocks.js';
import { parseAction } from '../../src/tools/library/action-file.js';
import { readActions } from '../../src/tools/library/actions.js';
import { findPayload } from '../../src/tools/library/payload.js';
import { parseMcpFile } from '../../src/tools/mcp/file.js';
import { plainSchema, safeName } from '../../src/tools/mcp/schema.js';
import { random } from '../support/random.js';

describe('recovering a payload', () => {
  test.each([
    ['[INFO] up\n{"a": 1}\n[1] done [ok]', { a: 1 }],
    ['retry [1, 2] of {x}\nResult: {"a": "}]"}', { a: '}]' }],
    ['{"level":"info","msg":"hi"}\n[\n  {"a": 1}\n]\n{"level":"info","msg":"bye"}', [{ a: 1 }]],
    ['{"progress": 1}\n{"progress": 2}', { progress: 2 }],
    ['it\'s "odd [\n[1, 2]', [1, 2]],
    ['[2024] started [1]', undefined],
    ['1.10', undefined],
    ['{"items": [\n  {"a": 1},\n  {"a": 2}\n', undefined],
    ['['.repeat(49_000), undefined],
  ])('%#', (text, expected) => {
    expect(findPayload(text)?.value).toEqual(expected);
  });

  test('any payload is found among any log lines', () => {
    const noise = [
      '[INFO] start',
      '== {banner} ==',
      '[1] 2345',
      'a [b',
      'c } d ]',
      '"quoted',
      '[12:00:01] x {y: 1}',
      'using {"mode":1} now',
      '',
      '[=>  ] 50%',
    ];
    for (let seed = 0; seed < 500; seed++) {
      const next = random(seed);
      const value = (depth: number): unknown =>
        depth === 0
          ? next.pick([1, null, 'a"]}', '\\', '{[', 'é\n'])
          : next.pick([{ k: value(depth - 1), l: value(0) }, [value(depth - 1), 'x']]);
      const payload = value(1 + next.below(3));
      const lines = () => Array.from({ length: next.below(5) }, () => next.pick(noise));
      const text = [...lines(), JSON.stringify(payload, null, next.pick([0, 2])), ...lines()].join('\n');
      expect({ text, found: findPayload(text)?.value }).toEqual({ text, found: payload });
    }
  });
});

describe('action files', () => {
  test.each([
    ['run: x', /a.yaml:1: description/],
    ['description: x', /exactly one of run, python and steps/],
    ['description: x\nrun: a\npython: b', /exactly one/],
    ['description: x\nrun: a\nparameters:\n  a-b: string', /a.yaml:4: .*environment variable/],
    ['description: x\nrun: a\nparameters:\n  LD_PRELOAD: string', /a.yaml:4: .*reserved/],
    ['description: x\nrun: a\nparameters:\n  n:\n    type: integer\n    default: a', /a.yaml:6: parameters.n.default/],
    ['description: x\nrun: a\nobserver:\n  run: b\n  every_s: -1', /a.yaml:5: observer.every_s/],
    ['description: x\nrun: "a', /a.yaml:2: /],
  ])('%j is refused with its line', (content, message) => {
    expect(() => parseAction(content, 'a', 'a.yaml')).toThrow(message);
  });

  test('each platform gets its own code, and an action for others only is left out', () => {
    const content = 'description: x\nplatforms:\n  darwin: open .\n  windows: { python: pass }';
    expect(
      (['darwin', 'win32', 'linux'] as const).map((platform) => parseAction(content, 'a', '', platform)?.body),
    ).toEqual([{ bash: 'open .' }, { python: 'pass' }, undefined]);
  });

  test('cycles, and whatever leads to them or to nothing, are refused, and the rest load', () => {
    const workspace = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'dogged-actions-')));
    onTestFinished(() => fs.rmSync(workspace, { recursive: true }));
    fs.mkdirSync(join(workspace, '.dogged/actions'), { recursive: true });
    const bodies = {
      a: 'steps:\n- ok\n- b',
      b: 'steps: [a]',
      c: 'steps: [b]',
      d: 'steps: [gone]',
      ok: 'run: true',
      twice: 'steps: [ok, ok]',
      bash: 'run: x',
    };
    for (const [name, body] of Object.entries(bodies)) {
      fs.writeFileSync(
        join(workspace, `.dogged/actions/${name}.yaml`),
        Buffer.from(`\ufeffdescription: x\n${body}\n`.replaceAll('\n', '\r\n'), 'utf16le'),
      );
    }
    const faults: string[] = [];
    const loaded = readActions(workspace, { configFolder: '/none', home: '/none' }, (fault) =>
      faults.push(fault.replace(/^.*\//, '')),
    );
    expect(loaded).toMatchObject([{ name: 'ok' }, { name: 'twice', body: { steps: [{ as: 'ok' }, { as: 'ok_2' }] } }]);
    expect(faults.sort()).toEqual([
      expect.stringMatching(/^a.yaml:4: .*cycle/),
      'b.yaml:2: steps: they make a cycle: a → b → a',
      expect.stringContaining('bash is a built-in'),
      expect.stringMatching(/^c.yaml:2: /),
      'd.yaml:2: steps: there is no working action "gone"',
    ]);
  });
});

describe('MCP', () => {
  const read = (content: string) =>
    parseMcpFile(content, 'mcp.json', { env: { X: '1' }, workspace: '/w' }, expect.unreachable);

  test.each([
    '{"mcpServers": {"a": {"command": "run", "args": [1]}}}',
    `{"servers": {"a": {"type": "stdio", "command": "run", "args": ["\${env:X}"]}}, "inputs": []}`,
    '{"mcp": {"a": {"type": "local", "command": ["run", "{env:X}"], "enabled": true}}}',
    '/* bare */ {"a": {"command": "run", "args": ["1"], "autoApprove": []}}',
  ])('dialect %#', (content) => {
    expect(read(content)).toMatchObject([{ name: 'a', transport: { command: 'run', args: ['1'], cwd: '/w' } }]);
  });

  test('a syntax error gives its line', () => {
    expect(() => read('{\n"a": {}\n"b": {}}')).toThrow('mcp.json:3: comma expected');
  });

  test('names are safe, short and distinct', () => {
    const taken = new Set<string>();
    for (const [server, tool] of [
      ['a', 'b.c'],
      ['a', 'b_c'],
      ['a__b', 'c'],
      ['a', 'b__c'],
      ['1', '日本'],
      ['a', 'x'.repeat(99)],
      ['a', 'x'.repeat(98)],
    ])
      taken.add(safeName(server, tool, taken));
    expect([...taken].filter((name) => /^[A-Za-z_][\w-]{0,63}$/.test(name))).toHaveLength(7);
  });

  test('references, unions and recursion become plain', () => {
    const node = {
      type: 'object',
      properties: {
        next: { $ref: '#/$defs/node' },
        kind: { const: 'a' },
        n: { anyOf: [{ type: 'integer' }, { type: 'null' }] },
      },
      required: ['kind', 'gone'],
    };
    expect(plainSchema({ $schema: 'x', $defs: { node }, allOf: [{ $ref: '#/$defs/node' }] })).toEqual({
      type: 'object',
      properties: {
        next: { type: 'object', properties: {}, additionalProperties: true },
        kind: { type: 'string', enum: ['a'] },
        n: { anyOf: [{ type: 'integer' }, { type: 'null' }] },
      },
      required: ['kind'],
    });
  });
});

test.each([
  ['```py\na\n```', { code: 'a', more: false }],
  ['1. Do:\r\n   ```Python\r\n   if a:\r\n       b\r\n   ```\r\n', { code: 'if a:\n    b', more: false }],
  ['````python\n```\n````', { code: '```', more: false }],
  ['```python\nx = \'"""\'\n```\n```python\nb\n```', { code: 'x = \'"""\'', more: true }],
  ['```python\na', 'unclosed'],
  ['Use `python x` or\n```\nx\n```', undefined],
])('the first block of %j', (text, block) => {
  expect(firstBlock(text)).toEqual(block);
});
