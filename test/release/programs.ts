/** The toolchains that the release tests use: the machine's own, or else those of conda-forge. */
import fs from 'node:fs';
import { join } from 'node:path';
import { isExecutable, onPath } from '../../src/os/programs.js';
import { fromConda } from '../support/conda.js';
import { sh } from './support.js';

const NETWORK = /_PROXY$|CERT|CA_BUNDLE|^(GOPROXY|GOSUMDB|PIP_INDEX_URL|UV_DEFAULT_INDEX|NPM_CONFIG_REGISTRY)$/i;
/** These say how this machine reaches the registries. */
export const REGISTRY_VARIABLES = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => NETWORK.test(name)),
);

export const programFrom = async (program: string, spec: string) =>
  fs.realpathSync(onPath(program, process.env).find(isExecutable) ?? (await fromConda(spec, program)));

/** The one on the path may be rustup's stand-in, which needs the person's home. */
export async function cargoProgram() {
  const rustc = onPath('rustc', process.env).find(isExecutable) ?? (await fromConda('rust', 'rustc'));
  return join((await sh(`${rustc} --print sysroot`, '/')).stdout, 'bin/cargo');
}
