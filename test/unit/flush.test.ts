import { once } from 'node:events';
import fs from 'node:fs';
import { createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { flush } from '../../src/os/flush.js';

test('a granted path that is a socket, or is gone, does not fail a flush', async () => {
  const folder = fs.mkdtempSync(join(tmpdir(), 'dogged-flush-'));
  const server = createServer().listen(join(folder, 'socket'));
  onTestFinished(() => {
    server.close();
    fs.rmSync(folder, { recursive: true });
  });
  await once(server, 'listening');
  await expect(flush([join(folder, 'gone'), join(folder, 'socket')])).resolves.toBeUndefined();
});
