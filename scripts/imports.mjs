// Holds each part of src/ to what it may import. Biome forbids circles of files. Usage: imports.mjs [FOLDER]
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { root } from './sources.mjs';

/** Beside itself. `libraries` is Node and every package but Temporal's. */
const MAY_IMPORT = {
  protocol: 'libraries',
  os: 'libraries protocol',
  model: 'libraries protocol',
  config: 'libraries protocol os model',
  journal: 'libraries protocol os',
  exec: 'libraries protocol os',
  snapshots: 'libraries protocol os exec journal',
  tools: 'libraries protocol os config exec',
  context: 'libraries protocol os config journal model',
  activities: 'libraries @temporalio protocol os config context tools model exec journal snapshots',
  // Workflow code must be deterministic.
  workflows: '@temporalio/workflow protocol/workflow.js',
  engine: 'libraries @temporalio protocol os config exec',
  client: 'libraries @temporalio protocol os config journal model engine snapshots',
  intake: 'libraries @temporalio protocol os config journal engine client',
  worker: 'libraries @temporalio protocol os config journal engine client intake activities',
  cli: 'libraries protocol os config engine client worker model/apis.js',
};

const src = process.argv[2] ?? join(root, 'src');
const partOf = (path) => path.split(/[/.]/)[0];
for (const file of readdirSync(src, { recursive: true }).filter((name) => /\.c?ts$/.test(name))) {
  const part = partOf(file);
  const allowed = [part, ...(MAY_IMPORT[part]?.split(' ') ?? [])];
  for (const [, name] of readFileSync(join(src, file), 'utf8').matchAll(
    /\b(?:from |import\(|import |require\()'([^']+)'/g,
  )) {
    const target = name.startsWith('.')
      ? join(dirname(file), name)
      : name.startsWith('@temporalio')
        ? name
        : 'libraries';
    if (allowed.includes(target) || allowed.includes(partOf(target))) continue;
    console.error(`${file} imports ${name}, but ${part} may import only: ${MAY_IMPORT[part] ?? 'itself'}`);
    process.exitCode = 1;
  }
}
