/**
 * Opens a connection to an MCP server, in whichever revision of the protocol it speaks.
 * Revisions up to 2025-11-25 begin with `initialize`, which the SDK calls `legacy`. From 2026-07-28 there is no such
 * request, and the SDK's `auto` first asks the server what it speaks.
 */
import {
  Client,
  type jsonSchemaValidator,
  ProtocolError,
  SSEClientTransport,
  StreamableHTTPClientTransport,
  type Transport,
} from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { fetchBy } from '../../os/connections.js';
import type { McpServer } from '../../protocol/mcp.js';
import type { Route } from '../../protocol/route.js';
import { needsLogin } from './failure.js';
import { loginFile, storedLogin } from './oauth.js';

/**
 * `env` is for a server that is a program. `home` has the logins of remote servers, and `route` says how to reach them.
 */
export type ConnectOptions = { env: Record<string, string>; home: string; route: Route };

type Mode = 'legacy' | 'auto';
type Handshake = { first: Mode; second?: Mode; triesSecond?(error: unknown): boolean };

const HANDSHAKES: Record<McpServer['transport']['type'], Handshake> = {
  // Many older programs exit or stay silent if anything comes before `initialize`. A newer one must refuse it.
  stdio: { first: 'legacy', second: 'auto', triesSecond: (error) => error instanceof ProtocolError },
  // The SDK gives up on an older server that answers its question with a 403, a 500 or nothing.
  http: { first: 'auto', second: 'legacy', triesSecond: (error) => !needsLogin(error) },
  sse: { first: 'legacy' },
};

/** The call has been made by the time that its result is read, so a result that breaks its schema is still shown. */
const ANY_RESULT: jsonSchemaValidator = {
  getValidator: () => (data) => ({ valid: true, data: data as never, errorMessage: undefined }),
};

/** The SDK starts a second copy of the program to ask what it speaks, unless the transport is a subclass. */
class Program extends StdioClientTransport {
  private ending: Promise<void> | undefined;

  /** Every caller waits for the program to end, since it may hold a lock or a port that its next start needs. */
  override close(): Promise<void> {
    this.ending ??= super.close();
    return this.ending;
  }
}

function transportTo(
  { transport }: McpServer,
  { env, home, route }: ConnectOptions,
  onStderr: (text: string) => void,
): Transport {
  if (transport.type === 'stdio') {
    const program = new Program({ ...transport, env: { ...env, ...transport.env }, stderr: 'pipe' });
    program.stderr?.on('data', (chunk) => onStderr(`${chunk}`));
    return program;
  }
  const { type, url, headers } = transport;
  const options = { requestInit: { headers }, fetch: fetchBy(route), authProvider: storedLogin(loginFile(home, url)) };
  return type === 'sse'
    ? new SSEClientTransport(new URL(url), options)
    : new StreamableHTTPClientTransport(new URL(url), { ...options, onInsufficientScope: 'throw' });
}

export async function connect(
  server: McpServer,
  options: ConnectOptions,
  signal: AbortSignal,
  onStderr: (text: string) => void,
): Promise<Client> {
  const limitMs = server.startupTimeoutS * 1000;
  const limit = AbortSignal.any([signal, AbortSignal.timeout(limitMs)]);
  const timedOut = new Promise<never>((_, reject) =>
    limit.addEventListener('abort', () => reject(new Error(`it did not answer within ${server.startupTimeoutS} s`))),
  );
  let transport: Transport | undefined;

  async function shakeHands(mode: Mode): Promise<Client> {
    await transport?.close();
    limit.throwIfAborted();
    const client = new Client(
      { name: 'dogged', version: '1' },
      { versionNegotiation: { mode, probe: { timeoutMs: limitMs / 2 } }, jsonSchemaValidator: ANY_RESULT },
    );
    transport = transportTo(server, options, onStderr);
    await client.connect(transport, { timeout: limitMs * 2 });
    return client;
  }

  const { first, second, triesSecond } = HANDSHAKES[server.transport.type];
  const connecting = shakeHands(first).catch((error) => {
    if (second && triesSecond?.(error)) return shakeHands(second);
    throw error;
  });
  try {
    return await Promise.race([connecting, timedOut]);
  } catch (error) {
    void transport?.close().catch(() => {});
    throw error;
  }
}
