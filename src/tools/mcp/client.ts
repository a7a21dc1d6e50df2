/**
 * One connection to an MCP server, through the official SDK.
 * The SDK is slow to import, so this file is loaded on demand.
 */

import { UnauthorizedError } from '@modelcontextprotocol/sdk/client/auth.js';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { SSEClientTransport, SseError } from '@modelcontextprotocol/sdk/client/sse.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport, StreamableHTTPError } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { OAuthError } from '@modelcontextprotocol/sdk/server/auth/errors.js';
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import { ErrorCode, McpError, ToolListChangedNotificationSchema } from '@modelcontextprotocol/sdk/types.js';
import * as z from 'zod';
import { messageOf } from '../../protocol/errors.js';
import type { McpServer } from '../../protocol/mcp.js';
import type { Route } from '../../protocol/route.js';
import { oneLine, shellWord } from '../../text/strings.js';
import type { ToolContext, ToolResult } from '../tool.js';
import { fetchBy } from './fetch.js';
import { LoginNeeded, loginFile, storedLogin } from './oauth.js';
import { CallResult, resultOf } from './result.js';

const MAX_PAGES = 20;

/** This is looser than the SDK's own schema, under which one bad tool would fail the whole answer. */
const ToolsPage = z.looseObject({ tools: z.array(z.unknown()), nextCursor: z.string().nullish() });

/**
 * `env` is for a server that is a program. `home` has the logins of remote servers, and `route` says how to reach them.
 */
export type ConnectOptions = { env: Record<string, string>; home: string; route: Route };

function needsLogin(error: unknown): boolean {
  const isRefusal = (error instanceof StreamableHTTPError || error instanceof SseError) && error.code === 401;
  return isRefusal || error instanceof LoginNeeded || error instanceof UnauthorizedError || error instanceof OAuthError;
}

export class McpConnection {
  private readonly client = new Client({ name: 'dogged', version: '1' });
  private stderrTail = '';
  closed = false;

  constructor(
    private readonly server: McpServer,
    onToolsChanged: () => void,
  ) {
    this.client.setNotificationHandler(ToolListChangedNotificationSchema, onToolsChanged);
    this.client.onclose = () => {
      this.closed = true;
    };
  }

  async open(options: ConnectOptions, signal: AbortSignal): Promise<void> {
    const seconds = this.server.startupTimeoutS;
    const limit = AbortSignal.any([signal, AbortSignal.timeout(seconds * 1000)]);
    const timedOut = new Promise<never>((_, reject) =>
      limit.addEventListener('abort', () => reject(new Error(`it did not answer within ${seconds} s`))),
    );
    try {
      await Promise.race([this.client.connect(this.transport(options), { timeout: seconds * 2000 }), timedOut]);
    } catch (error) {
      void this.close();
      signal.throwIfAborted();
      throw new Error(this.explain(error));
    }
  }

  get instructions(): string | undefined {
    return this.client.getInstructions()?.trim();
  }

  async list(signal: AbortSignal): Promise<unknown[]> {
    const tools: unknown[] = [];
    let cursor: string | null | undefined;
    for (
      let page = 0;
      this.client.getServerCapabilities()?.tools && page < MAX_PAGES && (page === 0 || cursor);
      page++
    ) {
      const request = { method: 'tools/list', params: cursor ? { cursor } : {} } as const;
      const answer = await this.client.request(request, ToolsPage, {
        signal: AbortSignal.any([signal]),
        timeout: this.server.startupTimeoutS * 1000,
      });
      tools.push(...answer.tools);
      cursor = answer.nextCursor;
    }
    return tools;
  }

  /** `sessionEnded` in the result means that the server refused the call, but would take it on a new connection. */
  async call(
    name: string,
    args: Record<string, unknown>,
    { signal, keepImage }: Pick<ToolContext, 'signal' | 'keepImage'>,
  ): Promise<ToolResult & { sessionEnded?: boolean }> {
    let called: z.infer<typeof CallResult>;
    try {
      // The call gets a signal of its own, since the SDK never removes its listener.
      // Each report of progress restarts the timer.
      const options = {
        signal: AbortSignal.any([signal]),
        timeout: this.server.callTimeoutS * 1000,
        onprogress: () => {},
        resetTimeoutOnProgress: true,
      };
      called = await this.client.request(
        { method: 'tools/call', params: { name, arguments: args } },
        CallResult,
        options,
      );
    } catch (error) {
      signal.throwIfAborted();
      const noAnswerCodes = [ErrorCode.ConnectionClosed, ErrorCode.RequestTimeout];
      if (error instanceof McpError && !noAnswerCodes.includes(error.code))
        return { status: 'error', output: oneLine(error.message, 2000) };
      const status = needsLogin(error) ? 401 : (error instanceof StreamableHTTPError && error.code) || 0;
      // For a session that has ended, the specification says 404, but many servers say 400.
      const sessionEnded = this.client.transport?.sessionId !== undefined && [400, 404].includes(status);
      if (!(error instanceof McpError)) void this.close();
      if (status >= 400 && status < 500 && status !== 408)
        return {
          status: 'error',
          output: `Not run: the MCP server answered ${status}: ${this.explain(error)}`,
          sessionEnded,
        };
      return {
        status: 'unknown',
        output: `Outcome unknown: the MCP server gave no answer (${this.explain(error)}). See what was done before you repeat it.`,
      };
    }
    return resultOf(called, name, keepImage);
  }

  async close(): Promise<void> {
    this.closed = true;
    await this.client.close().catch(() => {});
  }

  private transport({ env, home, route }: ConnectOptions): Transport {
    const { transport } = this.server;
    if (transport.type !== 'stdio') {
      const Remote = transport.type === 'sse' ? SSEClientTransport : StreamableHTTPClientTransport;
      const { url, headers } = transport;
      return new Remote(new URL(url), {
        requestInit: { headers },
        fetch: fetchBy(route),
        authProvider: storedLogin(loginFile(home, url)),
      });
    }
    const local = new StdioClientTransport({ ...transport, env: { ...env, ...transport.env }, stderr: 'pipe' });
    local.stderr?.on('data', (chunk) => {
      this.stderrTail = (this.stderrTail + chunk).slice(-300);
    });
    return local;
  }

  private explain(error: unknown): string {
    if (needsLogin(error))
      return `it wants a login. Check its headers, or run: dogged mcp login ${shellWord(oneLine(this.server.name, 64))}`;
    const cause = error instanceof Error && error.cause ? messageOf(error.cause) : '';
    return oneLine([messageOf(error), cause, this.stderrTail.trim()].filter(Boolean).join(': '), 500);
  }
}
