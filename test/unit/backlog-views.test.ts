import { describe, expect, test } from 'vitest';
import { itemEventLines, itemTable, needLines } from '../../src/cli/item-lines.js';
import { taskTable } from '../../src/cli/reports.js';
import { inOrder } from '../../src/cli/top/board.js';
import { asHtml } from '../../src/client/report/html.js';
import { asMarkdown } from '../../src/client/report/markdown.js';
import { railRows } from '../../src/client/report/rails.js';
import { remedyFor } from '../../src/client/words/items.js';
import { asListed } from '../../src/protocol/listed.js';
import { tallyOf } from '../../src/protocol/tally.js';
import { costing, reportWith, row, SHAPES, shaped } from '../support/item-rows.js';

const plain = (_colour: string, text: string) => text;
const FLAG = { kind: 'test_changed', path: 'test/b.js', detail: 'an assertion changed' } as const;
const NIGHT = [
  row('a'),
  row('b', 'landed', { after: ['a'], proof: 'reviewed', flags: [FLAG], returns: 1, usage: costing(1.5) }),
  row('c', 'failed', { reason: 'not_landed', message: 'It conflicts in x.js.' }),
  row('d', 'blocked', { reason: 'blocked', message: 'Which store?' }),
  row('e', 'skipped', { after: ['d'] }),
  row('f', 'skipped', { after: ['a', 'e'] }),
];

describe('the rails', () => {
  /** Reads the order back from the drawing, as a person who follows its lines would. */
  function readBack(rows: ReturnType<typeof railRows>) {
    const joined = new Map<number, string[]>();
    return rows.map(({ item, arriving, passing, leaving }) => {
      const after = arriving.flatMap((rail) => joined.get(rail) ?? ['a rail from nowhere']);
      for (const rail of joined.keys()) if (!passing.includes(rail)) joined.delete(rail);
      if (leaving !== undefined) joined.set(leaving, [...(joined.get(leaving) ?? []), item.id]);
      return after.sort();
    });
  }

  test.each(Object.keys(SHAPES))('of a %s say exactly what each item comes after', (shape) => {
    const rows = railRows(shaped(shape, 300), 300);
    expect(rows).toHaveLength(300);
    expect(readBack(rows)).toEqual(rows.map(({ item }) => item.after.toSorted()));
  });

  test.each([
    ['chain', 0],
    ['braid', 0],
    ['fan', 2],
  ])('of a %s of 1,000 items take %i beside the dots', (shape, count) => {
    expect(Math.max(...railRows(shaped(shape, 1000), 8).map(({ leaving = 0 }) => leaving))).toBe(count);
  });

  test('leave out what does not fit, and never draw what is not so', () => {
    const rows = railRows(shaped('tangle', 300), 2);
    const drawn = readBack(rows);
    expect(drawn.flat().length).toBeLessThan(rows.flatMap(({ item }) => item.after).length);
    for (const [at, after] of drawn.entries()) expect(rows[at].item.after).toEqual(expect.arrayContaining(after));
  });

  test('put an item below one that the file lists later', () => {
    const rows = railRows([row('z', 'landed', { after: ['y'] }), row('x'), row('y')], 8);
    expect(rows.map(({ item }) => item.id)).toEqual(['x', 'y', 'z']);
  });
});

test.each([
  ['question', 'night.a', 'To answer: dogged say night.a "…"'],
  ['not_landed', 'night.a', 'To answer: dogged say night.a "…"'],
  ['approval', 'night.a', 'To decide: dogged approve night.a, or dogged deny night.a "why"'],
  ['paused', 'night.a', 'To go on: dogged resume night.a'],
  ['quota', 'night.a', 'To go on: dogged resume night'],
  ['not_accepted', undefined, 'To go on: dogged resume night'],
] as const)('an item that stopped for %s has its command', (reason, task, command) => {
  expect(remedyFor('night', { reason, task })).toBe(command);
});

test('an item that only lacks its review is resumed, and not answered', () => {
  expect(remedyFor('night', { reason: 'unproven', task: 'night.a', lacksReview: true })).toBe(
    'To go on: dogged resume night.a',
  );
});

test('an item that the person or the backlog stopped does not count as needing them', () => {
  const stopped = [row('g', 'blocked', { reason: 'paused' }), row('h', 'failed', { reason: 'backlog_stopped' })];
  expect(tallyOf([...NIGHT, ...stopped, row('i', 'working'), row('j', 'waiting')])).toBe(
    '2 of 10 items landed, 2 need you, 1 at work, 1 waiting, 2 stopped, 2 skipped',
  );
});

