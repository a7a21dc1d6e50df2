import { basename, join } from 'node:path';
import { isExecutable, onPath } from '../../os/programs.js';
import { type InstallContext, runStep } from './step.js';

const TIMEOUT_MS = 20 * 60_000;
const PROGRESS_EVERY_MS = 10_000;

/**
 * Finds a conda program, trying the fastest first.
 * An activated shell often has them only as functions, with the real path in a variable.
 */
export function findConda(env: NodeJS.ProcessEnv): string | undefined {
  return [...onPath('micromamba', env), ...onPath('mamba', env), env.MAMBA_EXE, ...onPath('conda', env), env.CONDA_EXE]
    .filter((path) => path !== undefined)
    .find(isExecutable);
}

/** Makes a conda prefix inside `folder` that holds the package, and returns its folder of programs. */
export async function installFromConda(
  conda: string,
  condaPackage: string,
  folder: string,
  { env, progress }: InstallContext,
): Promise<string> {
  // micromamba refuses a prefix that exists already.
  const prefix = join(folder, 'env');
  const args = ['create', '--yes', '--prefix', prefix, '--override-channels', '-c', 'conda-forge', condaPackage];
  const started = Date.now();
  const ticker = setInterval(
    () => progress?.(`  ${basename(conda)} is still at work (${Math.round((Date.now() - started) / 1000)} s)`),
    PROGRESS_EVERY_MS,
  );
  try {
    await runStep(conda, args, env, TIMEOUT_MS);
  } finally {
    clearInterval(ticker);
  }
  return join(prefix, 'bin');
}
