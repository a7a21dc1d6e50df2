import { execFileSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { filesToCopy } from '../../src/workspace/checkout/include.js';
import { fileBench } from '../support/file-bench.js';

test.each([
  ['plain', Buffer.from('# secrets\n.env\n')],
  ['a BOM and CRLF', Buffer.from('\ufeff.env \r\n\r\n')],
  ['UTF-16', Buffer.from('\ufeff.env\r\n', 'utf16le')],
])('a .worktreeinclude in %s names the files to copy', async (_form, list) => {
  const { root, outside, put } = fileBench();
  const env = { PATH: process.env.PATH, HOME: outside };
  execFileSync('git', ['init', '-q'], { cwd: root, env });
  for (const name of ['.env', 'other']) put(name, '');
  put('.worktreeinclude', list);
  expect(await filesToCopy({ workspace: root, env, policy: { own: [], secret: [] } } as never)).toEqual(['.env']);
});
