/**
 * Seatbelt is macOS's sandbox.
 * It can refuse a path but cannot show another in its place, so /tmp and the loopback are the machine's.
 */
import { execFile } from 'node:child_process';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { removeTree } from '../../os/files.js';
import { isWithin, realOrFuture } from '../../os/paths.js';
import type { Confinement } from '../../protocol/sandbox.js';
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
  '(allow sysctl-read user-preference-read iokit-get-properties ipc-posix-sem ipc-posix-shm pseudo-tty system-socket)',
  services(SERVICES),
  '(allow file-read*)',
  '(allow file-write-data file-ioctl (regex #"^/dev/(null|zero|ptmx|ttys[0-9]+|dtracehelper|fd/[0-9]+)$"))',
];
const ONLINE = [
  '(allow network-bind network-inbound (local ip "*:*"))',
  '(allow network-outbound (remote ip "*:*") (literal "/private/var/run/mDNSResponder"))',
  services(NETWORK_SERVICES),
];
const OFFLINE = [
  '(allow network-bind network-inbound (local ip "localhost:*"))',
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
  network: boolean;
  pipes?: string | undefined;
}

/** Of two rules that match, the later wins. Paths are passed as parameters, so that none is read as part of the profile. */
export function seatbeltArguments({ rules, sockets, network, pipes }: Profile): string[] {
  const paths: string[] = [];
  const named = (path: string): string =>
    `(param "P${paths.includes(path) ? paths.indexOf(path) : paths.push(path) - 1}")`;
  // The folders above a protected path cannot be renamed, since that would move the path out from under its rule.
  const above = (path: string): string[] =>
    ruleFor(rules, dirname(path))?.access === 'write' && path !== '/' ? [dirname(path), ...above(dirname(path))] : [];
  const pinned = new Set(rules.flatMap(({ path, access }) => (access === 'write' ? [] : above(path))));
  const profile = [
    ...ALWAYS,
    ...(network ? ONLINE : OFFLINE),
    ...sockets.map((path) => `(allow network-bind network-inbound network-outbound (subpath ${named(path)}))`),
    ...rules.flatMap(({ path, access }) => BY_ACCESS[access].map((rule) => `(${rule} (subpath ${named(path)}))`)),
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

function view(confinement: Confinement, taskFolder: string): Rule[] {
  const rules = [
    ...each([realOrFuture('/tmp'), realOrFuture(tmpdir())], 'write'),
    ...each([confinement.userHome], 'read'),
    ...rulesOf(confinement),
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
      network: true,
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
  start(confinement, taskFolder, shared) {
    const { workspace, allowRead, allowWrite, sshAgent, network } = confinement;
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
    return seatbeltArguments({ rules, sockets, network, pipes: shared.find(({ pipes }) => pipes)?.path });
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
