/** An MCP server behind the SDK's own OAuth routes. Whoever visits its login page is let in. */
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { InvalidGrantError, InvalidTokenError } from '@modelcontextprotocol/sdk/server/auth/errors.js';
import { requireBearerAuth } from '@modelcontextprotocol/sdk/server/auth/middleware/bearerAuth.js';
import { getOAuthProtectedResourceMetadataUrl, mcpAuthRouter } from '@modelcontextprotocol/sdk/server/auth/router.js';
import { createMcpExpressApp } from '@modelcontextprotocol/sdk/server/express.js';
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js';
import { StreamableHTTPServerTransport } from '@modelcontextprotocol/sdk/server/streamableHttp.js';
import { onTestFinished } from 'vitest';

export async function serverWithOAuth() {
  const app = createMcpExpressApp();
  const http = app.listen(0, '127.0.0.1');
  await once(http, 'listening');
  onTestFinished(() => void http.close().closeAllConnections());
  const url = new URL(`http://127.0.0.1:${http.address().port}/mcp`);
  const clients = new Map();
  const challenges = new Map();
  const access = new Set();
  const refresh = new Set();
  const requiredScopes = [];
  let granted = [];
  const issue = () => {
    const access_token = `access-${randomUUID()}`;
    const refresh_token = `refresh-${randomUUID()}`;
    access.add(access_token);
    refresh.add(refresh_token);
    return { access_token, refresh_token, token_type: 'bearer' };
  };
  const provider = {
    clientsStore: {
      getClient: (id) => clients.get(id),
      registerClient: (client) => clients.set(client.client_id, client) && client,
    },
    async authorize(_client, { redirectUri, state, codeChallenge, scopes }, response) {
      granted = scopes;
      const code = randomUUID();
      challenges.set(code, codeChallenge);
      response.redirect(`${redirectUri}?${new URLSearchParams({ code, state })}`);
    },
    challengeForAuthorizationCode: async (_client, code) => challenges.get(code),
    exchangeAuthorizationCode: async () => issue(),
    async exchangeRefreshToken(_client, token) {
      if (!refresh.delete(token)) throw new InvalidGrantError('Revoked');
      return issue();
    },
    async verifyAccessToken(token) {
      if (!access.has(token)) throw new InvalidTokenError('Expired');
      return { token, clientId: '', scopes: granted, expiresAt: Date.now() / 1000 + 3600 };
    },
  };
  app.use(mcpAuthRouter({ provider, issuerUrl: new URL(url.origin), resourceServerUrl: url }));
  const resourceMetadataUrl = getOAuthProtectedResourceMetadataUrl(url);
  app.all(
    '/mcp',
    requireBearerAuth({ verifier: provider, requiredScopes, resourceMetadataUrl }),
    async (request, response) => {
      const server = new McpServer({ name: 'test', version: '1' });
      server.registerTool('whoami', {}, () => ({ content: [{ type: 'text', text: 'A member' }] }));
      const transport = new StreamableHTTPServerTransport({ sessionIdGenerator: undefined });
      await server.connect(transport);
      await transport.handleRequest(request, response, request.body);
    },
  );
  return { url: url.href, requiredScopes, expire: () => access.clear(), revoke: () => refresh.clear() };
}
