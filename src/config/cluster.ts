/** This module reads the address of an external Temporal from Temporal's standard variables. */
import { readFileSync } from 'node:fs';
import { messageOf, UsageError } from '../protocol/errors.js';
import type { Env } from './paths.js';

export interface Cluster {
  address: string;
  namespace: string;
  apiKey?: string;
  /** Certificates and keys are PEM text. */
  tls?: { cert?: string; key?: string; ca?: string; serverName?: string };
  /** The address of its web UI, if we know it. */
  ui?: string;
}

function pem(env: Env, name: string): string | undefined {
  const path = env[`${name}_PATH`];
  try {
    return path ? readFileSync(path, 'utf8') : env[`${name}_DATA`] || undefined;
  } catch (error) {
    throw new UsageError(`Cannot read ${name}_PATH: ${messageOf(error)}`);
  }
}

/** Returns undefined if the home's own server is to be used. */
export function clusterFrom(env: Env): Cluster | undefined {
  const address = env.TEMPORAL_ADDRESS?.trim();
  if (!address) return undefined;
  if (!/^(\[[\da-f:]+\]|[\w.-]+)(:\d+)?$/i.test(address)) {
    throw new UsageError(`TEMPORAL_ADDRESS is "${address}". Set it to a host and port, like localhost:7233.`);
  }
  const apiKey = env.TEMPORAL_API_KEY?.trim() || undefined;
  const tls = {
    cert: pem(env, 'TEMPORAL_TLS_CLIENT_CERT'),
    key: pem(env, 'TEMPORAL_TLS_CLIENT_KEY'),
    ca: pem(env, 'TEMPORAL_TLS_SERVER_CA_CERT'),
    serverName: env.TEMPORAL_TLS_SERVER_NAME || undefined,
  };
  if (!tls.cert !== !tls.key) {
    throw new UsageError('Mutual TLS needs both TEMPORAL_TLS_CLIENT_CERT_PATH and TEMPORAL_TLS_CLIENT_KEY_PATH.');
  }
  const wanted = env.TEMPORAL_TLS
    ? /^(1|t|true|yes|on)$/i.test(env.TEMPORAL_TLS)
    : apiKey || Object.values(tls).some(Boolean);
  const namespace = env.TEMPORAL_NAMESPACE?.trim() || 'default';
  return { address, namespace, apiKey, tls: wanted ? tls : undefined, ui: env.DOGGED_UI_URL?.replace(/\/+$/, '') };
}

/** A task's page in the cluster's UI. */
export function pageOf(cluster: Cluster | undefined, id: string): string | undefined {
  return cluster?.ui && `${cluster.ui}/namespaces/${encodeURIComponent(cluster.namespace)}/workflows/${id}`;
}
