/** Makes one model call through an agent. It starts the session's host if need be, and sends it the conversation. */
import { spawn } from 'node:child_process';
import { mkdirSync, statSync } from 'node:fs';
import type { Socket } from 'node:net';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { setTimeout as sleep } from 'node:timers/promises';
import { inPackage } from '../../os/package.js';
import { randomHex } from '../../os/random.js';
import { connectTo } from '../../os/socket.js';
import type { AgentEndpoint, Usage } from '../../protocol/conversation.js';
import { asFields, asString, parseJson } from '../../text/json.js';
import { findListing, listPrice } from '../catalogue.js';
import type { ModelOutcome, ModelRequest } from '../types.js';
import { forgetSession, hostOf, laneFolder, SOCKET, stopHost } from './hosts.js';
import { AGENTS } from './index.js';
import type { Asked, Outcome } from './session.js';

const HOST = inPackage('dist/model/agents/host-main.cjs');
const START_MS = 30_000;
const LOOK_AGAIN_MS = 10;

/** Gives nothing if the host died as it started. */
async function reach(folder: string, signal: AbortSignal): Promise<Socket | undefined> {
  // Only its own build speaks to a host. The session of an older one is resumed.
  const build = `${statSync(HOST).mtimeMs}`;
  const connected = (): Promise<Socket | undefined> => connectTo(join(folder, SOCKET)).catch(() => undefined);
  const open = hostOf(folder)?.build === build && (await connected());
  if (open) return open;
  await stopHost(folder);
  mkdirSync(folder, { recursive: true, mode: 0o700 });
  const child = spawn(process.execPath, [HOST, folder, build], { detached: true, stdio: 'ignore', env: {} });
  let isGone = false;
  for (const event of ['error', 'exit']) child.once(event, () => (isGone = true));
  child.unref();
  // An abort waits until the host has its lock, since only then can it be stopped.
  for (const deadline = Date.now() + START_MS; !isGone && Date.now() < deadline; await sleep(LOOK_AGAIN_MS)) {
    const socket = await connected();
    if (socket) return socket;
  }
  signal.throwIfAborted();
  return undefined;
}

/** Gives nothing if the host died before it had answered. */
async function exchange(folder: string, asked: Asked, request: ModelRequest): Promise<Outcome | undefined> {
  const { signal, onText, onReasoning } = request;
  const socket = await reach(folder, signal);
  if (!socket) return undefined;
  const hangUp = (): unknown => socket.destroy();
  let outcome: Outcome | undefined;
  socket.on('error', () => {}).write(`${JSON.stringify(asked)}\n`);
  const lines = createInterface({ input: socket }).on('error', () => {});
  lines.on('line', (line) => {
    const told = asFields(parseJson(line));
    if (told.text) onText?.(asString(told.text));
    if (told.reasoning) onReasoning?.(asString(told.reasoning));
    if (told.outcome) outcome = told.outcome as Outcome;
  });
  signal.addEventListener('abort', hangUp);
  if (signal.aborted) hangUp();
  await new Promise((resolve) => socket.once('close', resolve));
  signal.removeEventListener('abort', hangUp);
  signal.throwIfAborted();
  return outcome;
}

/** The agent may choose its own model, so the price is that of the one which it names. */
async function withCost(usage: Usage, endpoint: AgentEndpoint, model: string | undefined): Promise<Usage> {
  const listed = model ? await findListing({ ...endpoint, model }) : undefined;
  return listed ? { ...usage, cost: await listPrice(usage, listed) } : usage;
}

export async function askAgent(request: ModelRequest, endpoint: AgentEndpoint): Promise<ModelOutcome> {
  const { quirks, system, tools, messages, promptTokens, session } = request;
  if (!session) throw new Error('A call to an agent needs a folder for its session.');
  const isBrief = session.lane === undefined;
  const folder = laneFolder(session.folder, session.lane ?? `brief-${randomHex(4)}`);
  const asked = { endpoint, system, tools, messages, promptTokens, images: join(session.folder, 'images'), isBrief };
  let outcome: Outcome | undefined;
  try {
    outcome = await exchange(folder, asked, request);
  } finally {
    // A failure may be followed by a wait of hours, and an abort by the task's ending.
    if (isBrief) await forgetSession(folder);
    else if (!outcome || 'failure' in outcome) await stopHost(folder);
  }
  if (!outcome) {
    const message = `The process that held ${AGENTS[endpoint.agent.name].title} ended before it had replied.`;
    return { quirks, warnings: [], failure: { kind: 'retry', message } };
  }
  const { model, ...rest } = outcome;
  return { ...rest, quirks, ...(rest.usage && { usage: await withCost(rest.usage, endpoint, model) }) };
}
