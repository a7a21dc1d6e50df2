import { describe, expect, test } from 'vitest';
import { briefOf, notesFor } from '../../src/activities/backlog/brief.js';
import { objectionTo } from '../../src/activities/backlog/gate.js';
import { scheduleOf } from '../../src/activities/backlog/schedule.js';
import { underBacklog } from '../../src/config/item-settings.js';
import { isReviewed } from '../../src/config/task-settings.js';
import { Items } from '../../src/journal/items.js';
import { EMPTY_STATE, fold } from '../../src/journal/state.js';
import { withinShare } from '../../src/task/budget.js';
import { limitReached } from '../../src/task/limits.js';
import { brokenBy } from '../../src/verdict/merged.js';

const row = (id: string, state = 'waiting', more = {}) =>
  ({ id, goal: `Do ${id}`, after: [], state, isOpen: state === 'working', seq: 0, returns: 0, ...more }) as never;
const held = (id: string, reason: string) => row(id, 'blocked', { isOpen: true, reason });

describe('which items start', () => {
  const needing = (...ids: string[]) => ({ after: ids });
  test.each([
    ['as many as there are jobs', [row('a'), row('b'), row('c')], { jobs: 2 }, 'a b'],
    ['none while the slots are taken', [row('a', 'working'), row('b')], {}, ''],
    ['none in the slot of one that waits to land', [row('a', 'working', { isProved: true }), row('b')], {}, ''],
    ['none if the jobs were lowered', [row('a', 'working'), row('b', 'working'), row('c'), row('d')], {}, ''],
    ['not before what it comes after', [row('a', 'waiting', needing('b')), row('b')], { jobs: 2 }, 'b'],
    ['once that has landed', [row('a', 'landed'), row('b', 'waiting', needing('a'))], {}, 'b'],
    ['past the dependants of a failure', [row('a', 'failed'), row('b', 'waiting', needing('a')), row('c')], {}, 'c'],
    ['one that was sent back first', [row('a'), row('b', 'waiting', { task: 't.b' })], {}, 'b'],
    ['past a question', [held('a', 'question'), row('b')], {}, 'b'],
    ['past an approval by pattern', [held('a', 'approval'), row('b')], {}, 'b'],
    ['not past an approval that all need', [held('a', 'approval'), row('b')], { asksOfAll: true }, ''],
    ['not past a quota', [held('a', 'quota'), row('b')], {}, ''],
    ['none after a wrong key', [row('a', 'failed', { reason: 'auth' }), row('b')], { jobs: 2 }, ''],
    ['after an item has spent its share', [row('a', 'failed', { reason: 'share_spent' }), row('b')], {}, 'b'],
    ['none with no funds', [row('a')], { isOutOfFunds: true }, ''],
  ])('%s', (_, rows, room, wanted) => {
    const { start } = scheduleOf(rows, { jobs: 1, asksOfAll: false, isOutOfFunds: false, ...room });
    expect(start.map(({ id }) => id).join(' ')).toBe(wanted);
  });

  test('the item that was proved first lands first, even with no funds', () => {
    const rows = [row('a', 'working', { isProved: true, seq: 9 }), row('b', 'working', { isProved: true, seq: 4 })];
    expect(scheduleOf(rows, { jobs: 2, asksOfAll: false, isOutOfFunds: true })).toMatchObject({
      land: { id: 'b' },
      isBusy: true,
    });
  });
});

describe('which stopped items go on', () => {
  const REASONS = ['blocked', 'unproven', 'not_landed', 'share_spent', 'cancelled', 'max_cost', 'backlog_stopped'];
  const item = (id: string, event: string, more = {}) => ({ type: 'item', item: id, goal: id, event, ...more });
  const goingOn = (...entries: object[]) => {
    const items = new Items();
    const listed = { type: 'listed', items: [...REASONS, 'other'].map((id) => ({ id, goal: id, after: [] })) };
    const stopped = REASONS.map((reason) => item(reason, 'failed', { reason }));
    for (const [seq, entry] of [listed, ...stopped, ...entries].entries()) items.take({ seq, ...entry } as never);
    return REASONS.filter((id) => items.all.get(id)?.state === 'waiting').join(' ');
  };
  const resume = { type: 'resumed', key: 'k' };
  test.each([
    ['when the backlog merely goes on', [{ type: 'resumed' }], 'max_cost backlog_stopped'],
    ['after a resume', [resume], 'share_spent cancelled max_cost backlog_stopped'],
    ['when a pause is lifted', [{ type: 'hold', reason: 'paused' }, resume], 'max_cost backlog_stopped'],
    ['after an amendment', [{ type: 'message', amendment: 1 }], 'max_cost'],
    ['after a message, with none at work', [{ type: 'message' }], REASONS.join(' ')],
    ['after a message, with one at work', [item('other', 'started'), { type: 'message' }], ''],
  ])('%s', (_, entries, wanted) => expect(goingOn(...entries)).toBe(wanted));

  test('what an item has used is counted once, however often it goes on', () => {
    const usage = (inputTokens: number) => ({
      usage: { inputTokens, outputTokens: 0, cachedTokens: 0, cost: inputTokens },
      task: 't.a',
    });
    const entries = [
      item('a', 'started', { task: 't.a' }),
      item('a', 'proved', usage(5)),
      item('a', 'returned', usage(5)),
      item('a', 'started', usage(5)),
      item('a', 'held', usage(5)),
      item('a', 'started', usage(5)),
      item('a', 'landed', usage(8)),
    ];
    const state = entries.reduce(
      (before, entry, seq) => fold(before as never, { seq, at: 0, ...entry } as never),
      EMPTY_STATE as object,
    );
    expect(state).toMatchObject({ children: {}, usage: { inputTokens: 8, cost: 8 } });
  });
});

