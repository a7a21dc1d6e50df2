/** Lists the TCP ports that are open in this process's network, on Linux. */
import { readFileSync } from 'node:fs';
import { unlessMissing } from '../../os/files.js';
import { fingerprint } from '../../os/hash.js';

/** The kernel writes an address as little-endian words. These are 127.0.0.1, ::1, the first as IPv6, and "any". */
const ON_LOOPBACK = /^(0100007F|0{24}01000000|0{16}FFFF00000100007F|0+)$/;
const FAMILY_PREFIX = '127.78';

interface Listeners {
  /** These ports can be reached on the loopback, and are not a task's. */
  loopback: number[];
  /** Gives the ports that a family of tasks has published. */
  ofFamily(family: string): number[];
}

/**
 * A family publishes each port at this address too. That lets its other sandboxes find the port, and tells everyone else's
 * that it is no service of the person's.
 */
export function addressOfFamily(family: string): string {
  const hash = fingerprint(family);
  return `${FAMILY_PREFIX}.${hash % 256}.${1 + ((hash >>> 8) % 254)}`;
}

export function listeners(): Listeners {
  const tables = ['tcp', 'tcp6'].map((name) => unlessMissing(() => readFileSync(`/proc/net/${name}`, 'latin1')) ?? '');
  const all = [...tables.join('').matchAll(/^ *\d+: (\w+):(\w+) \w+:\w+ 0A /gm)].map(([, hex = '', port = '']) => ({
    isOnLoopback: ON_LOOPBACK.test(hex),
    address: Buffer.from(hex, 'hex').reverse().join('.'),
    port: Number.parseInt(port, 16),
  }));
  const portsOf = (wanted: (listener: (typeof all)[number]) => boolean): number[] => [
    ...new Set(all.filter(wanted).map(({ port }) => port)),
  ];
  const ofTasks = portsOf(({ address }) => address.startsWith(`${FAMILY_PREFIX}.`));
  return {
    loopback: portsOf(({ isOnLoopback, port }) => isOnLoopback && !ofTasks.includes(port)),
    ofFamily: (family) => portsOf(({ address }) => address === addressOfFamily(family)),
  };
}
