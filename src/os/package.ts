import { fileURLToPath } from 'node:url';

/**
 * Resolves a path in the installed package. That relies on this file, like the CLI's launcher, being two folders deep.
 */
export function inPackage(path: string): string {
  return fileURLToPath(new URL(`../../${path}`, import.meta.url));
}
