/**
 * Decides which MCP servers a task gets.
 * Those in a workspace start only once the person has trusted that file's exact content.
 */
import { createHash } from 'node:crypto';
import { existsSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { configFolder, type Env, type Home } from '../../config/paths.js';
import { projectFolders, readWithin } from '../../config/project.js';
import { whole } from '../../config/text-file.js';
import { removeFile, replaceFile } from '../../os/files.js';
import { isWithin, rebased } from '../../os/paths.js';
import type { Checkout } from '../../protocol/checkout.js';
import { messageOf } from '../../protocol/errors.js';
import type { McpServer } from '../../protocol/mcp.js';

const MAX_BYTES = 1024 * 1024;
const IN_PROJECT = ['.dogged/mcp.json', '.mcp.json', 'mcp.json', '.vscode/mcp.json', '.cursor/mcp.json'];

export interface McpFile {
  path: string;
  content: string;
  /** `own` is the user's file, which needs no trust. */
  trust: 'own' | 'trusted' | 'untrusted';
}

function trustMark(home: Home, { path, content }: Omit<McpFile, 'trust'>): string {
  return join((home.lasting ?? home).path, 'trusted', createHash('sha256').update(`${path}\0${content}`).digest('hex'));
}

export function setTrust(home: Home, file: McpFile, trusted: boolean): void {
  mkdirSync(join((home.lasting ?? home).path, 'trusted'), { recursive: true });
  if (trusted) replaceFile(trustMark(home, file), JSON.stringify({ version: 1, path: file.path }));
  else removeFile(trustMark(home, file));
}

/** Gives the files nearest first. One in a `checkout` is trusted if the person's own is, and has the same content. */
export function mcpFiles(
  workspace: string,
  home: Home,
  env: Env,
  warn: (message: string) => void,
  checkout?: Checkout,
): McpFile[] {
  const project = projectFolders(workspace);
  const own = join(configFolder(env), 'mcp.json');
  const paths = new Set([
    ...project.toReversed().flatMap((folder) => IN_PROJECT.map((name) => join(folder, name))),
    own,
  ]);
  return [...paths].filter(existsSync).flatMap((path): McpFile[] => {
    try {
      const content = whole(readWithin(path, MAX_BYTES, path === own ? undefined : project[0]), path, MAX_BYTES);
      const theirs = checkout && isWithin(checkout.path, path) ? [rebased(path, checkout.path, checkout.source)] : [];
      const trusted = [path, ...theirs].some((each) => existsSync(trustMark(home, { path: each, content })));
      return [{ path, content, trust: path === own ? 'own' : trusted ? 'trusted' : 'untrusted' }];
    } catch (error) {
      warn(messageOf(error));
      return [];
    }
  });
}

/** Of two servers with one name, the nearer wins, even if it is turned off. `env` should not hold the model's key. */
export async function mcpServers(
  workspace: string,
  home: Home,
  env: Env,
  warn: (message: string) => void,
  checkout?: Checkout,
): Promise<McpServer[]> {
  const servers: McpServer[] = [];
  const taken = new Set<string>();
  for (const { path, content, trust } of mcpFiles(workspace, home, env, warn, checkout)) {
    if (trust === 'untrusted') {
      warn(`The MCP servers in ${path} were not started. Read that file, then run: dogged mcp trust`);
      continue;
    }
    const { parseMcpFile } = await import('./file.js');
    try {
      servers.push(...parseMcpFile(content, path, { env, workspace, taken }, warn));
    } catch (error) {
      warn(messageOf(error));
    }
  }
  return servers;
}
