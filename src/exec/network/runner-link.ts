/** The supervisor's end of `inside.ts`. A command can tamper with the runner, so no answer is taken on trust. */
import type { ChildProcess } from 'node:child_process';
import { Socket as Datagrams } from 'node:dgram';
import { Server, Socket } from 'node:net';
import type { Granted, Wish } from './inside.js';

type Answer = { ports?: unknown; handle?: unknown };

export class RunnerLink {
  private readonly pending = new Map<number, (answer: Answer) => void>();
  private lastId = 0;

  constructor(private readonly runner: ChildProcess) {
    runner.on('message', (granted: Granted | null, handle) => {
      handle?.on('error', () => {});
      this.pending.get(granted?.id ?? 0)?.({ ports: granted?.ports, handle });
    });
    runner.once('disconnect', () => {
      for (const answer of this.pending.values()) answer({});
    });
  }

  /** Gives undefined if the port is taken, or may not be used. */
  async listen(host: string, port: number, onClient: (client: Socket) => void): Promise<Server | undefined> {
    const { handle } = await this.ask({ type: 'listen', host, port });
    return handle instanceof Server ? handle.on('connection', onClient) : undefined;
  }

  async resolver(): Promise<Datagrams | undefined> {
    const { handle } = await this.ask({ type: 'resolver' });
    return handle instanceof Datagrams ? handle : undefined;
  }

  async connect(port: number): Promise<Socket> {
    const { handle } = await this.ask({ type: 'connect', port });
    if (handle instanceof Socket) return handle;
    throw new Error(`nothing listens on port ${port}`);
  }

  async ports(): Promise<number[]> {
    const { ports } = await this.ask({ type: 'ports' });
    return Array.isArray(ports) ? ports.filter((port) => Number.isInteger(port) && port > 0 && port < 65_536) : [];
  }

  private ask(wish: Wish): Promise<Answer> {
    const id = ++this.lastId;
    return new Promise<Answer>((resolve) => {
      this.pending.set(id, resolve);
      this.runner.send({ ...wish, id }, (error) => error && resolve({}));
    }).finally(() => this.pending.delete(id));
  }
}
