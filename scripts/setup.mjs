// Makes a bare clone ready to run: installs the dependencies and builds, each only if it is missing or stale.
import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { root, sourceHash } from './sources.mjs';

function read(path) {
  try {
    return JSON.parse(readFileSync(join(root, path), 'utf8'));
  } catch {
    return undefined;
  }
}

// Standard output belongs to the command that follows.
function step(what, program, ...args) {
  console.error(`${what}…`);
  if (spawnSync(program, args, { cwd: root, stdio: ['ignore', 2, 2] }).status === 0) return;
  console.error(`${what} failed. Mend what is reported above, and run the command again.`);
  process.exit(1);
}

const { packages } = read('package-lock.json');
const { dependencies, devDependencies } = packages[''];
const direct = Object.keys({ ...dependencies, ...devDependencies }).map((name) => `node_modules/${name}`);
if (direct.some((path) => read(join(path, 'package.json'))?.version !== packages[path].version)) {
  const quiet = ['--no-audit', '--no-fund', '--loglevel=error'];
  step('Installing dependencies', 'npm', 'ci', '--prefix', root, '--include=dev', '--ignore-scripts', ...quiet);
}
if (read('dist/build.json')?.source !== sourceHash()) step('Building', process.execPath, 'scripts/build.mjs');
