/** Pinned copies of Claude Code and Codex, kept in our cache. One that is found on the machine is never run. */
import fs from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { cacheFolder } from '../../../src/config/paths.js';
import { npmEnv } from '../../release/support.js';

export const PINNED = {
  claude: {
    name: '@anthropic-ai/claude-code',
    version: '2.1.358',
    // Its install script only puts this file in place, so no script need be run.
    program: `@anthropic-ai/claude-code-linux-${process.arch}/claude`,
  },
  codex: { name: '@openai/codex', version: '0.177.4', program: '@openai/codex/bin/codex.js' },
};

export type Agent = keyof typeof PINNED;
export const AGENTS = Object.keys(PINNED) as Agent[];

export const pinnedProgram = (agent: Agent) => fromNpm(agent, PINNED[agent]);

export async function fromNpm(label: string, { name, version, program }: (typeof PINNED)[Agent]) {
  const folder = join(cacheFolder(process.env), 'tests', `${label}-${version}`);
  const path = join(folder, 'node_modules', program);
  if (!fs.existsSync(join(folder, 'done'))) {
    fs.rmSync(folder, { recursive: true, force: true });
    const args = ['install', '--prefix', folder, '--ignore-scripts', '--no-audit', '--no-fund', `${name}@${version}`];
    await execa('npm', args, { env: npmEnv, extendEnv: false });
    // The binary is an optional dependency, whose failed download npm does not report.
    fs.accessSync(path);
    fs.writeFileSync(join(folder, 'done'), '');
  }
  return path;
}
