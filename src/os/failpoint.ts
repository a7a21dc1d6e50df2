/**
 * Lets a test stop a process at an exact point between two effects, to kill it there.
 * It does nothing unless DOGGED_FAILPOINTS names a folder that holds a file named after the point.
 */
import { existsSync, renameSync } from 'node:fs';
import { join } from 'node:path';

const folder = process.env.DOGGED_FAILPOINTS;

export function failpoint(name: string): void {
  if (!folder || !existsSync(join(folder, name))) return;
  renameSync(join(folder, name), join(folder, `${name}.reached`));
  process.kill(process.pid, 'SIGSTOP');
}
