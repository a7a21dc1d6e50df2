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

function install(what, folder) {
  const { packages } = read(join(folder, 'package-lock.json'));
  const { dependencies, devDependencies } = packages[''];
  const direct = Object.keys({ ...dependencies, ...devDependencies }).map((name) => `node_modules/${name}`);
  if (direct.every((path) => read(join(folder, path, 'package.json'))?.version === packages[path].version)) return;
  const quiet = ['--no-audit', '--no-fund', '--loglevel=error'];
  step(what, 'npm', 'ci', '--prefix', join(root, folder), '--include=dev', '--ignore-scripts', ...quiet);
}

install('Installing dependencies', '.');
if (process.argv[2] === '--peers' && process.argv[1].endsWith('setup.mjs')) install('Installing the peers', 'bench');
if (read('dist/build.json')?.source !== sourceHash()) step('Building', process.execPath, 'scripts/build.mjs');
