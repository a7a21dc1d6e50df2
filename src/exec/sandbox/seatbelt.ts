/**
 * Seatbelt is macOS's sandbox.
 * It can refuse a path but cannot show another in its place, so /tmp and the loopback are the machine's.
 */
import { execFile, spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { removeTree } from '../../os/files.js';
import { isWithin, realOrFuture } from '../../os/paths.js';
import type { Confinement } from '../../protocol/sandbox.js';
import { entriesFor, isListed, LOOPBACK } from '../../text/hosts.js';
import type { SandboxBackend } from './backend.js';
import { digest, redactedFiles } from './home.js';
import { linkedHomeRules, linkedHomeVariables } from './linked-home.js';
import { each, inOrder, made, type Rule, ruleFor, rulesOf } from './rules.js';

/**
 * These services provide user names, logging and temporary folders.
 * Any other could start a program outside the sandbox.
 */
const SERVICES = `system.opendirectoryd.libinfo system.opendirectoryd.membership system.notification_center system.logger logd
  bsd.dirhelper cfprefsd.agent cfprefsd.daemon PowerManagement.control FSEvents`;
/** These services provide host names, proxies and certificates. */
const NETWORK_SERVICES = `networkd ocspd trustd trustd.agent SecurityServer dnssd.service SystemConfiguration.configd
  SystemConfiguration.DNSConfiguration`;

/** Programs read these to learn about the machine. Others, such as `kern.procargs2`, hold every process's environment. */
const SYSCTLS = `hw.activecpu hw.busfrequency_compat hw.byteorder hw.cacheconfig hw.cachelinesize hw.cachelinesize_compat
  hw.cpufamily hw.cpufrequency hw.cpufrequency_compat hw.cpusubtype hw.cputype hw.l1dcachesize hw.l1dcachesize_compat
  hw.l1icachesize hw.l1icachesize_compat hw.l2cachesize hw.l2cachesize_compat hw.l3cachesize hw.l3cachesize_compat
  hw.logicalcpu hw.logicalcpu_max hw.machine hw.memsize hw.model hw.ncpu hw.nperflevels hw.optional.* hw.packages hw.pagesize
  hw.pagesize_compat hw.perflevel* hw.physicalcpu hw.physicalcpu_max hw.tbfrequency_compat hw.vectorunit kern.argmax
  kern.bootargs kern.boottime kern.hostname kern.maxfiles kern.maxfilesperproc kern.maxproc kern.ngroups kern.osproductversion
  kern.osrelease kern.ostype kern.osvariant_status kern.osversion kern.proc.pgrp.* kern.proc.pid.* kern.secure_kernel
  kern.tcsm_available kern.tcsm_enable kern.usrstack64 kern.version machdep.cpu.* machdep.ptrauth_enabled net.routetable.*
  security.mac.lockdown_mode_state sysctl.proc_cputype sysctl.proc_translated vm.loadavg`;

const sysctl = (name: string): string =>
  name.endsWith('*') ? `(sysctl-name-prefix "${name.slice(0, -1)}")` : `(sysctl-name "${name}")`;

const services = (names: string): string =>
  `(allow mach-lookup ${names
    .split(/\s+/)
    .map((name) => `(global-name "com.apple.${name}")`)
    .join(' ')})`;

const ALWAYS = [
  '(version 1)',
  '(deny default)',
  '(allow process-exec process-fork)',
  '(allow signal (target same-sandbox))',
  '(allow process-info* (target same-sandbox))',
  `(allow sysctl-read ${SYSCTLS.split(/\s+/).map(sysctl).join(' ')})`,
  // Java reads the kind of processor through a call that Seatbelt counts as a write.
  '(allow sysctl-write (sysctl-name "kern.grade_cputype"))',
  '(allow user-preference-read iokit-get-properties ipc-posix-sem ipc-posix-shm pseudo-tty system-socket)',
  services(SERVICES),
  '(allow file-read*)',
  '(allow file-write-data file-ioctl (regex #"^/dev/(null|zero|ptmx|ttys[0-9]+|dtracehelper|fd/[0-9]+)$"))',
];
const ONLINE = [
  '(allow network-bind network-inbound (local ip "*:*"))',
  '(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))',
  services(NETWORK_SERVICES),
];
/** A dual-stack socket, as Java makes, binds 127.0.0.1 as an IPv6 address, which Seatbelt does not count as `localhost`. */
const ONLY_LOOPBACK = [
  '(allow network-bind network-inbound (local ip "*:*"))',
  '(allow network-outbound (remote ip "localhost:*"))',
];

/** A hidden file's metadata stays readable, since programs examine each folder on the way to one that they may use. */
const BY_ACCESS: Record<Rule['access'], string[]> = {
  write: ['allow file-read-data file-read-xattr file-write*'],
  read: ['allow file-read-data file-read-xattr', 'deny file-write*'],
  hidden: ['deny file-read-data file-read-xattr file-write*'],
};

interface Profile {
  rules: Rule[];
  /** Sockets may be made and reached under these paths. */
  sockets: string[];
  /** With `proxy`, commands reach only the loopback, where their proxy is, and can still check certificates. */
  network: 'open' | 'proxy' | 'none';
  /** The person's services listen on these ports of the loopback. */
  closedPorts?: number[];
  pipes?: string | undefined;
}

/** Of two rules that match, the later wins. Paths are passed as parameters, so that none is read as part of the profile. */
export function seatbeltArguments({ rules, sockets, network, closedPorts = [], pipes }: Profile): string[] {
  const paths: string[] = [];
  const named = (path: string): string =>
    `(param "P${paths.includes(path) ? paths.indexOf(path) : paths.push(path) - 1}")`;
  // The folders above a protected path cannot be renamed, since that would move the path out from under its rule.
  const above = (path: string): string[] =>
    ruleFor(rules, dirname(path))?.access === 'write' && path !== '/' ? [dirname(path), ...above(dirname(path))] : [];
  const pinned = new Set(rules.flatMap(({ path, access }) => (access === 'write' ? [] : above(path))));
  // A program lists each folder above its own to learn its path. That shows the names in a closed folder, and no more.
  const closedAbove = (path: string): string[] =>
    ruleFor(rules, dirname(path))?.isClosed && path !== '/' ? [dirname(path), ...closedAbove(dirname(path))] : [];
  const listed = new Set(rules.flatMap(({ path, access }) => (access === 'write' ? closedAbove(path) : [])));
  const profile = [
    ...ALWAYS,
    ...{ open: ONLINE, proxy: [...ONLY_LOOPBACK, services('trustd trustd.agent')], none: ONLY_LOOPBACK }[network],
    ...closedPorts.map((port) => `(deny network-outbound (remote ip "localhost:${port}"))`),
    ...sockets.map((path) => `(allow network-bind network-inbound network-outbound (subpath ${named(path)}))`),
    ...rules.flatMap(({ path, access }) => BY_ACCESS[access].map((rule) => `(${rule} (subpath ${named(path)}))`)),
    ...[...listed].map((path) => `(allow file-read-data (literal ${named(path)}))`),
    ...(pipes ? [`(allow file-write-data (subpath ${named(pipes)}))`] : []),
    ...[...pinned].map((path) => `(deny file-write-unlink (literal ${named(path)}))`),
  ];
  return ['-p', profile.join('\n'), ...paths.flatMap((path, index) => ['-D', `P${index}=${path}`]), '--'];
}

/**
 * Each task has its own temporary folder, so that its sockets can be told from the person's.
 * The name is short, as a socket's path must be.
 */
const tmpFolder = ({ tmpOf }: Confinement, taskFolder: string): string =>
  join(realOrFuture('/tmp'), `dogged-${digest(tmpOf ?? taskFolder)}`);

const namedIn = ({ reach, network }: Confinement): string[] =>
  reach && network ? [...reach.named, ...reach.ofShell] : [];

/** The loopback is the machine's, so what listens there as the sandbox starts is closed, unless the person named it. */
function closedPortsOf(confinement: Confinement): number[] {
  const table = spawnSync('/usr/sbin/netstat', ['-an', '-p', 'tcp'], { encoding: 'utf8' }).stdout ?? '';
  const ports = new Set([...table.matchAll(/\.(\d+) +\*\.\* +LISTEN/g)].map(([, port]) => Number(port)));
  return [...ports].filter((port) => !isListed(namedIn(confinement), { name: LOOPBACK, port }));
}

/** A checkout cannot be shown at its source's path. That is closed, or a script that holds it would test the wrong files. */
function withSourceClosed(confinement: Confinement): Confinement {
  const { checkout, closed } = confinement;
  if (!checkout || !closed || isWithin(checkout.source, checkout.path)) return confinement;
  return { ...confinement, closed: [...closed, checkout.source] };
}

function view(confinement: Confinement, taskFolder: string): Rule[] {
  const rules = [
    ...each([realOrFuture('/tmp'), realOrFuture(tmpdir())], 'write'),
    ...each([confinement.userHome], 'read'),
    ...rulesOf(withSourceClosed(confinement)),
    ...each([...redactedFiles(confinement).keys()], 'hidden'),
    ...(confinement.home ? linkedHomeRules(confinement, taskFolder) : []),
  ];
  return inOrder(rules.filter(({ path }) => path !== '/'));
}

export const seatbelt: SandboxBackend = {
  name: 'Seatbelt',
  platform: 'darwin',
  program: '/usr/bin/sandbox-exec',
  async prove(program) {
    const folder = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'dogged-probe-')));
    const open = made(join(folder, 'open'));
    const secret = join(folder, 'open/secret');
    fs.writeFileSync(secret, 'secret');
    const confined = seatbeltArguments({
      rules: [...each([open], 'write'), ...each([secret], 'hidden')],
      sockets: [open],
      network: 'proxy',
    });
    // The test runs Node, since the runner is a Node program.
    const attempt = (call: string, path: string): Promise<unknown> =>
      promisify(execFile)(program, [...confined, process.execPath, '-e', `fs.${call}`, path], {
        timeout: 20_000,
        cwd: '/',
        env: {},
      });
    const succeeds = (call: string, path: string): Promise<boolean> =>
      attempt(call, path).then(
        () => true,
        () => false,
      );
    const write = 'writeFileSync(process.argv[1], "")';
    try {
      await attempt(write, join(open, 'inside'));
      if (await succeeds(write, join(folder, 'outside'))) throw new Error('Seatbelt let a write outside through');
      if (await succeeds('readFileSync(process.argv[1])', secret))
        throw new Error('Seatbelt let a hidden file be read');
    } finally {
      removeTree(folder);
    }
  },
  homes: ['linked'],
  view,
  fixedAtStart: (confinement) => ({
    ...confinement,
    reach: confinement.reach && entriesFor(namedIn(confinement), LOOPBACK),
  }),
  start(confinement, taskFolder, shared) {
    const { workspace, allowRead, allowWrite, sshAgent, reach, home } = confinement;
    const network = !confinement.network ? 'none' : reach ? 'proxy' : 'open';
    // Only the sandbox that runs commands has a home. One for a single git command is not worth the look.
    const closedPorts = reach && home ? closedPortsOf(confinement) : [];
    const sockets = [
      workspace,
      tmpFolder(confinement, taskFolder),
      ...allowRead,
      ...allowWrite,
      ...(sshAgent ? [sshAgent] : []),
    ];
    // A workspace that holds dogged itself must stay writable.
    const ours = shared.flatMap(({ path }) => (isWithin(workspace, path) ? [] : path));
    const rules = inOrder([...view(confinement, taskFolder), ...each(ours, 'read')]);
    return seatbeltArguments({ rules, sockets, network, closedPorts, pipes: shared.find(({ pipes }) => pipes)?.path });
  },
  inside: ({ path }) => path,
  environment: (confinement, taskFolder, env) => ({
    ...env,
    ...linkedHomeVariables(confinement, taskFolder, env),
    TMPDIR: made(tmpFolder(confinement, taskFolder)),
    SSH_AUTH_SOCK: confinement.sshAgent,
  }),
  refusal: /Operation not permitted|EPERM/i,
};
