/** Downloads GGUF models from Hugging Face into our cache, each only once. */
import { existsSync, renameSync, rmSync, statfsSync, statSync } from 'node:fs';
import { basename, join } from 'node:path';
import * as z from 'zod';
import type { HubName } from '../../config/local-model.js';
import { download } from '../../engine/install/download.js';
import type { InstallContext } from '../../engine/install/step.js';
import { readRecord, replaceFile } from '../../os/files.js';
import { fingerprint } from '../../os/hash.js';
import { releaseLock, takeLock } from '../../os/lock.js';
import { until } from '../../os/process.js';
import { DoggedError, messageOf, UsageError } from '../../protocol/errors.js';
import { oneLine } from '../../text/strings.js';

const Listing = z.array(
  z.object({ path: z.string(), size: z.number().default(0), lfs: z.object({ oid: z.string() }).optional() }),
);
type HubFile = z.infer<typeof Listing>[number];

/** These are in order of preference, by their quality for the memory that they take. */
const QUANTISATIONS = ['Q4_K_M', 'Q4_K_S', 'Q4_0', 'MXFP4', 'Q5_K_M', 'Q6_K', 'Q8_0'];
const PART = /-\d{5}-of-\d{5}(?=\.gguf$)/i;

const gigabytes = (bytes: number): string => `${(bytes / 1e9).toFixed(1)} GB`;

/** Chooses one model from a repository's listing, and returns its files in order. */
export function chooseFiles(listing: HubFile[], { repository, choice }: HubName): [HubFile, ...HubFile[]] {
  const files = listing.filter(({ path }) => /\.gguf$/i.test(path) && !/mmproj|imatrix/i.test(path));
  const models = [...new Set(files.map(({ path }) => path.replace(PART, '')))].sort((a, b) => a.length - b.length);
  const named = (name: string): string | undefined => {
    const wanted = name
      .replace(PART, '')
      .replace(/\.gguf$/i, '')
      .toLowerCase();
    return models.find((path) =>
      [...'/-._'].some((mark) => `/${path}`.toLowerCase().endsWith(`${mark}${wanted}.gguf`)),
    );
  };
  const model = choice ? named(choice) : (QUANTISATIONS.map(named).find(Boolean) ?? models[0]);
  const [first, ...rest] = files
    .filter(({ path }) => path.replace(PART, '') === model)
    .sort((a, b) => a.path.localeCompare(b.path));
  if (first) return [first, ...rest];
  throw new UsageError(
    models.length === 0
      ? `${repository} has no GGUF file. Name a repository that has; its name usually ends in -GGUF.`
      : `${repository} has no ${choice}. It has: ${oneLine(models.join(', '), 1000)}`,
  );
}

/** Returns the path of the model's first file. Once the model is in the cache, Hugging Face is not asked again. */
export async function fromHub(name: HubName, context: InstallContext): Promise<string> {
  const folder = join(context.cache, 'models', name.repository.replace('/', '--'));
  const receipt = join(folder, `${fingerprint(name.choice ?? '')}.json`);
  const finished = (): string | undefined => {
    const paths = readRecord<{ files: string[] }>(receipt)?.files.map((file) => join(folder, file)) ?? [];
    return paths.every(existsSync) ? paths[0] : undefined;
  };
  const found = finished();
  if (found) return found;

  const lock = join(folder, 'lock');
  const holder = takeLock(lock);
  if (holder) {
    context.progress?.(`Waiting for process ${holder.pid}, which is downloading ${name.repository}`);
    await until(() => !takeLock(lock), Infinity, 200);
  }
  try {
    return finished() ?? (await fetchModel(name, folder, receipt, context));
  } finally {
    releaseLock(lock);
  }
}

async function fetchModel(name: HubName, folder: string, receipt: string, context: InstallContext): Promise<string> {
  const { env, progress, signal } = context;
  const site = (env.HF_ENDPOINT || 'https://huggingface.co').replace(/\/+$/, '');
  const options = {
    env,
    signal,
    headers: env.HF_TOKEN ? { authorization: `Bearer ${env.HF_TOKEN.trim()}` } : undefined,
  };
  const explained = (error: unknown): never => {
    const refused = /HTTP 40[134]/.test(messageOf(error));
    const advice = refused
      ? 'Check its name. A gated or private model needs HF_TOKEN.'
      : 'Try again; what has arrived is kept.';
    throw new (refused ? UsageError : DoggedError)(`Cannot get ${name.repository}: ${messageOf(error)}. ${advice}`);
  };

  const listed = join(folder, 'listing.json');
  await download(`${site}/api/models/${name.repository}/tree/main?recursive=true`, listed, options).catch(explained);
  const listing = Listing.safeParse(readRecord(listed)).data;
  if (!listing) throw new DoggedError(`${site} sent no list of the files of ${name.repository}. Check HF_ENDPOINT.`);
  const files = chooseFiles(listing, name);
  const pathOf = ({ path }: HubFile): string => join(folder, basename(path));

  for (const file of files.filter((each) => !existsSync(pathOf(each)))) {
    const title = oneLine(basename(file.path), 100);
    const partial = `${pathOf(file)}.part`;
    const needed = file.size - (statSync(partial, { throwIfNoEntry: false })?.size ?? 0);
    const { bavail, bsize } = statfsSync(folder);
    if (needed > bavail * bsize)
      throw new DoggedError(
        `${title} needs ${gigabytes(needed)}, and ${folder} has ${gigabytes(bavail * bsize)} free.`,
      );
    progress?.(`Downloading ${title} (${gigabytes(file.size)}, first use only) to ${folder}`);
    const url = `${site}/${name.repository}/resolve/main/${file.path.split('/').map(encodeURIComponent).join('/')}`;
    const { sha256 } = await download(url, partial, { ...options, progress, resume: true }).catch(explained);
    if (statSync(partial).size !== file.size || sha256 !== (file.lfs?.oid ?? sha256)) {
      rmSync(partial);
      throw new DoggedError(`${title} arrived damaged: it does not match its published checksum. Try again.`);
    }
    renameSync(partial, pathOf(file));
  }
  replaceFile(receipt, JSON.stringify({ version: 1, files: files.map(({ path }) => basename(path)) }));
  return pathOf(files[0]);
}
