// What a build is made from, so that a stale one can be told from a fresh one.
import { createHash } from 'node:crypto';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const root = fileURLToPath(new URL('..', import.meta.url));

export function sourceHash() {
  const sources = readdirSync(join(root, 'src'), { recursive: true }).filter((name) => /\.c?ts$/.test(name));
  const paths = [
    ...sources.sort().map((name) => join('src', name)),
    'package.json',
    'tsconfig.json',
    'scripts/build.mjs',
    'scripts/bundle.mjs',
    'scripts/sdk-patches.mjs',
  ];
  const hash = createHash('sha256');
  for (const path of paths) hash.update(path).update(readFileSync(join(root, path)));
  return hash.digest('hex');
}
