/** The releases of dogged, each built from git's history with the dependencies of its own lock file. */
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { execa, execaSync } from 'execa';
import { cacheFolder } from '../../src/config/paths.js';
import { type Machine, ROOT, type TestTask } from '../support/machine.js';
import type { Script } from '../support/scripted-model.js';
import { sh } from './support.js';

export const RELEASES = ['272a103', '05ac99e'];

/** A tarball of the source has no history. */
export const isInHistory = (commit: string) =>
  !execaSync('git', ['cat-file', '-e', commit], { cwd: ROOT, reject: false }).failed;

/** A commit never changes, so its build is kept in our cache. */
async function installed(commit: string) {
  const folder = join(cacheFolder(process.env), 'tests', `dogged-${commit}`);
  if (fs.existsSync(folder)) return folder;
  fs.mkdirSync(dirname(folder), { recursive: true });
  const draft = fs.mkdtempSync(`${folder}-`);
  try {
    await execa('git', ['archive', commit], { cwd: ROOT }).pipe('tar', ['-xC', draft]);
    await sh('npm ci --ignore-scripts --no-audit --no-fund; node scripts/build.mjs', draft);
    // The release must count as older than the build under test, which may have the same version.
    const stamp = join(draft, 'dist/build.json');
    fs.writeFileSync(stamp, JSON.stringify({ ...JSON.parse(fs.readFileSync(stamp, 'utf8')), builtAt: 1 }));
    if (!fs.existsSync(folder)) fs.renameSync(draft, folder);
  } finally {
    fs.rmSync(draft, { recursive: true, force: true });
  }
  return folder;
}

/** That release's CLI on the machine. */
export async function release(commit: string, machine: Machine) {
  const main = join(await installed(commit), 'dist/cli/main.js');
  const cli = (task: TestTask, ...args: string[]) =>
    execa(process.execPath, [main, ...args], {
      cwd: task.workspace,
      env: { ...machine.env, OPENAI_BASE_URL: task.model.url },
      extendEnv: false,
      stdin: 'ignore',
    });
  const start = (task: TestTask, ...flags: string[]) => cli(task, 'run', task.goal, '-d', '--id', task.id, ...flags);
  const begin = async (script: Script, flags: string[] = [], files = {}) => {
    const task = await machine.task(script, files);
    await start(task, ...flags);
    return task;
  };
  return { cli, start, begin };
}
