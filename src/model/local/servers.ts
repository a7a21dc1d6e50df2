/**
 * Runs one llama.cpp server for each local model in use. Like Temporal's server, each is detached and on record, so it
 * outlives the worker. If one has died, the next call that needs it starts it again.
 */

import { setTimeout as sleep } from 'node:timers/promises';
import { Agent, request } from 'undici';
import { freePorts } from '../../engine/ports.js';
import type { EngineRecords, ModelName, ModelRecord } from '../../engine/records.js';
import { loggedSince, logOf, logSize, spawnOnRecord } from '../../engine/spawn.js';
import { unlessAborted } from '../../os/abort.js';
import { fingerprint } from '../../os/hash.js';
import { isAlive, type ProcessId } from '../../os/process.js';
import { randomHex } from '../../os/random.js';
import type { LocalModel, Served } from '../../protocol/conversation.js';
import { DoggedError } from '../../protocol/errors.js';
import { oneLine } from '../../text/strings.js';

const START_MS = 15 * 60_000;

const nameOf = (local: LocalModel, window: number): ModelName => `model-${fingerprint(local, window)}`;

export class ModelServers {
  private readonly starting = new Map<ModelName, Promise<ModelRecord>>();
  private readonly uses = new Map<ModelName, { users: number; at: number }>();
  private readonly since = Date.now();

  constructor(private readonly records: EngineRecords) {}

  /** Serves the model while `work` runs. The server is asked for a context of `window` tokens, and may give less. */
  async use<Value>(
    local: LocalModel,
    window: number,
    work: (served: Served) => Promise<Value>,
    signal: AbortSignal,
  ): Promise<Value> {
    const name = nameOf(local, window);
    const use = this.uses.get(name) ?? { users: 0, at: 0 };
    this.uses.set(name, use);
    use.users++;
    try {
      // If the signal aborts this wait, the server goes on loading for whoever needs it next.
      const server = await unlessAborted(signal, () => this.ready(name, local, window));
      const baseUrl = `http://127.0.0.1:${server.port}/v1`;
      return await work({ baseUrl, apiKey: server.apiKey, window: server.window ?? window });
    } finally {
      use.users--;
      use.at = Date.now();
    }
  }

  /**
   * A process other than the worker calls this. It uses the worker's server if that is up, or starts one for this call.
   */
  async borrow<Value>(
    local: LocalModel,
    window: number,
    work: (served: Served) => Promise<Value>,
    signal: AbortSignal,
  ): Promise<Value> {
    if (isAlive(this.records.read(nameOf(local, window)))) return this.use(local, window, work, signal);
    const own = { ...local, source: `${process.pid}` };
    return this.use(own, window, work, signal).finally(() => this.records.stopModel(nameOf(own, window)));
  }

  /** Stops the servers that have been idle for `idleMs`. Each holds gigabytes, which a sleeping task does not need. */
  async stopIdle(idleMs: number): Promise<void> {
    for (const name of this.records.models()) {
      const { users, at } = this.uses.get(name) ?? {
        users: 0,
        at: Math.max(this.since, this.records.read(name)?.at ?? 0),
      };
      if (users === 0 && Date.now() - at > idleMs) await this.records.stopModel(name);
    }
  }

  private ready(name: ModelName, local: LocalModel, window: number): Promise<ModelRecord> {
    const starting =
      this.starting.get(name) ?? this.start(name, local, window).finally(() => this.starting.delete(name));
    this.starting.set(name, starting);
    return starting;
  }

  private async start(name: ModelName, local: LocalModel, wanted: number): Promise<ModelRecord> {
    const { records } = this;
    const logFrom = logSize(records.home, 'model');
    const last = records.read(name);
    const server = last && isAlive(last) ? last : await this.launch(name, local, wanted, last?.port ?? 0);
    if (server.window) return server;
    for (const deadline = Date.now() + START_MS; isAlive(server) && Date.now() < deadline; await sleep(100)) {
      const window = await windowOf(server);
      if (!window) continue;
      records.write(name, { ...server, window });
      return { ...server, window };
    }
    await records.stopModel(name);
    const lines = loggedSince(records.home, 'model', logFrom).split('\n');
    const cause = oneLine(lines.find((line) => /error|failed|invalid/i.test(line)) ?? lines.at(-1) ?? '', 400);
    throw new DoggedError(
      `llama.cpp's server did not start with ${local.file}: ${cause || 'It said nothing.'}\nSee ${logOf(records.home, 'model')}`,
    );
  }

  private async launch(name: ModelName, local: LocalModel, window: number, lastPort: number): Promise<ModelRecord> {
    const { program = 'llama-server', file = local.source, args } = local;
    const [port = 0] = await freePorts([lastPort]);
    // The server needs a key, because anything on this machine can reach the port, even a sandboxed command.
    const apiKey = randomHex(16);
    // One slot has the whole window, and keeps the last prompt, so that a turn pays only for what is new.
    const model = ['--model', file, '--jinja', '--ctx-size', `${window}`, '--parallel', '1'];
    const command = [program, ...model, ...args, '--host', '127.0.0.1', '--port', `${port}`];
    const details = { port, apiKey, at: Date.now() };
    const record = (id: ProcessId): void => this.records.write(name, { ...id, ...details });
    const started = await spawnOnRecord(this.records.home, 'model', command, record, {
      env: { LLAMA_API_KEY: apiKey },
    });
    return { ...started, ...details };
  }
}

/** Returns the server's context window, or nothing until the model has loaded. */
async function windowOf({ port, apiKey }: ModelRecord): Promise<number | undefined> {
  const dispatcher = new Agent();
  try {
    const headers = { authorization: `Bearer ${apiKey}` };
    const { body } = await request(`http://127.0.0.1:${port}/props`, {
      headers,
      dispatcher,
      signal: AbortSignal.timeout(10_000),
    });
    const props = (await body.json()) as { default_generation_settings?: { n_ctx?: number } };
    return props.default_generation_settings?.n_ctx;
  } catch {
    return undefined;
  } finally {
    await dispatcher.destroy();
  }
}
