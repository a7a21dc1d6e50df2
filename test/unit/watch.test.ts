import { describe, expect, test } from 'vitest';
import { failsAsBaseDoes, judgeCi } from '../../src/activities/github/ci.js';
import { editsOf } from '../../src/activities/github/describe.js';
import { untilNextLook } from '../../src/activities/github/pace.js';
import { EMPTY_STATE, fold, workedMs } from '../../src/journal/state.js';
import { asDelivered, isWatching } from '../../src/journal/watch.js';
import { fingerprint } from '../../src/os/hash.js';
import { isCiFile } from '../../src/workspace/remote/outgoing.js';
import { faultOf } from '../../src/workspace/remote/remote.js';

const SECOND = 1000;
const MINUTE = 60 * SECOND;
const HOUR = 60 * MINUTE;

describe('the verdict of CI', () => {
  const named = (text: string) =>
    text
      .split(' ')
      .filter(Boolean)
      .map((each) => ({ name: each.split(':')[0], state: each.split(':')[1] }));

  // biome-ignore format: one case a line
  test.each([
    ['all have passed', 'a:passed b:skipped', '', {}, 'green'],
    ['one is still running', 'a:passed b:pending', '', {}, 'pending'],
    ['a job that needs another has yet to show', 'a:passed', 'ci:pending', {}, 'pending'],
    ['a failure waits for the others', 'a:failed b:pending', '', {}, 'pending'],
    ['but not for ever', 'a:failed b:pending', '', { waitedMs: 20 * MINUTE }, 'failed a'],
    ['failures come together, without what they cancelled', 'a:failed b:failed c:cancelled', 'ci:failed', {}, 'failed a b'],
    ['two workflows have a job of one name', 'test:failed test:passed', '', {}, 'failed test'],
    ['a run was cancelled', 'a:passed b:cancelled', '', {}, 'blocked b'],
    ['a run was cancelled for a newer one', 'a:cancelled a:passed', 'ci:cancelled ci:passed', {}, 'green'],
    ['a workflow awaits approval', '', 'ci:blocked', {}, 'blocked ci'],
    ['a workflow could not start', '', 'ci:failed', {}, 'blocked ci'],
    ['a check never ends', 'a:pending', '', { waitedMs: 8 * HOUR }, 'blocked a'],
    ['nothing has shown yet', '', '', {}, 'pending'],
    ['nothing has shown in time', '', '', { waitedMs: MINUTE }, 'none'],
    ['the base has CI, so it is given longer', '', '', { waitedMs: MINUTE, expected: ['a'] }, 'pending'],
    ['that has passed too', '', '', { waitedMs: 6 * MINUTE, expected: ['a'] }, 'none'],
    ['all were skipped, as for a draft', 'a:skipped', 'ci:skipped', { waitedMs: MINUTE, expected: ['a'] }, 'none'],
    ["one of the base's has yet to show", 'a:passed', '', { expected: ['a', 'b'] }, 'pending'],
    ['it runs only on the base', 'a:passed', '', { expected: ['a', 'deploy'], waitedMs: 2 * MINUTE }, 'green'],
    ['a conflict is not yet ruled out', 'a:passed', '', { mergeable: undefined }, 'pending'],
  ])('%s', (_name, checks, runs, more, expected) => {
    const verdict = judgeCi({ checks: named(checks), runs: named(runs), expected: [], mergeable: true, waitedMs: SECOND, ...more });
    expect([verdict.is, ...(verdict.checks ?? []).map(({ name }) => name)].join(' ')).toBe(expected);
  });

  const EXIT = '##[error]Process completed with exit code 1.';
  const pytest = (...names: string[]) =>
    names.map((name) => `FAILED tests/test_a.py::${name} - assert 1 == 2`).join('\n');
  // biome-ignore format: one case a line
  test.each([
    ['the same test', pytest('test_x'), pytest('test_x', 'test_y'), true],
    ['one test more', pytest('test_x', 'test_y'), pytest('test_x'), false],
    ['the same error, at another time and commit', 'at 1a2b3c4d\nnpm error 503 after 1.2s', 'at 9f8e7d6c\nnpm error 503 after 30.9s', true],
    ['another error', 'a.ts: error: no such name', 'npm error 503', false],
    ['no word of an error, and another end', `two files differ\n${EXIT}`, `the disk is full\n${EXIT}`, false],
  ])('the base fails with %s', (_name, log, baseLog, expected) => {
    expect(failsAsBaseDoes(log, baseLog)).toBe(expected);
  });
});

