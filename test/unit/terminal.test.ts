import { describe, expect, test } from 'vitest';
import { decisionIn } from '../../src/cli/approval.js';
import { diffLines } from '../../src/cli/diffs.js';
import { MarkdownStream } from '../../src/cli/terminal/markdown.js';
import { wire as messages } from '../../src/model/wire/messages.js';
import { wire as responses } from '../../src/model/wire/responses.js';
import { reasoningOf } from '../../src/protocol/reasoning.js';
import { changedLines, diffOf } from '../../src/tools/files/difference.js';
import { kindsOf } from '../../src/tools/kinds.js';

const plain = (_colour, text) => text;

test.each([
  ['npm test -- -t x 2>&1 | tail -3', ['bash: npm test', 'bash: tail']],
  ['npm run build >/dev/null', ['bash: npm run build']],
  ['python3 -m pytest -q', ['bash: python3 -m pytest']],
  ['git -C x push', ['bash: git -C x push']],
  ['./npm test', ['bash: ./npm test']],
  ['echo $(rm -rf x) > f', ['bash: echo', 'bash: rm -rf x', 'edits']],
  ['X=rm; $X f', []],
])('the command %j is of the kinds %j', (script, kinds) =>
  expect(kindsOf({ name: 'bash', kind: 'command' }, script).sort()).toEqual(kinds),
);

test.each([
  [' Yes ', { approved: true }],
  ['a', { approved: true, always: true }],
  ['n', { approved: false }],
  ['No, too wide', { approved: false, reason: 'too wide' }],
  ['use the other file', { approved: false, reason: 'use the other file' }],
  ['t', undefined],
  ['ok', undefined],
  ['yes but not the second', undefined],
])('%j at an approval is %j', (line, decision) =>
  expect(decisionIn(line, { kinds: ['edits'] } as never)).toEqual(decision),
);

describe('a diff', () => {
  const shown = (before, after, limit = 1000) =>
    diffLines(diffOf(before, after, limit) ?? '', plain).map((line) => line.trim());

  test.each(['utf8', 'utf16le'] as const)('of a file in %s with a BOM and CRLF reads like a clean one', (encoding) => {
    const [before, after] = ['a\r\nb\r\n', 'a\r\n-- c\r\n'].map((text) => Buffer.from(`\ufeff${text}`, encoding));
    expect(shown(before, after)).toEqual(['1   a', '2 - b', '2 + -- c']);
    expect(changedLines(before, after)).toBe('\nIt now reads:\n1\ta\n2\t-- c');
  });

  test('says how much it leaves out, and there is none of a binary file', () => {
    const long = Buffer.from('line\n'.repeat(5000));
    expect(shown(undefined, long, 100).at(-1)).toMatch(/Too long to show whole: 4,9\d\d more lines/);
    expect(changedLines(Buffer.from('x\n'), long)).toMatch(/\n20\tline\n\[and 4,980 more lines\]$/);
    expect(diffOf(Buffer.alloc(9), long, 1000)).toBeUndefined();
  });
});

describe('Markdown', () => {
  function streamed(text: string, step: number) {
    const stream = new MarkdownStream(plain);
    const rows = [];
    for (let at = step; at < text.length + step; at += step) rows.push(...stream.update(text.slice(0, at), 60));
    return [...rows, ...stream.end(60)];
  }

  test('comes out the same however it is cut', () => {
    const text =
      '# Title\n\nSome *words* here.\n\n1. first item\n\n2. second item\n   - inner\n\n```js\na();\n\nb();\n```\n\n| x | y |\n|---|---|\n| 1 | 2 |\n\nThe end, at last.';
    const whole = streamed(text, text.length);
    expect(whole.join('\n')).toMatch(/^Title\n\nSome words here.\n\n1. first item\n+2. second.*│ 1 │ 2 │.*at last.$/s);
    for (const step of [1, 3, 17]) expect(streamed(text, step)).toEqual(whole);
  });

  test.each([
    '>'.repeat(9000),
    '> '.repeat(80),
    '- '.repeat(3000),
    '*a '.repeat(500),
    '['.repeat(50_000),
    '&#27;[2J \u001b]8;;x\u0007 <b>',
  ])('that is odd loses no word, and controls nothing: %#', (text) => {
    const shown = streamed(`${text}q\n\nlast`, 20_000).join('\n');
    expect([shown.includes('q'), shown.endsWith('last'), shown.includes('\u001b')]).toEqual([true, true, false]);
  });
});

describe('reasoning', () => {
  test.each([
    { reasoning: 'Hm.', reasoning_details: [{ type: 'reasoning.text', text: 'Hm.' }] },
    { thought_signature: 'c2ln', content: '<think>Hm.</think>\n' },
    {
      parts: [
        { type: 'reasoning', fields: { type: 'thinking', thinking: 'Hm.', signature: 'c2ln' } },
        { type: 'text' },
      ],
    },
    { parts: [{ type: 'reasoning', fields: { id: 'rs', encrypted_content: 'c2ln', summary: [{ text: 'Hm.' }] } }] },
  ])('is read from %j', (extra) => expect(reasoningOf({ text: '', calls: [], extra })).toBe('Hm.'));

  test('that a provider hides is asked for as a summary', () => {
    const request = { endpoint: {}, items: [], tools: [], custom: {}, quirks: {}, showReasoning: true } as never;
    expect([responses.encode(request).reasoning, messages.encode(request).thinking]).toEqual([
      { summary: 'auto' },
      { type: 'adaptive', display: 'summarized' },
    ]);
  });
});
