import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { mkdir } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { homedir } from 'node:os';
import { basename, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { execa } from 'execa';
import { ensureProgram } from '../../src/engine/programs.js';
import { DoggedError } from '../../src/protocol/errors.js';
import { ensureWeights } from './weights.js';

export interface LiveModel {
  /** For OPENAI_BASE_URL. */
  baseUrl: string;
  model: string;
  stop(): Promise<void>;
}

const HOST = '127.0.0.1';
const WINDOW = 8192;
const START_TIMEOUT_MS = 5 * 60_000;
const TEMPLATE = fileURLToPath(new URL('smollm3.jinja', import.meta.url));

/**
 * Serves a real model on loopback. DOGGED_LIVE_GGUF names another one, which runs with its own chat template.
 * The server obeys `tool_choice: 'required'`, but treats a choice that names a function as `'auto'`.
 */
export async function startLiveModel(): Promise<LiveModel> {
  const { env } = process;
  const cache = join(env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'dogged');
  const context = { cache, env, progress: (line: string) => void process.stderr.write(`${line}\n`) };

  const chosen = env.DOGGED_LIVE_GGUF;
  if (chosen && !existsSync(chosen)) {
    throw new DoggedError(`DOGGED_LIVE_GGUF is ${chosen}, which does not exist. Point it at a GGUF file, or unset it.`);
  }
  const program = await ensureProgram('llama-server', { ...context, configured: env.DOGGED_LLAMA_BIN });
  const gguf = chosen || (await ensureWeights(context));

  const model = basename(gguf, '.gguf');
  const port = await freePort();
  const args = [
    ['--model', gguf, '--alias', model, '--host', HOST, '--port', port, '--jinja'],
    // One slot has the whole window, and keeps the last prompt, so that a turn pays only for what is new.
    ['--ctx-size', WINDOW, '--parallel', 1],
    // Runs should repeat, and a small model that rambles should not fill the window.
    ['--temp', 0.2, '--seed', 1, '--n-predict', 1024],
    chosen ? [] : ['--chat-template-file', TEMPLATE],
  ];
  await mkdir(cache, { recursive: true });
  const log = join(cache, 'llama-server.log');
  const output = { file: log };
  const server = execa(program, args.flat().map(String), {
    stdio: ['ignore', output, output],
    buffer: false,
    reject: false,
  });
  const stop = async () => {
    server.kill();
    await server;
  };

  let exited = false;
  void server.then(() => {
    exited = true;
  });
  const deadline = Date.now() + START_TIMEOUT_MS;
  while (!(await isHealthy(port))) {
    if (exited || Date.now() > deadline) {
      const what = exited ? 'stopped while starting' : 'did not become ready in time';
      await stop();
      throw new DoggedError(`llama-server ${what}. See ${log}.`);
    }
    await sleep(200);
  }
  return { baseUrl: `http://${HOST}:${port}/v1`, model, stop };
}

async function isHealthy(port: number): Promise<boolean> {
  const response = await fetch(`http://${HOST}:${port}/health`, { signal: AbortSignal.timeout(5000) }).catch(() => {});
  return response?.ok === true;
}

async function freePort(): Promise<number> {
  const probe = createServer().listen(0, HOST);
  await once(probe, 'listening');
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), 'close');
  return port;
}
