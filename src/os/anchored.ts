/** Opens paths in a workspace safely. A command may swap a folder for a link while we work outside its sandbox. */
import fs from 'node:fs';
import { hasProc } from './process.js';

const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK } = fs.constants;

/**
 * Opens what is at `path`, and throws if a link leads there.
 * `use` gets its descriptor, and an `anchor`: a path that keeps leading to what was opened.
 */
export function anchored<Value>(path: string | Buffer, use: (fd: number, anchor: Buffer) => Value): Value {
  const fd = fs.openSync(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
  try {
    const anchor = Buffer.from(hasProc ? `/proc/self/fd/${fd}` : path);
    const real = hasProc ? fs.readlinkSync(anchor, 'buffer') : fs.realpathSync.native(path, 'buffer');
    if (!real.equals(Buffer.from(path))) throw Object.assign(new Error(`${path} has moved`), { code: 'ESTALE' });
    return use(fd, anchor);
  } finally {
    fs.closeSync(fd);
  }
}
