import { join } from 'node:path';
import { isWithin } from '../../os/paths.js';
import type { Policy } from '../../protocol/sandbox.js';
import { oneLine } from '../../text/strings.js';
import type { Denied, SandboxBackend, Shared } from './backend.js';
import { bwrapArguments, ISOLATION, sandboxEnvironment } from './mounts.js';

const OFFLINE =
  /Network is unreachable|Could not resolve|Temporary failure in name resolution|EAI_AGAIN|ENETUNREACH|ENOTFOUND|ECONNREFUSED|Connection refused|(Failed|Couldn't|Could not) (to )?connect/i;
const NO_AGENT = /connection to your authentication agent|Permission denied \(publickey|Host key verification failed/;
const CANNOT_READ = /No such file|Permission denied|ENOENT|EACCES|not found|Unable to locate/i;

const inside = ({ name }: Shared): string => join('/run/dogged', name);

export const bubblewrap: SandboxBackend = {
  name: 'bubblewrap',
  platform: 'linux',
  program: 'bwrap',
  probe: [...ISOLATION, '--ro-bind', '/', '/', '--dev', '/dev', '--proc', '/proc', '/bin/sh', '-c', ':'],
  start(confinement, taskFolder, shared) {
    const mounts = shared.map((each) => ({ path: inside(each), access: each.access, from: each.path }));
    return [...bwrapArguments(confinement, taskFolder, mounts), '--'];
  },
  inside,
  environment: sandboxEnvironment,
  explain,
};

function explain({ script, output, failed }: Denied, policy: Policy): string[] {
  const refusedWrite = output.split('\n').find((line) => /Read-only file system|EROFS/i.test(line));
  const path = refusedWrite && /(?<=^|[\s'"‘`])\/(?!bin\/|usr\/bin\/)[^\s'"’`:]+/.exec(refusedWrite)?.[0];
  const mentioned = `${script}\n${output}`.replace(/~\/|\$\{?HOME\}?\//g, `${policy.userHome}/`);
  const hidden = policy.secret.find(
    (secret) =>
      mentioned.includes(secret) &&
      !secret.endsWith('.npmrc') &&
      !policy.allowRead.some((open) => isWithin(secret, open) && mentioned.includes(open)),
  );
  const hints = [
    refusedWrite &&
      `The sandbox keeps ${path ? oneLine(path, 200) : 'that'} read-only. The person can allow it with --allow-write ${path ? oneLine(path, 200) : 'PATH'}`,
    hidden &&
      !refusedWrite &&
      (!failed || CANNOT_READ.test(output)) &&
      `The sandbox hides ${hidden}. The person can allow it with --allow-read ${hidden}`,
    failed &&
      !policy.network &&
      OFFLINE.test(output) &&
      'The sandbox has no network but its own loopback. The person can allow it with --network',
    failed &&
      !policy.sshAgent &&
      NO_AGENT.test(output) &&
      'The sandbox hides SSH keys and the agent. The person can allow the agent with --ssh-agent',
  ];
  return hints.filter((hint) => typeof hint === 'string');
}
