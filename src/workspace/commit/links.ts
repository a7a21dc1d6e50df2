/** A link out of the repository means nothing in another clone, and a merge would put it in a real folder's place. */
import { dirname, isAbsolute, join } from 'node:path';

/** `path` is the link's path from the repository's root, and `target` is what it points to. */
export function leadsOutOfRepository(path: string, target: string): boolean {
  return isAbsolute(target) || /^\.\.(\/|$)/.test(join(dirname(path), target));
}
