/** The variables and files that lead a sandbox's programs to its proxy and its resolver. */
import fs from 'node:fs';
import { hostname } from 'node:os';
import type { Env } from '../../config/paths.js';
import { unlessMissing } from '../../os/files.js';

/** The first look-up of a registry waits while the person's tool is asked about it. */
export const RESOLV_CONF = 'nameserver 127.0.0.1\noptions timeout:30 attempts:5\n';

/** Only the loopback's names are kept, so that every other one is looked up, and can be allowed. */
export function hostsFile(): string {
  const machines = unlessMissing(() => fs.readFileSync('/etc/hosts', 'utf8')) ?? '';
  const lines = machines.match(/^\s*(127\.[\d.]+|::1)\s[^#\n]*/gm) ?? [];
  return `${[...lines.map((line) => line.trim()), `127.0.0.1 localhost ${hostname()}`].join('\n')}\n`;
}

/** Lists the names that mean the sandbox's own loopback. */
export function ownNames(): string[] {
  const inFile = hostsFile().trim().split(/\s+/);
  return [...new Set(['localhost', '.localhost', '127.0.0.1', '0.0.0.0', '::1', ...inFile])];
}

/** This program joins its input and output to a tunnel, as ssh wants of a ProxyCommand. */
const TUNNEL = [
  'const [, port, path] = process.argv;',
  'http.request({ host: `127.0.0.1`, port, path, method: `CONNECT` }).end().on(`connect`, (answer, socket, head) => {',
  'if (answer.statusCode !== 200) process.exit(1);',
  'process.stdout.write(head); process.stdin.pipe(socket).pipe(process.stdout); });',
].join(' ');

export function proxyVariables(port: number, direct: string[]): Env {
  const url = `http://127.0.0.1:${port}`;
  const lower = { http_proxy: url, https_proxy: url, all_proxy: undefined, no_proxy: direct.join(',') };
  return { ...lower, ...Object.fromEntries(Object.entries(lower).map(([name, value]) => [name.toUpperCase(), value])) };
}

/** Where a sandbox can have no resolver, the commonest programs that ignore proxy variables are told in their own ways. */
export function variablesWithoutNames(port: number, env: Env): Env {
  const java = [
    ...['http', 'https'].flatMap((scheme) => [`-D${scheme}.proxyHost=127.0.0.1`, `-D${scheme}.proxyPort=${port}`]),
    '-Daether.connector.http.useSystemProperties=true',
    // Seatbelt does not know 127.0.0.1 as the loopback when a dual-stack socket writes it as an IPv6 address.
    '-Djava.net.preferIPv4Stack=true',
  ];
  return {
    JAVA_TOOL_OPTIONS: [env.JAVA_TOOL_OPTIONS ?? [], java].flat().join(' '),
    NODE_USE_ENV_PROXY: '1',
    DOGGED_NODE: process.execPath,
    DOGGED_TUNNEL: TUNNEL,
    GIT_SSH_COMMAND: `${env.GIT_SSH_COMMAND ?? 'ssh'} -o 'ProxyCommand="$DOGGED_NODE" -e "$DOGGED_TUNNEL" ${port} %h:%p'`,
  };
}
