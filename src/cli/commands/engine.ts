/** These commands start and stop the engine, and open its UI. */

import { spawn } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { clusterFrom } from '../../config/cluster.js';
import { DoggedError } from '../../protocol/errors.js';
import { connect } from '../connect.js';
import { isTerminal, json, print, tell } from '../output.js';

const UI_CONNECT_MS = 5000;

export async function up(flags: { json?: boolean }): Promise<number> {
  const info = await connect().up();
  const lines = [
    `Temporal  ${info.address}${info.serverPid ? ` (pid ${info.serverPid})` : ''}`,
    ...(info.ui ? [`UI        ${info.ui}`] : []),
    `Worker    pid ${info.workerPid}, queue ${info.taskQueue}`,
  ];
  await print(flags.json ? json(info) : lines.join('\n'));
  return 0;
}

export async function down(): Promise<number> {
  const dogged = connect();
  tell((await dogged.down()) ? 'The engine is stopped.' : 'The engine was not running.');
  if ((await dogged.tend()) === 'stopped')
    tell('Open tasks, and their running commands, are kept. They go on after: dogged up');
  return 0;
}

/** The UI of a server that has just started takes about a second to connect to it, and shows an error until then. */
async function untilConnected(apiUrl: string): Promise<void> {
  const signal = AbortSignal.timeout(UI_CONNECT_MS);
  const isUnavailable = (): Promise<boolean> =>
    fetch(apiUrl, { signal }).then(
      ({ status }) => status === 503,
      () => false,
    );
  while (await isUnavailable()) await sleep(50);
}

export async function ui(id: string | undefined): Promise<number> {
  const dogged = connect();
  const task = id === undefined ? undefined : await dogged.find(id);
  // An external Temporal's UI needs no engine on this machine.
  const engine = clusterFrom(process.env) ?? (await dogged.up());
  const { ui: home, address } = engine;
  const url = task?.uiUrl ?? home;
  if (!url) throw new DoggedError(`dogged does not know the UI of the Temporal at ${address}. Set DOGGED_UI_URL.`);
  if ('serverPid' in engine && engine.serverPid) await untilConnected(`${home}/api/v1/namespaces/default`);
  await print(url);
  const { DISPLAY, WAYLAND_DISPLAY } = process.env;
  const opener = process.platform === 'darwin' ? 'open' : (DISPLAY || WAYLAND_DISPLAY) && 'xdg-open';
  if (opener && isTerminal(process.stdout))
    spawn(opener, [url], { detached: true, stdio: 'ignore' }).on('error', () => {});
  return 0;
}
