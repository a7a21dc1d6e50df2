/**
 * Kills dogged's processes and a real agent at random while tasks append to ledgers. The scripted model has no memory: it asks for
 * the first commands whose output is not in the request. So a result that is lost shows as a command that starts twice.
 */
import { setTimeout as sleep } from 'node:timers/promises';
import { engineVictims, type Log, underFire, type Victim } from '../killer.js';
import { random } from '../random.js';
import { type Call, call, calls, verdict } from '../scripted-model.js';
import type { AgentRequest } from './endpoint.js';
import { AgentMachine, type AgentTask } from './machine.js';
import type { Agent } from './programs.js';

export interface AgentChaos {
  agent: Agent;
  seed: number;
  kills: number;
  /** How many replies with commands each task needs. Every third has two. */
  length?: number;
  log?: Log;
}

const batchesOf = (length: number) =>
  Array.from({ length }, (_, at) => (at % 3 === 1 ? [`${at}a`, `${at}b`] : [`${at}`]));

/** The command prints its output in parts, so that the call itself is not taken for the result. */
const showsOutput = ({ raw }: AgentRequest, name: string) => raw.includes(`out-${name}.`);

/** The tasks take the agents in turn. */
export function agentLedgers(
  machine: AgentMachine,
  agents: Agent[],
  { seed, length = 21, log = () => {} }: Omit<AgentChaos, 'agent' | 'kills'>,
  people: number,
) {
  const pace = random(seed + 1);
  const batches = batchesOf(length);
  const names = batches.flat();
  const tasks: AgentTask[] = [];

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

  return {
    people,
    requests: () => tasks.reduce((sum, { endpoint }) => sum + endpoint.requests.length, 0),
    async runOne(follow) {
      const task = await machine.agentTask(agents[tasks.length % agents.length], script, {
        notes: 'For the reviewer.',
      });
      task.endpoint.reviewWith(({ raw }) => ({
        ...(raw.includes('For the reviewer.') ? verdict(true) : call('read', { path: 'notes' })),
        until: sleep(200),
      }));
      tasks.push(task);
      await follow(task, ['--check', `grep -qx ${names.at(-1)} ledger`]);
    },
    async audit() {
      const { commands, faults } = audit(tasks, names, log);
      await machine.untilNoAgentRuns('', 5000).catch(() => {});
      const leftOver = machine.agents().length + machine.hosts().length;
      return { tasks: tasks.length, commands, faults: { ...faults, leftOver } };
    },
  };
}

export const agentVictims = (machine: AgentMachine): Record<'agent' | 'host', Victim> => ({
  agent: (pick) => pick(machine.agents()),
  host: (pick) => pick(machine.hosts()),
});

export async function agentChaos({ agent: name, kills, log = () => {}, ...options }: AgentChaos) {
  const machine = await AgentMachine.start();
  const { worker, server } = engineVictims(machine);
  const { agent, host } = agentVictims(machine);
  return underFire(
    machine,
    { agents: agentLedgers(machine, [name], { ...options, log }, 2) },
    {
      seed: options.seed,
      kills,
      victims: { worker: [2, worker], server: [1, server], agent: [2, agent], host: [1, host] },
      log,
    },
  );
}

function audit(tasks: AgentTask[], names: string[], log: Log) {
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
