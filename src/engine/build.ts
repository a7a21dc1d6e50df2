/** Identifies this build of dogged, so that a newer build can replace an older one's keeper and worker. */

import { readRecord } from '../os/files.js';
import { inPackage } from '../os/package.js';

export interface Build {
  version: string;
  builtAt: number;
}

export const CLI_MAIN = inPackage('dist/cli/main.js');
export const WORKFLOW_BUNDLE = inPackage('dist/workflow-bundle.js');
export const BUILD: Build = readRecord<Build>(inPackage('dist/build.json')) ?? { version: '0.0.0', builtAt: 0 };

export function isOlder(other: Build, than: Build = BUILD): boolean {
  // Equal versions are not collated, since that would load the locale's data at every launch.
  if (other.version === than.version) return other.builtAt < than.builtAt;
  return other.version.localeCompare(than.version, 'en', { numeric: true }) < 0;
}
