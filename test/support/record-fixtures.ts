/**
 * Records the fixtures that CI replays and opens: `npx tsx test/support/record-fixtures.ts`.
 * A released task folder is never recorded again. A new format gets a new folder beside it.
 */

import fs from 'node:fs';
import { hostname } from 'node:os';
import { dirname, join } from 'node:path';
import { makeRepository, startWorker } from './cluster.js';
import { findPrograms } from './global-setup.js';
import { eventually, GATED, Machine, ROOT, type TestTask } from './machine.js';
import { bash, call, calls, plan } from './scripted-model.js';

await findPrograms();
const machine = new Machine({ OPENAI_API_KEY: undefined });

const member = new Machine({ OPENAI_API_KEY: undefined });

function save(path: string, text: string) {
  machine.write(join(ROOT, 'test/fixtures', path), text.replaceAll(`@${hostname()}`, '@host'));
}

async function saveHistory(name: string, task: TestTask) {
  await task.closedWorkflow();
  await saveRun(name, task.id, task.entries('opened')[0].run);
}

async function saveRun(name: string, id: string, run: string) {
  const history = await machine.temporal('workflow', 'show', '-w', id, '-r', run);
  const anonymous = (key: string, value: unknown) =>
    ['identity', 'name'].includes(key) && `${value}`.includes(hostname()) ? 'host' : value;
  save(`histories/${name}.json`, `${JSON.stringify(history, anonymous)}\n`);
}

/** With nothing in it of the machine that recorded it. */
function saveFolder(fixture: string, task: TestTask) {
  for (const name of fs.readdirSync(task.folder, { recursive: true }).map(String)) {
    const path = join(task.folder, name);
    if (!fs.statSync(path).isFile() || dirname(name) === 'supervisor.lock') continue;
    let text = fs.readFileSync(path, 'latin1');
    if (name === 'settings.json') {
      const settings = JSON.parse(text);
      text = JSON.stringify({
        ...settings,
        env: {},
        policy: { ...settings.policy, bwrap: '/usr/bin/bwrap', secret: [] },
      });
    }
    const neutral = text
      .replaceAll(task.workspace, '/workspace')
      .replaceAll(machine.folder, '/machine')
      .replaceAll(task.id, 'recorded');
    machine.write(
      join(ROOT, 'test/fixtures', fixture, name),
      Buffer.from(neutral.replace(/"boot":"[^"]*"/g, '"boot":"recorded"'), 'latin1'),
    );
  }
}

const script = [
  plan({ title: 'Write', check: 'test -f a' }, 'Build'),
  calls(['write', { path: 'a', content: 'one' }], ['write', { path: 'b', content: 'two' }]),
  call('finish_step', { step: 1 }),
  'Done.',
  bash('seq 8000'),
  bash(GATED),
  call('finish_step', { step: 2 }),
  'Done.',
];
async function begin(flags: string[]) {
  const task = await machine.task(script);
  await task.start(['--check', 'test -d .', ...flags]);
  await eventually(() => task.read('ledger'));
  return task;
}

try {
  const finished = await begin(['--max-time', '1h']);
  await finished.do('say', 'Keep it short.');
  await finished.do('pause');
  finished.write('go');
  await finished.wait();
  await finished.do('resume');
  await saveHistory('success', finished);

  const cancelled = await begin([]);
  await cancelled.do('say', 'Keep it short.');
  if (!fs.existsSync(join(ROOT, 'test/fixtures/task-v1'))) saveFolder('task-v1', cancelled);
  await cancelled.do('cancel', 'Enough.');
  await saveHistory('cancelled', cancelled);

  const { address } = await machine.json('up');
  Object.assign(member.env, { TEMPORAL_ADDRESS: address, OPENAI_BASE_URL: (await member.model(['Done.'])).url });
  const worker = await startWorker(member, ['--pool', 'recorded']);
  await member.cli([
    'run',
    'Answer.',
    '--id',
    'recorded',
    '--pool',
    'recorded',
    '--repo',
    await makeRepository(member),
  ]);
  await worker.stop();
  const [{ execution }] = await machine.temporal('workflow', 'list', '-q', 'WorkflowType = "claim"');
  await saveRun('claim', 'recorded', execution.runId);
} finally {
  await member.dispose();
  await machine.dispose();
}
