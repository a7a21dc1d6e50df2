// Compiles src/ to dist/, and bundles the workflows so that a worker need not do it at each start.
import { execFileSync } from 'node:child_process';
import { chmodSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { root, sourceHash } from './sources.mjs';

const dist = join(root, 'dist');
const source = sourceHash();
rmSync(dist, { recursive: true, force: true });
try {
  execFileSync(join(root, 'node_modules/.bin/tsc'), { cwd: root, stdio: ['ignore', 2, 2] });
} catch {
  process.exit(1);
}
chmodSync(join(dist, 'cli/main.js'), 0o755);

const workflowsPath = join(dist, 'workflows/index.js');
const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('WARN') });
writeFileSync(join(dist, 'workflow-bundle.js'), code);

const { version } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
writeFileSync(join(dist, 'build.json'), JSON.stringify({ version, builtAt: Date.now(), source }));
