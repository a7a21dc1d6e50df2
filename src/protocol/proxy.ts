/** Which proxy a request takes. undici's own EnvHttpProxyAgent prints a warning that it is experimental. */
import type { Endpoint } from './conversation.js';

export type Proxies = NonNullable<Endpoint['proxy']>;

export function proxiesIn(env: Record<string, string | undefined>): Proxies {
  const named = (name: string): string | undefined => env[name]?.trim() || env[name.toUpperCase()]?.trim() || undefined;
  return { http: named('http_proxy'), https: named('https_proxy'), no: named('no_proxy') };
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
