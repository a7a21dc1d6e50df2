import { expect, test } from 'vitest';
import { diffOf } from '../../src/cli/acp/diff.js';
import { textOf } from '../../src/cli/acp/message.js';
import { Updates } from '../../src/cli/acp/updates.js';
import { diffOf as hunksOf } from '../../src/tools/files/difference.js';

const MIDDLE = 'line\n'.repeat(30);
const hunks = (before, after, limit = 5000) => hunksOf(before && Buffer.from(before), Buffer.from(after), limit);

test.each([
  ['two places', `top\n${MIDDLE}a\n${MIDDLE}a\n${MIDDLE}`, `top\n${MIDDLE}b\nc\n${MIDDLE}${MIDDLE}`],
  ['the last line end', `${MIDDLE}a`, `${MIDDLE}a\n`],
  ['the first and last lines', `a\n${MIDDLE}a`, `b\n${MIDDLE}b`],
  ['everything, to nothing', 'a\n', ''],
])('a change of %s is shown in the whole file', (_, oldText, newText) => {
  expect(diffOf(hunks(oldText, newText), oldText)).toEqual({ oldText, newText });
  expect(diffOf(hunks(oldText, newText), `\ufeff${oldText.replaceAll('\n', '\r\n')}`)).toEqual({ oldText, newText });
});

test.each([undefined, 'another file\n'])('with %j for the file, one diff still holds every hunk', (original) => {
  const between = `${'line\n'.repeat(3)}⋯ 24 unchanged lines ⋯\n${'line\n'.repeat(3)}`;
  expect(diffOf(hunks(`a\n${MIDDLE}a\n`, `b\n${MIDDLE}b\n`), original)).toEqual({
    oldText: `a\n${between}a\n`,
    newText: `b\n${between}b\n`,
  });
});

test('a diff that was cut short says so itself', () => {
  expect(diffOf(hunks(undefined, MIDDLE, 40))).toEqual({
    oldText: null,
    newText: expect.stringMatching(/^line\n.*\n⋯ Too long to show whole: \d+ more lines ⋯\n$/s),
  });
});

const text = (text) => ({ type: 'text', text });

test.each([
  [[text('a.js'), text('rename it')], 'a.js\n\nrename it'],
  [[text('before'), { type: 'image' }, text('after')], 'before\n\nafter'],
  [[text('Fix'), { type: 'resource_link', uri: 'file:///w/a.js' }, text('now')], 'Fix @a.js now'],
])('the blocks %j are read apart', (blocks, read) => {
  expect(textOf(blocks, '/w')).toBe(read);
});

test('each message has an id, and does not run on from the one before', () => {
  const updates = new Updates('t', '/w');
  const sent = [
    { type: 'task', seq: 1, goal: 'Go' },
    { type: 'message', seq: 2, text: 'Quickly' },
    { type: 'text', turn: 1, text: 'On' },
    { type: 'turn', seq: 3, turn: 1, reply: { text: 'One.' } },
    { type: 'turn', seq: 4, turn: 2, reply: { text: 'Two.' } },
  ].flatMap((event) => updates.of(event));
  const ids = sent.map(({ messageId }) => messageId);
  expect(sent.map(({ content }) => content.text)).toEqual(['Go', '\n\nQuickly', 'On', 'e.', '\n\nTwo.']);
  expect(ids.map((id) => ids.indexOf(id))).toEqual([0, 1, 2, 2, 4]);
});
