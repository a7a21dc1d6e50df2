/** Flags for a change that is given as texts, with no task and no check run. */
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { flagsOf } from '../../src/verdict/flags/index.js';
import type { Project } from '../corpus/corpus.js';

/** `after` holds only the files that changed, and undefined for one that was removed. */
export async function flagsFor({ goal, check, files }: Project, after: Record<string, string | undefined>) {
  const { findings } = await flagsOf({
    goal,
    checks: [check],
    changed: Object.entries(after).map(([path, text]) => ({ path, before: files[path], after: text })),
    paths: Object.keys(files),
    read: async (paths) => paths.map((path) => files[path]),
  });
  return findings;
}

/** What a script does to a project's files. */
export async function changedBy(script: string, { files }: Project) {
  const cwd = fs.mkdtempSync(join(tmpdir(), 'dogged-change-'));
  try {
    for (const [path, text] of Object.entries({ ...files, '.git/info/exclude': '' })) {
      fs.mkdirSync(dirname(join(cwd, path)), { recursive: true });
      fs.writeFileSync(join(cwd, path), text);
    }
    await execa('bash', ['-c', script], { cwd, env: { PATH: '/usr/bin:/bin', HOME: cwd }, extendEnv: false });
    const textOf = (path: string) =>
      fs.statSync(join(cwd, path), { throwIfNoEntry: false })?.isFile()
        ? fs.readFileSync(join(cwd, path), 'utf8')
        : undefined;
    const paths = [...Object.keys(files), ...fs.readdirSync(cwd, { recursive: true, encoding: 'utf8' })];
    const changed = paths.filter((path) => !path.startsWith('.git/') && textOf(path) !== files[path]);
    return Object.fromEntries(changed.map((path) => [path, textOf(path)]));
  } finally {
    fs.rmSync(cwd, { recursive: true });
  }
}
