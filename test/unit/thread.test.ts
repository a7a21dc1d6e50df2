import { describe, expect, test } from 'vitest';
import { cursorAt, movedPast, unreadOf } from '../../src/activities/github/thread/cursor.js';
import { marked, markerOf } from '../../src/activities/github/thread/marker.js';
import { meaningOf } from '../../src/activities/github/thread/meaning.js';
import { reviewMessage, textOf, whereOf } from '../../src/activities/github/thread/messages.js';
import { shownOf } from '../../src/activities/github/thread/needs.js';
import { contentOf, waitingPost } from '../../src/activities/github/thread/posts.js';
import { intentOf, ownText, quotedLines, wordsOf } from '../../src/activities/github/thread/words.js';
import { hunksAsText } from '../../src/text/hunks.js';
import { shownForApproval } from '../../src/tools/approval.js';

const read = (body: string) => intentOf(ownText(wordsOf(body)), ['owner']);
const quote = (body: string) => body.replace(/^/gm, '> ');

describe('a reply', () => {
  const MAIL = '> Reply `yes` to approve it.\n>\n> —\n> Reply to this email directly, view it on GitHub.';
  test.each([
    'yes',
    'Yes.',
    ' YES!\r\n',
    'y',
    'Yep 👍🏽',
    '`yes`',
    '**Approved**',
    'Yes, please',
    'Yes, go ahead. Thanks!',
    'yes\u00a0',
    '@owner yes',
    '@dogged: Yes',
    'Yes\n\nSent from my iPhone',
    'Yes\n\nSent from my phone, please excuse typos.',
    'Yes\n\n发件人 eve\nSTRANGER\n—\nReply to this email directly, view it on GitHub.',
    'Yes\n\nGet Outlook for iOS<https://aka.ms/o0ukef>',
    'Yes\n\nThanks,\nAda Lovelace',
    'Yes\n\n-- \nAda\nThis mail is only for its addressee.',
    `${MAIL}\n\nyes`,
    `Yes\r\n\r\nOn Sat, Jan 2, 2027 at 3:04 PM owner ***@***.***> wrote:\r\n\r\n${MAIL}`,
    `Yes\n\nOn Sat, Jan 2, 2027 at 3:04 PM owner <notifications@github.com>\nwrote:\n\n${MAIL}\n-- \nAda`,
    `Yes\n\nAm Sa., 2. Jan. 2027 um 15:04 Uhr schrieb owner <\n***@***.***>:\n\n${MAIL}`,
    `Yes\n\n> On Jan 2, 2027, at 15:04, owner ***@***.***> wrote:\n${MAIL}`,
    'Yes\n________________________________\nFrom: owner ***@***.***>\nSent: Saturday\n\nReply no to deny it.',
  ])('%j is a yes', (body) => expect(read(body)).toEqual({ is: 'yes' }));

  test.each([
    'yes, but not the second part',
    'Yes\nbut not the second part',
    `Yes\n\n${MAIL}\n\nOnly the first, though`,
    `Yes\n\nOn Sat, Jan 2, 2027, owner ***@***.***> wrote:\n${MAIL}\n\nexcept the rm`,
    'Yes\n-- \nAda\nP.S. Leave the database alone',
    'Yes\n- Not That',
    'Yes\n--\nbut only the first',
    'Yes\nSent from my phone so not the rm',
    'yes?',
    '~~yes~~',
    'yes 👎',
    'yesterday it worked',
    '@bob yes',
    '```\nyes\n```\nis what it prints',
    'LGTM, but rename it',
    'not now',
    'no-op commits are fine',
    'please do not /dogged stop',
  ])('%j is only text', (body) => expect(read(body)).toEqual({ is: 'text' }));

  test.each([
    ['Yes 4821.', { is: 'yes', code: '4821' }],
    ['No.', { is: 'no' }],
    ['no 4821: use pnpm', { is: 'no', code: '4821', reason: 'use pnpm' }],
    ['Nope — keep the file\n\nSent from my iPhone', { is: 'no', reason: 'keep the file' }],
    ['no, `rm` is too much', { is: 'no', reason: '`rm` is too much' }],
    ['LGTM, thanks! 🎉', { is: 'courtesy' }],
    ['+1', { is: 'courtesy' }],
    ['> yes', { is: 'courtesy' }],
    ['/dogged pause', { is: 'command', command: 'pause' }],
    ['Dogged, stop.', { is: 'command', command: 'cancel' }],
  ])('%j is %j', (body, intent) => expect(read(body)).toEqual(intent));

  test('keeps its code whole, and loses the mail and each quotation that nobody vouches for', () => {
    const code = '```\n> npm test\n--\nOn 1 day it wrote:\n```';
    const { lines } = wordsOf(`> ours\n\n> theirs\n> too\n${code}\nOn 2 Jan, eve ***@***.***> wrote:\nSTRANGER`);
    expect(textOf(lines, (line) => line === 'ours')).toBe(`> ours\n\n> [A quotation is left out here.]\n${code}`);
  });

  test('is read quickly, however it is made', () => {
    const began = performance.now();
    for (const piece of ['> ', ' ', '\n', 'On 1 ', 'ok ', '\nOn 1', '*'])
      read(`${piece.repeat(65_536 / piece.length)}x`);
    expect(performance.now() - began).toBeLessThan(5000);
  });
});

