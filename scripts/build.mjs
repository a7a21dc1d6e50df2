// Compiles src/ to dist/, and bundles the CLI and the workflows so that neither pays for it at each start.

import { execFileSync } from 'node:child_process';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { root, sourceHash } from './sources.mjs';

const { bundleCli, bundleSmallPrograms, bundleWorkflows } = await import('./bundle.mjs').catch((error) => {
  if (error.code !== 'ERR_MODULE_NOT_FOUND') throw error;
  console.error(
    'The build needs the dependencies: run npm ci. npm leaves them out when it installs a git URL with -g,',
  );
  console.error('so for that, run: npm pack URL && npm install -g ./dogged-*.tgz');
  process.exit(1);
});

const dist = join(root, 'dist');
const source = sourceHash();
rmSync(dist, { recursive: true, force: true });
try {
  execFileSync(join(root, 'node_modules/.bin/tsc'), { cwd: root, stdio: ['ignore', 2, 2] });
} catch {
  process.exit(1);
}

await Promise.all([bundleCli(), bundleSmallPrograms(), bundleWorkflows()]);

const { version } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
writeFileSync(join(dist, 'build.json'), JSON.stringify({ version, builtAt: Date.now(), source }));
