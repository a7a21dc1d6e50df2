/**
 * Codex sends its model any skill that the prompt names as `$name`, and a prompt may hold a command's output. No flag
 * stops that, so each skill is turned off by its path.
 */
import { join } from 'node:path';
import { namesIn, realOrNothing } from '../../os/paths.js';
import { codexHome, userHome } from './codex-log.js';
import type { Variables } from './program.js';

/** Codex looks no deeper than this. */
const DEPTH = 6;

function skillsIn(folder: string, depth: number): string[] {
  return namesIn(folder).flatMap((name) => {
    const path = join(folder, name);
    if (name === 'SKILL.md') return realOrNothing(path) ?? [];
    return depth > 0 && !name.startsWith('.') ? skillsIn(path, depth - 1) : [];
  });
}

/** Gives the setting in TOML. */
export function withoutSkills(env: Variables): string {
  const roots = [join(codexHome(env), 'skills'), join(userHome(env), '.agents/skills'), '/etc/codex/skills'];
  const paths = new Set(roots.flatMap((root) => skillsIn(root, DEPTH)));
  return `skills.config=[${[...paths].map((path) => `{path=${JSON.stringify(path)},enabled=false}`)}]`;
}
