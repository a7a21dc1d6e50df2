/** A network namespace that has only loopback. This process stays outside it, and serves on sockets that were opened inside. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { Server } from 'node:net';

/** It ends with its channel, so it cannot outlive this process. */
const HOLDER = `
  process.send({ pid: process.pid, interfaces: Object.keys(os.networkInterfaces()) });
  process.on('message', () => {
    const server = net.createServer().listen(0, '127.0.0.1', () => process.send('', server, () => server.close()));
  });`;

export async function loopbackOnly() {
  const args = ['--dev-bind', '/', '/', '--unshare-net', process.execPath, '-e', HOLDER];
  const holder = spawn(process.env.DOGGED_BWRAP_BIN as string, args, {
    env: {},
    stdio: ['ignore', 'ignore', 'inherit', 'ipc'],
  });
  const ended = once(holder, 'exit');
  const failed = ended.then(() => Promise.reject(new Error('The network namespace has ended.')));
  const nextMessage = () => Promise.race([once(holder, 'message'), failed]);
  const [{ pid, interfaces }] = await nextMessage();
  if (interfaces.join() !== 'lo') throw new Error(`The namespace has more than loopback: ${interfaces}`);

  // For anyone but root, bubblewrap has made a user namespace too.
  const asUser = process.getuid?.() === 0 ? [] : ['--user', '--preserve-credentials'];
  let latest: Promise<unknown> = Promise.resolve();
  return {
    /** The start of a command line that runs inside. */
    enter: ['nsenter', `--target=${pid}`, '--net', ...asUser],
    /** Answers carry no name, so one is asked for at a time. */
    listener() {
      latest = latest.then(async () => {
        holder.send('');
        return (await nextMessage())[1];
      });
      return latest as Promise<Server>;
    },
    async close() {
      holder.disconnect();
      await ended;
    },
  };
}

export type Namespace = Awaited<ReturnType<typeof loopbackOnly>>;
