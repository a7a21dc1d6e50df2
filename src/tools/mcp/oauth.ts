/** A server's OAuth login, kept in the home, where no command can read it. The SDK does the protocol. */
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { OAuthClientProvider, OAuthDiscoveryState } from '@modelcontextprotocol/sdk/client/auth.js';
import type {
  OAuthClientInformationMixed,
  OAuthClientMetadata,
  OAuthTokens,
} from '@modelcontextprotocol/sdk/shared/auth.js';
import { readRecord, removeFile, replaceFile } from '../../os/files.js';

export interface Stored {
  version: 1;
  redirectUrl: string;
  client?: OAuthClientInformationMixed | undefined;
  tokens?: OAuthTokens | undefined;
  discovery?: OAuthDiscoveryState | undefined;
}

export class LoginNeeded extends Error {}

/** By URL, so that a project's server of the same name never gets another's token. */
export const loginFile = (home: string, url: string): string =>
  join(home, 'mcp-logins', `${createHash('sha256').update(new URL(url).href).digest('hex')}.json`);

export function saveLogin(file: string, login: Stored): void {
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  replaceFile(file, JSON.stringify(login));
}

export function removeLogin(file: string): boolean {
  const was = existsSync(file);
  removeFile(file);
  return was;
}

export const clientMetadata = (redirectUrl: string): OAuthClientMetadata => ({
  client_name: 'dogged',
  redirect_uris: [redirectUrl],
  grant_types: ['authorization_code', 'refresh_token'],
  response_types: ['code'],
  token_endpoint_auth_method: 'none',
});

/** For a task: it uses the login and renews it, and never asks for a new one. The file is read each time, as tasks share it. */
export function storedLogin(file: string): OAuthClientProvider | undefined {
  const read = (): Stored | undefined => readRecord<Stored>(file);
  const { redirectUrl } = read() ?? {};
  if (!redirectUrl) return undefined;
  const needed = (): never => {
    throw new LoginNeeded();
  };
  /** A refresh token that the server has just refused. Another task may have used it, and saved the next. */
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
    saveCodeVerifier: needed,
    codeVerifier: needed,
    redirectToAuthorization: needed,
  };
}
