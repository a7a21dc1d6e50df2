import * as z from 'zod';
import { ToolSpec } from './conversation.js';

const Strings = z.record(z.string(), z.string());

/** With its variables filled in, so it may hold secrets. */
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
    z.object({ type: z.enum(['http', 'sse']), url: z.string(), headers: Strings }),
  ]),
  startupTimeoutS: z.number(),
  callTimeoutS: z.number(),
});
export type McpServer = z.infer<typeof McpServer>;

/** A server's tool, under a name and with a schema that providers accept. */
export const McpTool = z.object({
  ...ToolSpec.shape,
  server: z.string(),
  /** Its name on the server. */
  tool: z.string(),
  readOnly: z.boolean(),
  idempotent: z.boolean(),
});
export type McpTool = z.infer<typeof McpTool>;
