/** Which endpoint, key, API and window a shell and a config file add up to. Nothing here makes a request. */

import { calcPrice } from '@pydantic/genai-prices';
import { describe, expect, test } from 'vitest';
import { modelsFor } from '../../src/config/models.js';
import { listPrice } from '../../src/model/catalogue.js';
import { recentModels } from '../../src/model/recent-models.js';
import { workingWindow } from '../../src/protocol/window.js';

const OPENAI = 'https://api.openai.com/v1';
const ANTHROPIC = 'https://api.anthropic.com/v1';
const GATEWAY = 'http://127.0.0.1:1/v1';
const O = { OPENAI_API_KEY: 'o' };
const A = { ANTHROPIC_API_KEY: 'a' };
const T = { ANTHROPIC_AUTH_TOKEN: 't' };
const models = {
  claude: { base_url: ANTHROPIC, model: 'claude-sonnet-5-5' },
  own: { base_url: GATEWAY, model: 'x', api_key_env: 'MINE', api: 'responses', max_context_tokens: 9000 },
  open: { base_url: GATEWAY },
  luna: { model: 'gpt-6-luna' },
};
const find = (env: object, options = {}, config = {}, before?: object) =>
  modelsFor(options, env as never, { models, ...config } as never, before as never);
const gist = ({ endpoint: { baseUrl, apiKey, api, model } }) => [baseUrl, apiKey, api, model];

// biome-ignore format: one case a line
test.each<[object, object, unknown[]]>([
  [O, {}, [OPENAI, 'o', 'responses', 'gpt-6.2-sol']],
  [A, {}, [ANTHROPIC, 'a', 'messages', 'claude-opus-5-6']],
  [{ ...O, ...A }, {}, [OPENAI, 'o', 'responses', 'gpt-6.2-sol']],
  [{ ...A, ANTHROPIC_BASE_URL: 'http://127.0.0.1:1' }, {}, [GATEWAY, 'a', 'messages', 'claude-opus-5-6']],
  [{ ...A, ANTHROPIC_BASE_URL: `${GATEWAY}/` }, {}, [GATEWAY, 'a', 'messages', 'claude-opus-5-6']],
  [{ ...A, OPENAI_BASE_URL: GATEWAY, MODEL_ID: 'x' }, {}, [GATEWAY, undefined, 'chat', 'x']],
  [A, { baseUrl: GATEWAY, model: 'x', api: 'messages' }, [GATEWAY, undefined, 'messages', 'x']],
  [{ ...O, ...A }, { baseUrl: 'https://api.anthropic.com' }, [ANTHROPIC, 'a', 'messages', 'claude-opus-5-6']],
  [{ ...O, OPENAI_BASE_URL: ANTHROPIC }, {}, [ANTHROPIC, 'o', 'messages', 'claude-opus-5-6']],
  [{ ...O, DOGGED_API: ' Chat ' }, {}, [OPENAI, 'o', 'chat', 'gpt-6.2-sol']],
  [{ ...O, DOGGED_API: 'chat' }, { baseUrl: `${GATEWAY}/responses`, api: 'responses' }, [GATEWAY, 'o', 'responses', 'gpt-6.2-sol']],
  [{ ...O, ...A, DOGGED_API: 'chat' }, { model: 'claude' }, [ANTHROPIC, 'a', 'messages', 'claude-sonnet-5-5']],
  [{ ...O, MINE: 'm', MODEL_ID: 'own' }, {}, [GATEWAY, 'm', 'responses', 'x']],
  [{ ...O, ...A }, { model: 'open' }, [GATEWAY, undefined, 'chat', 'open']],
  [O, { model: 'luna' }, [OPENAI, 'o', 'responses', 'gpt-6-luna']],
  [O, { model: 'constructor' }, [OPENAI, 'o', 'responses', 'constructor']],
])('%j with %j is %j', async (env, options, expected) => {
  expect(gist(await find(env, options))).toEqual(expected);
});

