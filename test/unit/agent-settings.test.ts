/** Which agent a shell and a config file add up to, where its program is found, and who pays. */
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { examined } from '../../src/client/agents.js';
import { payerOf } from '../../src/config/agent-payer.js';
import { agentEndpoint } from '../../src/config/agents.js';
import { modelsFor } from '../../src/config/models.js';
import { standIns } from '../support/agent-stand-in.js';

const GATEWAY = 'http://127.0.0.1:1/v1';
const KEYS = { OPENAI_API_KEY: 'o', ANTHROPIC_API_KEY: 'a' };
const find = (options, config = {}, before?, env = {}) =>
  modelsFor(options, { ...KEYS, ...env }, { models: { own: { base_url: GATEWAY } }, ...config }, before);
const names = (models) => [models, models.fallback, models.reviewer].map((each) => each?.endpoint.model);

describe('the choice', () => {
  // biome-ignore format: one case a line
  test.each<[object, object, unknown[]]>([
    [{ agent: 'claude' }, { model: 'gpt-6-luna' }, ['claude', undefined, undefined]],
    [{ agent: 'claude', model: 'sonnet' }, {}, ['claude:sonnet', undefined, undefined]],
    [{ agent: 'claude', model: 'claude:sonnet' }, {}, ['claude:sonnet', undefined, undefined]],
    [{}, { agent: 'codex' }, ['codex', undefined, undefined]],
    [{ agent: 'none' }, { agent: 'codex' }, ['gpt-6.2-sol', undefined, undefined]],
    [{ model: 'own' }, { agent: 'codex' }, ['own', undefined, undefined]],
    [{ baseUrl: GATEWAY, model: 'x' }, { agent: 'codex' }, ['x', undefined, undefined]],
    [{ agent: 'claude', fallbackModel: 'codex', reviewModel: 'sonnet' }, {}, ['claude', 'codex', 'claude:sonnet']],
    [{ agent: 'claude', reviewModel: 'own' }, {}, ['claude', undefined, 'own']],
    [{ reviewModel: 'codex:gpt-6-luna' }, {}, ['gpt-6.2-sol', undefined, 'codex:gpt-6-luna']],
    [{ agent: 'claude' }, { fallback_model: 'own', review_model: 'codex' }, ['claude', undefined, 'codex']],
    [{}, { agent: 'claude', fallback_model: 'own' }, ['claude', 'own', undefined]],
  ])('%j with %j', async (options, config, expected) => {
    expect(names(await find(options, config))).toEqual(expected);
  });

  test('a named model wins over the agent of that name', async () => {
    const { fallback } = await find({ fallbackModel: 'claude' }, { models: { claude: { base_url: GATEWAY } } });
    expect([fallback.endpoint.baseUrl, fallback.endpoint.agent]).toEqual([GATEWAY, undefined]);
  });

  test.each<[object, string]>([
    [{ agent: 'claude', local: true }, '--agent claude does not go with --local.'],
    [{ agent: 'claude', baseUrl: GATEWAY }, 'does not go with --base-url'],
    [{ agent: 'codex', model: 'own' }, 'does not go with --model own'],
    [{ agent: 'codex', baseUrl: 'localhost' }, 'Set DOGGED_CODEX_BASE_URL or --base-url like'],
    [{ agent: 'claude', reviewModel: 'gpt-6-luna' }, 'Claude Code does not serve gpt-6-luna'],
  ])('%j is refused', async (options, words) => {
    await expect(find(options)).rejects.toThrow(words);
  });

  test('a task keeps its agent until a flag moves it, and the config file moves none', async () => {
    const before = await find({ agent: 'claude', model: 'sonnet', fallbackModel: 'codex' });
    const resumed = async (options) => names(await find(options, { agent: 'codex' }, before, { MODEL_ID: 'x' }));
    expect(await resumed({})).toEqual(['claude:sonnet', 'codex', undefined]);
    expect(await resumed({ agent: 'codex', fallbackModel: 'none' })).toEqual(['codex', undefined, undefined]);
    expect(await resumed({ agent: 'none' })).toEqual(['x', 'codex', undefined]);
    const ofApi = await find({ model: 'x', baseUrl: GATEWAY });
    expect(names(await find({}, { agent: 'codex' }, ofApi))[0]).toBe('x');
    expect(names(await find({ agent: 'claude' }, {}, ofApi))[0]).toBe('claude');
  });

  test.each(['claude', 'codex'])(
    '%s has a price and a window, and gets only the variables that it needs',
    async (agent) => {
      const shell = {
        HOME: '/h',
        GITHUB_TOKEN: 't',
        CLAUDE_CODE_OAUTH_TOKEN: 't',
        NODE_OPTIONS: '-r x',
        CODEX_ACCESS_TOKEN: 't',
      };
      const { listed, contextTokens, endpoint } = await find(
        { agent, model: 'its-own-name', maxCost: 1 },
        {},
        undefined,
        shell,
      );
      expect([listed?.provider, contextTokens]).toEqual([{ claude: 'anthropic', codex: 'openai' }[agent], 160_000]);
      expect(endpoint.agent.env).toEqual({ HOME: '/h' });
    },
  );
});

