/** Serves a task's tools to its agent, over MCP on loopback. It runs none of them: a call only waits for its result. */
import { timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { createMcpHandler, Server } from '@modelcontextprotocol/server';
import { randomHex } from '../../os/random.js';
import type { ToolCall, ToolSpec } from '../../protocol/conversation.js';
import { asString } from '../../text/json.js';
import { type Content, LARGEST_RESULT, SERVER } from './program.js';

const LARGEST_REQUEST_BYTES = 64 * 2 ** 20;

export interface ToolServer {
  url: string;
  token: string;
  close(): void;
}

/** `signal` is aborted if the agent takes the call back. */
type OnCall = (call: ToolCall, signal: AbortSignal) => Promise<Content>;

function serverOf(tools: ToolSpec[], callIdField: string, onCall: OnCall): Server {
  const server = new Server({ name: SERVER, version: '1' }, { capabilities: { tools: {} } });
  server.setRequestHandler('tools/list', () => ({
    tools: tools.map(({ name, description, parameters }) => ({
      name,
      description,
      inputSchema: { ...parameters, type: 'object' as const },
      _meta: { 'anthropic/maxResultSizeChars': LARGEST_RESULT.characters },
    })),
  }));
  server.setRequestHandler('tools/call', async ({ params }, { mcpReq }) => {
    const id = asString(params._meta?.[callIdField]) || `call_${randomHex(8)}`;
    const call = { id, name: params.name, arguments: JSON.stringify(params.arguments ?? {}) };
    const { text, pictures } = await onCall(call, mcpReq.signal);
    const images = pictures.map(({ path, type }) => ({
      type: 'image' as const,
      mimeType: type,
      data: readFileSync(path, 'base64'),
    }));
    return { content: [{ type: 'text' as const, text }, ...images] };
  });
  return server;
}

export async function serveTools(tools: ToolSpec[], callIdField: string, onCall: OnCall): Promise<ToolServer> {
  const token = randomHex(32);
  const expected = Buffer.from(`Bearer ${token}`);
  const sizes = { maxRequestBodySize: LARGEST_REQUEST_BYTES };
  const handle = toNodeHandler(
    createMcpHandler(() => serverOf(tools, callIdField, onCall), sizes),
    sizes,
  );
  const http = createServer((request, response) => {
    const given = Buffer.from(request.headers.authorization ?? '');
    if (given.length === expected.length && timingSafeEqual(given, expected)) void handle(request, response);
    else response.writeHead(401).end();
  }).listen(0, '127.0.0.1');
  await once(http, 'listening');
  const url = `http://127.0.0.1:${(http.address() as AddressInfo).port}/mcp`;
  return { url, token, close: () => http.close().closeAllConnections() };
}
