// Every reach into the internals of Temporal's SDK. docs/performance.md says what each is worth.
// A patch that no longer applies fails the build, and test/unit/sdk-patches.test.ts.
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';

const { resolve } = createRequire(import.meta.url);
const WHOLE = /^.*$/s;

export const PATCHES = [
  // The native part stays where it was installed.
  ['@temporalio/core-bridge', "require('./common')", "require('@temporalio/core-bridge/common.js')"],
  // Workflows are bundled at build time, so the CLI needs no webpack.
  ['@temporalio/worker/lib/workflow/bundler', WHOLE, ''],
  ['@temporalio/worker/lib/debug-replayer/index', WHOLE, ''],
  // Only the bundler of workflows would use this path.
  ['@temporalio/worker/lib/worker', "require.resolve('./workflow-log-interceptor')", "'./workflow-log-interceptor'"],
  // For the UI's Call Stack tab, the SDK records a stack trace for each promise of a workflow.
  [
    '@temporalio/worker/lib/workflow/vm-shared',
    'node_v8_1.default.promiseHooks.createHook(',
    '(process.env.DOGGED_DEBUG ? node_v8_1.default.promiseHooks.createHook : () => () => {})(',
  ],
];

export function patched([file, from, to], source = readFileSync(resolve(file), 'utf8')) {
  const result = source.replace(from, to);
  if (result === source) throw new Error(`Temporal's SDK has moved: ${file} no longer has ${from}`);
  return result;
}

export const sdkPatches = {
  name: 'sdk-patches',
  setup({ onLoad }) {
    const byPath = new Map(PATCHES.map((patch) => [resolve(patch[0]), patch]));
    onLoad({ filter: /@temporalio/ }, ({ path }) =>
      byPath.has(path) ? { contents: patched(byPath.get(path)) } : undefined,
    );
  },
};
