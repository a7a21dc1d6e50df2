// An MCP server of the 2026-07-28 revision. Run as a program, it speaks only that revision, on stdio.
import { fileURLToPath } from 'node:url';
import { inputRequired, Server } from '@modelcontextprotocol/server';
import { serveStdio } from '@modelcontextprotocol/server/stdio';

const object = { type: 'object' };

/** `state.isUnlocked` adds a tool, and `onUnlock` is how the server says so. */
export function modernServer(state, onUnlock) {
  const capabilities = { tools: { listChanged: true } };
  const server = new Server({ name: 'modern', version: '1' }, { capabilities, instructions: 'Unlock first.' });
  const region = { type: 'string', 'x-mcp-header': 'Region' };
  server.setRequestHandler('tools/list', () => ({
    tools: [
      ...['unlock', 'twice', 'form', ...(state.isUnlocked ? ['count'] : [])].map((name) => ({
        name,
        inputSchema: object,
      })),
      { name: 'query', inputSchema: { ...object, properties: { region } } },
    ],
  }));
  server.setRequestHandler('tools/call', async ({ params: { name } }, { mcpReq, http }) => {
    if (name === 'twice' && !mcpReq.requestState()) return inputRequired({ requestState: 'again' });
    const form = inputRequired.elicit({ message: 'Sure?', requestedSchema: { ...object, properties: {} } });
    if (name === 'form') return inputRequired({ inputRequests: { form } });
    if (name === 'unlock') {
      state.isUnlocked = true;
      await onUnlock(server);
    }
    const header = http?.req?.headers.get('mcp-param-region');
    return { content: [{ type: 'text', text: `Did ${name}${header ? ` in ${header}` : ''}.` }] };
  });
  return server;
}

if (process.argv[1] === fileURLToPath(import.meta.url))
  serveStdio(() => modernServer({}, (server) => server.sendToolListChanged()), { legacy: 'reject' });
