import { once } from 'node:events';
import fs from 'node:fs';
import { connect, type Socket } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

const LONGEST_PATH = 100;

/** Connects to a Unix socket. One whose path is too long for that is reached through a link. */
export async function connectTo(path: string): Promise<Socket> {
  // The worker outlives the shell that started it, and perhaps that shell's TMPDIR.
  const shortcut =
    Buffer.byteLength(path) > LONGEST_PATH &&
    fs.mkdtempSync(join(fs.existsSync(tmpdir()) ? tmpdir() : '/tmp', 'dogged-'));
  try {
    if (shortcut) fs.symlinkSync(path, join(shortcut, 's'));
    const socket = connect(shortcut ? join(shortcut, 's') : path);
    await once(socket, 'connect');
    return socket;
  } finally {
    if (shortcut) fs.rmSync(shortcut, { recursive: true });
  }
}
