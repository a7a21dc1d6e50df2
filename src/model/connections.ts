/** Connection pools, shared by every task of the worker and kept alive between turns. */
import { Agent, type Dispatcher, ProxyAgent } from 'undici';
import type { Endpoint } from '../protocol/conversation.js';

const CONNECT = { timeout: 4000 };
/** The time-outs for headers and body are off because an attempt keeps its own, which ignore keep-alive noise. */
const OPTIONS = { headersTimeout: 0, bodyTimeout: 0, keepAliveTimeout: 30_000 };
const THIS_MACHINE = ['localhost', '127.0.0.1', '[::1]'];

const pools = new Map<string | undefined, Dispatcher>();

export function poolFor(url: URL, settings: Endpoint['proxy']): Dispatcher {
  const uri = proxyFor(url, settings);
  const pool =
    pools.get(uri) ??
    (uri
      ? new ProxyAgent({ ...OPTIONS, uri, proxyTunnel: false, proxyTls: CONNECT, requestTls: CONNECT })
      : // Node 20 would otherwise give each address of a host only 250 ms.
        new Agent({ ...OPTIONS, connect: { ...CONNECT, autoSelectFamilyAttemptTimeout: 1000 } }));
  pools.set(uri, pool);
  return pool;
}

export function proxyFor(url: URL, { http, https, no = '' }: Endpoint['proxy'] = {}): string | undefined {
  const secure = url.protocol === 'https:';
  const proxy = secure ? https || http : http;
  if (!proxy || THIS_MACHINE.includes(url.hostname)) return undefined;
  const places = [`.${url.hostname}`, `.${url.hostname}:${url.port || (secure ? 443 : 80)}`];
  const exempts = (entry: string) => entry === '*' || places.some((at) => at.endsWith(entry.replace(/^\*?\.?/, '.')));
  if (
    no
      .toLowerCase()
      .split(/[\s,]+/)
      .filter(Boolean)
      .some(exempts)
  )
    return undefined;
  return proxy.includes('://') ? proxy : `http://${proxy}`;
}
