/**
 * Logs in to an MCP server with OAuth. The person approves in a browser, which is redirected to a port on this machine.
 */
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import {
  auth,
  computeScopeUnion,
  extractWWWAuthenticateParams,
  type OAuthClientProvider,
} from '@modelcontextprotocol/client';
import { fetchBy } from '../../os/connections.js';
import { UsageError } from '../../protocol/errors.js';
import type { RemoteTransport } from '../../protocol/mcp.js';
import type { Route } from '../../protocol/route.js';
import { oneLine } from '../../text/strings.js';
import { clientMetadata, loginFile, readLogin, type StoredLogin, saveLogin } from './oauth.js';

const LOGIN_TIMEOUT_MS = 10 * 60_000;

export interface Browser {
  /**
   * Shows the person the page.
   * If their browser cannot reach this machine, it may resolve with the URL that they were sent to.
   */
  visit(url: URL): Promise<string>;
}

export async function logIn(
  { url, headers, oauth = {} }: RemoteTransport,
  home: string,
  route: Route,
  browser: Browser,
): Promise<void> {
  const state = randomUUID();
  const fetchFn = fetchBy(route);
  const file = loginFile(home, url);
  const listener = createServer().listen(oauth.callbackPort ?? 0, '127.0.0.1');
  await once(listener, 'listening');
  try {
    const redirectUrl = `http://127.0.0.1:${(listener.address() as AddressInfo).port}/callback`;
    const redirected = new Promise<string>((resolve) =>
      listener.on('request', ({ url: path = '' }, response) => {
        const isOurs =
          URL.canParse(path, redirectUrl) && new URL(path, redirectUrl).searchParams.get('state') === state;
        response.writeHead(isOurs ? 200 : 404, { 'content-type': 'text/plain' });
        response.end(isOurs ? 'dogged has your answer. You can close this page.' : '', () => isOurs && resolve(path));
      }),
    );
    const client = oauth.clientId ? { client_id: oauth.clientId, client_secret: oauth.clientSecret } : undefined;
    // The login is saved only once it is complete, so that a failed one leaves the earlier one in place.
    const login: StoredLogin = { version: 1, redirectUrl, client };
    let verifier = '';
    let page = new URL(url);
    const provider: OAuthClientProvider = {
      redirectUrl,
      clientMetadata: clientMetadata(redirectUrl),
      // The SDK's warnings are for the authors of clients.
      sdkLogger: {},
      state: () => state,
      clientInformation: () => login.client,
      saveClientInformation: (given) => void Object.assign(login, { client: given }),
      discoveryState: () => login.discovery,
      saveDiscoveryState: (discovery) => void Object.assign(login, { discovery }),
      tokens: () => undefined,
      saveTokens: (tokens) => void Object.assign(login, { tokens }),
      codeVerifier: () => verifier,
      saveCodeVerifier(given) {
        verifier = given;
      },
      redirectToAuthorization(given) {
        page = given;
      },
    };
    // A first request is sent to be refused.
    // The refusal says where the authorization server is, and which scopes to ask for.
    const refusal = await fetchFn(url, {
      method: 'POST',
      headers: { ...headers, 'content-type': 'application/json', accept: 'application/json, text/event-stream' },
      body: JSON.stringify({ jsonrpc: '2.0', id: 0, method: 'ping' }),
      signal: AbortSignal.timeout(30_000),
    });
    await refusal.body?.cancel();
    const { resourceMetadataUrl, scope } = extractWWWAuthenticateParams(refusal);
    const wanted = oauth.scope ?? computeScopeUnion(scope, readLogin(file)?.wantedScope);
    const authOptions = { serverUrl: url, resourceMetadataUrl, scope: wanted, fetchFn };
    await auth(provider, authOptions);
    if (!/^https?:$/.test(page.protocol)) throw new Error('its login page is not a web page');

    const timedOut = once(AbortSignal.timeout(LOGIN_TIMEOUT_MS), 'abort').then(() =>
      Promise.reject(new Error('nobody answered within ten minutes')),
    );
    const answer = new URL(await Promise.race([redirected, browser.visit(page), timedOut]), redirectUrl).searchParams;
    const authorizationCode = answer.get('code');
    const iss = answer.get('iss') ?? undefined;
    if (answer.get('state') !== state) throw new UsageError('that address is not the answer to this login');
    // The SDK checks the issuer of a code. An error from another issuer must not be shown either.
    if (iss && iss !== (login.discovery?.authorizationServerMetadata?.issuer ?? iss))
      throw new Error('the answer came from another authorization server');
    if (!authorizationCode)
      throw new Error(oneLine(answer.get('error_description') ?? answer.get('error') ?? 'it gave no code', 200));
    await auth(provider, { ...authOptions, authorizationCode, iss });
    saveLogin(file, login);
  } finally {
    listener.close().closeAllConnections();
  }
}