// biome-ignore format: one case a line
test.each<[object, object, RegExp]>([
  [{}, {}, /OPENAI_API_KEY.*ANTHROPIC_API_KEY/],
  [{ ...O, DOGGED_API: 'rest' }, {}, /DOGGED_API is "rest".*chat, responses, messages/],
  [{ ...A, ANTHROPIC_BASE_URL: 'nowhere' }, {}, /Set ANTHROPIC_BASE_URL/],
  [O, { model: 'own' }, /own has no key. Set MINE/],
  [O, { fallbackModel: 'claude' }, /claude has no key. Set ANTHROPIC_API_KEY/],
  [{ ...O, ...A }, { fallbackModel: 'claude-opus-5-6' }, /does not serve claude-opus-5-6.*base_url/s],
  [{ ...A, MODEL_ID: 'gpt-6.2-sol' }, {}, /does not serve gpt-6.2-sol/],
  [O, { model: 'open', baseUrl: OPENAI }, /base_url of its own/],
  [O, { maxCost: 1, fallbackModel: 'open' }, /needs the price of open/],
])('%j with %j is refused', async (env, options, words) => {
  await expect(find(env, options)).rejects.toThrow(words);
});

test("a named endpoint gets none of the usual one's headers, fields or key", async () => {
  const config = {
    api_key: 'secret',
    headers: { 'x-team': 'secret' },
    body: { user: 'secret' },
    fallback_model: 'open',
  };
  const { endpoint, fallback } = await find({}, {}, config);
  expect([endpoint.apiKey, fallback?.endpoint.baseUrl]).toEqual(['secret', GATEWAY]);
  expect(JSON.stringify(fallback)).not.toContain('secret');
});

// biome-ignore format: one case a line
test.each<[object, object, object, object, unknown[]]>([
  [A, {}, { ...O, ANTHROPIC_API_KEY: 'new' }, {}, [ANTHROPIC, 'new', 'messages', 'claude-opus-5-6']],
  [A, {}, O, {}, [ANTHROPIC, 'a', 'messages', 'claude-opus-5-6']],
  [A, {}, O, { model: 'gpt-6-luna' }, [OPENAI, 'o', 'responses', 'gpt-6-luna']],
  [O, {}, A, {}, [OPENAI, 'o', 'responses', 'gpt-6.2-sol']],
  [O, {}, A, { model: 'claude-haiku-5-5' }, [ANTHROPIC, 'a', 'messages', 'claude-haiku-5-5']],
  [{ ...A, ANTHROPIC_BASE_URL: GATEWAY }, {}, { ANTHROPIC_API_KEY: 'real' }, {}, [GATEWAY, 'a', 'messages', 'claude-opus-5-6']],
  [O, { api: 'chat' }, { ...O, DOGGED_API: 'responses' }, {}, [OPENAI, 'o', 'chat', 'gpt-6.2-sol']],
  [O, { api: 'chat', baseUrl: GATEWAY }, A, { model: 'claude' }, [ANTHROPIC, 'a', 'messages', 'claude-sonnet-5-5']],
  [{ MINE: 'm' }, { model: 'own' }, O, {}, [GATEWAY, 'm', 'responses', 'x']],
  [{ MINE: 'm' }, { model: 'own' }, O, { model: 'gpt-6-luna' }, [OPENAI, 'o', 'responses', 'gpt-6-luna']],
])('begun in %j with %j, and resumed in %j with %j, is %j', async (env, options, later, more, expected) => {
  expect(gist(await find(later, more, {}, await find(env, options)))).toEqual(expected);
});

// biome-ignore format: one case a line
test.each<[object, object | undefined, unknown[]]>([
  [T, undefined, [ANTHROPIC, 't', 'ANTHROPIC_AUTH_TOKEN']],
  [{ ...A, ...T }, undefined, [ANTHROPIC, 'a', 'ANTHROPIC_API_KEY']],
  [{ ...A, ...T, ANTHROPIC_BASE_URL: GATEWAY }, undefined, [GATEWAY, 't', 'ANTHROPIC_AUTH_TOKEN']],
  [{ ...T, ANTHROPIC_BASE_URL: GATEWAY }, { ANTHROPIC_BASE_URL: GATEWAY }, [GATEWAY, 't', 'ANTHROPIC_AUTH_TOKEN']],
  [T, A, [ANTHROPIC, 'a', 'ANTHROPIC_API_KEY']],
  [{ ...T, OPENAI_BASE_URL: GATEWAY }, undefined, [GATEWAY, undefined, undefined]],
])("Anthropic's token in %j, and then %j, gives %j", async (env, later, expected) => {
  const first = await find(env);
  const { baseUrl, apiKey, keySetting } = (later ? await find(later, {}, {}, first) : first).endpoint;
  expect([baseUrl, apiKey, keySetting]).toEqual(expected);
});

