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

/** Gives an image's bytes in base64. An editor sends one as it is, or as the content of a file that was mentioned. */
function imageIn(block: ContentBlock): string[] {
  if (block.type === 'image') return [block.data];
  const isImageFile = block.type === 'resource' && /^image\/(png|jpeg|gif|webp)$/.test(block.resource.mimeType ?? '');
  return isImageFile && 'blob' in block.resource ? [block.resource.blob] : [];
}

/**
 * A file is named where it was mentioned, and any content that came with it follows the words.
 * Two blocks of text are two paragraphs, unless a mention joins them.
 */
export function textOf(blocks: ContentBlock[], workspace: string): string {
  const worded = blocks.filter(({ type }) => type !== 'image' && type !== 'audio');
  const words = worded.map((block, index) => {
    if (block.type === 'text') return worded[index - 1]?.type === 'text' ? `\n\n${block.text}` : block.text;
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
  const images = blocks.flatMap(imageIn);
  if (images.length === 0) return use([]);
  const folder = mkdtempSync(join(tmpdir(), 'dogged-'));
  try {
    const paths = images.map((data, index) => {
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
