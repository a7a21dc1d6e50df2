import { execFile } from 'node:child_process';
import fs from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { removeTreeAsync, unlessMissing } from '../../os/files.js';
import { shellWord } from '../../text/strings.js';
import type { SandboxBackend, Shared } from './backend.js';
import { asShown } from './checkout.js';
import { linkedHomeVariables } from './linked-home.js';
import { bwrapArguments, ISOLATION, mountsOf } from './mounts.js';
import { withResolver } from './resolving.js';
import { made, type Rule } from './rules.js';

const APPARMOR_SWITCH = '/proc/sys/kernel/apparmor_restrict_unprivileged_userns';
const LIKE_APPARMOR = /setting up uid map: Permission denied|Failed RTM_NEW(ADDR|LINK)/;
const PROFILE = '/etc/apparmor.d/dogged-bwrap';

const inside = ({ name }: Shared): string => join('/run/dogged', name);

/** Only trying tells whether this bubblewrap, kernel and disk can lay a layer, kept in `folder`, over `lower`. */
export async function canLayer(program: string, lower: string, folder: string): Promise<boolean> {
  const trial = fs.mkdtempSync(join(folder, '.trial-'));
  const layer = ['--overlay-src', lower, '--overlay', made(join(trial, 'layer')), made(join(trial, 'work')), lower];
  return promisify(execFile)(program, [...ISOLATION, '--ro-bind', '/', '/', ...layer, '/bin/sh', '-c', ':'])
    .then(
      () => true,
      () => false,
    )
    .finally(() => removeTreeAsync(trial));
}

export const bubblewrap: SandboxBackend = {
  name: 'bubblewrap',
  platform: 'linux',
  program: 'bwrap',
  async prove(program) {
    const args = [...ISOLATION, '--ro-bind', '/', '/', '--dev', '/dev', '--proc', '/proc', '/bin/sh', '-c', ':'];
    await promisify(execFile)(program, args, { timeout: 20_000 });
  },
  cure(complaint, program) {
    const isRestricted = unlessMissing(() => fs.readFileSync(APPARMOR_SWITCH, 'utf8').trim()) === '1';
    if (!isRestricted && !LIKE_APPARMOR.test(complaint)) return undefined;
    const profile = `abi <abi/4.0>, profile dogged-bwrap "${program}" flags=(unconfined) { userns, }`;
    return [
      'AppArmor forbids the namespaces that it needs, as on Ubuntu since 23.10. To allow them for this one program:',
      `  echo ${shellWord(profile)} | sudo tee ${PROFILE} && sudo apparmor_parser -r ${PROFILE}`,
    ].join('\n');
  },
  homes: ['layered', 'linked'],
  mounts: true,
  view: mountsOf,
  fixedAtStart: (confinement) => ({ ...confinement, reach: !!confinement.reach }),
  start(confinement, taskFolder, shared) {
    const mounts = shared.map((each): Rule => ({ path: inside(each), access: 'read', from: each.path }));
    return [...bwrapArguments(confinement, taskFolder, mounts), '--'];
  },
  withResolver,
  inside,
  environment: (confinement, taskFolder, env) => ({
    XDG_CACHE_HOME: join(confinement.userHome, '.cache'),
    ...env,
    ...(confinement.home === 'linked' && linkedHomeVariables(confinement, taskFolder, env)),
    // Go and others key their caches by this path, and trust it if it leads to the current folder.
    PWD: env.PWD && asShown(confinement, env.PWD),
    TMPDIR: '/tmp',
    SSH_AUTH_SOCK: confinement.sshAgent,
  }),
  refusal: /Read-only file system|EROFS/i,
};
