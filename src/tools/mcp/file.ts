/** Parses an `mcp.json`, in any of the usual dialects. */

import { homedir } from 'node:os';
import { basename, resolve } from 'node:path';
import { type Node, type ParseError, parseTree, printParseErrorCode } from 'jsonc-parser';
import * as z from 'zod';
import type { Env } from '../../config/paths.js';
import { asTyped, count, listOf, names, seconds, text, yesOrNo } from '../../config/values.js';
import { expanded } from '../../config/variables.js';
import { messageOf, UsageError } from '../../protocol/errors.js';
import { MCP_TIMEOUTS, type McpServer } from '../../protocol/mcp.js';
import { asFields, type Fields, isFields } from '../../text/json.js';
import { someOf } from '../../text/strings.js';

const word = z.preprocess(asTyped, z.string('expected text'));
const words = z.record(z.string(), word);

const Entry = z
  .object({
    type: z.string().toLowerCase(),
    command: listOf(text),
    args: z
      .unknown()
      .refine(
        (given) => typeof given !== 'string' || !/\s/.test(given),
        'write each argument as an item: ["-y", "name"]',
      )
      .pipe(listOf(word)),
    env: words,
    cwd: z.string(),
    url: z.string().trim(),
    headers: words,
    oauth: z.union([
      z.boolean(),
      z.object({ clientId: word, clientSecret: word, scope: names, scopes: names, callbackPort: count }).partial(),
    ]),
    disabled: yesOrNo,
    enabled: yesOrNo,
    enabledTools: names,
    disabledTools: names,
    startup_timeout_s: seconds,
    timeout_s: seconds,
    timeout: seconds,
  })
  .partial();
type Entry = z.infer<typeof Entry>;

/** Other programs have these names for our keys. */
const OTHER_NAMES: { [Key in keyof Entry]: string[] } = {
  type: ['transport', 'transportType'],
  env: ['environment'],
  url: ['serverUrl', 'httpUrl'],
  headers: ['http_headers'],
  enabledTools: ['includeTools', 'allowedTools', 'allowTools', 'tools'],
  disabledTools: ['excludeTools', 'excludedTools', 'disallowedTools', 'blockedTools'],
  startup_timeout_s: ['startup_timeout_sec'],
  timeout_s: ['tool_timeout_sec'],
};
/** These keys describe a server, or spare another program's prompts. Nothing is lost by ignoring them. */
const HARMLESS =
  /^([$_/].*|name|title|description|comment|version|icon|gallery|source|dev|inputs|trust|autoApprove|alwaysAllow)$/;
/** Some programs count `timeout` in seconds, up to this many, and the others in milliseconds. */
const MOST_TIMEOUT_S = 3600;

const spelling = (key: string): string => key.toLowerCase().replace(/[_-]/g, '');
const OUR_KEYS = new Map(
  Entry.keyof().options.flatMap((key) => [key, ...(OTHER_NAMES[key] ?? [])].map((name) => [spelling(name), key])),
);

function entryOf(given: unknown): Entry {
  if (!isFields(given)) throw new Error('it needs a command, or a url that starts with http');
  const fields: Fields = {};
  for (const [name, value] of Object.entries(given)) {
    const key = OUR_KEYS.get(spelling(name));
    if (!key) continue;
    const isAddedTo = key in fields && /Tools$/.test(key);
    fields[key] = isAddedTo ? [fields[key], value].flat() : (fields[key] ?? value);
  }
  const { data, error } = Entry.safeParse(fields);
  if (!data) throw new Error(`${error.issues[0]?.path.join('.')}: ${error.issues[0]?.message}`);
  return data;
}

function transportOf(entry: Entry, env: Env, workspace: string): McpServer['transport'] {
  const known: Env = {
    ...env,
    workspaceFolder: workspace,
    workspaceFolderBasename: basename(workspace),
    userHome: env.HOME ?? homedir(),
  };
  const fill = (written: string): string => expanded(written, known);
  const fillAll = (record: Record<string, string> = {}): Record<string, string> =>
    Object.fromEntries(Object.entries(record).map(([key, value]) => [key, fill(value)]));

  const [command, ...args] = [entry.command ?? [], entry.args ?? []].flat().map(fill);
  if (entry.command?.length && command)
    return { type: 'stdio', command, args, env: fillAll(entry.env), cwd: resolve(workspace, fill(entry.cwd ?? '.')) };
  const url = fill(entry.url ?? '');
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url))
    throw new Error('it needs a command, or a url that starts with http');
  const remote = { type: entry.type === 'sse' ? 'sse' : 'http', url, headers: fillAll(entry.headers) } as const;
  if (typeof entry.oauth !== 'object') return remote;
  const { clientId, clientSecret, scopes, scope = scopes, callbackPort } = entry.oauth;
  return {
    ...remote,
    oauth: {
      clientId: clientId && fill(clientId),
      clientSecret: clientSecret && fill(clientSecret),
      scope: scope?.join(' '),
      callbackPort,
    },
  };
}

