/**
 * Gives a bubblewrap sandbox a resolver of its own. That needs ports below 1024, which only root in the network's own user
 * namespace can open up. So an outer bubblewrap makes the network, and the sandbox starts inside it as the person, with no rights over it.
 */
import fs from 'node:fs';
import { join } from 'node:path';
import { realOrNothing } from '../../os/paths.js';
import { hostsFile, RESOLV_CONF } from '../network/variables.js';
import { made } from './rules.js';

const OUTER = '--unshare-user --unshare-net --uid 0 --gid 0 --cap-add ALL --die-with-parent --dev-bind / /'.split(' ');
/** The route lets the supervisor listen at an address that the person named. Without `ip`, only the proxy reaches one. */
const SET_UP = `echo 0 > /proc/sys/net/ipv4/ip_unprivileged_port_start || exit
  PATH=/usr/sbin:/usr/bin:/sbin:/bin ip route add local 0.0.0.0/0 dev lo 2> /dev/null; exec "$@"`;

/** `args` would start the sandbox with an empty network of its own. */
export function withResolver(program: string, args: string[], taskFolder: string): string[] {
  const files = Object.entries({ 'resolv.conf': RESOLV_CONF, hosts: hostsFile() }).flatMap(([name, text]) => {
    const shownAt = realOrNothing(join('/etc', name));
    const path = join(made(join(taskFolder, 'etc')), name);
    // An earlier sandbox of the task may be reading the file.
    if (!fs.existsSync(path) || fs.readFileSync(path, 'utf8') !== text) fs.writeFileSync(path, text);
    return shownAt ? ['--ro-bind', path, shownAt] : [];
  });
  const asThePerson = ['--uid', `${process.getuid?.()}`, '--gid', `${process.getgid?.()}`];
  const inner = args
    .toSpliced(args.indexOf('--'), 0, ...asThePerson, ...files)
    .filter((arg) => arg !== '--unshare-net');
  return [...OUTER, '/bin/sh', '-c', SET_UP, 'sh', program, ...inner];
}
