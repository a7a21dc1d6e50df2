import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { expect, onTestFinished, test } from 'vitest';
import { ROOT } from '../support/machine.js';

const REFUSED = [
  ['workflows/a.ts', 'node:fs'],
  ['workflows/b.ts', '../protocol/task.js'],
  ['workflows/c.ts', '../activities/index.js'],
  ['protocol/a.ts', '../os/files.js'],
  ['model/a.ts', '../journal/read.js'],
  ['tools/a.ts', '@temporalio/activity'],
  ['journal/a.ts', '../client.js'],
  ['cli/a.ts', '@temporalio/client'],
  ['cli/commands/a.ts', '../../journal/read.js'],
  ['client.ts', './activities/index.js'],
  ['client/a.ts', '../client.js'],
  ['verdict/judge.ts', 'node:fs'],
  ['exec/a.ts', '../workspace/git.js'],
];
const ALLOWED = [
  ['workflows/d.ts', '../protocol/workflow.js'],
  ['exec/b.ts', '../workspace/git-guard/guard.js'],
  ['activities/a.ts', '@temporalio/activity'],
  ['cli/commands/b.ts', '../../client.js'],
];

test('the linter holds the layers apart', async () => {
  const folder = fs.mkdtempSync(join(tmpdir(), 'dogged-lint-'));
  onTestFinished(() => fs.rmSync(folder, { recursive: true }));
  for (const [path, from] of [...REFUSED, ...ALLOWED]) {
    fs.mkdirSync(dirname(join(folder, 'src', path)), { recursive: true });
    fs.writeFileSync(join(folder, 'src', path), `export { x } from '${from}';\n`);
  }
  const { stderr, exitCode } = await execa('node', [join(ROOT, 'scripts/imports.mjs'), join(folder, 'src')], {
    reject: false,
  });
  const named = stderr.split('\n').map((line) => line.split(' ')[0]);
  expect(exitCode).toBe(1);
  expect(named.sort()).toEqual(REFUSED.map(([path]) => path).sort());
});
