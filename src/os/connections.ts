/** Makes connections with the proxy and certificates of a task's own shell, whatever the engine was started with. */
import { Agent, type Dispatcher, fetch, ProxyAgent } from 'undici';
import { type Proxies, proxyFor, type Route } from '../protocol/route.js';
import { tlsOptions } from './certificates.js';
import { lstatOrNothing } from './files.js';
import { realOrFuture } from './paths.js';

/** Without `tls`, as in a task that was stored without it, this process's own certificates apply. */
export function dispatcherFor(
  url: URL,
  proxy: string | undefined,
  tls: Route['tls'],
  options: Agent.Options = {},
): Dispatcher {
  // Reading the certificates takes a while, and a local model needs none.
  const isSecure = url.protocol === 'https:' || proxy?.startsWith('https:');
  const connect = { ...(options.connect as object), ...(tls && isSecure && tlsOptions(tls)) };
  if (proxy)
    return new ProxyAgent({ ...options, uri: proxy, proxyTunnel: false, proxyTls: connect, requestTls: connect });
  // Node 20 would otherwise give each address of a host only 250 ms.
  return new Agent({ ...options, autoSelectFamily: true, autoSelectFamilyAttemptTimeout: 1000, connect });
}

/**
 * The time-outs for headers and body are off, because each caller has its own, which keep-alive messages do not reset.
 */
const OPTIONS = { headersTimeout: 0, bodyTimeout: 0, keepAliveTimeout: 30_000, connect: { timeout: 4000 } };
const THIS_MACHINE = ['localhost', '127.0.0.1', '[::1]'];

const pools = new Map<string, Dispatcher>();

/** Gives the connection pool for a route. Tasks with the same route share it, and it is kept alive between turns. */
export function poolFor(url: URL, { proxy, tls }: Route): Dispatcher {
  const uri = remoteProxy(url, proxy);
  // The key has the certificate files' times, so that a certificate which is added to one counts from the next call.
  const key = JSON.stringify([
    url.protocol,
    uri,
    tls,
    tls?.authorities?.map((path) => lstatOrNothing(realOrFuture(path))?.mtimeMs),
  ]);
  const pool = pools.get(key) ?? dispatcherFor(url, uri, tls, OPTIONS);
  pools.set(key, pool);
  return pool;
}

/** Gives a `fetch` that uses a route's proxy and certificates. */
export const fetchBy =
  (route: Route) =>
  (url: string | URL, init?: RequestInit): Promise<Response> =>
    fetch(url, { ...(init as object), dispatcher: poolFor(new URL(url), route) }) as unknown as Promise<Response>;

/** A server on this machine is reached directly. For HTTPS, the HTTP proxy is used if there is no HTTPS proxy. */
export function remoteProxy(url: URL, proxies: Proxies = {}): string | undefined {
  if (THIS_MACHINE.includes(url.hostname)) return undefined;
  return proxyFor(url, { ...proxies, https: proxies.https || proxies.http });
}