describe('a check that was failing', () => {
  /** A failure is written `file` or `file:test`. */
  const run = (passed: number | undefined, ...names: string[]) => ({
    command: 'test',
    passed: false,
    failures: names.map((each) => ({ where: each.split(':')[0], name: each.split(':')[1] })),
    counts:
      passed === undefined
        ? undefined
        : { runner: 'r', passed, failed: names.length, ran: passed + names.length, skipped: 0 },
  });
  test.each([
    ['has the same failures', run(2, 'f:a'), run(2, 'f:a'), undefined],
    ['has fewer', run(2, 'f:a', 'f:b'), run(3, 'f:b'), undefined],
    ['has one mended and one broken', run(2, 'f:a', 'f:b'), run(2, 'f:b', 'f:c'), 'f: c'],
    ['has a test of the same name broken in another file', run(2, 'f:a'), run(2, 'f:a', 'g:a'), 'g: a'],
    ['has a file that loads now, and shows its failures', run(2, 'f'), run(3, 'f:a', 'f:b'), undefined],
    ['has such a file, and a test broken in another', run(2, 'f'), run(3, 'f:a', 'g:b'), 'g: b'],
    ['has a file that no longer loads', run(4, 'f:a'), run(2, 'f:a', 'g'), 'before: g'],
    ['compiles at last', run(undefined, 'f'), run(3, 'g:a'), undefined],
    ['no longer compiles', run(3, 'g:a'), run(undefined, 'f'), 'before: f'],
    ['has errors of types in one more file', run(undefined, 'f'), run(undefined, 'f', 'g'), 'before: g'],
    ['stops at its first failure, which is later now', run(2, 'f:a'), run(5, 'f:d'), undefined],
    ['stops at its first failure, which is earlier now', run(5, 'f:d'), run(2, 'f:a'), 'f: a'],
    ['passes fewer, with no new name', run(5, 'f:a'), run(3, 'f:a'), '5 tests passed before, and now 3'],
    ['crashes before its summary', run(5, 'f:a'), run(undefined), 'and now 0'],
    ['names and counts nothing', run(undefined), run(undefined), undefined],
  ])('%s', (_, before, after, wanted) =>
    expect(brokenBy(before, after)).toEqual(wanted && expect.stringContaining(wanted)),
  );

  test('may pass fewer tests if their removal was in view', () =>
    expect(brokenBy(run(5, 'f:a'), run(3, 'f:a'), true)).toBeUndefined());

  test('does not become the check of the item that broke one of its tests', () => {
    const outcomes = [run(1, 'f:a', 'f:b'), { command: 'lint', passed: false }];
    const before = (command: string) => (command === 'test' ? run(2, 'f:a') : { command, passed: true });
    expect(objectionTo(outcomes, before, false)).toMatchObject({
      checks: ['lint'],
      message: expect.stringContaining('f: b'),
    });
  });
});

describe("an item's share", () => {
  const spent = (cost: number, seconds = 0, turns = 0) => ({ turns, tokens: 0, cost, seconds });
  test.each([
    ['is a third', spent(40), spent(30), 3, 'share_spent'],
    ['is not reached before that', spent(80), spent(29), 3, undefined],
    ['is half of two', spent(40), spent(40), 2, undefined],
    ['is all of one', spent(90), spent(90), 1, 'max_cost'],
    ['gives way to the whole limit', spent(90), spent(5), 3, 'max_cost'],
    ['holds for time', spent(0), spent(0, 100), 3, 'share_spent'],
    ["counts the item's turns alone", spent(0, 0, 50), spent(0, 0, 9), 3, undefined],
  ])('%s', (_, family, own, shares, reason) => {
    const budget = withinShare({ spent: family, limits: { turns: 10, cost: 90, seconds: 300 } }, own, shares);
    expect(limitReached(budget)?.reason).toBe(reason);
  });
});

test('what an item is told does not grow with the backlog', () => {
  const sizeAfter = (count: number) => {
    const ids = Array.from({ length: count }, (_, number) => `${1000 + number}`);
    const landed = ids.map((id) => row(id, 'landed', { answer: 'x'.repeat(600), files: ['a'] }));
    const messages = ids.map(() => ({ text: 'y'.repeat(1000) }));
    return notesFor({ after: ids.slice(0, -3) }, landed, []).length + briefOf('Tidy', messages).length;
  };
  expect(sizeAfter(900)).toBe(sizeAfter(20));
});

test.each([
  [[], undefined, true],
  [[], false, false],
  [['true'], undefined, false],
])("a local model's item with the checks %j, and review set to %s, is reviewed: %s", (checks, review, expected) => {
  const backlog = { endpoint: { local: {} }, checks: [], review, policy: {}, worktree: { path: '/backlog' } };
  const own = { checks, excused: [], checkout: { path: '/item' } };
  expect(isReviewed(underBacklog(own, backlog))).toBe(expected);
});
