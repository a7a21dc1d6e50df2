import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { repositoryOf } from '../../src/config/repository.js';
import { placeOf } from '../../src/workspace/place.js';

/** A workspace with no sandbox, whose task has a home in `base`. */
export function placeIn(base: string, workspace: string, id = 't') {
  const folder = join(base, 'home/tasks', id);
  mkdirSync(folder, { recursive: true });
  const policy = { mode: 'off', secret: [], own: [], git: repositoryOf(workspace) };
  return placeOf({ workspace, policy, checks: [], env: { PATH: process.env.PATH, HOME: base } }, folder);
}