describe('those who wait for a task with a pull request', () => {
  const pull = { number: 1, url: 'u' };
  const on = (event: string, more = {}) => ({ type: 'github', event, ...more });
  const result = (stoppedBy: string, reason: string, more = {}) => ({ type: 'result', stoppedBy, reason, ...more });
  const PROVED = result('success', 'checks_passed');
  const OPENED = [on('asked'), PROVED, on('pushed', { commit: 'c' }), on('opened', { pull }), on('checking')];
  const GREEN = [...OPENED, on('green'), on('told')];
  const FIXING = [...OPENED, on('fixing', { reason: 'ci_failing' })];
  const AT_WORK = [...FIXING, { type: 'resumed' }, { type: 'message', isReturn: true }];
  const STOPPED = [...OPENED, on('stopped', { reason: 'base_failing' }), on('told')];
  const stateAfter = (entries: object[]) =>
    entries.reduce((state, entry, index) => fold(state, { ...entry, seq: index + 1, at: index + 1 }), EMPTY_STATE);

  // biome-ignore format: one case a line
  test.each([
    ['wait for the push', [on('asked'), PROVED], undefined],
    ['wait for CI', OPENED, undefined],
    ['wait through an outage', [...OPENED, on('trouble')], undefined],
    ['wait for a fix that has yet to begin', FIXING, undefined],
    ['get a success once it is green', GREEN, 'success checks_passed'],
    ['or has no CI', [...OPENED, on('no_ci'), on('told')], 'success checks_passed'],
    ['still have it when they ask again', [...GREEN, on('asked')], 'success checks_passed'],
    ['and when it is then closed', [...GREEN, on('closed')], 'success checks_passed'],
    ['get a guardrail when dogged stops trying', STOPPED, 'guardrail base_failing'],
    ['but a success if it is merged all the same', [...STOPPED, on('merged')], 'success checks_passed'],
    ['wait again after a resume', [...STOPPED, on('asked')], undefined],
    ['are asked for a token', [...GREEN, on('trouble', { reason: 'auth' })], 'needs_input auth'],
    ['get no success from a close before CI', [...OPENED, on('closed')], 'cancelled closed'],
    ['or from a cancel', [...OPENED, on('left')], 'cancelled cancelled'],
    ['get the failure of a fix as it is', [...AT_WORK, result('guardrail', 'max_cost')], 'guardrail max_cost'],
    ['wait for what a backlog has landed', [on('asked'), result('guardrail', 'items_left', { items: [{ state: 'landed' }] })], undefined],
    ['do not wait for work that is not proved', [on('asked'), result('model', 'finished')], 'model finished'],
  ])('%s', (_name, entries, expected) => {
    const { result, watch } = stateAfter(entries);
    const delivered = asDelivered(result, watch);
    expect(delivered && `${delivered.stoppedBy} ${delivered.reason}`).toBe(expected);
  });

  test("only a person's word gives more fixes, a fork watches nothing, and watching is no working time", () => {
    expect(stateAfter([...AT_WORK, PROVED, on('green')]).watch.fixes).toBe(1);
    expect(stateAfter([...AT_WORK, { type: 'message' }]).watch.fixes).toBe(0);
    expect(stateAfter([...GREEN, { type: 'forked' }]).watch).toBeUndefined();
    const state = stateAfter(GREEN);
    expect([isWatching(state), workedMs(state, HOUR)]).toEqual([true, 1]);
    expect(isWatching(stateAfter([...GREEN, on('merged'), on('over'), { type: 'resumed' }, PROVED]))).toBe(false);
  });
});

test("a person's edit of the title or the body stands", () => {
  const written = [{ title: fingerprint('Old'), body: fingerprint('one\ntwo') }];
  const wanted = { title: 'New', body: 'three' };
  expect(editsOf({ title: 'Old', body: 'one\r\ntwo\r\n' }, wanted, written)).toEqual(wanted);
  expect(editsOf({ title: 'Mine', body: 'one\ntwo' }, wanted, written)).toEqual({ body: 'three' });
  expect(editsOf({ title: 'New', body: 'one\ntwo\nMine' }, wanted, written)).toEqual({});
});

test('the looks grow rarer with the quiet, and wait for a limit to lift', () => {
  const after = (quietMs: number, retryInMs?: number) => untilNextLook(0, quietMs, retryInMs && quietMs + retryInMs);
  expect([0, MINUTE, 10 * MINUTE, HOUR, 168 * HOUR].map((quietMs) => after(quietMs) / SECOND)).toEqual([
    1, 6, 60, 360, 360,
  ]);
  expect(after(0, 20 * MINUTE)).toBe(20 * MINUTE);
});

test("CI's own files are known", () => {
  const files = [
    '.github/workflows/ci.yml',
    '.github/actions/a/run.sh',
    '.circleci/config.yml',
    '.travis.yml',
    'Jenkinsfile',
  ];
  const others = ['.github/CODEOWNERS', 'docs/.github/workflows/ci.yml', 'src/workflows/task.ts'];
  expect([...files, ...others].filter(isCiFile)).toEqual(files);
});

test.each([
  [' ! [remote rejected] a -> b (refusing to allow a Personal Access Token to create or update workflow)', 'refused'],
  ["fatal: could not read Username for 'https://github.com': terminal prompts disabled", 'token'],
  ["fatal: unable to access 'https://github.com/a/b/': The requested URL returned error: 403", 'forbidden'],
  ["fatal: unable to access 'https://github.com/a/b/': The requested URL returned error: 502", 'down'],
  ["fatal: unable to access 'https://github.com/a/b/': Could not resolve host: github.com", 'down'],
])('git says %s', (said, fault) => {
  expect(faultOf(said)).toBe(fault);
});
