import { describe, expect, test } from 'vitest';
import { sharedMachine } from '../support/machines.js';
import { bash, call, calls } from '../support/scripted-model.js';

const machine = sharedMachine();
const ALONE = ['--check', 'node --test', '--no-review'];
const slow = { tags: 'slow' };

const testOf = (name: string, body: string): string =>
  [
    "const assert = require('node:assert');",
    "const test = require('node:test');",
    "const sums = require('../sums.js');",
    `test('${name}', () => {\n  ${body};\n});\n`,
  ].join('\n');
const SUMS = 'exports.double = (n) => n * 2;\n';
const WITH_HALF = `${SUMS}exports.half = (n) => n / 2;\n`;
const GREEN = { 'sums.js': SUMS, 'test/double.test.js': testOf('doubles', 'assert.equal(sums.double(2), 4)') };
const RED = { ...GREEN, 'test/whole.test.js': testOf('halves a whole', 'assert.equal(sums.half(8), 4)') };
const HALVES = testOf('halves', 'assert.equal(sums.half(4), 2)');
const VACUOUS = testOf('halves', 'assert.ok(sums)');

const writes = (files: Record<string, string>) =>
  calls(...Object.entries(files).flatMap(([path, content]) => call('write', { path, content }).calls ?? []));
const runsOnCopy = (task) => task.entries('check').filter(({ of }) => of === 'old_source').length;

describe('new tests on the old source', () => {
  test('one that fails there makes the success tested, for one more run', async () => {
    const task = await machine.task([writes({ 'sums.js': WITH_HALF, 'test/half.test.js': HALVES }), 'Done.'], GREEN);
    expect(await task.run(ALONE)).toMatchObject({
      proof: 'tested',
      flags: [],
      evidence: { oldSource: { passed: false, shows: true, failing: ['halves'] } },
    });
    expect(runsOnCopy(task)).toBe(1);
    expect(task.read('sums.js')).toBe(WITH_HALF);
  });

  test('one that passes there goes back once, and is then a flag', async () => {
    const task = await machine.task([writes({ 'sums.js': WITH_HALF, 'test/half.test.js': VACUOUS }), 'Done.'], GREEN);
    expect(await task.run(ALONE)).toMatchObject({
      proof: 'checked',
      iterations: 3,
      flags: [{ kind: 'tests_prove_nothing', path: 'test/half.test.js' }],
    });
    expect(task.model.last.last).toContain('(halves) pass on the old source too');
  });

  test('one that the check never runs is flagged from the counts, with no run', slow, async () => {
    const task = await machine.task([writes({ 'sums.js': WITH_HALF, 'spec/half.spec.js': HALVES }), 'Done.'], RED);
    const { proof, flags } = await task.run(ALONE);
    expect({ proof, runs: runsOnCopy(task) }).toEqual({ proof: 'tested', runs: 0 });
    expect(flags).toMatchObject([{ path: 'spec/half.spec.js', detail: expect.stringContaining('never run') }]);
  });

  test.for([
    ['test/half.test.js', []],
    ['spec/half.spec.js', ['tests_prove_nothing']],
  ] as const)('with no counts, a probe finds whether %s is run', slow, async ([path, kinds]) => {
    const task = await machine.task([writes({ 'sums.js': WITH_HALF, [path]: HALVES }), 'Done.'], RED);
    const { proof, flags } = await task.run(['--check', 'node --test >/dev/null', '--no-review']);
    expect({ proof, kinds: flags.map(({ kind }) => kind) }).toEqual({ proof: 'tested', kinds });
    expect(task.read(path)).toBe(HALVES);
  });

  test('a failure is read from the report that the run wrote', slow, async () => {
    const task = await machine.task([writes({ 'sums.js': WITH_HALF, 'test/half.test.js': HALVES }), 'Done.'], GREEN);
    const check = 'node --test --test-reporter=junit --test-reporter-destination=/tmp/report.xml';
    expect((await task.run(['--check', check, '--no-review'])).evidence.oldSource.failing).toEqual(['halves']);
  });

  test('a failure is read from the middle of a long output', slow, async () => {
    const task = await machine.task([writes({ 'sums.js': WITH_HALF, 'test/half.test.js': HALVES }), 'Done.'], GREEN);
    const check = 'seq 20000; node --test; status=$?; seq 20000; exit $status';
    expect((await task.run(['--check', check, '--no-review'])).evidence.oldSource.failing).toEqual(['halves']);
  });

  test('a check that failed only for want of an ignored file does not make the work tested', slow, async () => {
    const needing = { ...GREEN, '.gitignore': 'local.json\n', 'sums.js': `require('./local.json');\n${SUMS}` };
    const work = "echo {} > local.json; echo 'exports.one = 1;' >> sums.js";
    const task = await machine.task([bash(work), 'Done.'], needing);
    expect(await task.run(ALONE)).toMatchObject({ proof: 'checked', evidence: { oldSource: { passed: true } } });
  });

  test('work with no new test pays for no run', slow, async () => {
    const task = await machine.task([writes({ 'sums.js': WITH_HALF }), 'Done.'], GREEN);
    expect(await task.run(ALONE)).toMatchObject({ proof: 'checked', flags: [] });
    expect(runsOnCopy(task)).toBe(0);
  });
});
