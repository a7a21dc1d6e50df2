/** The HTTP proxy that commands are pointed at. It only passes bytes on, so certificates are checked as they always were. */
import { createServer, type IncomingMessage, request, type Server, type ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { pipeline } from 'node:stream';
import { messageOf } from '../../protocol/errors.js';
import { parseHost } from '../../text/hosts.js';
import { type Gate, Refused, type Target } from './gate.js';
import { splice } from './sockets.js';
import { loginFor } from './upstream.js';

type Open = Gate['open'];

/** These headers are about one connection, so they are not passed on. */
const OF_THE_CONNECTION = /^(proxy-connection|proxy-authorization|connection|keep-alive|host)$/i;

const passedOn = (raw: string[]): string[] => raw.filter((_, at) => !OF_THE_CONNECTION.test(raw[at - (at % 2)] ?? ''));

function targetOf(authority: string, usualPort: number): Target {
  const host = parseHost(authority);
  if (!host || host.name.startsWith('*')) throw new Error('that is no host');
  return { name: host.name, port: host.port ?? usualPort };
}

function failure(error: unknown): { status: number; text: string } {
  return error instanceof Refused
    ? { status: 403, text: `The sandbox refused this: ${error.message}.\n` }
    : { status: 502, text: `The sandbox's proxy could not connect: ${messageOf(error)}.\n` };
}

async function tunnelFor(open: Open, { url = '' }: IncomingMessage, client: Socket, head: Buffer): Promise<void> {
  client.on('error', () => {});
  try {
    const { socket } = await open(targetOf(url, 443));
    client.write('HTTP/1.1 200 Connection established\r\n\r\n');
    socket.write(head);
    splice(client, socket);
  } catch (error) {
    const { status, text } = failure(error);
    client.resume().end(`HTTP/1.1 ${status} Sandbox\r\nContent-Length: ${Buffer.byteLength(text)}\r\n\r\n${text}`);
  }
}

async function relay(open: Open, asked: IncomingMessage, answer: ServerResponse): Promise<void> {
  const fail = (error: unknown): void => {
    const { status, text } = failure(error);
    if (answer.headersSent) answer.destroy();
    else answer.writeHead(status, { 'content-type': 'text/plain' }).end(text);
  };
  try {
    const url = new URL(asked.url ?? '');
    if (url.protocol !== 'http:') throw new Error('HTTPS needs a tunnel');
    const { socket, proxy } = await open(targetOf(url.host, 80), true);
    answer.once('close', () => socket.destroy());
    // The Host header is the one that was allowed, since a server may answer for other names too.
    const own = { host: url.host, connection: 'close', ...(proxy && loginFor(proxy)) };
    const headers = [...Object.entries(own).flat(), ...passedOn(asked.rawHeaders)];
    const path = `${proxy ? url.origin : ''}${url.pathname}${url.search}`;
    const onward = request({ method: asked.method, path, headers, createConnection: () => socket.resume() });
    onward.on('error', fail).on('response', (response) => {
      try {
        answer.writeHead(response.statusCode ?? 502, passedOn(response.rawHeaders));
        pipeline(response, answer, () => {});
      } catch (error) {
        fail(error);
      }
    });
    asked.pipe(onward);
  } catch (error) {
    fail(error);
  }
}

/** The server listens nowhere. It is given each connection. */
export function createProxy(open: Open): Server {
  return createServer({ requestTimeout: 0, requireHostHeader: false })
    .on('request', (asked, answer) => void relay(open, asked, answer))
    .on('connect', (asked, client, head) => void tunnelFor(open, asked, client as Socket, head));
}
