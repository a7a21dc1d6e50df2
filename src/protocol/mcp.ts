import * as z from 'zod';
import { ToolSpec } from './conversation.js';

const Strings = z.record(z.string(), z.string());

export const RemoteTransport = z.object({
  type: z.enum(['http', 'sse']),
  url: z.string(),
  headers: Strings,
  /** This is for a server that does not support dynamic client registration. */
  oauth: z
    .object({ clientId: z.string(), clientSecret: z.string(), scope: z.string(), callbackPort: z.number() })
    .partial()
    .optional(),
});
export type RemoteTransport = z.infer<typeof RemoteTransport>;

/** A server's variables are already filled in, so it may hold secrets. */
export const McpServer = z.object({
  name: z.string(),
  transport: z.discriminatedUnion('type', [
    z.object({
      type: z.literal('stdio'),
      command: z.string(),
      args: z.array(z.string()),
      env: Strings,
      cwd: z.string(),
    }),
    RemoteTransport,
  ]),
  startupTimeoutS: z.number(),
  callTimeoutS: z.number(),
  /** These name the server's tools that are offered, if not all are, and those that are not. `*` matches any text. */
  enabledTools: z.array(z.string()).optional(),
  disabledTools: z.array(z.string()).optional(),
});
export type McpServer = z.infer<typeof McpServer>;

/** Says whether the person lets the model have this tool. They may name it with or without its server. */
export function isToolEnabled({ name, enabledTools = ['*'], disabledTools = [] }: McpServer, tool: string): boolean {
  const isNamed = (pattern: string): boolean => {
    const prefix = [`mcp__${name}__`, `${name}__`].find((each) => pattern.startsWith(each)) ?? '';
    const parts = pattern.split('*').map((part) => part.replace(/\W/g, '\\$&'));
    return new RegExp(`^${parts.join('.*')}$`, 's').test(prefix + tool);
  };
  return enabledTools.some(isNamed) && !disabledTools.some(isNamed);
}

export const MCP_TIMEOUTS = { startupTimeoutS: 20, callTimeoutS: 300 };

export const GivenServer = McpServer.partial({ startupTimeoutS: true, callTimeoutS: true });
export type GivenServer = z.infer<typeof GivenServer>;

/** A server's tool, under a name and with a schema that providers accept. */
export const McpTool = z.object({
  ...ToolSpec.shape,
  server: z.string(),
  /** This is the tool's name on the server. */
  tool: z.string(),
  readOnly: z.boolean(),
  idempotent: z.boolean(),
});
export type McpTool = z.infer<typeof McpTool>;
