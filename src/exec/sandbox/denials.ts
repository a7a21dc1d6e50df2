/** When the sandbox is the likely reason that a command failed, which flag would allow it. */
import { isWithin } from '../../os/paths.js';
import type { Policy } from '../../protocol/sandbox.js';
import { oneLine } from '../../text/strings.js';

const OFFLINE =
  /Network is unreachable|Could not resolve|Temporary failure in name resolution|EAI_AGAIN|ENETUNREACH|ENOTFOUND|ECONNREFUSED|Connection refused|(Failed|Couldn't|Could not) (to )?connect/i;
const NO_AGENT = /connection to your authentication agent|Permission denied \(publickey|Host key verification failed/;
const CANNOT_READ = /No such file|Permission denied|ENOENT|EACCES|not found|Unable to locate/i;

export interface Denied {
  script: string;
  output: string;
  failed: boolean;
}

export function denials({ script, output, failed }: Denied, policy: Policy, withheld: string[]): string[] {
  const unset = withheld.filter(
    (name) =>
      script.includes(name) && new RegExp(`(\\$\\{?|printenv |["'])${name.replace(/\W/g, '.')}\\b`).test(script),
  );
  const secrets = unset.map(
    (name) => `${name} looks like a secret, so commands do not get it. The person can allow it with --env ${name}`,
  );
  if (policy.mode === 'off') return secrets;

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
  return [...secrets, ...hints.filter((hint) => typeof hint === 'string')];
}
