/** Stores a server's OAuth login in the home, where no command can read it. The SDK implements the protocol. */
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import {
  computeScopeUnion,
  type OAuthClientMetadata,
  type OAuthClientProvider,
  type OAuthDiscoveryState,
  type StoredOAuthClientInformation,
  type StoredOAuthTokens,
} from '@modelcontextprotocol/client';
import { readRecord, removeFile, replaceFile } from '../../os/files.js';

export interface StoredLogin {
  version: 1;
  redirectUrl: string;
  client?: StoredOAuthClientInformation | undefined;
  tokens?: StoredOAuthTokens | undefined;
  discovery?: OAuthDiscoveryState | undefined;
  /** The server has refused a request for lack of these scopes. */
  wantedScope?: string | undefined;
}

export class LoginNeeded extends Error {}

/**
 * Logins are stored by URL and not by name, so that a project's server never gets the token of another with its name.
 */
export const loginFile = (home: string, url: string): string =>
  join(home, 'mcp-logins', `${createHash('sha256').update(new URL(url).href).digest('hex')}.json`);

/**
 * The SDK uses a credential only with the issuer that it is marked with. A login has only one, which its `discovery`
 * names, but earlier releases marked credentials with the authorization server's address, which may differ.
 */
export function readLogin(file: string): StoredLogin | undefined {
  const login = readRecord<StoredLogin>(file);
  const issuer = login?.discovery?.authorizationServerMetadata?.issuer;
  if (!login || !issuer) return login;
  const { client, tokens } = login;
  return { ...login, client: client && { ...client, issuer }, tokens: tokens && { ...tokens, issuer } };
}

export function saveLogin(file: string, login: StoredLogin): void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  replaceFile(file, JSON.stringify(login));
}

export function noteWantedScope(file: string, scope: string): void {
  const login = readLogin(file);
  if (login)
    saveLogin(file, { ...login, wantedScope: computeScopeUnion(login.tokens?.scope, login.wantedScope, scope) });
}

export function removeLogin(file: string): boolean {
  const existed = existsSync(file);
  removeFile(file);
  return existed;
}

export const clientMetadata = (redirectUrl: string): OAuthClientMetadata => ({
  client_name: 'dogged',
  redirect_uris: [redirectUrl],
  grant_types: ['authorization_code', 'refresh_token'],
  response_types: ['code'],
  token_endpoint_auth_method: 'none',
});

/**
 * The provider that a task uses.
 * It renews the login, but never asks for a new one. It reads the file each time, since tasks share it.
 */
export function storedLogin(file: string): OAuthClientProvider | undefined {
  const read = (): StoredLogin | undefined => readLogin(file);
  const { redirectUrl } = read() ?? {};
  if (!redirectUrl) return undefined;
  const throwLoginNeeded = (): never => {
    throw new LoginNeeded();
  };
  /**
   * `offered` is the refresh token that was last read, and `refused` one that the server has rejected.
   * The file is not cleared, since another task may have used that token and saved the next.
   */
  let offered: string | undefined;
  let refused: string | undefined;
  return {
    redirectUrl,
    clientMetadata: clientMetadata(redirectUrl),
    clientInformation: () => read()?.client,
    discoveryState: () => read()?.discovery,
    tokens() {
      const tokens = read()?.tokens;
      offered = tokens?.refresh_token;
      return refused && offered === refused ? undefined : tokens;
    },
    saveTokens(tokens) {
      const login = read();
      if (login) saveLogin(file, { ...login, tokens });
    },
    async invalidateCredentials() {
      refused = offered;
    },
    saveCodeVerifier: throwLoginNeeded,
    codeVerifier: throwLoginNeeded,
    redirectToAuthorization: throwLoginNeeded,
  };
}
