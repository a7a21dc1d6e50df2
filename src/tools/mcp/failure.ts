/** Says what an error from the MCP SDK means: for the person, and for whether a call was made. */
import {
  InsufficientScopeError,
  OAuthError,
  ProtocolError,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  SseError,
  UnauthorizedError,
} from '@modelcontextprotocol/client';
import { messageOf } from '../../protocol/errors.js';
import { oneLine, shellWord } from '../../text/strings.js';
import type { ToolResult } from '../tool.js';
import { LoginNeeded } from './oauth.js';

/** Gives the HTTP status that the server answered with, or 0 if there was none. */
export function statusOf(error: unknown): number {
  if (error instanceof InsufficientScopeError) return 403;
  if (error instanceof LoginNeeded || error instanceof UnauthorizedError || error instanceof OAuthError) return 401;
  if (error instanceof SdkHttpError) return error.status;
  return (error instanceof SseError && error.code) || 0;
}

export const needsLogin = (error: unknown): boolean =>
  statusOf(error) === 401 || error instanceof InsufficientScopeError;

/** After an error in the transport itself, the next call needs a new connection. */
export const breaksConnection = (error: unknown): boolean =>
  error instanceof SdkHttpError || !(error instanceof ProtocolError || error instanceof SdkError);

export function explain(error: unknown, server: string, stderr: string): string {
  if (needsLogin(error)) {
    const scope = error instanceof InsufficientScopeError && oneLine(error.requiredScope ?? '', 200);
    const wanted = scope ? `a login with the scope "${scope}"` : 'a login';
    return `it wants ${wanted}. Check its headers, or run: dogged mcp login ${shellWord(oneLine(server, 64))}`;
  }
  const cause = error instanceof Error && error.cause ? messageOf(error.cause) : '';
  return oneLine([messageOf(error), cause, stderr.trim()].filter(Boolean).join(': '), 500);
}

/** Gives what the model reads of a call that failed. `why` is what `explain` says of the error. */
export function failedCall(error: unknown, why: string): ToolResult {
  if (error instanceof ProtocolError) return { status: 'error', output: oneLine(error.message, 2000) };
  if (error instanceof SdkError && error.code === SdkErrorCode.CapabilityNotSupported)
    return {
      status: 'error',
      output: 'Not finished: the MCP server asked for more input, such as a form to fill in, which dogged cannot give.',
    };
  const status = statusOf(error);
  if (status >= 400 && status < 500 && status !== 408)
    return { status: 'error', output: `Not run: the MCP server answered ${status}: ${why}` };
  return {
    status: 'unknown',
    output: `Outcome unknown: the MCP server gave no answer that could be read (${why}). See what was done before you repeat it.`,
  };
}