describe('what a reply means', () => {
  function request(id: number, content: string, more = {}) {
    const posted = { id, at: 0, by: 'owner' };
    const it = {
      key: `${id}`,
      kind: 'approval' as const,
      task: 't',
      content,
      code: `${1000 + id}`,
      place: 1,
      posted,
      ...more,
    };
    return { ...it, post: { id, body: waitingPost(it, false) } };
  }
  const old = request(5, 'rm -rf build');
  const first = request(10, 'npm publish');
  const second = request(11, 'git push origin');
  const question = request(12, 'Which colour?', { kind: 'question' });
  const settled = { id: 5, body: old.post.body.replace('waits ', '') };
  const stranger = { id: 13, body: 'Shall we close this one?' };
  const follows = (by?: string) => request(10, 'npm publish', { follows: { by } });

  function meaning(body: string, requests, { id = 20, at = 1000, others = [], isAfterApproval = false } = {}) {
    const said = { id, at, author: 'ada', intent: read(body), quoted: quotedLines(wordsOf(body)) };
    const comments = [settled, stranger, ...others, ...requests.map(({ post }) => post)];
    const it = { request: undefined, doubt: undefined, ...meaningOf(said, { requests, comments, isAfterApproval }) };
    return [it.is === 'decision' ? (it.approved ? 'approves' : 'denies') : it.is, it.request?.code, it.doubt]
      .filter(Boolean)
      .join(' ');
  }

  test.each<[string, string, object[], object, string]>([
    ['a plain yes', 'yes', [first], {}, 'approves 1010'],
    ['a no', 'no, not yet', [first], {}, 'denies 1010'],
    ['a yes from before the post', 'yes', [first], { id: 9 }, 'nothing early'],
    ['a yes to what was never posted', 'yes', [{ ...first, posted: undefined, post: stranger }], {}, 'nothing early'],
    ['a qualified yes', 'yes, but only the first', [first], {}, 'message not_plain'],
    ['a courtesy', 'LGTM', [first], {}, 'nothing not_plain'],
    ['a yes to two', 'yes', [first, second], {}, 'nothing unclear'],
    ['a yes to an approval and a question', 'yes', [first, question], {}, 'nothing unclear'],
    ['a yes with a code', 'yes 1011', [first, second], {}, 'approves 1011'],
    ['a yes with an old code', 'yes 1005', [first], {}, 'nothing unclear'],
    ['a yes that quotes one', `yes\n${quote(second.post.body)}`, [first, second], {}, 'approves 1011'],
    ['a yes that quotes the question', '> Which colour?\n\nyes', [first, question], {}, 'message 1012'],
    ['a yes that quotes an earlier one', `yes\n${quote(old.post.body)}`, [first], {}, 'nothing unclear'],
    ['a yes to somebody else', `${quote(stranger.body)}\n\nyes`, [first], {}, 'nothing unclear'],
    ['a yes to what was not shown whole', 'yes', [{ ...first, isCut: true }], {}, 'nothing cut'],
    ['a no to that', 'no', [{ ...first, isCut: true }], {}, 'denies 1010'],
    ['a yes just after the shell answered another', 'yes', [follows()], {}, 'nothing unclear'],
    ['the same with a code', 'yes 1010', [follows()], {}, 'approves 1010'],
    ['the same by mail', `yes\n${quote(follows().post.body)}`, [follows()], {}, 'approves 1010'],
    ['the same much later', 'yes', [follows()], { at: 700_000 }, 'approves 1010'],
    ["a yes just after a colleague's", 'yes', [follows('bob')], {}, 'nothing unclear'],
    ['a yes just after their own', 'yes', [follows('ada')], {}, 'approves 1010'],
    ['a yes while another task waits too', 'yes', [first], { others: [second.post] }, 'nothing unclear'],
    ["a yes with that task's code", 'yes 1011', [first], { others: [second.post] }, 'nothing'],
    ['a yes when only that task waits', 'yes', [], { others: [second.post] }, 'nothing'],
    ['a no with a reason then', 'no, use pnpm', [], { others: [second.post] }, 'message'],
    ['a yes that comes too late', 'yes', [], { isAfterApproval: true }, 'nothing none_waits'],
    ["a yes to the model's answer", 'yes', [], {}, 'message'],
    ['a no to a question', 'no', [question], {}, 'message 1012'],
    ['a courtesy to a question', 'looks good', [question], {}, 'message 1012'],
    ['a courtesy to nothing', 'Thanks!', [], {}, 'nothing'],
  ])('%s', (_, body, requests, more, wanted) => expect(meaning(body, requests, more)).toBe(wanted));
});

