/**
 * `npm run test:live -- [API...]`: one real file task through `--local` on each API, with the worker killed on the way.
 * It is slow and its outcome varies, so it is not part of CI. DOGGED_LIVE_MODEL names another model, as `--local` would.
 */
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { cacheFolder } from '../../src/config/paths.js';
import { findPrograms } from '../support/global-setup.js';
import { eventually, kill, Machine } from '../support/machine.js';
import { ensureWeights } from './weights.js';

const GOAL =
  'The server must listen on port 8080. Change the port in settings.ini, and leave its other settings as they are.';
const BEFORE = '[server]\nhost = localhost\nport = 80\nworkers = 4\n';
const CHECK = 'grep -qx "port = 8080" settings.ini && grep -qx "workers = 4" settings.ini';
const TEMPLATE = fileURLToPath(new URL('smollm3.jinja', import.meta.url));
/** SmolLM3 can hardly tell its `<tool_call>` token from some hundreds of untrained ones, and writes those in its place. */
const CALL_BIAS = '128015+4';
const APIS = process.argv.length > 2 ? process.argv.slice(2) : ['chat', 'responses', 'messages'];

await findPrograms();
const { env } = process;
const cache = cacheFolder(env);
const model = env.DOGGED_LIVE_MODEL || (await ensureWeights({ cache, env, progress: console.error }));
// Runs should repeat. At a lower temperature a small model falls into loops, and one that rambles should not fill the window.
const args = ['--temp', 0.6, '--seed', 1, '--n-predict', 150];
// The real environment, which may say how to reach conda-forge and Hugging Face, with a home of its own.
const machine = new Machine({ XDG_CACHE_HOME: dirname(cache), OPENAI_API_KEY: undefined });
const inherited = Object.entries(env).filter(([name]) => !/^(OPENAI_|ANTHROPIC_|TEMPORAL_|XDG_CONFIG_HOME)/.test(name));
Object.assign(machine.env, { ...Object.fromEntries(inherited), ...machine.env });
try {
  const forSmolLm = env.DOGGED_LIVE_MODEL ? [] : ['--chat-template-file', TEMPLATE, '--logit-bias', CALL_BIAS];
  machine.config('config.yaml', JSON.stringify({ local_args: [...args, ...forSmolLm] }));
  for (const api of APIS) {
    const task = await machine.task([], { 'settings.ini': BEFORE });
    task.goal = GOAL;
    // A small model writes wrong checks for the steps of its own plan, so it is offered none.
    const flags = [
      '--local',
      model,
      '--api',
      api,
      '--tools',
      'read,edit,write',
      '--check',
      CHECK,
      '--max-turns',
      '4',
      '-v',
    ];
    const running = task.spawn(flags, { stdout: 'inherit', stderr: 'inherit' });
    await eventually(() => task.entries('action').length > 0 || running.exitCode !== null, 'an action', 3_600_000);
    const killed = running.exitCode === null && machine.pid('worker');
    if (killed) await kill(killed);
    const { exitCode } = await running;
    const right = task.read('settings.ini').trim() === BEFORE.replace('80', '8080').trim();
    console.log(
      `\n${api}: the worker was ${killed ? '' : 'not '}killed, dogged exited ${exitCode}, and the file is ${right ? 'right' : 'wrong'}.\n`,
    );
    if (!killed || exitCode !== 0 || !right) process.exitCode = 1;
  }
} finally {
  await machine.dispose();
}
