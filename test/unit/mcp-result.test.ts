import { expect, test } from 'vitest';
import { resultOf } from '../../src/tools/mcp/result.js';

test.each([
  [['Found one.'], { id: 7 }, 'Found one.\n{"id":7}'],
  [[], { id: 7 }, '{"id":7}'],
  [[], { ids: [] }, '{"ids":[]}'],
  [['{ "b": 2, "a": 1 }'], { a: 1, b: 2 }, '{ "b": 2, "a": 1 }'],
  [['Found one.', '{"id":7}'], { id: 7 }, 'Found one.\n{"id":7}'],
  [['plain'], { result: 'plain' }, 'plain'],
  [['{"id":1}', '{"id":2}'], { result: [{ id: 1 }, { id: 2 }] }, '{"id":1}\n{"id":2}'],
  [['Only text.'], null, 'Only text.'],
])('text %j with data %j says each thing once', (texts, structuredContent, output) => {
  const content = texts.map((text) => ({ type: 'text', text }));
  expect(resultOf({ content, structuredContent }, 'tool', expect.unreachable).output).toBe(output);
});
