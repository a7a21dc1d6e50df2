/**
 * `npm run eval -- [--agents tools,rounds,codeact,pi] [--tasks NAME,...] [--max-turns 10] [--max-time 1200]
 * [--body JSON] [--jobs 1] [--out FOLDER]`
 */

import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { resolveEndpoint } from '../../src/config/endpoint.js';
import { readUserConfig } from '../../src/config/user-config.js';
import { isFields, parseJson } from '../../src/text/json.js';
import { findPrograms } from '../../test/support/global-setup.js';
import { Machine } from '../../test/support/machine.js';
import { chosen, readArguments, refuse, wholeNumber } from '../arguments.js';
import { AGENTS, type Agent } from './agents.js';
import { startMeter } from './meter.js';
import { type Row, tables } from './report.js';
import { type EvalTask, TASKS } from './tasks.js';
import { layOut, passes } from './workspace.js';

const { values } = readArguments(['agents', 'tasks', 'max-turns', 'max-time', 'body', 'jobs', 'out']);
const agents = chosen(values.agents?.split(','), AGENTS);
const tasks = chosen(values.tasks?.split(','), Object.fromEntries(TASKS.map((task) => [task.name, task])));
const maxTurns = wholeNumber(values, 'max-turns') ?? 10;
const seconds = wholeNumber(values, 'max-time') ?? 1200;
const body = parseJson(values.body ?? '{}');
const fields = isFields(body) ? body : refuse('--body takes a JSON object.');
const jobs = wholeNumber(values, 'jobs') ?? 1;
const out = values.out ?? 'bench/results/eval';
const endpoint = await readUserConfig(process.env)
  .then((config) => resolveEndpoint({}, process.env, config))
  .catch(refuse);

/** Until a round ends, `tools` asks just what `rounds` does. Given the same replies, their rows differ by the rounds and not by chance. */
const twin = agents.some(([name]) => name === 'rounds') ? agents.find(([name]) => name === 'tools') : undefined;

async function trial(
  machine: Machine,
  name: string,
  agent: Agent,
  task: EvalTask,
  replayed?: string[],
): Promise<{ row: Row; replies: string[] }> {
  // One path for all of an agent's tasks, so that a server can keep the start of its prompt.
  const workspace = join(machine.folder, 'work');
  await layOut(task, workspace);
  const meter = await startMeter(endpoint, maxTurns, fields, replayed);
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
  return { row, replies: meter.replies };
}

/** Agents take turns, so that two never run one task, and want its port, at once. */
async function trials(name: string, agent: Agent): Promise<Row[]> {
  const rows: Row[] = [];
  const twins: Row[] = [];
  const queue = tasks.entries();
  const lane = async (): Promise<void> => {
    const { DOGGED_MAX_CONTEXT_TOKENS } = process.env;
    const machine = new Machine({ OPENAI_API_KEY: undefined, DOGGED_MAX_CONTEXT_TOKENS });
    try {
      for (const [index, [, task]] of queue) {
        const { row, replies } = await trial(machine, name, agent, task);
        rows[index] = row;
        if (name === 'rounds' && twin) twins[index] = (await trial(machine, ...twin, task, replies)).row;
      }
    } finally {
      await machine.dispose();
    }
  };
  await Promise.all(Array.from({ length: Math.min(jobs, tasks.length) }, lane));
  return [...twins, ...rows];
}

await findPrograms();
mkdirSync(out, { recursive: true });
const rows: Row[] = [];
for (const [name, agent] of agents) if (name !== twin?.[0]) rows.push(...(await trials(name, agent)));
console.log(`${endpoint.model}, at most ${maxTurns} turns a task. Transcripts are in ${out}.\n\n${tables(rows)}`);
process.exitCode = rows.some(({ agent, done, checked }) => agent !== 'pi' && done && !checked) ? 1 : 0;
