/**
 * `npm run test:live`: one real file task through `--local`. It is slow and its outcome varies, so it is not part of CI.
 * DOGGED_LIVE_MODEL names another model, as `--local` would.
 */
import { dirname } from 'node:path';
import { fileURLToPath } from 'node:url';
import { cacheFolder } from '../../src/config/paths.js';
import findPrograms from '../support/global-setup.js';
import { Machine } from '../support/machine.js';
import { ensureWeights } from './weights.js';

const GOAL =
  'The server must listen on port 8080. Change the port in settings.ini, and leave its other settings as they are.';
const BEFORE = '[server]\nhost = localhost\nport = 80\nworkers = 4\n';
const CHECK = 'grep -qx "port = 8080" settings.ini && grep -qx "workers = 4" settings.ini';
const TEMPLATE = fileURLToPath(new URL('smollm3.jinja', import.meta.url));
/** SmolLM3 can hardly tell its `<tool_call>` token from some hundreds of untrained ones, and writes those in its place. */
const CALL_BIAS = { 128015: 4 };

await findPrograms();
const { env } = process;
const cache = cacheFolder(env);
const model = env.DOGGED_LIVE_MODEL || (await ensureWeights({ cache, env, progress: console.error }));
// Runs should repeat. At a lower temperature a small model falls into loops, and one that rambles should not fill the window.
const args = ['--temp', 0.6, '--seed', 1, '--n-predict', 400];
// The real environment, which may say how to reach conda-forge and the hub, with a home of its own.
const machine = new Machine({ XDG_CACHE_HOME: dirname(cache), OPENAI_API_KEY: undefined });
Object.assign(machine.env, { ...env, ...machine.env, XDG_CONFIG_HOME: undefined, TEMPORAL_ADDRESS: undefined });
try {
  const forSmolLm = { local_args: [...args, '--chat-template-file', TEMPLATE], body: { logit_bias: CALL_BIAS } };
  machine.config('config.yaml', JSON.stringify(env.DOGGED_LIVE_MODEL ? { local_args: args } : forSmolLm));
  const task = await machine.task([], { 'settings.ini': BEFORE });
  task.goal = GOAL;
  const flags = ['--local', model, '--check', CHECK, '--max-turns', '10', '-v', ...process.argv.slice(2)];
  const { exitCode } = await task.spawn(flags, { stdout: 'inherit', stderr: 'inherit' });
  const right = task.read('settings.ini').trim() === BEFORE.replace('80', '8080').trim();
  console.log(`\n${model}: dogged exited ${exitCode}, and the file is ${right ? 'right' : 'wrong'}.`);
  process.exitCode = exitCode === 0 && right ? 0 : 1;
} finally {
  await machine.dispose();
}
