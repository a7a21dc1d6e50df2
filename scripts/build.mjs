// Compiles src/ to dist/, and bundles the CLI and the workflows so that neither pays for it at each start.

import { execFileSync } from 'node:child_process';
import { chmodSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { build } from 'esbuild';
import { root, sourceHash } from './sources.mjs';

const dist = join(root, 'dist');
const source = sourceHash();
rmSync(dist, { recursive: true, force: true });
try {
  execFileSync(join(root, 'node_modules/.bin/tsc'), { cwd: root, stdio: ['ignore', 2, 2] });
} catch {
  process.exit(1);
}

// Hundreds of small modules take longer to find and load than most commands take to run.
rmSync(join(dist, 'cli'), { recursive: true });
const { metafile } = await build({
  absWorkingDir: root,
  entryPoints: ['src/cli/main.ts'],
  outdir: 'dist/cli',
  bundle: true,
  splitting: true,
  format: 'esm',
  platform: 'node',
  target: 'node20',
  external: ['@temporalio/*', '@modelcontextprotocol/*', 'execa', 'jsonc-parser'],
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
  },
  metafile: true,
  logLevel: 'warning',
});
chmodSync(join(dist, 'cli/main.js'), 0o755);
const bundled = new Set(
  Object.keys(metafile.inputs).flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []),
);
const licences = [...bundled].flatMap((folder) =>
  readdirSync(join(root, folder))
    .filter((name) => /^licen[cs]e/i.test(name))
    .map((name) => `# ${folder.replace(/.*node_modules\//, '')}\n\n${readFileSync(join(root, folder, name), 'utf8')}`),
);
writeFileSync(join(dist, 'cli/LICENSES.txt'), licences.join('\n'));

const workflowsPath = join(dist, 'workflows/index.js');
const { code } = await bundleWorkflowCode({ workflowsPath, logger: new DefaultLogger('WARN') });
// The worker insists on a source map, and a real one is two thirds of the bundle to decode at each start.
const emptyMap = btoa(JSON.stringify({ version: 3, file: 'workflow-bundle.js', sources: [], names: [], mappings: '' }));
writeFileSync(
  join(dist, 'workflow-bundle.js'),
  code.replace(/(?<=sourceMappingURL=data:[^,]*,)[\w+/=]+\s*$/, emptyMap),
);

const { version } = JSON.parse(readFileSync(join(root, 'package.json'), 'utf8'));
writeFileSync(join(dist, 'build.json'), JSON.stringify({ version, builtAt: Date.now(), source }));
