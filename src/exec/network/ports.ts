/**
 * Joins a sandbox's loopback to the machine's, port by port. A service that the person named appears inside, and a server
 * of the task's appears outside. A named port on which the person has nothing stays free, for the task's own server.
 */
import { once } from 'node:events';
import fs from 'node:fs';
import { connect, createServer, type Server, type Socket } from 'node:net';
import { join } from 'node:path';
import { listFolder } from '../../os/files.js';
import { entriesFor, isListed, LOOPBACK } from '../../text/hosts.js';
import type { Gate } from './gate.js';
import { addressOfFamily, listeners } from './listeners.js';
import type { RunnerLink } from './runner-link.js';
import { connected, forward } from './sockets.js';

const MOST_PUBLISHED = 50;
const WATCH_MS = 500;

/** This folder has a file for each port that a family has published. One that a crash left only costs a look. */
const marksOf = (family: string): string => join(family, 'ports');

type Open = Map<number, Server[]>;

/** Opens the wanted ports that are not open yet, and closes the others. Connections that are under way go on. */
async function keepOpen(open: Open, wanted: number[], listen: (port: number) => Promise<Server[]>): Promise<void> {
  for (const [port, servers] of open) {
    if (wanted.includes(port)) continue;
    for (const server of servers.toReversed()) server.close();
    open.delete(port);
  }
  for (const port of wanted.filter((each) => !open.has(each))) {
    const servers = await listen(port);
    if (servers.length > 0) open.set(port, servers);
  }
}

export class Ports {
  private readonly broughtIn: Open = new Map();
  private readonly published: Open = new Map();
  private syncing: Promise<void> = Promise.resolve();
  private lookedAt = Date.now();
  private isClosed = false;

  constructor(
    private readonly link: RunnerLink,
    private readonly gate: Gate,
    private readonly proxyPort: number,
  ) {}

  /** The kernel's tables take milliseconds to read, so a command waits for them only if it may depend on them. */
  async beforeCommand(): Promise<void> {
    const { family, named } = this.gate.access;
    const namesPorts = entriesFor(named, LOOPBACK).length > 0;
    const familyServes = family && listFolder(marksOf(family)).some((port) => !this.published.has(Number(port)));
    if (namesPorts || familyServes || this.broughtIn.size > 0) await this.sync();
  }

  /** This is called many times a second. A task that waits for its model costs nothing here. */
  watch(hasProcesses: boolean): void {
    const isDue = Date.now() - this.lookedAt > WATCH_MS;
    if (isDue && (hasProcesses || this.published.size > 0)) void this.sync();
  }

  close(): Promise<void> {
    this.isClosed = true;
    return this.sync();
  }

  private sync(): Promise<void> {
    this.lookedAt = Date.now();
    this.syncing = this.syncing.then(() => this.syncNow()).catch(() => {});
    return this.syncing;
  }

  private async syncNow(): Promise<void> {
    const { family, named } = this.gate.access;
    const namesPorts = entriesFor(named, LOOPBACK).length > 0;
    if (this.isClosed || !(family || namesPorts)) {
      for (const open of [this.published, this.broughtIn]) await keepOpen(open, [], async () => []);
      return;
    }
    const inside = family ? await this.link.ports() : [];
    const own = inside.filter((port) => port !== this.proxyPort && !this.broughtIn.has(port)).slice(0, MOST_PUBLISHED);
    const outside = listeners();
    const free = own.filter((port) => !outside.loopback.includes(port));
    const services = outside.loopback.filter((port) => isListed(named, { name: LOOPBACK, port }));
    const ofFamily = (family ? outside.ofFamily(family) : []).filter((port) => !this.published.has(port));
    await keepOpen(this.published, free, (port) => this.publish(port, family ?? ''));
    await keepOpen(this.broughtIn, [...services, ...ofFamily], (port) =>
      this.bringIn(port, ofFamily.includes(port) ? family : undefined),
    );
  }

  private async bringIn(port: number, family: string | undefined): Promise<Server[]> {
    const open = async (): Promise<Socket> =>
      family
        ? connected(connect(port, addressOfFamily(family)))
        : (await this.gate.open({ name: LOOPBACK, port })).socket;
    const listen = (host: string): Promise<Server | undefined> =>
      this.link.listen(host, port, (client) => forward(client, open()));
    const first = await listen('127.0.0.1');
    const second = first && (await listen('::1'));
    return [first, second].filter((server) => !!server);
  }

  /** The family's address comes first, so that the port is never taken for one of the person's. */
  private async publish(port: number, family: string): Promise<Server[]> {
    const servers: Server[] = [];
    try {
      for (const host of [addressOfFamily(family), '127.0.0.1']) {
        const server = createServer((client) => forward(client, this.link.connect(port))).listen(port, host);
        await once(server, 'listening');
        servers.push(server.on('error', () => {}));
      }
      const mark = join(marksOf(family), `${port}`);
      if (!fs.existsSync(marksOf(family))) fs.mkdirSync(marksOf(family));
      fs.writeFileSync(mark, '');
      servers[0]?.once('close', () => fs.rm(mark, () => {}));
      return servers;
    } catch {
      for (const server of servers) server.close();
      return [];
    }
  }
}
