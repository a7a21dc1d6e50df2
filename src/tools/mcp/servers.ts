/**
 * A task's MCP servers.
 * If one is down, slow or has a bad schema, the task gets a warning and goes on without its tools.
 */
import { isDeepStrictEqual } from 'node:util';
import * as z from 'zod';
import { messageOf, ToolError } from '../../protocol/errors.js';
import { isToolEnabled, type McpServer, type McpTool } from '../../protocol/mcp.js';
import { clip, oneLine } from '../../text/strings.js';
import { atMostOnce } from '../at-most-once.js';
import type { Tool } from '../tool.js';
import type { McpConnection } from './client.js';
import type { ConnectOptions } from './connect.js';
import { plainSchema, safeName } from './schema.js';

/** Providers accept at most 128 tools, and the task has others besides these. */
const MAX_TOOLS = 100;
const MAX_INSTRUCTIONS = 8000;

const Listed = z.looseObject({
  name: z.string().min(1),
  description: z.string().nullish(),
  inputSchema: z.unknown().optional(),
  annotations: z.looseObject({ readOnlyHint: z.unknown(), idempotentHint: z.unknown() }).partial().nullish(),
});

/** `given` are those of `servers` that an editor or a program gave. It may give others while the task works. */
type Settings = { servers: McpServer[]; given: McpServer[] | undefined } & ConnectOptions;

export class McpServers {
  /** Each server's own instructions for using its tools, by its name. */
  readonly instructions = new Map<string, string>();
  private readonly connections = new Map<string, Promise<McpConnection>>();
  private hasReportedChange = false;
  private givenAtDiscovery: Settings['given'];

  constructor(private readonly settings: () => Settings) {}

  /** Whether the tools may differ from those that `discover` last found. */
  get toolsChanged(): boolean {
    return this.hasReportedChange || !isDeepStrictEqual(this.settings().given, this.givenAtDiscovery);
  }

  get isConnected(): boolean {
    return this.connections.size > 0;
  }

  async discover(taken: string[], signal: AbortSignal, warn: (message: string) => void): Promise<McpTool[]> {
    const { servers, given } = this.settings();
    this.hasReportedChange = false;
    this.givenAtDiscovery = given;
    this.instructions.clear();
    await this.close(servers);
    const listings = await Promise.allSettled(
      servers.map(async ({ name }) => {
        const connection = await this.connect(name, signal);
        if (connection.instructions) this.instructions.set(name, clip(connection.instructions, MAX_INSTRUCTIONS));
        return connection.list(signal);
      }),
    );
    signal.throwIfAborted();
    const names = new Set(taken);
    const tools: McpTool[] = [];
    for (const [index, listing] of listings.entries()) {
      const entry = servers[index] as McpServer;
      const server = entry.name;
      if (listing.status === 'rejected')
        warn(`MCP server "${server}" is not available, so its tools are not offered: ${messageOf(listing.reason)}`);
      for (const listed of listing.status === 'fulfilled' ? listing.value : []) {
        const { name: tool, description, inputSchema, annotations } = Listed.safeParse(listed).data ?? {};
        try {
          if (!tool) throw new Error('it is not a tool definition');
          if (!isToolEnabled(entry, tool)) continue;
          if (tools.some((known) => known.server === server && known.tool === tool)) continue;
          const name = safeName(server, tool, names);
          const readOnly = annotations?.readOnlyHint === true;
          const idempotent = annotations?.idempotentHint === true;
          tools.push({
            name,
            description: clip(description || tool, 1000),
            parameters: plainSchema(inputSchema),
            server,
            tool,
            readOnly,
            idempotent,
          });
          names.add(name);
        } catch (error) {
          warn(`The tool "${oneLine(tool ?? '?', 80)}" of MCP server "${server}" is not offered: ${messageOf(error)}.`);
        }
      }
    }
    if (tools.length > MAX_TOOLS)
      warn(`The MCP servers have ${tools.length} tools. Only the first ${MAX_TOOLS} are offered.`);
    return tools.slice(0, MAX_TOOLS);
  }

  tool({ name, description, parameters, server, tool, readOnly, idempotent }: McpTool): Tool<Record<string, unknown>> {
    return {
      name,
      description,
      parameters,
      schema: z.record(z.string(), z.unknown()),
      type: 'mcp',
      kind: readOnly ? 'read' : 'alone',
      subject: (args) => JSON.stringify(args),
      run: (args, context) =>
        atMostOnce(context, readOnly || idempotent, async (begin) => {
          const connected = (): Promise<McpConnection> =>
            this.connect(server, context.signal).catch((error) => {
              context.signal.throwIfAborted();
              throw new ToolError(`Not run: MCP server "${server}" is not available: ${messageOf(error)}`);
            });
          const connection = await connected();
          await begin();
          const result = await connection.call(tool, args, context);
          return result.sessionEnded ? (await connected()).call(tool, args, context) : result;
        }),
    };
  }

  async close(except: McpServer[] = []): Promise<void> {
    const closing = [...this.connections].filter(([name]) => !except.some((server) => server.name === name));
    for (const [name] of closing) this.connections.delete(name);
    await Promise.allSettled(closing.map(async ([, connecting]) => (await connecting).close()));
  }

  /** Connects at first use, and again after a failure or a change of the server's settings. */
  private connect(name: string, signal: AbortSignal): Promise<McpConnection> {
    const connecting = (async (before) => {
      const existing = await before?.catch(() => undefined);
      const { servers, ...options } = this.settings();
      const server = servers.find((each) => each.name === name);
      if (existing && !existing.closed && isDeepStrictEqual(existing.server, server)) return existing;
      await existing?.close();
      if (!server) throw new Error('it is no longer configured');
      const { McpConnection } = await import('./client.js');
      return McpConnection.open(server, options, signal, () => (this.hasReportedChange = true));
    })(this.connections.get(name));
    this.connections.set(name, connecting);
    return connecting;
  }
}
