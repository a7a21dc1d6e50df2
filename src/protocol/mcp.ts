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
});
export type McpServer = z.infer<typeof McpServer>;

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
