/** Makes the connection to a host that has been allowed: directly, or through the person's own proxy. */
import type { LookupAddress } from 'node:dns';
import { once } from 'node:events';
import { type IncomingMessage, request } from 'node:http';
import { connect, isIP, type LookupFunction, type Socket } from 'node:net';
import { proxyFor, type Route } from '../../protocol/route.js';
import { withoutBrackets } from './addresses.js';
import { connected } from './sockets.js';

/** Node 20 would otherwise give each address of a host only 250 ms. */
const EACH_ADDRESS_MS = 1000;

/** Only the addresses that were checked are used, since a second look-up could give others. */
export function connectDirectly(addresses: LookupAddress[], port: number): Promise<Socket> {
  const lookup: LookupFunction = (_name, _options, give) => process.nextTick(give, null, addresses);
  const trying = { autoSelectFamily: true, autoSelectFamilyAttemptTimeout: EACH_ADDRESS_MS };
  return connected(connect({ host: 'checked.invalid', port, lookup, ...trying }));
}

export function proxyTo(host: string, scheme: 'http' | 'https', { proxy }: Route): URL | undefined {
  const chosen = proxyFor(new URL(`${scheme}://${host}`), proxy ?? {});
  if (chosen && !/^https?:/i.test(chosen)) throw new Error('your proxy is no HTTP proxy, so it needs --network');
  return chosen ? new URL(chosen) : undefined;
}

export async function connectToProxy(proxy: URL, { tls }: Route): Promise<Socket> {
  const host = withoutBrackets(proxy.hostname);
  if (proxy.protocol === 'http:') return connected(connect({ host, port: Number(proxy.port || 80) }));
  const secure = { host, port: Number(proxy.port || 443), servername: isIP(host) ? undefined : host };
  // Few proxies speak TLS, and every supervisor would pay for loading it.
  const [{ connect: connectSecurely }, { tlsOptions }] = await Promise.all([
    import('node:tls'),
    import('../../os/certificates.js'),
  ]);
  return connected(connectSecurely({ ...secure, ...tlsOptions(tls ?? {}) }), 'secureConnect');
}

export function loginFor({ username, password }: URL): Record<string, string> {
  const login = Buffer.from(decodeURIComponent(`${username}:${password}`)).toString('base64');
  return username ? { 'proxy-authorization': `Basic ${login}` } : {};
}

export async function tunnel(proxy: URL, host: string, route: Route): Promise<Socket> {
  const socket = await connectToProxy(proxy, route);
  const headers = { host, ...loginFor(proxy) };
  const asking = request({ method: 'CONNECT', path: host, headers, createConnection: () => socket.resume() }).end();
  const [{ statusCode }, , head] = (await once(asking, 'connect')) as [IncomingMessage, Socket, Buffer];
  socket.pause().unshift(head);
  if (statusCode === 200) return socket;
  socket.destroy();
  throw new Error(`your own proxy answered ${statusCode}`);
}
