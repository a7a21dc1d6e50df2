import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { describe, expect, onTestFinished, test } from 'vitest';
import { fingerprint } from '../../src/os/hash.js';
import { changedDependencies, installCommands } from '../../src/verdict/dependencies.js';
import { verdictOfRuns, waveringChecks } from '../../src/verdict/flakes.js';
import { gradeOf } from '../../src/verdict/grade.js';
import { whatIsMissing } from '../../src/verdict/own-state.js';
import { runSeeingThroughPipes } from '../../src/verdict/pipes.js';

function folderWith(files: Record<string, string>) {
  const root = fs.mkdtempSync(join(tmpdir(), 'dogged-delivery-'));
  onTestFinished(() => fs.rmSync(root, { recursive: true }));
  for (const [name, text] of Object.entries(files)) {
    fs.mkdirSync(dirname(join(root, name)), { recursive: true });
    fs.writeFileSync(join(root, name), text);
  }
  return root;
}

describe('the grade', () => {
  const check = (before: boolean) => [{ command: 'c', before: { passed: before }, after: { passed: true } }];
  const review = { verdict: 'accepted', findings: [], model: 'm' };
  test.for([
    ['tested', { checks: check(false) }],
    ['tested', { checks: check(true), oldSource: { passed: false, shows: true } }],
    [
      'tested',
      { checks: check(false), cleanRoom: { passed: false }, oldSource: { passed: false, shows: true }, review },
    ],
    ['reviewed', { checks: check(false), cleanRoom: { passed: false }, review }],
    ['reviewed', { checks: check(false), delivered: { passed: false }, review }],
    ['reviewed', { checks: check(true), oldSource: { passed: false, shows: false }, review }],
    ['checked', { checks: check(false), oldSource: { passed: true, shows: false } }],
    ['checked', { checks: check(true) }],
  ])('is %s for %j', ([grade, evidence]) => expect(gradeOf({ steps: [], ...evidence }, [])).toBe(grade));
});

describe('a check that wavers', () => {
  const result = (tree, passed, actedAt, at, hadFailedTests = false) => ({
    check: fingerprint('c'),
    tree,
    passed,
    actedAt,
    at,
    hadFailedTests,
  });
  test.for([
    ['on different trees', [result('a', false, 1, 10), result('b', true, 2, 20)], []],
    ['with nothing in between', [result('b', false, 1, 10), result('b', true, 1, 20)], [true]],
    ['around a command, such as a deployment', [result('b', false, 1, 10), result('b', true, 2, 20)], [false]],
    ['in its tests, around a command', [result('b', false, 1, 10, true), result('b', true, 2, 20)], [true]],
    ['in its tests, around an install', [result('b', false, 1, 3, true), result('b', true, 2, 20)], [false]],
    ['on an earlier tree', [result('a', true, 1, 10), result('a', false, 1, 20), result('b', true, 2, 30)], [false]],
  ])('%s', ([, results, flakes]) => {
    expect(waveringChecks(['c'], { results, tree: 'b' }, 5).map(({ isFlake }) => isFlake)).toEqual(flakes);
  });

  test.for([
    ['+', false, true],
    ['+', true, undefined],
    ['++', true, true],
    ['-', false, undefined],
    ['-+', false, undefined],
    ['-++', false, true],
    ['+--', true, false],
  ])('is decided by the runs %s, having wavered: %s', ([runs, hasWavered, verdict]) => {
    expect(
      verdictOfRuns(
        [...runs].map((mark) => ({ passed: mark === '+' })),
        hasWavered,
      ),
    ).toBe(verdict);
  });
});

test.for([
  ['false | tee log', 'fail'],
  ['false 2>&1 | tail -n 5 | cat', 'fail'],
  ['sh tests.sh | grep passed', 'fail'],
  ['make test', 'fail'],
  ['yes | head -n 1', 'pass'],
  ['(echo found; false) | grep -q found', 'pass'],
  ['found=$(grep none tests.sh | tail -n 1) && test -z "$found"', 'pass'],
  ['sh tests.sh | grep "1 failed"', 'pass'],
  ['sh tests.sh || true', 'pass'],
])('the check %s is a %s', async ([check, verdict]) => {
  const cwd = folderWith({
    'tests.sh': 'echo "1 failed, 2 passed in 0.1s"; exit 1',
    Makefile: 'test:\n\t@sh tests.sh | cat\n',
  });
  const run = async (bash: string) => {
    const { failed, exitCode = null, stdout } = await execa('bash', ['-c', bash], { cwd, reject: false });
    return { status: failed ? 'error' : 'success', exitCode, output: stdout };
  };
  expect(await runSeeingThroughPipes(check, cwd, run)).toMatchObject({ verdict });
});

describe('dependencies', () => {
  test.for([
    ['package.json', '{"version":"1"}', '{"version":"2","scripts":{"a":"b"}}', false],
    ['package.json', '{}', '{"devDependencies":{"a":"1"}}', true],
    ['pyproject.toml', '[project]\nversion = "1"', '[project]\nversion = "2"', false],
    ['pyproject.toml', '[project]', '[project]\ndependencies = ["a"]', true],
    ['web/pnpm-lock.yaml', 'a', 'b', true],
    ['requirements-dev.txt', undefined, 'a', true],
    ['Cargo.lock', 'a', 'b', false],
  ])('in %s, from %s to %s', ([path, before, after, isChanged]) => {
    expect(changedDependencies([{ path, before, after, isTest: false }])).toEqual(isChanged ? [path] : []);
  });

  test('are installed from the folder that has the lock file, by programs that are there', () => {
    const names = [
      'pnpm-lock.yaml',
      'package.json',
      'apps/a b/package.json',
      'requirements.txt',
      'requirements-dev.txt',
      '.venv/x',
    ];
    const root = folderWith(Object.fromEntries(names.map((name) => [name, ''])));
    const project = { root, workspace: root, isSandboxed: true, hasProgram: () => true };
    expect(installCommands(['apps/a b/package.json', 'requirements-dev.txt'], project)).toEqual([
      'pnpm install --frozen-lockfile --config.confirmModulesPurge=false',
      '.venv/bin/python -m pip install -q -r requirements-dev.txt',
    ]);
    const inside = { ...project, workspace: join(root, 'apps/a b'), isSandboxed: false };
    expect(installCommands([], inside)).toEqual([
      'cd ../.. && pnpm install --frozen-lockfile --config.confirmModulesPurge=false',
    ]);
    expect(installCommands([], { ...inside, hasProgram: () => false })).toEqual([]);
  });
});

test('what is missing is named by the complaint, then by the work, and else by the jobs', () => {
  const lacking = {
    files: ['/tmp/pytest-of-a', '/tmp/seed.sql', '~/.local/lib/site-packages/helper.py'],
    jobs: ['job-1: serve'],
  };
  expect(whatIsMissing(lacking, "No module named 'helper'", 'seed')).toMatch(
    /without ~\S+helper\.py, .*: No module named/,
  );
  expect(whatIsMissing(lacking, 'exit 1', 'load("/tmp/seed.sql")')).toMatch(/without \/tmp\/seed\.sql, /);
  expect(whatIsMissing(lacking, 'exit 1', '')).toMatch(/without the background job-1: serve, /);
});