describe('who pays', () => {
  const plan = { billing: 'plan', words: 'your plan' };
  const pay = (name, env, known = {}, baseUrl?) =>
    payerOf(agentEndpoint({ name, baseUrl }, env, {}), known as never, env);

  // biome-ignore format: one case a line
  test.each<[string, object, object, unknown[]]>([
    ['claude', KEYS, { login: plan }, ['plan', undefined, undefined]],
    ['claude', { ANTHROPIC_AUTH_TOKEN: 't', ANTHROPIC_BASE_URL: GATEWAY }, { login: plan }, ['plan', undefined, undefined]],
    ['claude', KEYS, {}, ['key', 'a', undefined]],
    ['codex', { CODEX_API_KEY: 'c', OPENAI_BASE_URL: GATEWAY }, { login: plan }, ['plan', undefined, undefined]],
    ['codex', KEYS, {}, ['key', 'o', undefined]],
    ['codex', { ...KEYS, OPENAI_BASE_URL: GATEWAY }, {}, ['key', 'o', GATEWAY]],
    ['codex', { ...KEYS, DOGGED_CODEX_BASE_URL: GATEWAY }, { login: plan }, ['key', 'o', GATEWAY]],
  ])('%s with %j and %j', (name, env, known, expected) => {
    const { agent, apiKey } = pay(name, env, known).endpoint;
    expect([agent.billing, apiKey, agent.baseUrl]).toEqual(expected);
  });

  test.each<[string, object, object, string]>([
    ['codex', {}, {}, 'Codex is not logged in. Log in with: codex login'],
    ['claude', KEYS, { planMarker: '/m' }, 'To have ANTHROPIC_API_KEY billed instead, remove /m'],
    ['claude', { ...KEYS, CLAUDE_CODE_OAUTH_TOKEN: 't' }, {}, 'cannot pass CLAUDE_CODE_OAUTH_TOKEN on'],
    ['claude', { ...KEYS, ANTHROPIC_BASE_URL: 'https://gateway.invalid' }, { login: plan }, 'name a gateway'],
  ])('%s with %j and %j is refused', (name, env, known, words) => {
    expect(() => pay(name, env, known)).toThrow(words);
  });
});

describe('the program', () => {
  function installed(setup = {}) {
    const folder = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'dogged-agent-')));
    onTestFinished(() => fs.rmSync(folder, { recursive: true }));
    const { bin } = standIns({ folder, env: { HOME: folder } } as never, setup);
    const project = join(folder, 'project');
    fs.mkdirSync(project);
    fs.writeFileSync(join(project, 'claude'), `#!/bin/sh\n: > ${project}/ran`, { mode: 0o755 });
    fs.symlinkSync(process.execPath, join(bin, 'node'));
    const examine = (path: string[]) => {
      const env = { HOME: folder, PATH: path.join(':') };
      return examined(agentEndpoint({ name: 'claude' }, env, {}), env, folder, [project]);
    };
    return { bin, project, examine };
  }

  test("is never the project's, whose folders are taken off its PATH", async () => {
    const { bin, project, examine } = installed();
    const { endpoint } = await examine([project, '.', bin]);
    expect(endpoint.agent).toMatchObject({ path: join(bin, 'claude'), env: { PATH: bin } });
    await expect(examine([project])).rejects.toThrow('is in the project');
    expect(fs.existsSync(join(project, 'ran'))).toBe(false);
  });

  test('is refused if it is missing or too old', async () => {
    const { bin, examine } = installed({ version: '2.1.99 (Claude Code)' });
    await expect(examine([])).rejects.toThrow('Claude Code is not on PATH. Install it with: npm install -g');
    await expect(examine([bin])).rejects.toThrow('2.1.99 is too old, since dogged needs 2.1.341 or later');
  });
});
