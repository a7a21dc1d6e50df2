import { readFile, rm } from 'node:fs/promises';
import { join } from 'node:path';
import { DoggedError } from '../../protocol/errors.js';
import { download } from './download.js';
import { type InstallContext, runStep } from './step.js';

const VERSION = '1.7.0';
const OFFICIAL = `https://github.com/temporalio/cli/releases/download/v${VERSION}`;
const architectures: Record<string, string> = { x64: 'amd64', arm64: 'arm64' };

export function releaseArchive(platform: string = process.platform, arch: string = process.arch): string {
  if (!['linux', 'darwin'].includes(platform) || !architectures[arch]) {
    throw new DoggedError(`there is none that we can use on ${platform} ${arch}`);
  }
  return `temporal_cli_${VERSION}_${platform}_${architectures[arch]}.tar.gz`;
}

/** Unpacks Temporal's release in `folder`, once its checksum is right, and returns the program's path. */
export async function installTemporalRelease(folder: string, { env, progress }: InstallContext): Promise<string> {
  // A mirror is a folder that holds this release's files.
  const base = (env.DOGGED_TEMPORAL_MIRROR || OFFICIAL).replace(/\/+$/, '');
  const name = releaseArchive();

  const checksums = join(folder, 'checksums.txt');
  await download(`${base}/checksums.txt`, checksums, { env });
  const listed = (await readFile(checksums, 'utf8')).matchAll(/([0-9a-f]{64})\s+\*?(\S+)/gi);
  const expected = [...listed].find(([, , file]) => file === name)?.[1]?.toLowerCase();
  if (!expected) throw new DoggedError(`checksums.txt has no entry for ${name}`);

  const archive = join(folder, name);
  const { sha256 } = await download(`${base}/${name}`, archive, { env, progress });
  if (sha256 !== expected) throw new DoggedError(`${name} has the checksum ${sha256}, but should have ${expected}`);

  await runStep('tar', ['-xzf', archive, '--no-same-owner', '-C', folder], env, 5 * 60_000);
  await rm(archive);
  return join(folder, 'temporal');
}
