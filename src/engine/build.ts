/** Which build of dogged this is, so that a newer one can replace an older one's keeper and worker. */
import { fileURLToPath } from 'node:url';
import { readRecord } from '../os/files.js';

export interface Build {
  version: string;
  builtAt: number;
}

const inDist = (path: string): string => fileURLToPath(new URL(`../${path}`, import.meta.url));

export const CLI_MAIN = inDist('cli/main.js');
export const WORKFLOW_BUNDLE = inDist('workflow-bundle.js');
export const BUILD: Build = readRecord<Build>(inDist('build.json')) ?? { version: '0.0.0', builtAt: 0 };

export function isOlder(other: Build, than: Build = BUILD): boolean {
  return (other.version.localeCompare(than.version, 'en', { numeric: true }) || other.builtAt - than.builtAt) < 0;
}
