import { describe, expect, test } from 'vitest';
import { type Flag, FlagKind } from '../../src/protocol/evidence.js';
import { flagCount, flagLine, flagLines, rankedFlags } from '../../src/protocol/flags.js';

const many = (count: number, kind: Flag['kind'], folder: string): Flag[] =>
  Array.from({ length: count }, (_, at) => ({ kind, path: `${folder}${at}.x`, detail: `lost \`line ${at}\`` }));
const skipped: Flag = { kind: 'test_skipped', path: 'spec/tax.rb', detail: 'now has `skip`' };
const flaky: Flag = { kind: 'flaky_check', path: '', detail: '`make test` passed and failed on the same files' };
const countOf = (flags: Flag[], kind: Flag['kind']) => flagCount(flags.filter((flag) => flag.kind === kind));

describe("a result's flags", () => {
  test('are in order of gravity', () => {
    const [fixture, setting] = [...many(1, 'fixture_changed', ''), ...many(1, 'runner_settings', '')];
    expect(rankedFlags([fixture, skipped, setting, flaky])).toEqual([flaky, skipped, setting, fixture]);
  });

  test('count what they leave out, by kind', () => {
    const ranked = rankedFlags([...many(1500, 'fixture_changed', 'data/a/'), ...many(120, 'test_removed', 'spec/')]);
    expect(ranked.filter(({ detail }) => detail.includes('not listed'))).toEqual([
      { kind: 'test_removed', path: 'spec/', detail: '23 more flags of this kind are not listed' },
      { kind: 'fixture_changed', path: 'data/a/', detail: '1,497 more flags of this kind are not listed' },
    ]);
    expect(flagCount(ranked)).toBe(1620);
  });

  test('keep the odd one out of a kind', () => {
    const odd = many(1, 'test_changed', 'billing/');
    expect(rankedFlags([...many(300, 'test_changed', 'migrated/'), ...odd])).toContainEqual(odd[0]);
  });

  test('are the same when ranked again, and stay counted when more are added', () => {
    const ranked = rankedFlags([...many(150, 'fixture_changed', 'data/a/'), ...many(90, 'fixture_changed', 'data/b/')]);
    expect(rankedFlags(ranked)).toEqual(ranked);
    const again = rankedFlags([...ranked, flaky, ...many(5, 'fixture_changed', 'data/c/')]);
    expect(again[0]).toEqual(flaky);
    expect(again.at(-1)).toMatchObject({ path: 'data/', detail: '146 more flags of this kind are not listed' });
    expect(countOf(again, 'fixture_changed')).toBe(245);
  });

  test('have some of every kind, however many there are', () => {
    const ranked = rankedFlags(FlagKind.options.flatMap((kind) => many(200, kind, 'a/')));
    expect(FlagKind.options.map((kind) => countOf(ranked, kind))).toEqual(FlagKind.options.map(() => 200));
    expect(ranked).toHaveLength(100 + FlagKind.options.length);
  });
});

describe('the lines of flags', () => {
  test('are one to a flag while there are few', () => {
    const flags = many(4, 'test_changed', 'spec/');
    expect(flagLines(flags, 10)).toEqual(flags.map(flagLine));
  });

  test('group a kind by folder, with the true count and an example', () => {
    const fixtures = [...many(400, 'fixture_changed', 'data/a/'), ...many(1, 'fixture_changed', 'golden/')];
    expect(flagLines(rankedFlags([...fixtures, skipped]), 10)).toEqual([
      'spec/tax.rb: now has `skip` (test skipped)',
      'golden/0.x: lost `line 0` (fixture changed)',
      '400 flags in data/a/, such as 0.x: lost `line 0` (fixture changed)',
    ]);
  });

  test('give every kind a line before any has a second', () => {
    const removed = ['a', 'b', 'c', 'd'].flatMap((name) => many(1, 'test_removed', `spec/${name}/`));
    expect(flagLines([...many(2, 'fixture_changed', ''), ...removed], 3)).toEqual([
      'spec/a/0.x: lost `line 0` (test removed)',
      '3 flags in spec/, such as b/0.x: lost `line 0` (test removed)',
      '2 flags, such as 0.x: lost `line 0` (fixture changed)',
    ]);
  });

  test('end by counting the kinds that did not fit', () => {
    expect(flagLines([...many(30, 'fixture_changed', 'data/'), skipped, flaky], 1)).toEqual([
      flagLine(flaky),
      'and 31 more flags: test skipped (1), fixture changed (30)',
    ]);
  });

  test('name the kind even after a long detail', () => {
    expect(flagLine({ ...skipped, detail: 'x'.repeat(900) })).toMatch(/x… \(test skipped\)$/);
  });
});
