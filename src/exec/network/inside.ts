/**
 * The runner's part of the network. It opens sockets inside the sandbox and hands them to the supervisor, which then
 * serves them itself. So no byte is copied twice, and nothing inside decides what may be reached.
 */
import { createSocket, type Socket as Datagrams } from 'node:dgram';
import { once } from 'node:events';
import { createServer, type Server, type Socket } from 'node:net';
import { listeners } from './listeners.js';
import { connectToLoopback } from './sockets.js';

export type Wish =
  | { type: 'listen'; host: string; port: number }
  | { type: 'resolver' }
  | { type: 'connect'; port: number }
  | { type: 'ports' };
export type Handle = Server | Socket | Datagrams;
export interface Granted {
  id: number;
  ports?: number[];
}

async function handleFor(wish: Wish): Promise<Handle | undefined> {
  if (wish.type === 'ports') return undefined;
  if (wish.type === 'connect') return connectToLoopback(wish.port);
  const handle =
    wish.type === 'listen' ? createServer().listen(wish.port, wish.host) : createSocket('udp4').bind(53, '127.0.0.1');
  await once(handle, 'listening');
  return handle;
}

export function grantWishes(): void {
  process.on('message', async (wish: Wish & { id: number }) => {
    const handle = await handleFor(wish).catch(() => undefined);
    const granted: Granted = { id: wish.id, ports: wish.type === 'ports' ? listeners().loopback : undefined };
    // Node closes a connection that it has sent, but a listener would go on taking its share of the callers.
    process.send?.(granted, handle as Server, {}, () => handle && 'close' in handle && handle.close());
  });
}