function serverOf(name: string, entry: Entry, env: Env, workspace: string): McpServer {
  const { timeout, enabledTools, disabledTools } = entry;
  const timeoutS = entry.timeout_s ?? (timeout && timeout > MOST_TIMEOUT_S ? timeout / 1000 : timeout);
  return {
    name,
    transport: transportOf(entry, env, workspace),
    startupTimeoutS: entry.startup_timeout_s ?? MCP_TIMEOUTS.startupTimeoutS,
    callTimeoutS: timeoutS ?? MCP_TIMEOUTS.callTimeoutS,
    enabledTools,
    disabledTools,
  };
}

/** A number is given as it was typed, since `1.10` may be a version. A key that is null counts as absent. */
function parseJsonc(content: string, path: string): unknown {
  const fault = (offset: number, problem: string): UsageError =>
    new UsageError(`${path}:${content.slice(0, offset).split('\n').length}: ${problem}`);
  const read = ({ type, value, offset, length, children = [] }: Node): unknown => {
    if (type === 'number') return content.slice(offset, offset + length);
    if (type !== 'object') return type === 'array' ? children.map(read) : value;
    const fields = new Map<string, unknown>();
    for (const property of children) {
      const [key, item] = (property.children ?? []).map(read) as [string, unknown];
      if (fields.has(key) && !HARMLESS.test(key)) throw fault(property.offset, `"${key}" is given twice`);
      if (item !== null) fields.set(key, item);
    }
    return Object.fromEntries(fields);
  };
  const errors: ParseError[] = [];
  const tree = parseTree(content, errors, { allowTrailingComma: true, allowEmptyContent: true });
  const [syntax] = errors;
  if (!syntax) return tree ? read(tree) : {};
  if (content.startsWith('```', syntax.offset)) throw fault(syntax.offset, 'remove the ``` lines around the JSON');
  const problem = printParseErrorCode(syntax.error).replace(/\B[A-Z]/g, ' $&');
  throw fault(syntax.offset, problem.toLowerCase());
}

/** Finds the servers by name, and the file's other keys. A file may also be nothing but its servers. */
function serversIn(file: unknown, path: string): { entries: [string, unknown][]; others: string[] } {
  const fields = Object.entries(asFields(file)).filter(([key]) => !/^(\$|\/\/|_comment$|inputs$)/.test(key));
  const isList = ([key]: [string, unknown]): boolean => /^(mcpservers|servers|mcp)$/.test(spelling(key));
  const lists = fields.filter(isList).map(([key, list]) => (key === 'mcp' && asFields(list).servers) || list);
  if (![file, ...lists].every(isFields))
    throw new UsageError(`${path}:1: expected "mcpServers", with an entry for each name`);
  if (lists.length === 0) return { entries: fields, others: [] };
  return {
    entries: lists.flatMap((list) => Object.entries(asFields(list))),
    others: fields.filter((field) => !isList(field)).map(([key]) => key),
  };
}

/**
 * A server that cannot be used is reported to `warn`, and the others are still given.
 * One whose name is `taken` is left out, and the file's own names are added to those.
 */
export function parseMcpFile(
  content: string,
  path: string,
  { env, workspace, taken = new Set() }: { env: Env; workspace: string; taken?: Set<string> },
  warn: (message: string) => void,
): McpServer[] {
  const warnOfUnused = (place: string, keys: string[]): void => {
    const unused = keys.filter((key) => !HARMLESS.test(key));
    if (unused.length > 0) warn(`${place} has ${someOf(unused, 5)}, which dogged does not use.`);
  };
  const { entries, others } = serversIn(parseJsonc(content, path), path);
  warnOfUnused(path, others);
  return entries.flatMap(([name, given]) => {
    if (taken.has(name)) return [];
    taken.add(name);
    const place = `MCP server "${name}" in ${path}`;
    try {
      const entry = entryOf(given);
      if (entry.disabled || entry.enabled === false) return [];
      warnOfUnused(
        place,
        Object.keys(asFields(given)).filter((key) => !OUR_KEYS.has(spelling(key))),
      );
      return serverOf(name, entry, env, workspace);
    } catch (error) {
      warn(`${place} is skipped: ${messageOf(error)}.`);
      return [];
    }
  });
}
