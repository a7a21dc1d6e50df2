/** Decides whether a host may be reached, connects to it, and remembers what it decided. Every way out leads through here. */
import { lookup } from 'node:dns/promises';
import type { Socket } from 'node:net';
import { noteVisit } from '../../config/visits.js';
import type { Access, Refusal, Visits } from '../../protocol/network.js';
import { entriesFor, type Host, isListed, LOOPBACK, parseHost, written } from '../../text/hosts.js';
import { asName, isPrivate, withoutBrackets } from './addresses.js';
import { connectToLoopback } from './sockets.js';
import { connectDirectly, connectToProxy, proxyTo, tunnel } from './upstream.js';

const MOST_REMEMBERED = 1000;
const NOTHING: Access = { named: [], learned: [], asksTools: false, route: {} };

export type Target = Host & { port: number };

/** Gives the hosts of the person's package tools, once it has found `wanted` among them or has no tool left to ask. */
export type AskTools = (wanted: Host) => Promise<string[]>;

export class Refused extends Error {
  constructor({ host, address }: Refusal) {
    super(address ? `${host} has the private address ${address}, which is not allowed` : `${host} is not allowed`);
  }
}

/** The usual ports are left out of what a person reads. */
const shown = (host: Host): string => (host.port === 443 || host.port === 80 ? host.name : written(host));

export class Gate {
  access = NOTHING;
  onRefusal?: (refusal: Refusal) => void;
  /** These are the hosts that were let through, whether or not they answered. */
  readonly admitted = new Set<string>();
  private readonly noted = new Set<string>();
  private ofTools: string[] = [];
  private askTools: AskTools | undefined;

  obey(access: Access, askTools?: AskTools): void {
    this.access = access;
    this.askTools = askTools;
  }

  /** The person has taken the network away, from jobs that began with it too. */
  shut(): void {
    this.obey({ ...NOTHING, log: this.access.log });
  }

  private get allowed(): string[] {
    const { named, learned, asksTools } = this.access;
    return [...named, ...learned, ...(asksTools ? this.ofTools : [])];
  }

  /** The ports that are listed for a name. */
  portsOf(name: string): number[] {
    return entriesFor(this.allowed, name).flatMap(({ port }) => port ?? []);
  }

  /** Throws unless the host is on the list. No name is looked up before this, since a look-up can carry data out. */
  async admit(host: Host): Promise<void> {
    if (!isListed(this.allowed, host) && this.access.asksTools) this.ofTools = (await this.askTools?.(host)) ?? [];
    if (!isListed(this.allowed, host)) throw this.refuse({ host: shown(host) });
    if (host.port && this.admitted.size < MOST_REMEMBERED) this.admitted.add(written(host));
  }

  /**
   * With `isPlainHttp`, the socket may lead to the person's proxy instead, which is then given too.
   * Many proxies allow a tunnel only for HTTPS.
   */
  async open(target: Target, isPlainHttp = false): Promise<{ socket: Socket; proxy?: URL }> {
    await this.admit(target);
    const opened = await this.connect(target, isPlainHttp);
    this.note('reached', shown(target));
    return opened;
  }

  refuse(refusal: Refusal): Refused {
    this.note('refused', refusal.host);
    this.onRefusal?.(refusal);
    return new Refused(refusal);
  }

  private async connect(target: Target, isPlainHttp: boolean): Promise<{ socket: Socket; proxy?: URL }> {
    const { name, port } = target;
    const { named, route } = this.access;
    if (name === LOOPBACK && isListed(named, target)) return { socket: await connectToLoopback(port) };
    const proxy = proxyTo(written(target), isPlainHttp || port === 80 ? 'http' : 'https', route);
    // Behind a proxy, only the proxy may be able to look a name up.
    const found = await lookup(withoutBrackets(name), { all: true }).catch((error) =>
      proxy ? [] : Promise.reject(error),
    );
    const hostAt = (address: string): Host => ({ name: parseHost(asName(address))?.name ?? address, port });
    const usable = found.filter(({ address }) => !isPrivate(address) || isListed(named, hostAt(address)));
    const barred = found.find((each) => !usable.includes(each));
    if (barred && usable.length === 0)
      throw this.refuse({ host: shown(target), address: written(hostAt(barred.address)) });
    if (!proxy) return { socket: await connectDirectly(usable, port) };
    return isPlainHttp
      ? { socket: await connectToProxy(proxy, route), proxy }
      : { socket: await tunnel(proxy, written(target), route) };
  }

  private note(kind: keyof Visits, host: string): void {
    const { log } = this.access;
    if (!log || this.noted.has(kind + host)) return;
    if (this.noted.size < MOST_REMEMBERED) this.noted.add(kind + host);
    noteVisit(log, kind, host);
  }
}
