import { spawn } from 'node:child_process';
import { clusterFrom } from '../../config/cluster.js';
import { DoggedError } from '../../protocol/errors.js';
import { connect } from '../connect.js';
import { isTerminal, print } from '../output.js';

export async function ui(id: string | undefined): Promise<number> {
  const dogged = connect();
  const task = id === undefined ? undefined : await dogged.find(id);
  // Somebody else's Temporal needs no engine here to be looked at.
  const { ui: home, address } = clusterFrom(process.env) ?? (await dogged.up());
  const url = task?.uiUrl ?? home;
  if (!url) throw new DoggedError(`dogged does not know the UI of the Temporal at ${address}. Set DOGGED_UI_URL.`);
  await print(url);
  const { DISPLAY, WAYLAND_DISPLAY } = process.env;
  const opener = process.platform === 'darwin' ? 'open' : (DISPLAY || WAYLAND_DISPLAY) && 'xdg-open';
  if (opener && isTerminal(process.stdout))
    spawn(opener, [url], { detached: true, stdio: 'ignore' }).on('error', () => {});
  return 0;
}
