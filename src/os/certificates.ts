/** Says which certificates a connection trusts: those of a task's own shell, whatever this process was started with. */
import fs from 'node:fs';
import { join } from 'node:path';
import { createSecureContext, rootCertificates } from 'node:tls';
import type { Route } from '../protocol/route.js';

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
    // An unreadable path is ignored, as Node and curl do.
    // The error from the failed verification says which variable to check.
    return [];
  }
}

export function tlsOptions({ authorities = [], insecure }: NonNullable<Route['tls']>): object {
  // Node's default would include the extra certificates of whichever shell started the engine.
  const isDefault = authorities.length === 0 && !process.env.NODE_EXTRA_CA_CERTS;
  const ca = isDefault ? undefined : [...new Set([...rootCertificates, ...authorities.flatMap(certificatesAt)])];
  return { rejectUnauthorized: !insecure, secureContext: createSecureContext({ ca }) };
}
