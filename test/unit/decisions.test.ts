import { expect, test } from 'vitest';
import { seconds } from '../../src/cli/flags.js';
import { resolveEndpoint } from '../../src/config/endpoint.js';
import { looksSecret } from '../../src/config/secrets.js';
import { isOlder } from '../../src/engine/build.js';
import { serviceFor } from '../../src/engine/service.js';
import { judge } from '../../src/verdict/judge.js';
import { guardrails } from '../../src/workflows/guardrails.js';
import { react } from '../../src/workflows/retry.js';

const progress = (more = {}) =>
  ({
    spent: { turns: 5, tokens: 5, cost: 5, seconds: 5 },
    limits: { turns: 9 },
    repeats: 1,
    sentBack: { idle: 0, futile: 0 },
    stepsOpen: 0,
    ...more,
  }) as never;

test.each([
  [{}, undefined],
  [{ limits: { turns: 5 } }, 'max_turns'],
  [{ limits: { turns: 9, tokens: 5 } }, 'max_tokens'],
  [{ limits: { turns: 9, cost: 4.99 } }, 'max_cost'],
  [{ limits: { turns: 9, seconds: 5 } }, 'max_time'],
  [{ limits: { turns: 6, tokens: 6, cost: 6, seconds: 6 }, repeats: 5 }, undefined],
  [{ repeats: 6 }, 'stuck'],
])('guardrails with %j: %s', (more, reason) => {
  expect(guardrails(progress(more))?.reason).toBe(reason);
});

const spent = { sentBack: { idle: 3, futile: 3 } };
test.each([
  [{}, undefined, [], [], 'finished'],
  [{}, undefined, [true], [true], 'checks_passed'],
  [{}, undefined, [true, false], [], undefined],
  [spent, undefined, [true, false], [], 'checks_failing'],
  [{ sentBack: { idle: 0, futile: 10 } }, undefined, [false], [], 'checks_failing'],
  [{ ...spent, stepsOpen: 1 }, undefined, [true], [], 'steps_open'],
  [spent, undefined, [true], [false], 'protected_changed'],
  [{ ...spent, stepsOpen: 1 }, 'empty', [false], [false], 'protected_changed'],
  [{}, undefined, [], [true], 'finished'],
  [{}, 'empty', [true], [], undefined],
  [spent, 'empty', [true], [], 'checks_passed'],
  [spent, 'empty', [], [], 'unfinished'],
])(
  'an answer with %j, unfinished %s, checks %j and protection %j: %s',
  (more, unfinished, checks, protections, reason) => {
    const { stepsOpen, sentBack } = progress(more);
    const findings = [
      { of: 'answer', unfinished },
      { of: 'plan', stepsOpen },
      ...checks.map((passed) => ({ of: 'goal', passed })),
      ...protections.map((passed) => ({ of: 'protect', passed })),
    ];
    expect(judge(findings as never, sentBack)?.reason).toBe(reason);
  },
);

const failed = (failure, record = {}) =>
  ({ failure, worked: false, heard: false, waits: 0, inARow: 1, outages: 0, tookMs: 0, ...record }) as never;

test.each([
  [{ kind: 'unreachable' }, { waits: 2 }, { stop: 'unreachable' }],
  [{ kind: 'unreachable' }, { waits: 2, heard: true }, { waitMs: 2000 }],
  [{ kind: 'unreachable' }, { waits: 9999, worked: true }, { waitMs: 30_000 }],
  [{ kind: 'retry', afterMs: 2e8 }, {}, { waitMs: 2e8 }],
  [{ kind: 'garbled' }, { inARow: 4 }, { stop: 'bad_endpoint' }],
  [{ kind: 'garbled' }, { inARow: 4, worked: true }, { waitMs: 500 }],
  [{ kind: 'garbled' }, { inARow: 9, worked: true }, { stop: 'bad_endpoint' }],
  [{ kind: 'person', reason: 'auth' }, {}, { stop: 'auth' }],
  [{ kind: 'person', reason: 'auth' }, { worked: true }, { ask: 'auth' }],
  [{ kind: 'person', reason: 'quota' }, {}, { ask: 'quota' }],
  [{ kind: 'limit', afterMs: 3000 }, {}, { waitMs: 3000, isLong: false }],
  [{ kind: 'limit', afterMs: 18e6 }, { waits: 9 }, { waitMs: 18e6, isLong: true }],
  [{ kind: 'limit' }, {}, { waitMs: 5000, isLong: true }],
  [{ kind: 'limit' }, { waits: 9999 }, { waitMs: 900_000, isLong: true }],
  [{ kind: 'limit', guessMs: 70_000 }, { waits: 9 }, { waitMs: 70_000, isLong: true }],
  [{ kind: 'slow' }, { inARow: 2 }, { waitMs: 500 }],
  [{ kind: 'slow' }, { inARow: 3 }, { stop: 'too_slow' }],
  [{ kind: 'final', reason: 'refused' }, {}, { stop: 'refused' }],
])('%j after %j: %j', (failure, record, reaction) => {
  expect(react(failed(failure, record))).toEqual(reaction);
});