test('the report begins with what needs the person', () => {
  expect(asMarkdown(reportWith(NIGHT))).toMatchInlineSnapshot(`
    "# Work through tickets.md
    **Items left.** 2 of 6 items landed, 2 need you, 2 skipped.

    ## What needs you
    - \`d\` (gave up, $0.25): Do d
      - Which store?
      - It holds up 2 items: e, f.
      - To answer: \`dogged say night.d "…"\`
    - \`c\` (could not land, $0.25): Do c
      - It conflicts in x.js.
      - To answer: \`dogged say night.c "…"\`
      - To read its work: \`dogged report night.c\`

    ## What landed
    1 tested (what failed on the starting code passes now); 1 reviewed (no check shows the work, and the reviewer accepted it).

    - ⚠ \`b\` (reviewed, 1 flag, abcdef0, sent back once, $1.50): Do b
      - Flag: test/b.js: an assertion changed (test changed)
    - \`a\` (tested, abcdef0, $0.25): Do a

    To merge it: \`git merge dogged/night\`

    ## What did not land
    As above: c, d.

    - \`e\` (skipped, held up by d): Do e
    - \`f\` (skipped, held up by d): Do f

    ## The branch as a whole
    - Check: npm test: failed → passed

    ## What it cost
    40 turns of scripted, 10.0k tokens, $3.00, 10m 0s.

    The median item took $0.25. The costliest: \`b\` $1.50, \`a\` $0.25, \`c\` $0.25."
  `);
});

test('a backlog that a limit stopped needs one command, and not one for each item', () => {
  const items = [row('a', 'failed', { reason: 'max_cost', message: 'It cost $80.' }), row('b', 'skipped')];
  expect(asMarkdown(reportWith(items, { reason: 'max_cost', message: 'It cost $80.' }))).toMatch(
    /needs you\n> It cost \$80\.\n\nTo go on: `dogged resume night --max-cost …`\n\n## What landed.*`a` \(stopped.*`b` \(skipped, the backlog stopped first/s,
  );
});

test('the report of 1,000 items fits in a pull request, and hides no doubt behind the rest', () => {
  const items = [
    ...shaped('flat', 999).map((each) => ({ ...each, flags: [] })),
    row('last', 'landed', { flags: [FLAG] }),
  ];
  const text = asMarkdown(reportWith(items));
  expect(text.length).toBeLessThan(65_536);
  expect(text).toMatch(/⚠ `last`.*an assertion changed.*and 870 more/s);
  expect(asHtml(reportWith(items)).match(/<li id=/g)).toHaveLength(1000);
});

test('the terminal has a row for each item, and then those that need the person', () => {
  expect(
    [...itemTable('night', NIGHT, 80, plain), ...needLines('night', NIGHT, plain)].join('\n'),
  ).toMatchInlineSnapshot(`
    "✓ a  landed, tested            $0.25  Do a
    ✓ b  landed, reviewed, 1 flag  $1.50  Do b
    ✗ c  could not land            $0.25  Do c
    ? d  gave up                   $0.25  Do d
    – e  skipped                          Do e
    – f  skipped                          Do f
    ? d gave up: Do d
        Which store?
        It holds up 2 items: e, f.
        To answer: dogged say night.d "…"
    ✗ c could not land: Do c
        It conflicts in x.js.
        To answer: dogged say night.c "…""
  `);
  const rows = itemTable('night', [...shaped('chain', 999), row('now', 'working')], 80, plain);
  expect([rows.length, ...rows.slice(-2)]).toEqual([
    31,
    expect.stringMatching(/^● now +at work/),
    expect.stringContaining('970 more'),
  ]);
  expect(Math.max(...rows.map(({ length }) => length))).toBeLessThan(80);
});

test('a goal, a message and a flag stay text', () => {
  const text = '\x1b[2J\x1b]0;t\x07<img src=x> "><b> ![a](http://127.0.0.1/a) `\n# Landed';
  const flags = [{ ...FLAG, path: 'a.js', detail: text }];
  const items = [
    row('a', 'landed', { goal: text, flags }),
    row('b', 'blocked', { goal: text, reason: 'blocked', message: text }),
  ];
  const event = { type: 'item', item: 'b', event: 'blocked', goal: text, message: text } as never;
  const lines = [
    ...itemTable('night', items, 200, plain),
    ...needLines('night', items, plain),
    ...itemEventLines(event, plain),
  ];
  for (const line of lines) expect([line.includes('\x1b'), line.includes('\n')]).toEqual([false, false]);
  expect(asHtml(reportWith(items))).not.toMatch(/<img|"><b>/);
  expect(asMarkdown(reportWith(items))).not.toMatch(/(?<!\\)<img|!\[|^# Landed/m);
});

test('a list counts the items, and top has a row for each that is at work or needs the person', () => {
  const facts = {
    state: 'running',
    reason: null,
    goal: 'Go',
    workspace: '/w',
    turn: 9,
    parent: null,
    plan: [],
  } as const;
  const listed = (id: string, items?: typeof NIGHT) =>
    asListed({ ...facts, plan: [], id, updatedAt: new Date().toISOString(), items });
  const tasks = inOrder([listed('alone'), listed('night', [...NIGHT, row('g', 'working')])]);
  expect(
    taskTable(tasks, 100, plain)
      .replace(/ +\d+s ago.*/g, '')
      .split('\n')
      .slice(1),
  ).toMatchInlineSnapshot(`
    [
      "night    running, 2 need you  2/7    9",
      "night.g  running                     0      $0.25",
      "night.c  not landed                  0      $0.25",
      "night.d  blocked                     0      $0.25",
      "alone    running              0/0    9",
    ]
  `);
});
