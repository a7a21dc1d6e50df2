import { Command } from 'commander';
import { describe, expect, test } from 'vitest';
import { goingOnOptions, withTaskFlags } from '../../src/cli/flags.js';
import { newSettings, resumedSettings } from '../../src/client/settings.js';
import { openHome } from '../../src/config/paths.js';
import { flagOf, ROWS } from '../../src/config/settings.js';
import { parseSettings } from '../../src/config/stored-settings.js';
import { storedValue } from '../../src/config/task-options.js';
import { EMPTY_STATE } from '../../src/journal/state.js';
import { tightened } from '../../src/pools/options.js';
import { spentByFamily } from '../../src/task/budget.js';
import { fileMachine } from '../support/machines.js';

const machine = fileMachine();
const home = openHome(machine.home);
const PRICED = 'prices: { scripted: { input: 1, output: 1 } }\n';

function settingsWith(config: string, options = {}) {
  machine.config('config.yaml', config);
  return newSettings({ goal: 'Work', workspace: machine.env.TMPDIR, ...options }, machine.env, home);
}

describe('limits', () => {
  test.each([
    ['', {}, {}],
    [PRICED, {}, { cost: 25 }],
    ['prices: { scripted: provider }', {}, { cost: 25 }],
    [
      `${PRICED}max_cost: $7.50\nmax_tokens: 2_000_000\nmax_time: 1h 30m`,
      {},
      { cost: 7.5, tokens: 2e6, seconds: 5400 },
    ],
    [`${PRICED}max_cost: None\nmax_time: 90`, {}, { seconds: 90 }],
    [`${PRICED}max_cost: 5\nmax_tokens: 9`, { maxCost: 50, maxTokens: 'none' }, { cost: 50 }],
    ['max_cost: 5', {}, {}],
  ])('of a new task with %j and %j', async (config, options, limits) => {
    expect((await settingsWith(config, options)).limits).toEqual({ turns: 1000, ...limits });
  });

  test.each([
    ['max_time: soon', /config.yaml:1: max_time: expected a duration/],
    ['max_cost: 0', /config.yaml:1: max_cost: Too small/],
    ['max_tokens: lots', /config.yaml:1: max_tokens: expected number/],
  ])('are refused if written as %s', async (config, error) => {
    await expect(settingsWith(config)).rejects.toThrow(error);
  });

  test('say when the config file has one on cost that cannot hold', async () => {
    expect((await settingsWith('max_cost: 5')).warnings).toEqual([expect.stringMatching(/max_cost cannot hold/)]);
  });

  test('are kept by a resume, but for one on cost that nobody chose', async () => {
    const usual = await settingsWith('');
    const lifted = await settingsWith(PRICED, { maxCost: 'none' });
    machine.config('config.yaml', `${PRICED}max_tokens: 5`);
    expect((await resumedSettings(usual, {}, machine.env, home)).limits).toEqual({ turns: 1000, cost: 25 });
    expect((await resumedSettings(lifted, {}, machine.env, home)).limits).toEqual({ turns: 1000 });
  });
});

