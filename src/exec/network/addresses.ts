/** Tells the addresses of this machine and of private networks from public ones. */
import { BlockList, isIP } from 'node:net';
import { networkInterfaces } from 'node:os';

/** These include the link-local addresses, at which clouds hand out logins, and the prefixes that wrap an IPv4 address. */
const PRIVATE =
  `0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 168.63.129.16/32 169.254.0.0/16 172.16.0.0/12 192.0.0.0/24
  192.168.0.0/16 224.0.0.0/3 ::/96 64:ff9b:1::/48 2002::/16 fc00::/7 fe80::/9 ff00::/8`.split(/\s+/);
/** A network that has only IPv6 reaches each IPv4 address under this prefix. */
const NAT64 = '64:ff9b::';

const familyOf = (address: string): 'ipv4' | 'ipv6' => (isIP(address) === 6 ? 'ipv6' : 'ipv4');

export const withoutBrackets = (name: string): string => name.replace(/^\[|\]$/g, '');
export const asName = (address: string): string => (isIP(address) === 6 ? `[${address}]` : address);
export const isAddress = (name: string): boolean => isIP(withoutBrackets(name)) !== 0;

export function isPrivate(address: string): boolean {
  const list = new BlockList();
  for (const [start = '', bits] of PRIVATE.map((range) => range.split('/'))) {
    list.addSubnet(start, Number(bits), familyOf(start));
    if (isIP(start) === 4) list.addSubnet(NAT64 + start, 96 + Number(bits), 'ipv6');
  }
  for (const own of Object.values(networkInterfaces()).flat())
    if (own) list.addAddress(own.address, familyOf(own.address));
  return list.check(address, familyOf(address));
}
