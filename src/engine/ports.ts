import { once } from 'node:events';
import { type AddressInfo, createServer, type Server } from 'node:net';

export const portOf = (server: Server): number => (server.address() as AddressInfo).port;

/** Listens on each wanted port if it is free, or else on any free one, for as long as `work` takes. */
export async function withListening<Value>(
  wanted: number[],
  work: (servers: Server[]) => Promise<Value>,
): Promise<Value> {
  const listen = async (port: number): Promise<Server> => {
    // A client that comes too early is turned away, and tries again.
    const server = createServer((socket) => setImmediate(() => socket.destroy())).listen(port, '127.0.0.1');
    await once(server, 'listening');
    return server;
  };
  const servers = await Promise.all(wanted.map((port) => listen(port).catch(() => listen(0))));
  return work(servers).finally(() => {
    for (const server of servers) server.close();
  });
}

/** All the ports are held until all are chosen, so that they differ. */
export const freePorts = (wanted: number[]): Promise<number[]> =>
  withListening(wanted, async (servers) => servers.map(portOf));