test('a fallback stays through a resume, until it is removed', async () => {
  const before = await find({ ...O, ...A }, { fallbackModel: 'claude' });
  expect((await find(O, {}, {}, before)).fallback).toMatchObject({ endpoint: { baseUrl: ANTHROPIC, apiKey: 'a' } });
  expect((await find(O, { fallbackModel: 'none' }, {}, before)).fallback).toBeUndefined();
});

describe('the catalogue', () => {
  test.each([O, A])('can price the default of %j', async (env) => {
    expect(await find(env, { maxCost: 5 })).toMatchObject({ listed: { window: 200_000 }, contextTokens: 200_000 });
  });

  test.each([
    ['gpt-4o', GATEWAY, 128_000, true],
    ['anthropic/claude-haiku-5-5', GATEWAY, 100_000, true],
    ['deepseek-r1:8b', GATEWAY, 60_000, false],
    ['gpt-oss-20b', GATEWAY, 60_000, false],
    ['openai/gpt-oss-120b', 'https://api.groq.com/openai/v1', 131_072, true],
    ['gpt-99', OPENAI, 60_000, false],
  ])('%s at %s has a window of %d', async (model, baseUrl, window, priced) => {
    const { contextTokens, listed } = await find(O, { model, baseUrl });
    expect([contextTokens, listed !== undefined]).toEqual([window, priced]);
  });

  test('lacks each of the recent models, or its row should go', async () => {
    const ids = (await recentModels()).flatMap(({ models }) => models.map(({ id }) => id));
    expect(ids.filter((id) => calcPrice({}, id))).toEqual([]);
  });

  // biome-ignore format: one case a line
  test.each<[string, object, number]>([
    ['gpt-6.2-sol', { inputTokens: 100_000, cachedTokens: 50_000, outputTokens: 10_000 }, 0.205],
    ['openai/gpt-6.2-sol-2026-11-17', { inputTokens: 300_000, outputTokens: 10_000 }, 1.35],
    ['anthropic/claude-opus-5.6', { inputTokens: 100_000, cacheWriteTokens: 100_000 }, 0.5],
    ['claude-opus-5-6', { inputTokens: 100_000, cacheWriteTokens: 100_000, hourWriteTokens: 50_000 }, 0.65],
    ['claude-opus-5-5', { inputTokens: 100_000, cacheWriteTokens: 100_000, hourWriteTokens: 50_000 }, 0.65],
  ])('prices %s with %j at $%d', async (model, usage, dollars) => {
    const { listed, contextTokens } = await find(O, { model, baseUrl: GATEWAY });
    expect(await listPrice({ cachedTokens: 0, outputTokens: 0, ...usage } as never, listed as never)).toBeCloseTo(dollars);
    expect(contextTokens).toBe(200_000);
  });

  test.each([
    [{ model: 'x' }, 1_000_000, 200_000],
    [{ model: 'x' }, 8192, 8192],
    [{ model: 'x', maxContextTokens: 60_000 }, 1_000_000, 60_000],
    [{ model: 'claude-haiku-5-5' }, 1_000_000, 100_000],
    [{ model: 'gpt-6.2-sol' }, 128_000, 128_000],
  ])('with %j, a stated window of %d gives %d, also after a resume', async (options, statedWindow, window) => {
    const first = await find(O, { baseUrl: GATEWAY, ...options });
    for (const model of [first, await find(O, {}, {}, first)])
      expect(workingWindow(model, { quirks: { statedWindow } })).toBe(window);
  });

  test('a window follows the model, unless it was chosen', async () => {
    const moved = async (options: object, config = {}) =>
      (await find({ ...O, MINE: 'm' }, { model: 'gpt-4o' }, config, await find({ ...O, MINE: 'm' }, options, config)))
        .contextTokens;
    expect([
      await moved({}),
      await moved({ model: 'own' }),
      await moved({ maxContextTokens: 5000 }),
      await moved({}, { max_context_tokens: 7000 }),
    ]).toEqual([128_000, 128_000, 5000, 7000]);
  });
});
