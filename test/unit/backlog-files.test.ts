import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, describe, expect, test } from 'vitest';
import { itemsFor } from '../../src/activities/backlog/whole.js';
import { MAX_FILE_BYTES, parseBacklog, readBacklogFile } from '../../src/config/backlog/file.js';
import { backlogPath } from '../../src/config/backlog/items.js';
import { appendItems, readBacklog, writeBacklog } from '../../src/config/backlog/stored.js';

const root = fs.mkdtempSync(join(tmpdir(), 'backlog-files-'));
afterAll(() => fs.rmSync(root, { recursive: true }));
const newFolder = () => fs.mkdtempSync(join(root, 'task-'));

const md = (text: string) => parseBacklog(text, 'a.md');
const yaml = (text: string) => parseBacklog(text, 'a.yaml');
const goalsOf = (text: string) => md(text).items.map(({ goal }) => goal);
const item = (id: string, goal: string, more = {}) => ({ id, goal, checks: [], modelChecks: [], after: [], ...more });
const UNDER = '\n\nIn the list, this item stands under:\n';

describe('Markdown', () => {
  test.each([
    '- Add a\n- Add b',
    '* Add a\n\n+ Add b\n',
    '1. Add a\n1. Add b',
    '9) Add a\n10) Add b',
    ' 9. Add a\n10. Add b',
    '- [ ] Add a\n- [] Add b\n- [ ]\n-',
    '-[ ] Add a\n-[ ] Add b',
    '[ ] Add a\n[ ] Add b',
    '☐ Add a\n☐ Add b\n☑ Add c',
    '• Add a\n• Add b',
    '– Add a\n– Add b',
    '-Add a\n-Add b',
    '1.Add a\n2.Add b',
    '-\u00a0Add a\n-\u00a0[\u00a0]\u00a0Add b',
    '-\tAdd a\n-\tAdd b',
    '    - Add a\n    - Add b',
    'Some words.\n\n    - Add a\n    - Add b',
    'Some words.\n2. Add a\n3. Add b',
    '- Add a\n - Add b',
    '- Add a\n- [x] Add c\n  - detail\n- [X] Add d\n- [-] Add e\n- Add b',
    '- Add a\n- ~~Add c~~\n- [ ] ~~Add d~~ (not needed)\n- <del>Add e</del>\n- Add b',
    '- Add a <!-- soon -->\n<!--\n- Add c\n-->\n- Add b',
    '---\ntitle: Tonight\ntags:\n  - one\n---\n- Add a\n- Add b',
    '---\n- Add a\n- Add b\n---',
    '```\n- not this\n```\n\n- Add a\n- Add b',
    '# Notes\n- Add a\n- Add b',
    'Notes:\n- Use pnpm\n\nNow the work.\n\n- Add a\n- Add b',
    '- [x] Add c\n\nThe rest is urgent.\n\n- Add a\n- Add b',
    '\u001b[32m- Add\u00a0a\u001b[0m  \n- Add b',
    '<details>\n- Add a\n- Add b',
    '- Add a\n- Add b\n\n## Done\n- Add c\n\n## Notes\n- Use pnpm',
    '- Add a\n- Add b\n\nNotes:\n- Use pnpm',
  ])('%j has two items', (text) => {
    expect(goalsOf(text)).toEqual(['Add a', 'Add b']);
  });

  test.each([
    ['- A\n  - one\n    - two\n- B', 'A\n- one\n  - two'],
    ['- [ ] A\n  - [x] one\n  - [ ] two\n- B', 'A\n- [x] one\n- [ ] two'],
    ['1. A\n  - one\n  - two\n2. B', 'A\n  - one\n  - two'],
    ['- A\nwrapped\n- B', 'A\nwrapped'],
    ['- A\n\n  ```\n  - x <!-- y -->\n  # z\n  ```\n- B', 'A\n\n```\n- x <!-- y -->\n# z\n```'],
    ['- A\n```\n-x\n```\n- B', 'A\n\n```\n-x\n```'],
    ['1. A\n\nMore on it.\n\n2. B', 'A\n\nMore on it.'],
    ['- Drop `<!-- x -->` here\n- B', 'Drop `<!-- x -->` here'],
    ['- Use ~~npm~~ pnpm\n- B', 'Use ~~npm~~ pnpm'],
    ['- ~~npm~~ pnpm is wanted\n- B', '~~npm~~ pnpm is wanted'],
    ['- ~~npm~~ нужен пнпм\n- B', '~~npm~~ нужен пнпм'],
    ['- ログインを追加する\n  - [ ] テスト\n- B', 'ログインを追加する\n- [ ] テスト'],
    ['- [x](http://x.test) is broken\n- B', '[x](http://x.test) is broken'],
  ])('%j keeps the detail with its item', (text, goal) => {
    expect(goalsOf(text)).toEqual([goal, 'B']);
  });

  test('headings and paragraphs are context, for a section or for all', () => {
    const text = `# Tonight

Keep the API.

## Server

It is in api/.

- [x] Old
- [ ] A

Convert these:
- [ ] B

## Client
- Forms
  - [ ] C

## Notes
- Use pnpm

[spec]: http://x.test/spec
`;
    expect(md(text)).toEqual({
      goal: 'Tonight\n\nKeep the API.\n\n## Notes\n\n- Use pnpm\n\n[spec]: http://x.test/spec',
      items: [
        item('2', `A${UNDER}## Server\n\nIt is in api/.`),
        item('3', `B${UNDER}## Server\n\nIt is in api/.\n\nConvert these:`),
        item('4', `C${UNDER}## Client\n\nForms`),
      ],
      notes: [
        /^a.md:9: .*marked as done/,
        /^a.md:19: the text under/,
        /^a.md:20: .*is context/,
        /^a.md:16: .*only groups/,
      ].map((note) => expect.stringMatching(note)),
    });
  });

  test.each([
    ['- [ ] A\n\n- B', /^a.md:3: this entry has no box/],
    ['- [ ] A\n  - [ ] one', /^a.md:1: the boxes under this item are parts/],
    ['- [ ] A\n- [x] B\n  - [ ] one', /^a.md:2: this item is marked as done/],
    ['- A\n- B\n  - check: `npm test`', /^a.md:2: in Markdown, "check:"/],
    ['---\ncheck: npm test\n---\n- A', /^a.md:1: of the front matter/],
  ])('%j is read with a note', (text, note) => {
    expect(md(text).notes).toContainEqual(expect.stringMatching(note));
  });
});

