import { expect, test } from 'vitest';
import { PATCHES, patched } from '../../scripts/sdk-patches.mjs';

test.each(PATCHES)('%s is still as its patch expects', (file, from, to) => {
  expect(patched([file, from, to])).toSatisfy((text) => (to ? text.includes(to) : text === ''));
});

test('a patch that does not apply is an error', () => {
  expect(() => patched([PATCHES[0][0], 'no such text', ''])).toThrow("Temporal's SDK has moved");
});
