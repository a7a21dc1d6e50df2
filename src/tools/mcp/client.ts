/**
 * One connection to an MCP server, through the official SDK.
 * The SDK is slow to import, so this file is loaded on demand.
 */
import { type Client, InsufficientScopeError } from '@modelcontextprotocol/client';
import * as z from 'zod';
import type { McpServer } from '../../protocol/mcp.js';
import type { ToolContext, ToolResult } from '../tool.js';
import { type ConnectOptions, connect } from './connect.js';
import { breaksConnection, explain, failedCall, statusOf } from './failure.js';
import { loginFile, noteWantedScope } from './oauth.js';
import { CallResult, resultOf } from './result.js';

const MAX_PAGES = 20;

/** This is looser than the SDK's own schema, under which one bad tool would fail the whole answer. */
const ToolsPage = z.looseObject({ tools: z.array(z.unknown()), nextCursor: z.string().nullish() });

export class McpConnection {
  private client!: Client;
  private stderrTail = '';
  private isListening = false;
  closed = false;

  private constructor(
    readonly server: McpServer,
    private readonly home: string,
    private readonly onToolsChanged: () => void,
  ) {}

  static async open(
    server: McpServer,
    options: ConnectOptions,
    signal: AbortSignal,
    onToolsChanged: () => void,
  ): Promise<McpConnection> {
    const connection = new McpConnection(server, options.home, onToolsChanged);
    try {
      connection.client = await connect(server, options, signal, (text) => {
        connection.stderrTail = (connection.stderrTail + text).slice(-300);
      });
    } catch (error) {
      signal.throwIfAborted();
      throw new Error(connection.noteFailure(error));
    }
    connection.client.setNotificationHandler('notifications/tools/list_changed', onToolsChanged);
    connection.client.onclose = () => {
      connection.closed = true;
    };
    return connection;
  }

  get instructions(): string | undefined {
    return this.client.getInstructions()?.trim();
  }

  async list(signal: AbortSignal): Promise<unknown[]> {
    if (!this.client.getServerCapabilities()?.tools) return [];
    this.listen();
    const options = { signal, timeout: this.server.startupTimeoutS * 1000 };
    try {
      if (this.isModern) return (await this.client.listTools(undefined, { ...options, cacheMode: 'refresh' })).tools;
      const tools: unknown[] = [];
      let cursor: string | null | undefined;
      for (let page = 0; page < MAX_PAGES && (page === 0 || cursor); page++) {
        const params = cursor ? { cursor } : {};
        const answer = await this.client.request({ method: 'tools/list', params }, ToolsPage, options);
        tools.push(...answer.tools);
        cursor = answer.nextCursor;
      }
      return tools;
    } catch (error) {
      throw new Error(this.noteFailure(error));
    }
  }

  /** `sessionEnded` in the result means that the server refused the call, but would take it on a new connection. */
  async call(
    name: string,
    args: Record<string, unknown>,
    { signal, keepImage }: Pick<ToolContext, 'signal' | 'keepImage'>,
  ): Promise<ToolResult & { sessionEnded?: boolean }> {
    // The tools may have changed while nobody listened.
    this.listen(this.onToolsChanged);
    const params = { name, arguments: args };
    // Each report of progress restarts the timer.
    const options = {
      signal,
      timeout: this.server.callTimeoutS * 1000,
      onprogress: () => {},
      resetTimeoutOnProgress: true,
    };
    let called: z.infer<typeof CallResult>;
    try {
      called = this.isModern
        ? CallResult.parse(await this.client.callTool(params, options))
        : await this.client.request({ method: 'tools/call', params }, CallResult, options);
    } catch (error) {
      signal.throwIfAborted();
      // For a session that has ended, the specification says 404, but many servers say 400.
      const sessionEnded = this.client.transport?.sessionId !== undefined && [400, 404].includes(statusOf(error));
      if (breaksConnection(error)) void this.close();
      return { ...failedCall(error, this.noteFailure(error)), sessionEnded };
    }
    return resultOf(called, name, keepImage);
  }

  async close(): Promise<void> {
    this.closed = true;
    await this.client.close().catch(() => {});
  }

  /**
   * From 2026-07-28, a tool may want some of its arguments in headers too, which only the SDK's own methods send.
   * Older servers are read with our looser schemas.
   */
  private get isModern(): boolean {
    return this.client.getProtocolEra() === 'modern';
  }

  /** From 2026-07-28, a server reports a change of its tools only on a stream that the client has opened. */
  private listen(onOpen?: () => void): void {
    if (this.isListening || !this.isModern || !this.client.getServerCapabilities()?.tools?.listChanged) return;
    this.isListening = true;
    void this.client
      .listen({ toolsListChanged: true })
      .then(({ closed }) => {
        onOpen?.();
        return closed;
      })
      .catch(() => {})
      .finally(() => {
        this.isListening = false;
      });
  }

  /** Returns the error in words. If the server wants a wider scope, the next login will ask for it. */
  private noteFailure(error: unknown): string {
    const { name, transport } = this.server;
    if (error instanceof InsufficientScopeError && error.requiredScope && transport.type !== 'stdio')
      noteWantedScope(loginFile(this.home, transport.url), error.requiredScope);
    return explain(error, name, this.stderrTail);
  }
}
