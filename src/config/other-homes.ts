/** A person may have several of dogged's homes, and each holds keys. They know of each other through links in the cache. */
import fs from 'node:fs';
import { join } from 'node:path';
import { isWithin, namesIn, realOrNothing } from '../os/paths.js';
import { cacheFolder, type Env, type Home } from './paths.js';

/** Makes this home known, unless commands could not see it anyway, and gives the others. */
export function otherHomes(home: Home, env: Env, closed: string[]): string[] {
  const folder = join(cacheFolder(env), 'homes');
  if (![...closed, '/tmp'].some((hidden) => isWithin(hidden, home.path))) {
    try {
      fs.mkdirSync(folder, { recursive: true });
      fs.symlinkSync(home.path, join(folder, home.id));
    } catch {
      // It is known already, or the cache cannot be written.
    }
  }
  const known = namesIn(folder).flatMap((id) => realOrNothing(join(folder, id)) ?? []);
  return known.filter((path) => path !== home.path);
}
