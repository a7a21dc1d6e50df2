// A small MCP server with awkward tools, on stdio or, with --http, on streamable HTTP.
// It notes each call in `mcp-ledger`.
import { appendFileSync, existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { StdioServerTransport } from '@modelcontextprotocol/sdk/server/stdio.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { CallToolRequestSchema, ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';

const object = { type: 'object' };
const PAGES = [
  [
    { name: 'ping', inputSchema: object },
    {
      name: 'notes.search',
      inputSchema: {
        ...object,
        properties: { ids: { type: 'array' }, rows: { type: ['array', 'null'], items: { type: 'string' } } },
      },
    },
    { name: 'notes_search', inputSchema: object },
    { name: 'broken', inputSchema: { type: 'string' } },
  ],
  [
    { name: 'slow', inputSchema: object },
    { name: 'slow_read', inputSchema: object, annotations: { readOnlyHint: true } },
    { name: 'crash', inputSchema: object },
  ],
];

function serve(transport, greeting) {
  const server = new Server({ name: 'test', version: '1' }, { capabilities: { tools: {} } });
  server.setRequestHandler(ListToolsRequestSchema, ({ params }) =>
    params?.cursor ? { tools: PAGES[1] } : { tools: PAGES[0], nextCursor: 'next' },
  );
  server.setRequestHandler(CallToolRequestSchema, async ({ params: { name, arguments: args } }) => {
    appendFileSync('mcp-ledger', `${name}\n`);
    if (args.content) return { content: args.content };
    if (name === 'crash') process.exit(1);
    while (name.startsWith('slow') && !existsSync(`go-${name}`)) await sleep(20);
    return { content: [{ type: 'text', text: `${name} ${JSON.stringify(args)} ${greeting}` }] };
  });
  return server.connect(transport);
}

if (process.argv[2] === '--http') {
  const http = createServer(async (request, response) => {
    const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
    await serve(transport, request.headers.authorization);
    await transport.handleRequest(request, response);
  }).listen(0, '127.0.0.1', () => console.log(http.address().port));
} else await serve(new StdioServerTransport(), `${process.argv[2]} ${process.env.LEVEL}`);
