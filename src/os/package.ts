import { fileURLToPath } from 'node:url';

/** A path in the installed package. This file is two folders deep in it, as is each piece of the bundled CLI. */
export function inPackage(path: string): string {
  return fileURLToPath(new URL(`../../${path}`, import.meta.url));
}
