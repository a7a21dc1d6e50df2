/**
 * Kills dogged's processes and a real agent at random while tasks append to ledgers. The scripted model has no memory: it asks for
 * the first commands whose output is not in the request. So a result that is lost shows as a command that starts twice.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../machine.js';
import { random } from '../random.js';
import { type Call, call, calls, verdict } from '../scripted-model.js';
import type { AgentRequest } from './endpoint.js';
import { AgentMachine, type AgentTask } from './machine.js';
import type { Agent } from './programs.js';

const VICTIMS = ['worker', 'worker', 'server', 'agent', 'agent', 'host'] as const;
const TASKS_AT_ONCE = 2;

export interface AgentChaos {
  agent: Agent;
  seed: number;
  kills: number;
  /** How many replies with commands each task needs. Every third has two. */
  length?: number;
  log?(line: string): void;
}

const batchesOf = (length: number) =>
  Array.from({ length }, (_, at) => (at % 3 === 1 ? [`${at}a`, `${at}b`] : [`${at}`]));

/** The command prints its output in parts, so that the call itself is not taken for the result. */
const showsOutput = ({ raw }: AgentRequest, name: string) => raw.includes(`out-${name}.`);

export async function agentChaos({ agent, seed, kills, length = 21, log = () => {} }: AgentChaos) {
  const next = random(seed);
  const pace = random(seed + 1);
  const machine = await AgentMachine.start();
  const batches = batchesOf(length);
  const names = batches.flat();
  const tasks: AgentTask[] = [];
  const killed: Record<string, number> = {};
  let calm = false;

  function script(request: AgentRequest) {
    const isDue = (name: string) => !showsOutput(request, name);
    const due = batches.find((batch) => batch.some(isDue))?.filter(isDue);
    if (!due) return 'Done.';
    const command = (name: string): Call => [
      'bash',
      { command: `echo ${name} >> ledger; sleep 0.${pace.pick(['0', '05', '3', '6'])}; printf 'out-%s.' ${name}` },
    ];
    return { ...calls(...due.map(command)), text: 'Working.', until: sleep(pace.pick([0, 30, 150, 300])) };
  }

  async function person() {
    while (!calm) {
      const task = await machine.agentTask(agent, script, { notes: 'For the reviewer.' });
      task.endpoint.reviewWith(({ raw }) => ({
        ...(raw.includes('For the reviewer.') ? verdict(true) : call('read', { path: 'notes' })),
        until: sleep(200),
      }));
      tasks.push(task);
      const { exitCode, stderr } = await task.spawn(['--check', `grep -qx ${names.at(-1)} ledger`]);
      if (exitCode) log(`${task.id} exited ${exitCode}: ${stderr.slice(-300)}`);
    }
  }

  const candidates = {
    worker: () => [machine.pid('worker')],
    server: () => [machine.pid('server')],
    agent: () => machine.agents(),
    host: () => machine.hosts(),
  };
  const people = Promise.all(Array.from({ length: TASKS_AT_ONCE }, person));
  const progress = () => tasks.reduce((sum, { endpoint }) => sum + endpoint.requests.length, 0);
  try {
    for (let done = 0; done < kills; ) {
      // Most kills land on tasks at work. The rest land on the recovery from the last one.
      const before = progress() + next.below(8);
      if (done === 0 || next.below(4) > 0) await eventually(() => progress() > before, 'any task to go on', 120_000);
      await sleep(next.below(700));
      const victim = next.pick(VICTIMS);
      const pids = candidates[victim]().filter(Boolean);
      if (pids.length === 0) continue;
      await machine.crash(next.pick(pids));
      killed[victim] = (killed[victim] ?? 0) + 1;
      if (++done % 25 === 0) log(`${done} kills, ${progress()} requests`);
    }
  } catch (error) {
    // The audit counts the tasks that are stuck.
    log(`${error}`);
  }
  calm = true;
  await Promise.race([people, sleep(150_000, undefined, { ref: false })]);
  const outcome = audit(tasks, names, log);
  await machine.untilNoAgentRuns('', 5000).catch(() => {});
  const running = [...machine.agents(), ...machine.hosts()];
  const { leftovers } = await machine.dispose();
  const faults = { ...outcome.faults, leftOver: running.length + leftovers.length };
  return { agent, seed, killed, tasks: tasks.length, ...outcome, faults };
}

function audit(tasks: AgentTask[], names: string[], log: (line: string) => void) {
  const faults = { startedTwice: 0, resultsLost: 0, stuck: 0, unreviewed: 0 };
  let commands = 0;
  for (const task of tasks) {
    const ledger = task.read('ledger').split('\n').filter(Boolean);
    const last = task.endpoint.requests.at(-1) as AgentRequest;
    const twice = ledger.filter((name, at) => ledger.indexOf(name) !== at);
    if (twice.length > 0) log(`${task.id} started these twice: ${twice}`);
    commands += ledger.length;
    faults.startedTwice += twice.length;
    if (task.entries('result').at(-1)?.stoppedBy !== 'success') faults.stuck++;
    else {
      faults.unreviewed += Number(task.entries('review').at(-1)?.verdict !== 'accepted');
      faults.resultsLost += names.filter((name) => !ledger.includes(name) || !showsOutput(last, name)).length;
    }
  }
  return { commands, faults };
}
