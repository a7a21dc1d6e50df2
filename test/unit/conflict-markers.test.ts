import { expect, test } from 'vitest';
import { markConflicts } from '../../src/workspace/changes/merge.js';

const marked = (ours: string, theirs: string) => `<<<<<<< yours\n${ours}=======\n${theirs}>>>>>>> landed\n`;

test.each([
  [
    'one line, beside changes that merge',
    '1\n2\n3\n4\n5\n',
    'a\n2\nx\n4\n5\n',
    '1\n2\ny\n4\nb\n',
    `a\n2\n${marked('x\n', 'y\n')}4\nb\n`,
  ],
  ['a line that one side removed', '1\n2\n3\n', '1\n3\n', '1\ny\n3\n', `1\n${marked('', 'y\n')}3\n`],
  ['a file that both added', undefined, '1\nx\n', '1\ny\n', `1\n${marked('x\n', 'y\n')}`],
])('a conflict is marked in %s', (_name, base, ours, theirs, expected) => {
  expect(markConflicts(base, ours, theirs)).toBe(expected);
});
