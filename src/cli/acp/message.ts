/** This module converts what an editor sends into what a task takes. */
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, relative } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { ContentBlock, McpServer } from '@agentclientprotocol/sdk';
import type { TaskOptions } from '../../client.js';
import { isWithin } from '../../os/paths.js';

function named(uri: string, workspace: string): string {
  if (!uri.startsWith('file:///')) return uri;
  const path = fileURLToPath(uri);
  return (isWithin(workspace, path) ? relative(workspace, path) || '.' : path) + new URL(uri).hash;
}

/** A file is named where it was mentioned, and any content that came with it follows the words. */
export function textOf(blocks: ContentBlock[], workspace: string): string {
  const words = blocks.map((block) => {
    if (block.type === 'text') return block.text;
    const uri = block.type === 'resource_link' ? block.uri : block.type === 'resource' ? block.resource.uri : undefined;
    return uri ? ` @${named(uri, workspace)} ` : '';
  });
  const files = blocks.flatMap((block) =>
    block.type === 'resource' && 'text' in block.resource
      ? `<file path="${named(block.resource.uri, workspace)}">\n${block.resource.text}\n</file>`
      : [],
  );
  return [words.join('').trim() || (blocks.some(({ type }) => type === 'image') ? 'See the image.' : ''), ...files]
    .join('\n\n')
    .trim();
}

/** Writes the images to temporary files, which last while `use` runs. */
export async function withImages<Value>(
  blocks: ContentBlock[],
  use: (paths: string[]) => Promise<Value>,
): Promise<Value> {
  const images = blocks.filter((block) => block.type === 'image');
  if (images.length === 0) return use([]);
  const folder = mkdtempSync(join(tmpdir(), 'dogged-'));
  try {
    const paths = images.map(({ data }, index) => {
      const path = join(folder, `image-${index + 1}`);
      writeFileSync(path, Buffer.from(data, 'base64'));
      return path;
    });
    return await use(paths);
  } finally {
    rmSync(folder, { recursive: true });
  }
}

export function serversOf(servers: McpServer[], cwd: string): TaskOptions['mcpServers'] {
  const record = (pairs: { name: string; value: string }[]): Record<string, string> =>
    Object.fromEntries(pairs.map(({ name, value }) => [name, value]));
  return servers.map((server) => ({
    name: server.name,
    transport:
      'command' in server
        ? { type: 'stdio', command: server.command, args: server.args, env: record(server.env), cwd }
        : { type: server.type, url: server.url, headers: record(server.headers) },
  }));
}
