/**
 * Real servers of each revision, on the SDK of that revision, with no engine.
 * @module-tag slow
 */
import { once } from 'node:events';
import fs from 'node:fs';
import { createServer } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { toNodeHandler } from '@modelcontextprotocol/node';
import { Server } from '@modelcontextprotocol/sdk/server/index.js';
import { SSEServerTransport } from '@modelcontextprotocol/sdk/server/sse.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { ListToolsRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { createMcpHandler } from '@modelcontextprotocol/server';
import { expect, onTestFinished, test } from 'vitest';
import { logIn } from '../../src/tools/mcp/login.js';
import { loginFile } from '../../src/tools/mcp/oauth.js';
import { McpServers } from '../../src/tools/mcp/servers.js';
import { eventually, ROOT } from '../support/machine.js';
import { modernServer } from '../support/mcp-modern.mjs';
import { serverWithOAuth } from '../support/oauth-server.js';

const signal = new AbortController().signal;

function folder() {
  const path = fs.mkdtempSync(join(tmpdir(), 'dogged-mcp-'));
  onTestFinished(() => fs.rmSync(path, { recursive: true }));
  return path;
}

async function serve(handle) {
  const http = createServer(handle).listen(0, '127.0.0.1');
  await once(http, 'listening');
  onTestFinished(() => void http.close().closeAllConnections());
  return { type: 'http', url: `http://127.0.0.1:${http.address().port}/mcp`, headers: {}, http };
}

/** Each start of the program adds a line to `starts`. */
const program = (file, cwd) => ({
  type: 'stdio',
  command: 'sh',
  args: ['-c', 'echo >>starts; exec "$0" "$1"', process.execPath, join(ROOT, 'test/support', file)],
  env: {},
  cwd,
});

function client({ http, ...transport }, { home = folder(), startupTimeoutS = 20 } = {}) {
  const servers = [{ name: 's', transport, startupTimeoutS, callTimeoutS: 20 }];
  const mcp = new McpServers(() => ({ servers, env: {}, home, route: {} }));
  onTestFinished(() => mcp.close());
  const warnings = [];
  return {
    mcp,
    warnings,
    list: async () => (await mcp.discover([], signal, (line) => warnings.push(line))).map(({ tool }) => tool),
    async call(tool, args = {}) {
      const { status, output } = await mcp.tool({ server: 's', tool, readOnly: true }).run(args, { signal });
      return `${status}: ${output}`;
    },
  };
}

function modernOnHttp(legacy) {
  const state = {};
  const handler = createMcpHandler(() => modernServer(state, () => handler.notify.toolsChanged()), { legacy });
  return serve(toNodeHandler(handler));
}

function olderServer() {
  const server = new Server({ name: 'old', version: '1' }, { capabilities: { tools: {} } });
  server.setRequestHandler(ListToolsRequestSchema, () => ({ tools: [{ name: 'old', inputSchema: {} }] }));
  return server;
}

test.each([
  ['only that, on stdio', () => program('mcp-modern.mjs', folder())],
  ['only that, on HTTP', () => modernOnHttp('reject')],
  ['older ones too, on HTTP', () => modernOnHttp('stateless')],
])('a server of 2026-07-28 that speaks %s', async (_, transport) => {
  const { mcp, list, call, warnings } = client(await transport());
  expect([await list(), warnings]).toEqual([['unlock', 'twice', 'form', 'query'], []]);
  expect(mcp.instructions.get('s')).toBe('Unlock first.');
  expect(await call('twice')).toBe('success: Did twice.');
  expect(await call('form')).toMatch(/^error: .*elicitation/);
  expect(mcp.toolsChanged).toBe(false);
  await call('unlock');
  await eventually(() => mcp.toolsChanged);
  expect(await list()).toContain('count');
});

test('arguments go in the headers that a tool names, and a broken stream of changes is opened again', async () => {
  const transport = await modernOnHttp('reject');
  const { mcp, list, call } = client(transport);
  await list();
  expect(await call('query', { region: 'north' })).toBe('success: Did query in north.');
  transport.http.closeAllConnections();
  await eventually(async () => (await call('query')) && mcp.toolsChanged);
});

test('an older program is started once', async () => {
  const cwd = folder();
  expect(await client(program('mcp-server.mjs', cwd)).list()).toContain('ping');
  expect(fs.readFileSync(join(cwd, 'starts'), 'utf8')).toBe('\n');
});

test.each([400, 403, 500, 'nothing'])(
  'an older server on HTTP may answer an unknown request with %s',
  async (answer) => {
    const transport = await serve(async (request, response) => {
      if (request.headers['mcp-method'] === 'server/discover')
        return answer === 'nothing' || response.writeHead(answer).end();
      const stateless = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
      await olderServer().connect(stateless);
      await stateless.handleRequest(request, response);
    });
    expect(await client(transport, { startupTimeoutS: answer === 'nothing' ? 4 : 20 }).list()).toEqual(['old']);
  },
);

test('a server on the oldest transport, SSE, works', async () => {
  let stream: SSEServerTransport;
  const transport = await serve((request, response) => {
    if (request.method === 'POST') return stream.handlePostMessage(request, response);
    stream = new SSEServerTransport('/messages', response);
    return olderServer().connect(stream);
  });
  expect(await client({ ...transport, type: 'sse' }).list()).toEqual(['old']);
});

async function loggedIn() {
  const server = await serverWithOAuth();
  const transport = { type: 'http', url: server.url, headers: {} };
  const home = folder();
  const visit = async (page) => (await fetch(page, { redirect: 'manual' })).headers.get('location');
  const again = () => logIn(transport, home, {}, { visit });
  await again();
  return { server, again, file: loginFile(home, server.url), ...client(transport, { home }) };
}

test("a login that is marked with the authorization server's address, and not its issuer, is renewed", async () => {
  const { server, file, call } = await loggedIn();
  const login = JSON.parse(fs.readFileSync(file, 'utf8'));
  login.discovery.authorizationServerMetadata.issuer = 'https://issuer.test/tenant';
  expect([login.client.issuer, login.tokens.issuer]).toEqual(Array(2).fill(login.discovery.authorizationServerUrl));
  fs.writeFileSync(file, JSON.stringify(login));
  server.expire();
  expect(await call('whoami')).toBe('success: A member');
});

test('the next login asks for a scope that the server wanted', async () => {
  const { server, again, call } = await loggedIn();
  expect(await call('whoami')).toBe('success: A member');
  server.requiredScopes.push('files:write');
  expect(await call('whoami')).toMatch(/^error: Not run: .* the scope "files:write".* dogged mcp login s$/);
  await again();
  expect(await call('whoami')).toBe('success: A member');
});
