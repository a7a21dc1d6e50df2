import { fileURLToPath } from 'node:url';

/** A path in the installed package. This file is two folders deep in it, as is the CLI's launcher. */
export function inPackage(path: string): string {
  return fileURLToPath(new URL(`../../${path}`, import.meta.url));
}
