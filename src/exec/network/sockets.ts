/** Small helpers for the connections that pass through a supervisor. */
import { once } from 'node:events';
import { connect, type Socket } from 'node:net';

/** The socket reads nothing until it is piped, so it can be handed to another process. */
export async function connected(socket: Socket, event = 'connect'): Promise<Socket> {
  await once(socket.pause(), event);
  return socket.on('error', () => {});
}

/** A server on the loopback may have either of its addresses. */
export function connectToLoopback(port: number): Promise<Socket> {
  const at = (host: string): Promise<Socket> => connected(connect({ host, port }));
  return at('127.0.0.1').catch((error) => at('::1').catch(() => Promise.reject(error)));
}

/** Either side may finish writing first and still read, and a failure of one ends both. */
export function splice(one: Socket, other: Socket): void {
  for (const [from, to] of [
    [one, other],
    [other, one],
  ] as const) {
    from.allowHalfOpen = true;
    from.setNoDelay(true).pipe(to);
    from.on('error', () => to.destroy()).on('close', () => to.destroySoon());
    if (from.destroyed) to.destroy();
  }
}

/** Joins a client to the connection that is being made for it, or drops it if none can be. */
export function forward(client: Socket, opening: Promise<Socket>): void {
  client.allowHalfOpen = true;
  client.on('error', () => {});
  opening.then(
    (server) => splice(client, server),
    () => client.destroy(),
  );
}
