import assert from 'node:assert/strict';
import { test } from 'node:test';
import { slugify } from './slugify.js';

test('lowers the case', () => {
  assert.equal(slugify('Hello'), 'hello');
});

test('joins every word with a dash', () => {
  assert.equal(slugify('A Tale of Two Cities'), 'a-tale-of-two-cities');
});
