/** One connection to an MCP server, through the official SDK. Importing it is slow, so it is loaded on demand. */
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { SSEClientTransport } from '@modelcontextprotocol/sdk/client/sse.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import type { Transport } from '@modelcontextprotocol/sdk/shared/transport.js';
import { ErrorCode, McpError } from '@modelcontextprotocol/sdk/types.js';
import * as z from 'zod';
import type { Image } from '../../protocol/conversation.js';
import { messageOf } from '../../protocol/errors.js';
import type { McpServer } from '../../protocol/mcp.js';
import { clip, imageLabel, oneLine, printable } from '../../text/strings.js';
import type { ToolContext, ToolResult } from '../tool.js';

const MAX_OUTPUT = 50_000;
const MAX_PAGES = 20;
const MAX_IMAGES = 10;

/** Looser than the SDK's own, under which one bad tool or block would fail the whole answer. */
const ToolsPage = z.looseObject({ tools: z.array(z.unknown()), nextCursor: z.string().nullish() });
const Block = z
  .looseObject({
    type: z.string(),
    text: z.string(),
    mimeType: z.string(),
    uri: z.string(),
    data: z.string(),
    blob: z.string(),
  })
  .partial();
const Called = z.looseObject({
  content: z.array(Block.extend({ resource: Block.optional() })).nullish(),
  structuredContent: z.unknown().optional(),
  isError: z.boolean().nullish(),
});

function resultOf(called: z.infer<typeof Called>, tool: string, keepImage: ToolContext['keepImage']): ToolResult {
  const images: Image[] = [];
  const blocks = (called.content ?? []).map(({ resource, ...block }) => {
    const { type, text, mimeType, uri, data, blob = data } = { ...block, ...resource, type: block.type };
    if (text !== undefined) return text;
    const isImage = type === 'image' || mimeType?.startsWith('image/');
    if (!blob || !isImage || images.length === MAX_IMAGES)
      return `[${[type, mimeType, uri].filter(Boolean).join(' ')} not shown]`;
    try {
      const image = keepImage(Buffer.from(blob, 'base64'), uri ?? `${tool} ${images.length + 1}`);
      images.push(image);
      return imageLabel(image);
    } catch (error) {
      // The call has been made, so even a full disk must not cost its result.
      return `[An image is not shown: ${messageOf(error)}]`;
    }
  });
  const text = blocks.join('\n') || JSON.stringify(called.structuredContent) || '(no output)';
  return {
    status: called.isError ? 'error' : 'success',
    output: printable(clip(text, MAX_OUTPUT)),
    ...(images.length > 0 && { images }),
  };
}

export class McpConnection {
  private readonly client = new Client({ name: 'dogged', version: '1' });
  private complaint = '';
  closed = false;

  constructor(private readonly server: McpServer) {
    this.client.onclose = () => {
      this.closed = true;
    };
  }

  async open(env: Record<string, string>, signal: AbortSignal): Promise<void> {
    const seconds = this.server.startupTimeoutS;
    const limit = AbortSignal.any([signal, AbortSignal.timeout(seconds * 1000)]);
    const late = new Promise<never>((_, reject) =>
      limit.addEventListener('abort', () => reject(new Error(`it did not answer within ${seconds} s`))),
    );
    try {
      await Promise.race([this.client.connect(this.transport(env), { timeout: seconds * 2000 }), late]);
    } catch (error) {
      void this.close();
      signal.throwIfAborted();
      throw new Error(this.explain(error));
    }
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

  async call(
    name: string,
    args: Record<string, unknown>,
    { signal, keepImage }: Pick<ToolContext, 'signal' | 'keepImage'>,
  ): Promise<ToolResult> {
    let called: z.infer<typeof Called>;
    try {
      // A signal of its own, since the SDK never removes its listener.
      const options = { signal: AbortSignal.any([signal]), timeout: this.server.callTimeoutS * 1000 };
      called = await this.client.request({ method: 'tools/call', params: { name, arguments: args } }, Called, options);
    } catch (error) {
      signal.throwIfAborted();
      const silent = [ErrorCode.ConnectionClosed, ErrorCode.RequestTimeout];
      if (error instanceof McpError && !silent.includes(error.code))
        return { status: 'error', output: oneLine(error.message, 2000) };
      // The next call gets a fresh connection, which also mends a session that the server has forgotten.
      if (!(error instanceof McpError)) void this.close();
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

  private transport(env: Record<string, string>): Transport {
    const { transport } = this.server;
    if (transport.type !== 'stdio') {
      const Remote = transport.type === 'sse' ? SSEClientTransport : StreamableHTTPClientTransport;
      return new Remote(new URL(transport.url), { requestInit: { headers: transport.headers } });
    }
    const local = new StdioClientTransport({ ...transport, env: { ...env, ...transport.env }, stderr: 'pipe' });
    local.stderr?.on('data', (chunk) => {
      this.complaint = (this.complaint + chunk).slice(-300);
    });
    return local;
  }

  private explain(error: unknown): string {
    const cause = error instanceof Error && error.cause ? messageOf(error.cause) : '';
    return oneLine([messageOf(error), cause, this.complaint.trim()].filter(Boolean).join(': '), 500);
  }
}
