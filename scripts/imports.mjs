// Holds each part of src/ to what it may import. Biome forbids circles of files. Usage: imports.mjs [FOLDER]
import { readdirSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { root } from './sources.mjs';

/** Any part may use these, but for workflow code, which must be deterministic and may take only their types. */
const COMMON = ['libraries', 'text', 'protocol', 'os'];
const DETERMINISTIC = ['workflows', 'verdict/judge.js', 'task/limits.js'];

/** A part may import only parts above it, so there is no circle of folders either. */
const MAY_IMPORT = {
  text: '',
  protocol: '',
  os: '',
  ecosystems: '',
  model: '',
  config: 'model',
  github: 'config',
  'task/limits.js': '',
  'task/budget.js': '',
  journal: 'config task/budget.js',
  'task/forget.js': 'config journal',
  'engine/install': '',
  engine: 'config engine/install',
  'model/local': 'config engine engine/install',
  'workspace/git-guard': '',
  exec: 'config workspace/git-guard',
  workspace: 'ecosystems config journal workspace/git-guard exec',
  'verdict/judge.js': '',
  verdict: 'ecosystems config journal exec workspace verdict/judge.js',
  tools: 'config journal workspace/git-guard exec workspace verdict task/budget.js',
  agent: 'ecosystems config journal model model/local workspace/git-guard workspace verdict tools task/limits.js',
  temporal: '@temporalio config journal engine',
  task: 'config journal engine exec workspace task/forget.js task/budget.js',
  client: 'github task config journal model model/local engine engine/install exec workspace tools agent temporal',
  pools: '@temporalio config journal engine workspace temporal task client',
  schedules: '@temporalio github config journal engine temporal task client pools',
  workflows: '@temporalio/workflow verdict/judge.js task/limits.js',
  activities:
    '@temporalio github ecosystems config journal engine engine/install model workspace verdict verdict/judge.js tools agent temporal client pools schedules task task/forget.js task/budget.js task/limits.js',
  'worker.js': 'config journal engine model/local tools temporal client pools schedules activities',
  'client.js': 'config journal engine workspace task client pools schedules',
  cli: 'config journal/secrets.js engine engine/install tools agent task/attach.js client worker.js client.js',
};

const parts = Object.keys(MAY_IMPORT);
function partOf(path) {
  const [folder, inner] = path.replace(/\.ts$/, '.js').split('/');
  return parts.includes(`${folder}/${inner}`) ? `${folder}/${inner}` : folder;
}

function isAllowed(part, target, onlyTypes) {
  const wanted = partOf(target);
  if (wanted === part) return true;
  if (parts.indexOf(wanted) > parts.indexOf(part)) return false;
  const named = MAY_IMPORT[part]?.split(' ') ?? [];
  return (
    named.includes(wanted) ||
    named.includes(target) ||
    (DETERMINISTIC.includes(part) ? onlyTypes || target === 'protocol/workflow.js' : COMMON.includes(wanted))
  );
}

const src = process.argv[2] ?? join(root, 'src');
const IMPORT = /(import type [^;]*?)?\b(?:from |import\(|import |require\()'([^']+)'/g;
for (const file of readdirSync(src, { recursive: true }).filter((name) => /\.c?ts$/.test(name))) {
  for (const [, onlyTypes, name] of readFileSync(join(src, file), 'utf8').matchAll(IMPORT)) {
    const target = name.startsWith('.')
      ? join(dirname(file), name)
      : name.startsWith('@temporalio')
        ? name
        : 'libraries';
    if (isAllowed(partOf(file), target, onlyTypes)) continue;
    console.error(`${file} may not import ${name}. See the table in scripts/imports.mjs.`);
    process.exitCode = 1;
  }
}
