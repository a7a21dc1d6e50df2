/** Parses an `mcp.json`, in any of the usual dialects. */

import { homedir } from 'node:os';
import { basename, resolve } from 'node:path';
import { type ParseError, parse, printParseErrorCode } from 'jsonc-parser';
import * as z from 'zod';
import type { Env } from '../../config/paths.js';
import { amount, yesOrNo } from '../../config/values.js';
import { messageOf, UsageError } from '../../protocol/errors.js';
import { MCP_TIMEOUTS, type McpServer } from '../../protocol/mcp.js';

const word = z.union([z.string(), z.number(), z.boolean()]).transform(String);
const words = z.record(z.string(), word);

/** Unknown keys are allowed, since the file is shared with other tools. */
const Entry = z
  .looseObject({
    type: z.string(),
    command: z.union([z.string(), z.array(word).min(1)]),
    args: z.array(word),
    env: words,
    environment: words,
    cwd: z.string(),
    url: z.string(),
    serverUrl: z.string(),
    httpUrl: z.string(),
    headers: words,
    oauth: z.union([
      z.boolean(),
      z.looseObject({ clientId: word, clientSecret: word, scope: word, callbackPort: amount }).partial(),
    ]),
    disabled: yesOrNo,
    enabled: yesOrNo,
    startup_timeout_s: amount,
    timeout_s: amount,
  })
  .partial();

/** Expands `${NAME}`, `${NAME:-default}`, `${env:NAME}` and `{env:NAME}`. */
function expand(text: string, env: Env, workspace: string): string {
  const known: Env = {
    ...env,
    workspaceFolder: workspace,
    workspaceFolderBasename: basename(workspace),
    userHome: env.HOME ?? homedir(),
  };
  return text.replace(/(?:\$\{(?:env:)?|\{env:)([^{}]+?)(?::-([^{}]*))?\}/g, (_, name: string, fallback?: string) => {
    const value = fallback === undefined ? known[name] : known[name] || fallback;
    if (value !== undefined) return value;
    throw new Error(
      name.startsWith('input:')
        ? `dogged cannot prompt for ${name}; use an environment variable`
        : `the variable ${name} is not set`,
    );
  });
}

function serverOf(name: string, given: unknown, env: Env, workspace: string): McpServer | undefined {
  const { data: entry, error } = Entry.safeParse(
    JSON.parse(JSON.stringify(given), (_key, value) => value ?? undefined),
  );
  if (!entry) throw new Error(`${error.issues[0]?.path.join('.')}: ${error.issues[0]?.message}`);
  if (entry.disabled || entry.enabled === false) return undefined;
  const fill = (text: string): string => expand(text, env, workspace);
  const fillAll = (record: Record<string, string> = {}): Record<string, string> =>
    Object.fromEntries(Object.entries(record).map(([key, value]) => [key, fill(value)]));
  const limits = {
    startupTimeoutS: entry.startup_timeout_s ?? MCP_TIMEOUTS.startupTimeoutS,
    callTimeoutS: entry.timeout_s ?? MCP_TIMEOUTS.callTimeoutS,
  };

  const [command, ...args] = [entry.command ?? [], entry.args ?? []].flat().map(fill);
  if (entry.command && command) {
    const cwd = resolve(workspace, fill(entry.cwd ?? '.'));
    return {
      name,
      transport: { type: 'stdio', command, args, env: fillAll(entry.env ?? entry.environment), cwd },
      ...limits,
    };
  }
  const url = fill(entry.url ?? entry.serverUrl ?? entry.httpUrl ?? '');
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url))
    throw new Error('it needs a command, or a url that starts with http');
  const { clientId, clientSecret, scope, callbackPort } = (typeof entry.oauth === 'object' && entry.oauth) || {};
  const oauth = {
    clientId: clientId && fill(clientId),
    clientSecret: clientSecret && fill(clientSecret),
    scope,
    callbackPort,
  };
  return {
    name,
    transport: {
      type: entry.type === 'sse' ? 'sse' : 'http',
      url,
      headers: fillAll(entry.headers),
      ...(typeof entry.oauth === 'object' && { oauth }),
    },
    ...limits,
  };
}

/** A server that cannot be used is reported to `warn`, and the others are still given. */
export function parseMcpFile(
  content: string,
  path: string,
  about: { env: Env; workspace: string },
  warn: (message: string) => void,
): McpServer[] {
  const errors: ParseError[] = [];
  const file = parse(content, errors, { allowTrailingComma: true, allowEmptyContent: true }) ?? {};
  const [syntax] = errors;
  if (syntax) {
    const problem = printParseErrorCode(syntax.error)
      .replace(/\B[A-Z]/g, ' $&')
      .toLowerCase();
    throw new UsageError(`${path}:${content.slice(0, syntax.offset).split('\n').length}: ${problem}`);
  }
  const servers: unknown = file.mcpServers ?? file.servers ?? file.mcp?.servers ?? file.mcp ?? file;
  if (typeof servers !== 'object' || !servers || Array.isArray(servers))
    throw new UsageError(`${path}:1: expected "mcpServers", with an entry for each name`);
  return Object.entries(servers).flatMap(([name, entry]) => {
    try {
      return servers === file && ['$schema', 'inputs'].includes(name)
        ? []
        : (serverOf(name, entry, about.env, about.workspace) ?? []);
    } catch (error) {
      warn(`MCP server "${name}" in ${path} is skipped: ${messageOf(error)}.`);
      return [];
    }
  });
}
