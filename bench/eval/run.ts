/**
 * `npm run eval -- [--agents tools,codeact,pi] [--tasks NAME,...] [--max-turns 10] [--max-time 1200]
 * [--max-reply TOKENS] [--out FOLDER]`
 */
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { resolveEndpoint } from '../../src/config/endpoint.js';
import { readUserConfig } from '../../src/config/user-config.js';
import { messageOf } from '../../src/protocol/errors.js';
import findPrograms from '../../test/support/global-setup.js';
import { Machine } from '../../test/support/machine.js';
import { AGENTS, type Agent } from './agents.js';
import { startMeter } from './meter.js';
import { type Row, tables } from './report.js';
import { type EvalTask, TASKS } from './tasks.js';
import { layOut, passes } from './workspace.js';

function refuse(error: unknown): never {
  console.error(messageOf(error));
  process.exit(2);
}

function chosen<Value>(given: string | undefined, all: [string, Value][]): [string, Value][] {
  const names = given?.split(',') ?? all.map(([name]) => name);
  return names.map(
    (name) =>
      all.find(([each]) => each === name) ??
      refuse(`There is no "${name}". Choose from: ${all.map(([each]) => each).join(', ')}`),
  );
}

const text = { type: 'string' } as const;
const { values } = parseArgs({
  options: { agents: text, tasks: text, 'max-turns': text, 'max-time': text, 'max-reply': text, out: text },
});
const agents = chosen(values.agents, Object.entries(AGENTS));
const tasks = chosen(
  values.tasks,
  TASKS.map((task) => [task.name, task]),
);
const [maxTurns, seconds] = [Number(values['max-turns'] ?? 10), Number(values['max-time'] ?? 1200)];
const maxReply = values['max-reply'] === undefined ? undefined : Number(values['max-reply']);
if (![maxTurns, seconds, maxReply ?? 1].every((limit) => Number.isInteger(limit) && limit > 0))
  refuse('--max-turns, --max-time and --max-reply take whole numbers.');
const out = values.out ?? 'bench/results/eval';
const endpoint = await readUserConfig(process.env)
  .then((config) => resolveEndpoint({}, process.env, config))
  .catch(refuse);

async function trial(machine: Machine, name: string, agent: Agent, task: EvalTask): Promise<Row> {
  // One path for all of an agent's tasks, so that a server can keep the start of its prompt.
  const workspace = join(machine.folder, 'work');
  await layOut(task, workspace);
  const meter = await startMeter(endpoint, maxTurns, maxReply);
  const { done, ending } = await agent({
    task,
    machine,
    workspace,
    url: meter.url,
    model: endpoint.model,
    maxTurns,
    seconds,
  }).finally(meter.close);
  const { transcript, cutOff, ...spent } = meter.reading;
  const row = {
    agent: name,
    task: task.name,
    solved: await passes(task.hidden, workspace),
    checked: await passes(task.check, workspace),
    done: done && !cutOff,
    ending: cutOff ? 'max_turns' : ending,
    ...spent,
  };
  writeFileSync(join(out, `${name}-${task.name}.json`), JSON.stringify({ ...row, transcript }, null, 2));
  console.error(`${name} ${task.name}: ${row.solved ? 'solved' : 'not solved'}, ${row.ending}, ${row.turns} turns`);
  return row;
}

await findPrograms();
mkdirSync(out, { recursive: true });
const rows: Row[] = [];
for (const [name, agent] of agents) {
  const machine = new Machine({
    OPENAI_API_KEY: undefined,
    DOGGED_MAX_CONTEXT_TOKENS: process.env.DOGGED_MAX_CONTEXT_TOKENS,
  });
  try {
    for (const [, task] of tasks) rows.push(await trial(machine, name, agent, task));
  } finally {
    await machine.dispose();
  }
}
console.log(`${endpoint.model}, at most ${maxTurns} turns a task. Transcripts are in ${out}.\n\n${tables(rows)}`);
process.exitCode = rows.some(({ agent, done, checked }) => agent !== 'pi' && done && !checked) ? 1 : 0;
