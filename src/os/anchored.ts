/** Paths in a workspace, where a command may swap a folder for a link while we work outside its sandbox. */
import fs from 'node:fs';
import { hasProc } from './process.js';

const { O_RDONLY, O_NOFOLLOW, O_NONBLOCK } = fs.constants;

/** Gives `use` the file or folder that is really at `path`, reached by no link, and a path that keeps leading to it. */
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
