import { spawn } from 'node:child_process';
import { DoggedError } from '../../protocol/errors.js';
import { connect } from '../connect.js';
import { isTerminal, print } from '../output.js';

export async function ui(id: string | undefined): Promise<number> {
  const dogged = connect();
  const task = id === undefined ? undefined : dogged.task(id);
  const { ui: home, address } = await dogged.up();
  const url = task?.uiUrl ?? home;
  if (!url)
    throw new DoggedError(
      `dogged does not know the UI of the Temporal at ${address}. Set DOGGED_UI_URL, then run: dogged down`,
    );
  await print(url);
  const { DISPLAY, WAYLAND_DISPLAY } = process.env;
  const opener = process.platform === 'darwin' ? 'open' : (DISPLAY || WAYLAND_DISPLAY) && 'xdg-open';
  if (opener && isTerminal(process.stdout))
    spawn(opener, [url], { detached: true, stdio: 'ignore' }).on('error', () => {});
  return 0;
}
