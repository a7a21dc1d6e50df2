// Compiles src/ to dist/, and bundles the CLI and the workflows so that neither pays for it at each start.

import { execFileSync } from 'node:child_process';
import { copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { root, sourceHash } from './sources.mjs';

const tools = Promise.all([import('@temporalio/worker'), import('esbuild')]);
const [{ bundleWorkflowCode, DefaultLogger }, { build }] = await tools.catch((error) => {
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

// Hundreds of small modules take longer to find and load than most commands take to run.
const launcher = readFileSync(join(dist, 'cli/launch.cjs'));
rmSync(join(dist, 'cli'), { recursive: true });
const temporal = {
  name: 'temporal',
  setup({ onResolve, onLoad }) {
    // The native part stays where it was installed.
    onResolve({ filter: /^\.\/common$/ }, ({ importer }) =>
      importer.endsWith('core-bridge/index.js')
        ? { path: '@temporalio/core-bridge/common.js', external: true }
        : undefined,
    );
    // Workflows are bundled below, so the CLI needs no webpack.
    onLoad({ filter: /@temporalio\/worker\/lib\/(workflow\/bundler|debug-replayer\/index)\.js$/ }, () => ({
      contents: '',
    }));
  },
};
const { metafile } = await build({
  absWorkingDir: root,
  entryPoints: {
    'cli.bundle': 'src/cli/main.ts',
    'thread.bundle': 'node_modules/@temporalio/worker/lib/workflow/workflow-worker-thread.js',
  },
  outdir: 'dist/cli',
  bundle: true,
  format: 'iife',
  platform: 'node',
  target: 'node20',
  supported: { 'dynamic-import': false },
  external: ['@modelcontextprotocol/*', 'jsonc-parser'],
  plugins: [temporal],
  // The launcher calls this function.
  banner: { js: '(function (require, moduleUrl, __dirname) {"use strict";' },
  footer: { js: '})' },
  define: { 'import.meta.url': 'moduleUrl' },
  minifyWhitespace: true,
  lineLimit: 200,
  legalComments: 'none',
  metafile: true,
  logLevel: 'warning',
  logOverride: { 'require-resolve-not-external': 'silent' },
});
for (const path of Object.keys(metafile.outputs).map((name) => join(root, name))) {
  // esbuild leaves regular expressions as they are.
  const escaped = (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`;
  writeFileSync(path, readFileSync(path, 'utf8').replace(/[\u0080-\uffff]/g, escaped));
}
// The source-map package reads this from beside itself.
const sourceMap = Object.keys(metafile.inputs).find((path) => path.endsWith('source-map/lib/read-wasm.js'));
copyFileSync(join(root, sourceMap, '../mappings.wasm'), join(dist, 'cli/mappings.wasm'));
writeFileSync(join(dist, 'cli/main.js'), launcher, { mode: 0o755 });
writeFileSync(join(dist, 'cli/package.json'), '{ "type": "commonjs" }\n');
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
