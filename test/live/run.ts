/**
 * `npm run test:live`:
 * one real file task on a real model. It is slow and its outcome varies, so it is not part of CI.
 */
import findPrograms from '../support/global-setup.js';
import { Machine } from '../support/machine.js';
import { startLiveModel } from './model.js';

const GOAL =
  'The server must listen on port 8080. Change the port in settings.ini, and leave its other settings as they are.';
const BEFORE = '[server]\nhost = localhost\nport = 80\nworkers = 4\n';
const CHECK = 'grep -qx "port = 8080" settings.ini && grep -qx "workers = 4" settings.ini';

await findPrograms();
const model = await startLiveModel();
const machine = new Machine({ OPENAI_API_KEY: undefined, MODEL_ID: model.model, DOGGED_MAX_CONTEXT_TOKENS: '8192' });
try {
  const task = await machine.task([], { 'settings.ini': BEFORE });
  task.goal = GOAL;
  const flags = [
    '--base-url',
    model.baseUrl,
    '--check',
    CHECK,
    '--max-turns',
    '15',
    '--max-time',
    '40m',
    '-v',
    ...process.argv.slice(2),
  ];
  const { exitCode } = await task.spawn(flags, { stdout: 'inherit', stderr: 'inherit' });
  const right = task.read('settings.ini').trim() === BEFORE.replace('80', '8080').trim();
  console.log(`\n${model.model}: dogged exited ${exitCode}, and the file is ${right ? 'right' : 'wrong'}.`);
  process.exitCode = exitCode === 0 && right ? 0 : 1;
} finally {
  await machine.dispose();
  await model.stop();
}
