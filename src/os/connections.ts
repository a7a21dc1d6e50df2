/** Connections by the proxy and the certificates of a task's own shell, whatever the engine was started with. */
import fs from 'node:fs';
import { join } from 'node:path';
import { createSecureContext, rootCertificates } from 'node:tls';
import { Agent, type Dispatcher, ProxyAgent } from 'undici';
import { type Proxies, proxyFor, type Route } from '../protocol/route.js';
import { lstatOrNothing } from './files.js';
import { realOrFuture } from './paths.js';

function certificatesAt(path: string): string[] {
  try {
    if (fs.statSync(path).isDirectory())
      return fs
        .readdirSync(path)
        .flatMap((name) => (/\.(\d|pem|crt)$/.test(name) ? certificatesAt(join(path, name)) : []));
    return (
      fs.readFileSync(path, 'latin1').match(/-----BEGIN (TRUSTED )?CERTIFICATE-----[^-]+-----END [A-Z ]+-----/g) ?? []
    );
  } catch {
    // As Node and curl do. The failure to verify then says which variable to look at.
    return [];
  }
}

function trusting({ authorities = [], insecure }: NonNullable<Route['tls']>): object {
  // Node's default would include the extra certificates of whichever shell started the engine.
  const isDefault = authorities.length === 0 && !process.env.NODE_EXTRA_CA_CERTS;
  const ca = isDefault ? undefined : [...new Set([...rootCertificates, ...authorities.flatMap(certificatesAt)])];
  return { rejectUnauthorized: !insecure, secureContext: createSecureContext({ ca }) };
}

/** With no `tls`, as for a task that was stored without, this process's own certificates apply. */
export function dispatcherFor(
  url: URL,
  proxy: string | undefined,
  tls: Route['tls'],
  options: Agent.Options = {},
): Dispatcher {
  // Reading the certificates takes a while, and a local model needs none.
  const isSecure = url.protocol === 'https:' || proxy?.startsWith('https:');
  const connect = { ...(options.connect as object), ...(tls && isSecure && trusting(tls)) };
  if (proxy)
    return new ProxyAgent({ ...options, uri: proxy, proxyTunnel: false, proxyTls: connect, requestTls: connect });
  // Node 20 would otherwise give each address of a host only 250 ms.
  return new Agent({ ...options, autoSelectFamily: true, autoSelectFamilyAttemptTimeout: 1000, connect });
}

/** The time-outs for headers and body are off because each caller keeps its own, which ignore keep-alive noise. */
const OPTIONS = { headersTimeout: 0, bodyTimeout: 0, keepAliveTimeout: 30_000, connect: { timeout: 4000 } };
const THIS_MACHINE = ['localhost', '127.0.0.1', '[::1]'];

const pools = new Map<string, Dispatcher>();

/** Shared by the tasks that go the same way, and kept alive between turns. */
export function poolFor(url: URL, { proxy, tls }: Route): Dispatcher {
  const uri = remoteProxy(url, proxy);
  // A certificate that has been added to a file counts from the next call.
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

/** A server on this machine is reached directly, and one that needs TLS takes the plain proxy if there is no other. */
export function remoteProxy(url: URL, proxies: Proxies = {}): string | undefined {
  if (THIS_MACHINE.includes(url.hostname)) return undefined;
  return proxyFor(url, { ...proxies, https: proxies.https || proxies.http });
}
