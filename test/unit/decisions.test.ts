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
  [{}, 'empty', [true], [], undefined],
  [spent, 'empty', [true], [], 'checks_passed'],
  [spent, 'empty', [], [], 'unfinished'],
])(
  'an answer with %j, unfinished %s, checks %j and protection %j: %s',
  (more, unfinished, checks, protections, reason) => {
    expect(judge(progress(more), { unfinished }, checks, protections)?.reason).toBe(reason);
  },
);

test.each([
  [{ kind: 'unreachable' }, { failures: 3 }, { stop: 'unreachable' }],
  [{ kind: 'unreachable' }, { failures: 3, heard: true }, { waitMs: 2000 }],
  [{ kind: 'unreachable' }, { failures: 9999, worked: true }, { waitMs: 30_000 }],
  [{ kind: 'retry', afterMs: 2e8 }, {}, { waitMs: 2e8 }],
  [{ kind: 'garbled' }, { garbled: 4 }, { stop: 'bad_endpoint' }],
  [{ kind: 'garbled' }, { garbled: 4, worked: true }, { waitMs: 500 }],
  [{ kind: 'garbled' }, { garbled: 9, worked: true }, { stop: 'bad_endpoint' }],
  [{ kind: 'person', reason: 'auth' }, {}, { stop: 'auth' }],
  [{ kind: 'person', reason: 'auth' }, { worked: true }, { ask: 'auth' }],
  [{ kind: 'person', reason: 'quota' }, {}, { ask: 'quota' }],
])('%j after %j: %j', (failure, record, reaction) => {
  expect(react(failure as never, { worked: false, heard: false, failures: 1, garbled: 0, ...record })).toEqual(
    reaction,
  );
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
