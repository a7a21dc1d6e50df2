// Hundreds of small modules take longer to find and load than most commands take to run, so each program is one file.
import { copyFileSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { bundleWorkflowCode, DefaultLogger } from '@temporalio/worker';
import { build } from 'esbuild';
import { sdkPatches } from './sdk-patches.mjs';
import { root } from './sources.mjs';

const dist = join(root, 'dist');
const COMMON = { absWorkingDir: root, bundle: true, platform: 'node', target: 'node20', logLevel: 'warning' };

/** V8 stores a string at one byte a character only if all its characters fit in one. */
const inAscii = (code) =>
  code.replace(/[\u0080-\uffff]/g, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`);

/** Makes the bundle that the launcher calls, and gives the files that went into it. */
async function forLauncher() {
  const outfile = join(dist, 'cli/bundle.js');
  const { metafile } = await build({
    ...COMMON,
    entryPoints: ['src/cli/main.ts'],
    outfile,
    format: 'iife',
    supported: { 'dynamic-import': false },
    external: ['@temporalio/core-bridge/common.js', '@modelcontextprotocol/*', 'jsonc-parser'],
    plugins: [sdkPatches],
    banner: { js: '(function (require, moduleUrl, __dirname) {"use strict";' },
    footer: { js: '})' },
    define: { 'import.meta.url': 'moduleUrl' },
    minifyWhitespace: true,
    lineLimit: 200,
    legalComments: 'none',
    metafile: true,
    logOverride: { 'require-resolve-not-external': 'silent' },
  });
  // The launcher reads ASCII, and esbuild leaves regular expressions as they are.
  writeFileSync(outfile, inAscii(readFileSync(outfile, 'utf8')));
  return Object.keys(metafile.inputs);
}

function licencesOf(inputs) {
  const folders = new Set(inputs.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
  return [...folders].flatMap((folder) =>
    readdirSync(join(root, folder))
      .filter((name) => /^licen[cs]e/i.test(name))
      .map(
        (name) => `# ${folder.replace(/.*node_modules\//, '')}\n\n${readFileSync(join(root, folder, name), 'utf8')}`,
      ),
  );
}

export async function bundleCli() {
  const launcher = readFileSync(join(dist, 'cli/launch.cjs'));
  rmSync(join(dist, 'cli'), { recursive: true });
  const inputs = await forLauncher();
  // The source-map package reads this from beside itself.
  const sourceMap = inputs.find((path) => path.endsWith('source-map/lib/read-wasm.js'));
  copyFileSync(join(root, sourceMap, '../mappings.wasm'), join(dist, 'cli/mappings.wasm'));
  writeFileSync(join(dist, 'cli/main.js'), launcher, { mode: 0o755 });
  writeFileSync(join(dist, 'cli/package.json'), '{ "type": "commonjs" }\n');
  writeFileSync(join(dist, 'cli/LICENSES.txt'), licencesOf(inputs).join('\n'));
}

/** These run beside the worker for as long as a task or the engine does, so each has only the code that it needs. */
export async function bundleSmallPrograms() {
  const { metafile } = await build({
    ...COMMON,
    entryPoints: [
      'src/exec/supervisor-main.ts',
      'src/exec/runner-main.ts',
      'src/model/agents/host-main.ts',
      'src/engine/keeper-main.ts',
    ],
    outbase: 'src',
    outdir: 'dist',
    metafile: true,
    outExtension: { '.js': '.cjs' },
    banner: { js: '"use strict"; const moduleUrl = require("node:url").pathToFileURL(__filename).href;' },
    define: { 'import.meta.url': 'moduleUrl' },
  });
  writeFileSync(join(dist, 'model/agents/LICENSES.txt'), licencesOf(Object.keys(metafile.inputs)).join('\n'));
}

export async function bundleWorkflows() {
  const workflowsPath = join(dist, 'workflows/index.js');
  // A stack trace needs the map's positions, and not the copy of each source that is most of its size.
  const webpackConfigHook = (config) => ({ ...config, devtool: 'inline-nosources-source-map' });
  const { code } = await bundleWorkflowCode({ workflowsPath, webpackConfigHook, logger: new DefaultLogger('WARN') });
  writeFileSync(join(dist, 'workflow-bundle.js'), inAscii(code));
}
