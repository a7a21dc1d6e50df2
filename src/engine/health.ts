import { once } from 'node:events';
import { createServer, type Server } from 'node:http';
import { DoggedError, messageOf } from '../protocol/errors.js';

/** Answers any path with 200 while `check` resolves, and otherwise with 503 and the reason. */
export async function serveHealth(address: string, check: () => Promise<unknown>): Promise<Server> {
  const server = createServer(async (_request, response) => {
    const why = await check().then(() => undefined, messageOf);
    response.writeHead(why ? 503 : 200, { 'content-type': 'application/json', connection: 'close' });
    response.end(JSON.stringify({ healthy: !why, why }));
  });
  const [, host, port] = /^\[?(.*?)]?:(\d+)$/.exec(address) ?? [];
  await once(server.listen(Number(port), host), 'listening').catch((error) => {
    throw new DoggedError(`Cannot serve the health check on ${address}: ${messageOf(error)}`);
  });
  return server.unref();
}
