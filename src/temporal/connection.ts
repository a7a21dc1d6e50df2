/** This module connects to Temporal. Loading it takes 300 ms, so the CLI imports it only when it must. */
import { setTimeout as sleep } from 'node:timers/promises';
import {
  Client,
  Connection,
  type ConnectionOptions,
  isGrpcServiceError,
  ScheduleNotFoundError,
  WorkflowNotFoundError,
} from '@temporalio/client';
import type { Cluster } from '../config/cluster.js';
import { DoggedError, messageOf } from '../protocol/errors.js';
import { oneLine } from '../text/strings.js';

const DEADLINE_MS = 10_000;
/** The server ends a long poll after a minute. */
const POLL_MS = 70_000;

export function connectionOptions({
  address,
  apiKey,
  tls,
}: Cluster): Pick<ConnectionOptions, 'address' | 'tls'> & { apiKey?: string } {
  return {
    address,
    apiKey,
    tls: tls
      ? {
          serverNameOverride: tls.serverName,
          serverRootCACertificate: tls.ca ? Buffer.from(tls.ca) : undefined,
          clientCertPair: tls.cert && tls.key ? { crt: Buffer.from(tls.cert), key: Buffer.from(tls.key) } : undefined,
        }
      : false,
  };
}

export const isLocal = ({ address }: Cluster): boolean => /^(127\.0\.0\.1|localhost):/.test(address);

/** The SDK wraps what the server said in errors of its own. */
export function grpcErrorIn(error: unknown): { code: number; details: string } | undefined {
  if (isGrpcServiceError(error)) return error;
  return error instanceof Error ? grpcErrorIn(error.cause) : undefined;
}

/** This is a `catch` handler that ignores the error for a workflow or a schedule that does not exist. */
export function unlessGone(error: unknown): undefined {
  if (error instanceof WorkflowNotFoundError || error instanceof ScheduleNotFoundError) return undefined;
  throw error;
}

export function cannotUse({ address }: Cluster, error: unknown): DoggedError {
  const said = grpcErrorIn(error)?.details ?? messageOf(error);
  const known =
    /Connection refused|ECONNREFUSED|dns error|Namespace .* is not found|[\w ]*certificate[^",).]*|Unauthenticated|PermissionDenied/i;
  return new DoggedError(
    `Cannot use Temporal at ${address} (${known.exec(said)?.[0].trim() ?? oneLine(said, 300)}). Check TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE and its login, or unset them to use the embedded server.`,
    { cause: error },
  );
}

export class Temporal {
  readonly client: Client;
  readonly namespace: string;
  readonly connection: Connection;

  constructor(readonly cluster: Cluster) {
    // A restarted server should be noticed at once, and a proxy is for the model, not for Temporal on loopback.
    const channelArgs = {
      'grpc.initial_reconnect_backoff_ms': 100,
      'grpc.max_reconnect_backoff_ms': 500,
      ...(isLocal(cluster) && { 'grpc.enable_http_proxy': 0 }),
    };
    this.namespace = cluster.namespace;
    const metadata = { 'temporal-namespace': this.namespace };
    this.connection = Connection.lazy({ ...connectionOptions(cluster), channelArgs, metadata });
    this.client = new Client({ connection: this.connection, namespace: this.namespace });
  }

  call<Value>(request: () => Promise<Value>, ms = DEADLINE_MS): Promise<Value> {
    return this.connection.withDeadline(Date.now() + ms, request);
  }

  /** Makes a request for a person, and turns a failure of the cluster into an error that they can act on. */
  explained<Value>(request: () => Promise<Value>): Promise<Value> {
    return this.call(request).catch((error) =>
      Promise.reject(grpcErrorIn(error) ? cannotUse(this.cluster, error) : error),
    );
  }

  /** Long-polls until `signal` is aborted, and keeps trying while the server is down. */
  async keepPolling(poll: () => Promise<void>, signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      // Each call gets its own signal, since the SDK would leave a listener on a long-lived one.
      const once = new AbortController();
      const abort = (): void => once.abort();
      signal.addEventListener('abort', abort);
      await this.connection
        .withAbortSignal(once.signal, () => this.call(poll, POLL_MS))
        .catch(() => sleep(500, undefined, { signal }).catch(() => {}));
      signal.removeEventListener('abort', abort);
    }
  }

  close(): Promise<void> {
    return this.connection.close();
  }
}
