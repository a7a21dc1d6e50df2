/**
 * Serves the programs that ignore proxy variables, such as Java, ssh, Node's fetch and database clients. Each allowed name
 * gets an address of its own on the sandbox's loopback, and a connection to that address is passed on to the host.
 */
import type { Socket as Datagrams } from 'node:dgram';
import type { Server } from 'node:net';
import { LOOPBACK, parseHost } from '../../text/hosts.js';
import { isAddress, withoutBrackets } from './addresses.js';
import { answerTo } from './dns.js';
import type { Gate } from './gate.js';
import type { RunnerLink } from './runner-link.js';
import { forward } from './sockets.js';

export const STAND_IN_PREFIX = '127.77';
/** Nothing says which port a program will use, so these are opened besides those that are listed. */
const USUAL_PORTS = [22, 80, 443];
const MOST_NAMES = 2000;

export class Names {
  private readonly standIns = new Map<string, string>();
  private readonly servers = new Map<string, Promise<Server | undefined>>();

  constructor(
    private readonly link: RunnerLink,
    private readonly gate: Gate,
    private readonly resolver: Datagrams,
  ) {
    resolver.on('message', (packet, { port, address }) => {
      answerTo(packet, (name) => this.addressOf(name))
        .then((answer) => resolver.send(answer, port, address))
        .catch(() => {});
    });
  }

  /** No look-up comes before a connection to an address, so each one that is named is served from the start. */
  async beforeCommand(): Promise<void> {
    const names = this.gate.access.named.flatMap((entry) => parseHost(entry)?.name ?? []);
    for (const name of new Set(names.filter(isAddress))) await this.serve(name, withoutBrackets(name), []);
  }

  close(): void {
    this.resolver.close();
    for (const server of this.servers.values()) void server.then((open) => open?.close());
  }

  private async addressOf(asked: string): Promise<string | undefined> {
    const name = /^[\w.-]+$/.test(asked) ? parseHost(asked)?.name : undefined;
    if (name === LOOPBACK) return '127.0.0.1';
    if (!name || (await this.gate.admit({ name }).catch(() => false)) === false) return undefined;
    const count = this.standIns.size;
    if (!this.standIns.has(name) && count < MOST_NAMES)
      this.standIns.set(name, `${STAND_IN_PREFIX}.${Math.floor(count / 250)}.${1 + (count % 250)}`);
    const address = this.standIns.get(name);
    if (address) await this.serve(name, address, USUAL_PORTS);
    return address;
  }

  private async serve(name: string, address: string, usual: number[]): Promise<void> {
    const listen = (port: number): Promise<Server | undefined> =>
      this.link.listen(address, port, (client) => {
        const opening = this.gate.open({ name, port }).then(({ socket }) => socket);
        forward(client, opening);
      });
    for (const port of [...usual, ...this.gate.portsOf(name)]) {
      const key = `${address} ${port}`;
      const server = this.servers.get(key) ?? listen(port);
      this.servers.set(key, server);
      // A port that the task's own server holds is tried again at the next look-up.
      if (!(await server)) this.servers.delete(key);
    }
  }
}
