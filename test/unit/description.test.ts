import { describe, expect, test } from 'vitest';
import { withoutLocalPaths } from '../../src/config/local-paths.js';
import { type Answered, describedAfter } from '../../src/journal/description.js';
import { revised } from '../../src/journal/revision.js';
import { inert } from '../../src/text/markdown/inert.js';
import { subjectOf, titled } from '../../src/text/subject.js';
import { commitMessage, roundMessage } from '../../src/workspace/commit/message.js';

test.each([
  ['Fix the sums.', 'Fix the sums'],
  ['\n## Fix **all** [the sums](http://a.test)\nMore', 'Fix all the sums'],
  [
    'The parser drops the last row. It happens whenever a file has no final newline, e.g. from Excel.',
    'The parser drops the last row',
  ],
  [
    'Make the exporter stream its rows to the disk, because large accounts run out of memory',
    'Make the exporter stream its rows to the disk',
  ],
  [
    'Teach the billing exporter about the quarterly reconciliation files of the European subsidiaries',
    'Teach the billing exporter about the quarterly reconciliation files',
  ],
  [
    'Replace every remaining call of the deprecated helper `formatCurrency(amount, locale)` in the app',
    'Replace every remaining call of the deprecated helper',
  ],
  [`${'修'.repeat(30)}，${'改'.repeat(60)}`, '修'.repeat(30)],
  [`a${'😀'.repeat(60)}`, `a${'😀'.repeat(35)}`],
])('the subject of %j', (text, subject) => expect(subjectOf(text)).toBe(subject));

test.each([
  ['# Fix the guard\n\nIt was wrong.', 'Fix the guard', 'It was wrong.'],
  ['All tests pass.\r\n\r\n# Fix the guard\r\nWhy.', 'Fix the guard', 'Why.'],
  ['**Title:** Fix the guard\n\nWhy.', 'Fix the guard', 'Why.'],
  ['## Fix the guard\nWhy.', 'Fix the guard', 'Why.'],
  ['**Fix the guard**\n\nWhy.', 'Fix the guard', 'Why.'],
  ['Fix the guard\n\nWhy.', 'Fix the guard', 'Why.'],
  ['# Summary of changes\n\nWhy.'],
  ['Here is what I did:\n\n- one'],
  ['Run:\n```sh\n# the whole suite\nmake\n```'],
  ['Done.'],
])('the title of %j', (answer, title?: string, text = answer) =>
  expect(titled(answer)).toEqual({ title, text, isRevised: false }),
);