describe('YAML', () => {
  test('takes one value for a list, ids as they are spelled, and prose as it is typed', () => {
    const text = `title: Tonight
items:
  - Say “hello” – twice
  - id: 1.10
    goal: A long goal
      on two lines
    check: true
    after: 1
  - { id: "#007", goal: C, checks: [a, b], after: "1.10, OLD" }
  - { id: old, goal: D, done: yes }
  - { goal: E, after: [007, 1-10] }
`;
    expect(yaml(text)).toMatchObject({
      goal: 'Tonight',
      items: [
        item('1', 'Say “hello” – twice'),
        item('1-10', 'A long goal on two lines', { checks: ['true'], after: ['1'] }),
        item('007', 'C', { checks: ['a', 'b'], after: ['1-10'] }),
        item('5', 'E', { after: ['007', '1-10'] }),
      ],
    });
  });

  test('a number that an item has for its id is given to no other', () => {
    expect(yaml('- A\n- {id: 1, goal: B}\n- C').items.map(({ id }) => id)).toEqual(['4', '1', '3']);
  });

  test('text with no name is told apart by its keys', () => {
    expect(parseBacklog('items:\n- goal: A', 'stdin').items).toEqual([item('1', 'A')]);
    expect(parseBacklog('- [ ] A: b', 'stdin').items).toEqual([item('1', 'A: b')]);
  });
});

