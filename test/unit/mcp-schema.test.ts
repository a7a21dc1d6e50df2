import { expect, test } from 'vitest';
import * as z from 'zod';
import { narrowSchema, WIDE } from '../../src/model/narrow-schema.js';
import { plainSchema } from '../../src/tools/mcp/schema.js';

const $defs = {
  Point: { type: 'object', properties: { x: { type: 'number' } }, required: ['x'] },
  Tree: { type: 'object', properties: { kids: { type: 'array', items: { $ref: '#/$defs/Tree' } } } },
};

function nodesOf(schema) {
  const below = [...Object.values(schema.properties ?? {}), ...(schema.anyOf ?? []), schema.items];
  return [schema, ...below.filter(Boolean).flatMap(nodesOf)];
}

test.each<[string, object, unknown[], unknown[]]>([
  ['no type', {}, ['a', 1, null, { a: [1] }, [1, 'a']], []],
  ['a map', { type: 'object', additionalProperties: { type: 'integer' } }, [{ a: 1 }], [{ a: 'b' }, 'a']],
  ['a free object', { type: 'object' }, [{ a: { b: 1 } }], ['a']],
  ['an integer enum', { enum: [1, 2] }, [2], [3, '2']],
  ['a mixed enum', { enum: ['auto', 0, null] }, ['auto', 0, null], ['other', 1]],
  ['a constant', { const: 'a' }, ['a'], ['b']],
  ['a union', { oneOf: [{ type: 'string' }, { $ref: '#/$defs/Point' }] }, ['a', { x: 1 }], [1, {}]],
  ['a list of types', { type: ['integer', 'null'], minimum: 1 }, [1, null], [0, 'a']],
  ["OpenAPI's nullable", { type: 'string', nullable: true }, ['a', null], [1]],
  [
    'parts',
    { allOf: [{ $ref: '#/$defs/Point' }, { properties: { y: { type: 'string' } } }] },
    [{ x: 1, y: '' }],
    [{ x: 1, y: 1 }],
  ],
  ['what refers to itself', { $ref: '#/$defs/Tree' }, [{ kids: [{ kids: [] }] }], [{ kids: 1 }]],
])('%s keeps its meaning, with a type at every place', (_, argument, good, bad) => {
  const plain = plainSchema({ type: 'object', properties: { argument }, required: ['argument'], $defs });
  const accepts = (argument: unknown) => z.fromJSONSchema(plain).safeParse({ argument }).success;
  expect([good.filter(accepts), bad.filter(accepts)]).toEqual([good, []]);
  const narrow = narrowSchema(plain);
  const isStrict = ({ type, anyOf, items }) => (typeof type === 'string' || anyOf) && (type !== 'array' || items);
  expect([plain, narrow].flatMap(nodesOf).filter((node) => !isStrict(node))).toEqual([]);
  expect(JSON.stringify(plain)).not.toMatch(/\$ref|oneOf|allOf/);
  expect(JSON.stringify(narrow)).not.toMatch(WIDE);
});

test('what a provider will not take is said in words', () => {
  const plain = plainSchema({ properties: { n: { enum: [1, 2, null] }, at: { type: 'string', format: 'date' } } });
  expect(narrowSchema(plain).properties).toEqual({
    n: { type: 'integer', description: 'JSON Schema: {"enum":[1,2]} May be null.' },
    at: { type: 'string', description: 'JSON Schema: {"format":"date"}' },
  });
});
