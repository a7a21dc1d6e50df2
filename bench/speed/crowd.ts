/** Many tasks in one home: a hundred at work, and a thousand asleep. */
import { mkdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Dogged, type Task } from '../../dist/client.js';
import { eventually, type Machine } from '../../test/support/machine.js';
import { markdownTable } from '../table.js';
import { DONE, type Endpoint, startEndpoint, work } from './endpoint.js';
import { withMachine } from './machine.js';
import { cpuMs, fixed, mean, memoryMb } from './measure.js';

const WORKING = 100;
const TURNS = 30;
const MODEL_MS = 2000;
const SLEEPING = 1000;
/** Go collects its garbage this often even when idle, so a shorter watch could miss that. */
const WATCHED_MS = 120_000;

async function startAll(machine: Machine, count: number, { url }: Endpoint): Promise<Task[]> {
  const dogged = new Dogged({ env: { ...machine.env, OPENAI_BASE_URL: url } });
  await dogged.up();
  const tasks: Task[] = [];
  const lane = async (): Promise<void> => {
    while (count > 0) {
      const id = `task-${count--}`;
      const workspace = join(machine.folder, id);
      mkdirSync(workspace);
      tasks.push(await dogged.start({ id, goal: 'Run the commands.', workspace, plan: false }));
    }
  };
  await Promise.all(Array.from({ length: 10 }, lane));
  return tasks;
}

async function working(machine: Machine): Promise<string[][]> {
  const endpoint = await startEndpoint(async (_, request) => {
    await sleep(MODEL_MS);
    const turn = request.toString().split('"role":"tool"').length;
    return turn <= TURNS ? work(turn) : DONE;
  });
  await machine.cli(['up']);
  const began = performance.now();
  const tasks = await startAll(machine, WORKING, endpoint);
  await eventually(() => endpoint.turns.length >= WORKING * (TURNS + 1), 'every turn', 600_000);
  const results = await Promise.all(tasks.map((task) => task.wait()));
  const ms = performance.now() - began;
  await endpoint.close();
  // The middle half of the requests, when all the tasks are under way.
  const asked = endpoint.turns.map(({ askedAt }) => askedAt).sort((a, b) => a - b);
  const middle = asked.slice(asked.length / 4, -asked.length / 4);
  const steady = (middle.length / ((middle.at(-1) ?? 0) - (middle[0] ?? 0))) * (MODEL_MS / WORKING);
  return [
    [
      `Of ${WORKING} tasks of ${TURNS} commands, finished`,
      `${results.filter(({ stoppedBy }) => stoppedBy === 'model').length}`,
    ],
    ['Share of the ideal rate, from the first start to the last result', fixed(((TURNS + 1) * MODEL_MS) / ms, 2)],
    ['Share of the ideal rate, while all are under way', fixed(steady, 2)],
  ];
}

async function sleeping(machine: Machine): Promise<string[][]> {
  const endpoint = await startEndpoint(() => ({ tool: 'wait', args: { seconds: 86_400 } }));
  const tasks = await startAll(machine, SLEEPING, endpoint);
  await eventually(() => endpoint.turns.length >= SLEEPING, 'every turn', 600_000);
  const isAsleep = (task: Task): boolean => task.status().doing.some((doing) => doing.startsWith('wait'));
  await eventually(() => tasks.every(isAsleep), 'every wait', 600_000);
  const pids = machine.processes().map(({ pid }) => pid);
  const used = (): number => mean(pids.map(cpuMs)) * pids.length;
  const percentOfCore = async (): Promise<string> => {
    const before = used();
    await sleep(WATCHED_MS);
    return fixed(((used() - before) / WATCHED_MS) * 100, 1);
  };
  const settling = await percentOfCore();
  const settled = await percentOfCore();
  const asleep = tasks.filter(isAsleep);
  const rows = [
    [`Of ${fixed(SLEEPING)} tasks, asleep in \`wait\``, fixed(asleep.length)],
    ['Processes then, in all', `${pids.length}`],
    ['Their share of one core in the first two minutes, %', settling],
    ['Their share of one core in the next two, %', settled],
    ['Their memory, MB', fixed(mean(pids.map((pid) => memoryMb(pid, 'VmRSS'))) * pids.length)],
  ];
  await endpoint.close();
  // Far quicker than cancelling each.
  await machine.cli(['down']);
  rmSync(machine.home, { recursive: true });
  return rows;
}

export const crowd = async (): Promise<string> => markdownTable(['At work', ''], await withMachine(working));
export const asleep = async (): Promise<string> => markdownTable(['Asleep', ''], await withMachine(sleeping));