test.each([
  [
    'a.yaml',
    'items:\n- {id: a, goal: A}\n- id: b\n  goal: B\n  after: c\n- {id: c, goal: C, after: [a, b]}',
    /:5: a cycle.*b after c after b/,
  ],
  ['a.yaml', 'items:\n- {id: a, goal: A, after: a}', /:2: a cycle/],
  ['a.yaml', 'items:\n- {id: a, goal: A}\n- goal: B\n  after: z', /:4: no item has the id "z". The ids are a, 2/],
  ['a.yaml', 'items:\n- {id: a, goal: A}\n- {id: A, goal: B}', /:3: the id "A" is already used at a.yaml:2/],
  ['a.yaml', 'items:\n- {id: a.b, goal: A}\n- {id: a-b, goal: B}', /:3: the id "a-b" is already used/],
  ['a.yaml', 'items:\n- {id: ../x, goal: A}', /:2: the id "..\/x" must be/],
  ['a.yaml', 'items:\n- {id: _split, goal: A}', /:2: the id "_split" must be/],
  ['a.yaml', 'items:\n- goal: A\n  needs: b', /:3: .*an item takes goal, id/],
  ['a.yaml', 'check: x\nitems: [A]', /:1: .*--check/],
  ['a.yaml', 'items:\n- A\n- id: b', /:3: this item has no goal/],
  ['a.yaml', 'items:\n- goal: Fix issue #12', /:2: YAML drops what follows/],
  ['a.yaml', 'items:\n- goal: Fix: this', /:2: put a value that has ": " in it in quotes/],
  ['a.yaml', 'items:\n- Fix: this', /:2: .*put it in quotes/],
  ['a.yaml', 'items:\n- goal: A\n  check: grep “a” b', /:3: use straight quotes/],
  ['a.yaml', 'version: 2\nitems: [A]', /:1: .*only version 1/],
  ['a.yaml', 'items: []', /:1: there are no items/],
  ['a.yaml', '', /:1: there are no items/],
  ['a.md', '# Title\n\nWords.', /:1: there are no items/],
  ['a.md', '\n- [x] A', /:2: there are no open items/],
  ['a.md', '- A\n\n```\n- B', /:3: this ``` is never closed/],
  ['a.md', '- A\n<!-- later\n- B', /:2: this <!-- is never closed/],
  ['a.md', `- A\n- ${'b '.repeat(100_001)}`, /:2: this item is longer than/],
  ['a.md', `# T\n\n${'- A\n  more\n\n'.repeat(1001)}`, /:3003: a backlog has at most 1,000 items/],
  ['a.yaml', `items:\n${'- A\n'.repeat(1001)}`, /:1002: a backlog has at most 1,000 items/],
])('refusal %# of %s gives the line', (name, text, message) => {
  expect(() => parseBacklog(text, name)).toThrow(message);
});

test('a file reads the same however it was saved, and a huge one is refused', () => {
  const path = join(newFolder(), 'a.md');
  const text = '# Café\n- Add é\n  - more\n- Add b\n';
  const windows = `\ufeff${text.replaceAll('\n', '\r\n')}`;
  for (const bytes of [Buffer.from(windows), Buffer.from(windows, 'utf16le')]) {
    fs.writeFileSync(path, bytes);
    expect(readBacklogFile(path)).toEqual(md(text));
  }
  fs.writeFileSync(path, '- a\n'.repeat(MAX_FILE_BYTES));
  expect(() => readBacklogFile(path)).toThrow(/the limit is/);
});

describe("the list in a task's folder", () => {
  test('gives back whatever was written', () => {
    const texts = [
      'null',
      '1.10',
      'a: b #c',
      '“x” –y',
      '- a\n  b\n\n\tc\n---\n# d',
      '*a',
      '!b',
      'a\u00a0b',
      '[ -f x ]',
    ];
    const items = texts.map((text, at) =>
      item(`0${at}`, text, { checks: [`: ${text}`], modelChecks: ['true', 'a, b'], after: at > 0 ? ['00'] : [] }),
    );
    const folder = newFolder();
    expect(readBacklog(folder)).toBeUndefined();
    writeBacklog(folder, { goal: 'Title\n\nMore', items });
    expect(readBacklog(folder)).toEqual({ goal: 'Title\n\nMore', items });
  });

  test.each([
    '# mine\nitems:\n    -   id: 07   # why\n        goal: A\n    # later\n',
    'items:\n- id: 07\n  goal: |\n    A\n\ntitle: T',
    'items:\n  - id: 07\n    goal: A',
    'items: [{id: 07, goal: A}, ] # why\n',
    '- {id: 07, goal: A}\n# end',
  ])('adding to %j keeps all that was typed', (text) => {
    const folder = newFolder();
    fs.writeFileSync(backlogPath(folder), text);
    const added = [item('10', 'B\n\nmore: #1', { after: ['07'] }), item('fix', 'C')];
    expect(appendItems(folder, [{ goal: 'B\n\nmore: #1', after: ['07'] }, item('fix', 'C')], ['9'])).toEqual(added);
    expect(appendItems(folder, [item('fix', 'C')])).toEqual([]);
    expect(readBacklog(folder)?.items).toEqual([item('07', 'A'), ...added]);
    const now = fs.readFileSync(backlogPath(folder), 'utf8');
    const kept = [...text].findIndex((char, at) => now[at] !== char);
    expect(kept < 0 || now.endsWith(text.slice(kept))).toBe(true);
  });

  test('an item that is typed in keeps its id as others are put above it, and a bad edit changes nothing', () => {
    const folder = newFolder();
    const edit = (text: string) => fs.writeFileSync(backlogPath(folder), text);
    edit('items:\n- Write the docs');
    const id = readBacklog(folder)?.items[0]?.id;
    edit('items:\n- Write the tests\n- Write the docs');
    expect(id).toMatch(/^write-the-\w{4}$/);
    expect(readBacklog(folder)?.items[1]?.id).toBe(id);
    const bad = 'items:\n- {goal: A, after: z}';
    edit(bad);
    expect(() => readBacklog(folder)).toThrow(/backlog.yaml:2: no item has the id "z"/);
    expect(() => appendItems(folder, [{ goal: 'B' }])).toThrow(/backlog.yaml:2/);
    expect(fs.readFileSync(backlogPath(folder), 'utf8')).toBe(bad);
  });
});

test("a reviewer's findings become at most ten items, and none is lost", () => {
  const findings = Array.from({ length: 12 }, (_, at) => `Finding ${at}.`);
  const items = itemsFor(findings, 2);
  expect([items.length, items[0]?.id, items[0]?.goal.split('\n')[0]]).toEqual([10, 'finding-2-1', 'Finding 0.']);
  expect(items[9]?.goal).toMatch(/^Finding 9.*Finding 10.*Finding 11/s);
});
