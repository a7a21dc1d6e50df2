/**
 * A route says which proxy a request takes, and which certificates it trusts. undici's EnvHttpProxyAgent is not used,
 * because it prints a warning that it is experimental.
 */
import { resolve } from 'node:path';
import type { Endpoint } from './conversation.js';

export type Route = Pick<Endpoint, 'proxy' | 'tls'>;
export type Proxies = NonNullable<Route['proxy']>;

const SYSTEM_BUNDLES = ['/etc/ssl/certs/ca-certificates.crt', '/etc/pki/tls/certs/ca-bundle.crt', '/etc/ssl/cert.pem'];

export function routeIn(env: Record<string, string | undefined>): Required<Route> {
  const named = (name: string): string | undefined => env[name]?.trim() || env[name.toUpperCase()]?.trim() || undefined;
  // Only an HTTP proxy can be used, and ALL_PROXY often names a SOCKS one.
  const any = named('all_proxy')?.match(/^(?!socks).*/i)?.[0];
  const wantsSystem = env.NODE_USE_SYSTEM_CA === '1' || /--use-(openssl|system)-ca/.test(env.NODE_OPTIONS ?? '');
  const own = [env.NODE_EXTRA_CA_CERTS, env.SSL_CERT_FILE, env.CURL_CA_BUNDLE, ...(env.SSL_CERT_DIR?.split(':') ?? [])];
  return {
    proxy: { http: named('http_proxy') ?? any, https: named('https_proxy') ?? any, no: named('no_proxy') },
    tls: {
      authorities: [
        ...new Set([...own.flatMap((path) => (path ? resolve(path) : [])), ...(wantsSystem ? SYSTEM_BUNDLES : [])]),
      ],
      insecure: env.NODE_TLS_REJECT_UNAUTHORIZED === '0',
    },
  };
}

export function proxyFor(url: URL, { http, https, no = '' }: Proxies): string | undefined {
  const secure = url.protocol === 'https:';
  const proxy = secure ? https : http;
  const places = [`.${url.hostname}`, `.${url.hostname}:${url.port || (secure ? 443 : 80)}`];
  const exempts = (entry: string): boolean =>
    entry === '*' || (entry !== '' && places.some((at) => at.endsWith(entry.replace(/^\*?\.?/, '.'))));
  const exemptions = no.toLowerCase().split(/[\s,]+/);
  if (!proxy || exemptions.some(exempts)) return undefined;
  // curl accepts a bare `host:port`, so people set that.
  return proxy.includes('://') ? proxy : `http://${proxy}`;
}
