import { describe, expect, test } from 'vitest';
import { numberedFrom, pageOfLines } from '../../src/agent/review/pages.js';
import { notShownWhole, type Patch, pieceInWords, sizeOf, split } from '../../src/agent/review/split.js';
import { merged, none, type Outcome, verdictIn } from '../../src/agent/review/verdict.js';
import type { Reply } from '../../src/protocol/conversation.js';
import type { Piece } from '../../src/protocol/journal.js';
import { limitReached, outOfFunds, withReserveReleased } from '../../src/task/limits.js';

const patch = (path: string, size: number): Patch => ({ path, bytes: Buffer.alloc(size, '+a line..\n') });
const sharing = { space: 10_000, mostParts: 10, flagged: [], shown: [] };
const paths = (parts: Piece[][]) => parts.map((pieces) => pieces.map(({ path }) => path));

describe('splitting a diff', () => {
  test('puts flagged files first, and a test with its source', () => {
    const names = ['src/a.ts', 'src/b.ts', 'src/z.py', 'test/a.test.ts', 'test/b.spec.ts', 'test/test_z.py'];
    const patches = names.map((name) => patch(name, 4000));
    expect(paths(split(patches, { ...sharing, flagged: ['', 'test/test_z.py'] }))).toEqual([
      ['test/test_z.py', 'src/z.py'],
      ['src/a.ts', 'test/a.test.ts'],
      ['src/b.ts', 'test/b.spec.ts'],
    ]);
  });

  test('lets no huge patch crowd out the rest, though a flagged one begins in the first part', () => {
    const patches = [patch('a.json', 900_000), patch('b.snap', 900_000), patch('c.ts', 4000), patch('d.ts', 4000)];
    const parts = split(patches, { ...sharing, mostParts: 2, flagged: ['b.snap'] });
    expect(paths(parts)[0]).toEqual(['b.snap', 'c.ts']);
    expect(notShownWhole(['a.json', 'b.snap', 'c.ts', 'd.ts'], parts.flat())).toEqual(['a.json', 'b.snap']);
  });

  test.each([2000, 3333, 10_000])('shows every byte once, a part at a time, in parts of %i bytes', (space) => {
    const patches = [
      ...[10, 900, 1999, 2001, 9000, 31_000].map((size) => patch(`f${size}`, size)),
      { path: 'one line', bytes: Buffer.from('€😀'.repeat(4000)) },
    ];
    const shown: Piece[] = [];
    const next = () => split(patches, { space, mostParts: 100, flagged: ['f31000'], shown })[0];
    for (let pieces = next(); pieces; pieces = next()) {
      expect(sizeOf(pieces)).toBeLessThanOrEqual(space);
      shown.push(...pieces);
    }
    for (const { path, bytes } of patches) {
      const texts = shown.filter((each) => each.path === path).map(({ from, to }) => bytes.toString('utf8', from, to));
      expect(texts.join('')).toBe(bytes.toString());
    }
  });

  test('says where a piece is cut, and counts a file with a gap as unread', () => {
    const piece = (from: number, to: number) => ({ path: 'a', from, to, size: 30 });
    expect(pieceInWords(patch('a', 30), piece(10, 20))).toMatch(
      /^\[.*from byte 10.*\n\+a line..\n\[.*offset=20\.\]\n$/,
    );
    expect(notShownWhole(['a'], [piece(0, 10), piece(20, 30)])).toEqual(['a']);
    expect(notShownWhole(['a'], [piece(20, 30), piece(0, 10), piece(5, 25)])).toEqual([]);
  });
});

test('a page of lines says where to go on', () => {
  expect(numberedFrom('a\nb\nc\n', 2, 1)).toBe('2\tb\n[Continue with offset=3.]');
  expect(pageOfLines(numberedFrom('a\nb\nc\n', 1, 9), 9)).toBe('1\ta\n2\tb\n[Cut here. Continue with offset=3.]');
  expect(pageOfLines(`7\t${'x'.repeat(99)}`, 5)).toMatch(/^7\txxx\n\[Line 7 is cut here.*offset=8/);
});

describe('verdicts', () => {
  const called = (args: object) => ({
    text: '',
    calls: [{ id: '1', name: 'verdict', arguments: JSON.stringify(args) }],
  });

  test.each([
    [called({ accept: true, cannot_tell: null }), 'accepted'],
    [called({ accept: true, cannot_tell: true }), 'none'],
    [called({ accept: 'false', cannot_tell: false }), 'refused'],
    [called({ findings: [] }), undefined],
    [{ text: 'So: {"accept": false, "findings": ["a"]}', calls: [] }, 'refused'],
    [{ text: 'Looks good.', calls: [] }, undefined],
  ])('%j is %s', (reply, expected) => {
    expect(verdictIn(reply as Reply)?.verdict).toBe(expected);
  });

  test('are an acceptance only if every part accepts', () => {
    const accepted: Outcome = { verdict: 'accepted', findings: ['A remark.'] };
    const refused: Outcome = { verdict: 'refused', findings: ['Wrong.'] };
    const unsure: Outcome = { ...none('Unsure.'), findings: ['A log.'] };
    expect(merged([accepted, accepted])).toEqual(accepted);
    expect(merged([accepted, unsure])).toEqual(unsure);
    expect(merged([unsure, accepted, refused, refused])).toEqual({ ...refused, findings: ['Wrong.', 'A log.'] });
    const many = Array.from({ length: 45 }, (_, index) => `${index}`);
    expect(merged([{ ...refused, findings: many }]).findings.at(-1)).toBe('And 5 more findings.');
  });
});

test('only a review may spend the reserve, and the ending says what is kept', () => {
  const budget = (cost: number) => ({
    spent: { turns: 1, tokens: 1, seconds: 1, cost },
    limits: { turns: 9, cost: 25 },
    reserve: { tokens: 0, cost: 1 },
  });
  expect(limitReached(budget(23.9))).toBeUndefined();
  expect(limitReached(budget(24.2))?.message).toMatch(/\$25 \(--max-cost\), less \$0\.8 kept for the review\./);
  expect(outOfFunds(withReserveReleased(budget(24.2)))).toBeUndefined();
  expect(limitReached(budget(25))?.message).toMatch(/\$25 \(--max-cost\)\. To go on/);
});
