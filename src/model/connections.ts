/** Connection pools, shared by every task of the worker and kept alive between turns. */
import { Agent, type Dispatcher, ProxyAgent } from 'undici';
import { type Proxies, proxyFor } from '../protocol/proxy.js';

const CONNECT = { timeout: 4000 };
/** The time-outs for headers and body are off because an attempt keeps its own, which ignore keep-alive noise. */
const OPTIONS = { headersTimeout: 0, bodyTimeout: 0, keepAliveTimeout: 30_000 };
const THIS_MACHINE = ['localhost', '127.0.0.1', '[::1]'];

const pools = new Map<string | undefined, Dispatcher>();

export function poolFor(url: URL, proxies: Proxies | undefined): Dispatcher {
  const uri = modelProxy(url, proxies);
  const pool =
    pools.get(uri) ??
    (uri
      ? new ProxyAgent({ ...OPTIONS, uri, proxyTunnel: false, proxyTls: CONNECT, requestTls: CONNECT })
      : // Node 20 would otherwise give each address of a host only 250 ms.
        new Agent({ ...OPTIONS, connect: { ...CONNECT, autoSelectFamilyAttemptTimeout: 1000 } }));
  pools.set(uri, pool);
  return pool;
}

/** A model on this machine is reached directly, and one that needs TLS takes the plain proxy if there is no other. */
export function modelProxy(url: URL, proxies: Proxies = {}): string | undefined {
  if (THIS_MACHINE.includes(url.hostname)) return undefined;
  return proxyFor(url, { ...proxies, https: proxies.https || proxies.http });
}