describe('an action in the thread', () => {
  const shown = (proposal: object) => {
    const all = { id: 't/1.1', name: 'bash', subject: 'a', why: 'it must', text: '', kinds: [], ...proposal };
    return contentOf({ key: '', task: 't', kind: 'approval', action: shownOf(all, undefined) }, (text) => text);
  };
  const hunks = (limit: number) => hunksAsText([{ oldStart: 1, newStart: 1, lines: Array(3000).fill('+line') }], limit);

  test('is shown word for word, in a block that it cannot leave', () => {
    expect(shown({ text: `git commit -m "Fixes #1"\n\`\`\`\n@all${' '.repeat(200)}; rm x` })).toEqual({
      content: expect.stringContaining('````text\ngit commit -m "Fixes #1"\n```\n@all⟨200 blanks⟩; rm x\n````'),
    });
  });

  test.each([
    ['a long command', { text: shownForApproval('x'.repeat(9000)) }, true],
    ['a whole diff', { text: shownForApproval('x'.repeat(9000)), diff: hunks(20_000) }, undefined],
    ['a cut diff', { text: shownForApproval('x'.repeat(9000)), diff: hunks(1000) }, true],
    ['a cut diff of a short edit', { text: '{}', diff: hunks(1000) }, undefined],
    ['more than GitHub takes', { text: '`'.repeat(30_000) }, true],
  ])('%s', (_, proposal, isCut) => {
    expect(shown(proposal).isCut).toBe(isCut);
    expect(shown(proposal).content.length).toBeLessThan(64_000);
  });

  test('has a marker that only counts at the start', () => {
    expect(markerOf(marked('x'))).not.toBe(markerOf(marked('x')));
    expect(markerOf(`${quote(marked('x'))}\nyes`)).toBeUndefined();
  });
});

describe('a review', () => {
  const at = { path: 'a.js', side: 'RIGHT', isOutdated: false, commit: 'abcdef0123456789' } as const;
  test.each([
    [{ line: 4 }, 'a.js:4'],
    [{ line: 4, startLine: 2 }, 'a.js:2-4'],
    [{}, 'a.js, the whole file'],
    [{ line: 4, side: 'LEFT' as const }, 'a.js:4, on the old side of the diff, as the file was before your change'],
    [{ line: 4, isOutdated: true }, 'a.js:4, as of commit abcdef012345; those lines have changed since'],
  ])('has the place %j', (more, wanted) => expect(whereOf({ ...at, ...more })).toBe(wanted));

  test('that is very long keeps each place, and fits in a message', () => {
    const remarks = Array.from({ length: 50 }, (_, line) => ({
      comment: { ...at, line },
      text: 'x'.repeat(9000),
      earlier: [],
    }));
    const message = reviewMessage('ada', 'COMMENTED', '', remarks);
    expect(message.match(/On a\.js:\d+/g)).toHaveLength(50);
    expect(message.length).toBeLessThan(70_000);
  });
});

test('a cursor finds a comment of the same second and a late one, no edited one, and leaves a flood behind', () => {
  const listed = [{ id: 'a', at: 500_000 }];
  const cursor = movedPast(cursorAt(340_000), listed, 1e6);
  const later = [{ id: 'edited', at: 1000 }, { id: 'late', at: 490_000 }, ...listed, { id: 'b', at: 500_000 }];
  expect(unreadOf(cursor, later).map(({ id }) => id)).toEqual(['late', 'b']);
  expect(movedPast(cursor, listed, 1e6 + 5000)).toEqual(cursor);
  expect(movedPast(cursor, listed, 1e6 + 61_000)).toMatchObject({ since: 501_000, ids: [] });
});
