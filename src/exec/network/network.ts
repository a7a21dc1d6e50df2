/**
 * The network of one sandbox, which has only a loopback. Its programs get out through a proxy, through names that stand in
 * for hosts, or through ports that are joined to the machine's. All three ask the one gate, and all three live in the
 * supervisor, so a download outlasts the worker.
 */
import type { ChildProcess } from 'node:child_process';
import type { AddressInfo, Server } from 'node:net';
import type { Env } from '../../config/paths.js';
import { LOOPBACK, written } from '../../text/hosts.js';
import type { Gate, Target } from './gate.js';
import { Names } from './names.js';
import { Ports } from './ports.js';
import { createProxy } from './proxy.js';
import { RunnerLink } from './runner-link.js';
import { ownNames, proxyVariables, variablesWithoutNames } from './variables.js';

export interface Layout {
  /** The sandbox has a loopback of its own, and not the machine's. */
  hasOwnLoopback: boolean;
  /** Its programs look names up at its own resolver. */
  hasResolver: boolean;
}

export class Network {
  private readonly direct = ownNames();

  private constructor(
    private readonly proxy: Server,
    private readonly proxyPort: number,
    private readonly names: Names | undefined,
    readonly ports: Ports | undefined,
  ) {}

  /** Gives undefined if the sandbox cannot have that layout. */
  static async open(
    runner: ChildProcess,
    gate: Gate,
    { hasOwnLoopback, hasResolver }: Layout,
  ): Promise<Network | undefined> {
    const link = new RunnerLink(runner);
    // A program that sends even `localhost` to the proxy means its own.
    const toOwnLoopback = (target: Target): ReturnType<Gate['open']> =>
      link.connect(target.port).then(
        (socket) => ({ socket }),
        () => Promise.reject(gate.refuse({ host: written(target) })),
      );
    const server = createProxy((target, isPlainHttp) =>
      target.name === LOOPBACK ? toOwnLoopback(target) : gate.open(target, isPlainHttp),
    );
    const [proxy, resolver] = await Promise.all([
      link.listen('127.0.0.1', 0, (client) =>
        server.emit('connection', Object.assign(client, { allowHalfOpen: true })),
      ),
      hasResolver ? link.resolver() : undefined,
    ]);
    if (!proxy || (hasResolver && !resolver)) {
      proxy?.close();
      resolver?.close();
      return undefined;
    }
    const { port } = proxy.address() as AddressInfo;
    const ports = hasOwnLoopback ? new Ports(link, gate, port) : undefined;
    return new Network(proxy, port, resolver && new Names(link, gate, resolver), ports);
  }

  /** Brings the network up to date with the gate's list, and gives the command's environment. */
  async beforeCommand(env: Env): Promise<Env> {
    await Promise.all([this.names?.beforeCommand(), this.ports?.beforeCommand()]);
    const { proxyPort, direct, names } = this;
    return { ...env, ...proxyVariables(proxyPort, direct), ...(!names && variablesWithoutNames(proxyPort, env)) };
  }

  async close(): Promise<void> {
    this.proxy.close();
    this.names?.close();
    await this.ports?.close();
  }
}