// biome-ignore format: one case a line
test.each<[object, object, object]>([
  [{ kind: 'retry' }, {}, { waitMs: 500 }],
  [{ kind: 'retry' }, { waits: 2 }, { restMs: 5000 }],
  [{ kind: 'unreachable' }, { outages: 3 }, { restMs: 40_000 }],
  [{ kind: 'unreachable' }, { outages: 30 }, { restMs: 600_000 }],
  [{ kind: 'retry', afterMs: 3_600_000 }, {}, { restMs: 3_600_000 }],
  [{ kind: 'retry' }, { tookMs: 600_000 }, { restMs: 3_000_000 }],
  [{ kind: 'person', reason: 'quota' }, {}, { restMs: 5000 }],
  [{ kind: 'limit', afterMs: 18e6 }, {}, { restMs: 18e6 }],
  [{ kind: 'limit' }, {}, { restMs: 5000 }],
  [{ kind: 'final', reason: 'refused' }, {}, { restMs: 3_600_000 }],
  [{ kind: 'halted' }, {}, { stop: 'safety_stop' }],
  [{ kind: 'person', reason: 'auth' }, { waits: 9 }, { stop: 'auth' }],
  [{ kind: 'final', reason: 'bad_request' }, { waits: 9 }, { stop: 'bad_request' }],
])('with a fallback, %j after %j: %j', (failure, record, reaction) => {
  expect(react(failed(failure, { model: 'own', ...record }))).toEqual(reaction);
});

test.each([
  [{ kind: 'person', reason: 'quota' }, { kind: 'retry', afterMs: 9000 }, { waitMs: 9000 }],
  [{ kind: 'retry', afterMs: 7000 }, { kind: 'final', reason: 'unknown_model' }, { waitMs: 7000 }],
  [{ kind: 'person', reason: 'quota' }, { kind: 'person', reason: 'auth' }, { ask: 'quota' }],
  [
    { kind: 'limit', afterMs: 1e6 },
    { kind: 'limit', afterMs: 2e6 },
    { waitMs: 1e6, isLong: true },
  ],
  [
    { kind: 'limit', afterMs: 2e6 },
    { kind: 'limit', afterMs: 1e6 },
    { waitMs: 1e6, isLong: true },
  ],
  [{ kind: 'retry' }, { kind: 'limit', afterMs: 2e6 }, { waitMs: 500 }],
  [{ kind: 'final', reason: 'refused' }, { kind: 'retry' }, { waitMs: 500 }],
  [{ kind: 'final', reason: 'refused' }, { kind: 'final', reason: 'refused' }, { stop: 'refused' }],
])('%j, and from the fallback %j: %j', (own, fallback, reaction) => {
  expect(react(failed(own, { model: 'own' }), failed(fallback, { model: 'fallback' }))).toEqual(reaction);
});

test('secrets are told by name or by value', () => {
  const secret = [
    'AWS_SECRET_ACCESS_KEY',
    'GITHUB_TOKEN',
    'PGPASSWORD',
    'MYSQL_PWD',
    'npm_config__authToken',
    'STRIPE_KEY',
    'DB_PASS',
  ];
  const plain = [
    'PATH',
    'PWD',
    'OLDPWD',
    'GIT_AUTHOR_NAME',
    'KEYBOARD',
    'TOKENIZERS_PARALLELISM',
    'GIT_CONFIG_KEY_0',
    'BYPASS',
  ];
  expect([...secret, ...plain].filter((name) => looksSecret(name, 'x'))).toEqual(secret);
  expect(
    ['https://u:p@host/', `ghp_${'a'.repeat(30)}`, 'http://host:80/a@b'].map((value) => looksSecret('X', value)),
  ).toEqual([true, true, false]);
});

test('the endpoint is by flag, then environment, then config, and an old key never goes to a new one', () => {
  const config = { model: 'config', base_url: 'http://config/v1/chat/completions/' };
  expect(resolveEndpoint({ model: 'flag' }, { MODEL_ID: 'env' }, config)).toMatchObject({
    model: 'flag',
    baseUrl: 'http://config/v1',
  });
  expect(resolveEndpoint({}, { MODEL_ID: 'env', OPENAI_API_KEY: 'key\r\n' }, config)).toMatchObject({
    model: 'env',
    apiKey: 'key',
  });
  const before = { baseUrl: 'http://old/v1', model: 'old', apiKey: 'old-key' };
  expect(resolveEndpoint({}, {}, {}, before)).toMatchObject(before);
  expect(resolveEndpoint({ baseUrl: 'http://new/v1' }, {}, {}, before).apiKey).toBeUndefined();
});

test('durations', () => {
  expect(['90', '1.5s', '30m', '1h30m', '2 days'].map(seconds)).toEqual([90, 1.5, 1800, 5400, 172_800]);
  for (const bad of ['', '0', '-5', 'soon', '1h30', '5 m 3 x']) expect(() => seconds(bad)).toThrow('duration');
});

test('builds are ordered by version, then by time', () => {
  const than = { version: '0.10.0', builtAt: 5 };
  const builds = [{ version: '0.9.0', builtAt: 9 }, { ...than, builtAt: 4 }, than, { version: '1.0.0', builtAt: 1 }];
  expect(builds.map((build) => isOlder(build, than))).toEqual([true, true, false, false]);
});

test('a path stays text in a launchd agent', () => {
  const { path, content } = serviceFor({ id: 'x', path: '/a<b>&c', logs: '/logs' } as never, { HOME: '/me' }, 'darwin');
  expect(path).toBe('/me/Library/LaunchAgents/dogged.x.plist');
  expect(content).toContain('<key>DOGGED_HOME</key><string>/a&#60;b&#62;&#38;c</string>');
});