describe('the table of settings', () => {
  const flagsIn = (...words: string[]) => withTaskFlags(new Command()).parse(words, { from: 'user' }).opts();
  const EXAMPLES = { switch: [true, false], pattern: ['(a)', '(b)'] };
  const examples = ({ kind, most = 5000 }) => (Array.isArray(kind) ? kind : (EXAMPLES[kind] ?? [4, most]));

  test.each(ROWS.filter(([, { of, message }]) => of === 'new' && !message))(
    'has a task that goes on refuse %s',
    (name, row) => {
      const value = row.kind === 'switch' ? [] : [`${examples(row)[0]}`];
      expect(() => goingOnOptions(flagsIn(flagOf(name), ...value), '/')).toThrow(`${flagOf(name)} is for a new task`);
    },
  );

  test('has a task that goes on take an image, its own workspace and a limit', () => {
    const flags = flagsIn('--image', 'a.png', '-C', '/', '--max-time', 'none');
    expect(goingOnOptions(flags, '/')).toMatchObject({ maxTimeS: 'none' });
  });

  test.each(ROWS.filter(([, { of, pool }]) => pool && of !== 'new'))(
    "has a pool's worker obey %s, or say that it does not",
    async (name, row) => {
      for (const own of [undefined, examples(row).at(-1)]) {
        const worker = await settingsWith(PRICED, { minimize: 'true', [name]: own });
        for (const wish of examples(row)) {
          const settings = tightened(worker, { [name]: wish });
          const isRefused = settings.warnings.some((warning) => warning.startsWith(`${flagOf(name)} stays`));
          expect(storedValue(name, settings)).toBe(isRefused ? storedValue(name, worker) : wish);
        }
      }
    },
  );

  test.each([
    ['', { review: false }, { review: true }, 'review', false],
    ['', {}, { review: false }, 'review', false],
    ['', { approve: 'writes' }, { approve: 'never' }, 'approve', 'writes'],
    ['', { network: false }, { network: true }, 'network', false],
    ['', { maxTokens: 9 }, { maxTokens: 'none' }, 'maxTokens', 9],
    [PRICED, {}, { maxCost: 80 }, 'maxCost', 80],
    [`${PRICED}max_cost: 25`, {}, { maxCost: 80 }, 'maxCost', 25],
  ])('gives a worker with %j and %j, asked for %j, a %s of %j', async (config, own, wish, name, value) => {
    expect(storedValue(name, tightened(await settingsWith(config, own), wish))).toBe(value);
  });
});

describe('settings of version 1', () => {
  const read = (record, parent?) =>
    parseSettings('t', JSON.parse(JSON.stringify({ ...record, version: 1 })), () => parent);
  const dropped = [{ name: 'a', text: 'The task is amended:\n- This check no longer counts: old' }];

  test.each([
    [{ folder: '/held', checks: ['new'] }, undefined],
    [{ folder: '/held', checks: ['old'] }, undefined],
    [{ folder: '/held', checks: ['own'] }, ['own']],
    [{ checks: ['new'] }, ['new']],
  ])('with the held-out run %j have %j as its own checks', async (holdout, own) => {
    const record = { ...(await settingsWith('')), checks: ['new'], amendments: dropped, holdout };
    expect(read(record).holdout).toEqual({ folder: holdout.folder, checks: own });
  });

  test("give a sub-task its parent's limits, not the copy that it stored", async () => {
    const parent = await settingsWith('', { id: 'top', maxTurns: 5 });
    const copy = { ...parent, id: 'top.1-1', goal: 'Part', ancestors: ['top'], limits: { turns: 99 } };
    expect(read(copy, parent)).toMatchObject({ goal: 'Part', limits: { turns: 5 }, wholeTask: { goal: 'Work' } });
  });
});

describe("a family's ledger", () => {
  const used = (inputTokens: number) => ({ inputTokens, outputTokens: 0, cachedTokens: 0 });
  const state = (turn: number, tokens: number, more = {}) => ({ ...EMPTY_STATE, turn, usage: used(tokens), ...more });
  const both = { children: { a: 'a', b: 'b' } };

  test.each([
    ['its siblings at work', { top: state(1, 1, both), a: state(2, 20), b: state(4, 400) }, [7, 421]],
    [
      'an attempt that was removed',
      { top: state(0, 0, { ...both, attemptUsage: { b: used(400) } }), a: state(2, 20) },
      [2, 420],
    ],
    [
      'the tokens of those that lost',
      { top: state(0, 0, { children: { a: 'a' }, losers: ['b'] }), a: state(2, 20), b: state(4, 400) },
      [2, 420],
    ],
    [
      'only its own turns, once the contest has ended',
      { top: state(0, 0, { ...both, result: {} }), a: state(2, 20), b: state(4, 400) },
      [2, 420],
    ],
    [
      'what it spends after it has reported, once',
      { top: state(9, 100), a: state(2, 50, { usageAtFirstEnd: used(30) }) },
      [2, 120],
    ],
  ])('counts against a child %s', (_what, states, spent) => {
    const { turns, usage } = spentByFamily(['top', 'a'], (id) => states[id]);
    expect([turns, usage.inputTokens]).toEqual(spent);
  });
});
