// Each attempt fills a folder of its own, proves that the program runs, and only then links to it. So an interrupted
// install is never found, and racing installs need no lock. Nothing is moved, as a conda prefix may not survive that.
import { mkdir, mkdtemp, readdir, readlink, rename, rm, stat, symlink } from 'node:fs/promises';
import { dirname, join, resolve, sep } from 'node:path';
import { isExecutable } from '../../os/programs.js';
import { codeOf, messageOf } from '../../protocol/errors.js';
import { findConda, installFromConda } from './conda.js';
import { installTemporalRelease } from './release.js';
import { type InstallContext, runStep } from './step.js';

export interface Wanted {
  name: string;
  title: string;
  condaPackage: string;
  /** Where the finished program is published. */
  link: string;
}

export type InstallOutcome = { installed: true } | { installed: false; failures: string[] };

interface Source {
  label: string;
  /** Puts the program in an empty folder and returns its path. */
  fill(folder: string): Promise<string>;
}

const ABANDONED_AFTER_MS = 24 * 60 * 60_000;

/** Tries each source in turn, until one gives a program that runs. */
export async function install(wanted: Wanted, context: InstallContext): Promise<InstallOutcome> {
  const conda = findConda(context.env);
  const failures = conda ? [] : ['conda-forge: there is no micromamba, mamba or conda to install with'];
  for (const source of sourcesOf(wanted, conda, context)) {
    context.progress?.(`Installing ${wanted.title} from ${source.label} (first use only)`);
    try {
      await attempt(source, wanted, context);
    } catch (error) {
      // Another process may have succeeded meanwhile.
      if (isExecutable(wanted.link)) return { installed: true };
      failures.push(`${source.label}: ${messageOf(error)}`);
      context.progress?.(`That failed: ${messageOf(error)}`);
      continue;
    }
    context.progress?.(`Installed ${wanted.link}`);
    return { installed: true };
  }
  return { installed: false, failures };
}

function sourcesOf({ name, condaPackage }: Wanted, conda: string | undefined, context: InstallContext): Source[] {
  const fromConda = (program: string): Source => ({
    label: 'conda-forge',
    fill: async (folder) => join(await installFromConda(program, condaPackage, folder, context), name),
  });
  const release: Source = { label: 'its official release', fill: (folder) => installTemporalRelease(folder, context) };
  return [...(conda ? [fromConda(conda)] : []), ...(name === 'temporal' ? [release] : [])];
}

async function attempt(source: Source, { name, link }: Wanted, context: InstallContext): Promise<void> {
  const store = resolve(context.cache, 'programs', name);
  await mkdir(store, { recursive: true });
  await removeAbandoned(store, link);
  const folder = await mkdtemp(store + sep);
  let published = false;
  try {
    const program = await source.fill(folder);
    await runStep(program, ['--version'], context.env, 60_000);
    published = await publish(program, link);
  } finally {
    if (!published) await rm(folder, { recursive: true, force: true });
  }
}

/**
 * Links to the program, and says whether our link was the one made. The first wins, since its program may be running.
 */
async function publish(program: string, link: string): Promise<boolean> {
  await mkdir(dirname(link), { recursive: true });
  try {
    await symlink(program, link);
    return true;
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error;
  }
  if (isExecutable(link)) return false;
  // The existing link is broken, as it is after a partial clean of the cache, so it is replaced.
  const spare = `${program}.link`;
  await symlink(program, spare);
  await rename(spare, link);
  return true;
}

/** Removes the folders that killed installs left. A recent one stays, since its install may still be running. */
async function removeAbandoned(store: string, link: string): Promise<void> {
  const current = await readlink(link).catch(() => '');
  for (const entry of await readdir(store)) {
    const folder = join(store, entry);
    const stats = await stat(folder).catch(() => undefined);
    if (stats && Date.now() - stats.mtimeMs > ABANDONED_AFTER_MS && !current.startsWith(folder + sep)) {
      await rm(folder, { recursive: true, force: true });
    }
  }
}