describe('a description', () => {
  const GOAL = 'Make the sums right';
  const work = (lastEdit: number, ...files: number[][]) => ({ lastEdit, files });
  const FIRST = { answer: '# Fix the guard\n\nIt skipped one.', work: work(1, [1, 10]) };
  const described = (...answers: Partial<Answered>[]) =>
    answers.reduce<ReturnType<typeof describedAfter>>(
      (before, each, at) =>
        describedAfter(before, { goal: GOAL, answer: '', isAccepted: true, turn: at + 1, at, ...each }),
      undefined,
    );
  const titles = (...answers: Partial<Answered>[]) => {
    const made = described(...answers);
    return made && [made.title, ...made.followUps.map(({ title }) => title)];
  };

  test.each<[string, Partial<Answered>, string[]]>([
    ['thanks', { answer: 'You are welcome.', work: FIRST.work }, ['Fix the guard']],
    ['a question', { answer: `# On the guard\n${'Since. '.repeat(99)}`, work: FIRST.work }, ['Fix the guard']],
    ['a titled fix', { answer: '# Sort the imports', work: work(2, [1, 11]) }, ['Fix the guard', 'Sort the imports']],
    ['a plain fix', { answer: 'Done. I sorted them.', work: work(2, [1, 11]) }, ['Fix the guard', 'Sorted them']],
    ['a mute fix', { answer: 'Done.', message: 'Rename n', work: work(2, [1, 11]) }, ['Fix the guard', 'Rename n']],
    ['a moved file', { answer: 'Moved it.', work: work(2, [2, 10]) }, ['Fix the guard', 'Moved it']],
    ['a revision', { answer: '# Revised: Use sum()\nNew.', work: work(2, [1, 11]) }, ['Use sum()']],
    ['other work instead', { answer: 'Changed the caller.', work: work(2, [2, 20]) }, ['Changed the caller']],
    ['a claim that failed', { answer: 'It passes.', isAccepted: false, work: work(2, [1, 11]) }, ['Fix the guard']],
    ['thanks, with no snapshots', { answer: 'You are welcome.' }, ['Fix the guard']],
  ])('after %s', (_name, followUp, expected) => expect(titles(FIRST, followUp)).toEqual(expected));

  test('is of the first answer that changed a file, and until then of the last that was no courtesy', () => {
    const talk = { answer: 'The guard is wrong, and I would remove it.', work: work(0) };
    expect(described(talk, { answer: 'You are welcome.', work: work(0) })?.text).toBe(talk.answer);
    expect(described(talk, { answer: 'Done.', work: work(1, [1, 10]) })).toMatchObject({ title: GOAL, text: 'Done.' });
  });

  test('makes the message of a follow-up, or of the whole', () => {
    const answer = '# Sort the imports\n## Why\nLint.\n---\nProof: tested\nSigned-off-by: A';
    const description = described(FIRST, { answer, work: work(2, [1, 11]) });
    const result = { description, answer, iterations: 2, stoppedBy: 'success', checks: [], flags: [] } as never;
    const told = 'Why\nLint.\n\n> Proof: tested\n> Signed-off-by: A';
    expect(commitMessage({ id: 't', goal: GOAL }, result)).toBe(`Sort the imports\n\n${told}\n\nDogged-Task: t\n`);
    expect(commitMessage({ id: 't', goal: GOAL }, result, () => true)).toBe(
      `Fix the guard\n\nIt skipped one.\n\nThen: Sort the imports.\n\n${told}\n\nGoal: ${GOAL}\n\nDogged-Task: t\n`,
    );
    expect(
      roundMessage({ id: 't', goal: GOAL }, { answer: '# Cache it', checks: [], flags: [] }, 'Round 1: 9 → 5'),
    ).toBe('Cache it\n\nRound 1: 9 → 5\n\nDogged-Task: t\n');
  });
});

test.each([
  ['Fixes #1, closed: GH-2, RESOLVE o/r#3', 'Fixes issue #1, closed issue: GH-2, RESOLVE issue o/r#3'],
  ['fix\nhttps://github.com/o/r/issues/4', 'fix issue\nhttps://github.com/o/r/issues/4'],
  ['fi\u200bxes #5 [skip ci] @octocat', 'fixes issue #5 (skip ci) @\u200boctocat'],
  ['A hotfix #6 for a@b.test, to fix #fff', 'A hotfix #6 for a@b.test, to fix #fff'],
])('%j does nothing in a commit', (text, safe) => expect([inert(text), inert(safe)]).toEqual([safe, safe]));

test('local paths are taken out', () => {
  const without = withoutLocalPaths({
    workspace: '/home/al/.cache/checkouts/t/shop',
    worktree: { repository: '/home/al/my (shop)' },
    policy: { own: ['/srv/dogged'], checkout: { path: '/home/al/.cache/checkouts/t/shop' } },
    env: { HOME: '/home/al' },
  } as never);
  expect(
    without(
      '/home/al/my (shop)/a.ts file:///home/al/.cache/checkouts/t.2/shop/b.ts cd /home/al/my (shop). /home/al/x /home/alan /srv/dogged/tasks',
    ),
  ).toBe('a.ts b.ts cd .. ~/x /home/alan $DOGGED_HOME/tasks');
});

test.each([
  ['reworded', ['Write the docs', 'Fix it'], ['Fix it', 'Update the docs for totals'], []],
  ['put in other words', ['Mend it', 'Test it'], ['Correct the sum', 'Test it'], []],
  ['merged', ['Parse dates', 'Parse times'], ['Parse dates and times'], []],
  ['taken out', ['Fix it', 'Write the docs'], ['Fix it'], ['dropped']],
  ['reworded with another check', ['Fix the parser|a'], ['Mend parsing|b'], ['check_changed']],
  ['replaced, check and all', ['Fix the parser|a'], ['Say hello|b'], ['dropped']],
])('a step that is %s', (_name, before, after, changes) => {
  const steps = (all: string[]) => all.map((each) => each.split('|')).map(([title = '', check]) => ({ title, check }));
  expect(revised([], steps(before), steps(after)).map(({ change }) => change)).toEqual(changes);
});
