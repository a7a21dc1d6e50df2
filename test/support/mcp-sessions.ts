/** An MCP server on HTTP that keeps sessions, forgets them when told to, and gains a tool. */
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { CallToolRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { onTestFinished } from 'vitest';

export async function serverWithSessions() {
  const sessions = new Map();
  const tools = ['unlock'];
  const called: string[] = [];
  async function begin() {
    const server = new Server(
      { name: 'test', version: '1' },
      { capabilities: { tools: { listChanged: true } }, instructions: 'Unlock first.' },
    );
    server.setRequestHandler(ListToolsRequestSchema, () => ({
      tools: tools.map((name) => ({ name, inputSchema: { type: 'object' } })),
    }));
    server.setRequestHandler(CallToolRequestSchema, async ({ params: { name } }, { sendNotification }) => {
      called.push(name);
      if (name === 'unlock') {
        tools.push('count');
        await sendNotification({ method: 'notifications/tools/list_changed' });
      }
      return { content: [{ type: 'text', text: `Did ${name}.` }], structuredContent: { calls: called.length } };
    });
    const transport = new StreamableHTTPServerTransport({
      sessionIdGenerator: randomUUID,
      onsessioninitialized: (id) => void sessions.set(id, transport),
    });
    await server.connect(transport);
    return transport;
  }
  const http = createServer(async (request, response) => {
    const id = request.headers['mcp-session-id'];
    const transport = id ? sessions.get(id) : await begin();
    if (transport) await transport.handleRequest(request, response);
    else response.writeHead(404).end();
  }).listen(0, '127.0.0.1');
  await once(http, 'listening');
  onTestFinished(() => void http.close().closeAllConnections());
  return { url: `http://127.0.0.1:${http.address().port}/mcp`, called, forget: () => sessions.clear() };
}
