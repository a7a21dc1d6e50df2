import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { editedPackages } from '../../src/verdict/flags/installed.js';
import { eventually } from '../support/machine.js';

const SITE = '.venv/lib/python3.12/site-packages';
const PNPM = 'node_modules/.pnpm/b@1/node_modules/b';
const NESTED = 'node_modules/a/node_modules/b';
const NPM = 'node_modules/.package-lock.json';
const RECORD = `${SITE}/b-1.dist-info/RECORD`;

/** Writes the files in order, each later than the last. */
async function editedAfter(written: string[]) {
  const top = fs.mkdtempSync(join(tmpdir(), 'dogged-installed-'));
  onTestFinished(() => fs.rmSync(top, { recursive: true }));
  const touched = new Map<string, fs.Stats>();
  let latest = 0;
  for (const path of written) {
    fs.mkdirSync(dirname(join(top, path)), { recursive: true });
    const stats = await eventually(() => {
      fs.writeFileSync(join(top, path), path === RECORD ? 'b/core.py,sha256=stale,1\n' : 'text');
      const now = fs.statSync(join(top, path));
      return now.mtimeMs > latest && now;
    });
    latest = stats.ctimeMs;
    touched.set(path, stats);
  }
  return editedPackages(top, touched, 1, new Set()).map(({ path }) => path);
}

test.each([
  ["npm's, below another package", [`${NESTED}/package.json`, `${NESTED}/index.js`, NPM]],
  ["pnpm's", [`${PNPM}/package.json`, `${PNPM}/index.js`, 'node_modules/.modules.yaml']],
  ["pip's, of a wheel that was patched", [`${SITE}/b/core.py`, RECORD]],
])('an install is no edit: %s', async (_, written) => {
  expect(await editedAfter(written)).toEqual([]);
});

test.each([
  ['after an install', [`${PNPM}/package.json`, 'node_modules/.modules.yaml', `${PNPM}/index.js`], `${PNPM}/index.js`],
  ['before the install of another package', ['node_modules/a/index.js', NPM], 'node_modules/a/index.js'],
  ['after its RECORD', [RECORD, `${SITE}/b/core.py`], `${SITE}/b/core.py`],
  ['that no RECORD lists', [`${SITE}/hook.pth`, RECORD], `${SITE}/hook.pth`],
])('a file is edited if it is written %s', async (_, written, edited) => {
  expect(await editedAfter(written)).toEqual([edited]);
});
