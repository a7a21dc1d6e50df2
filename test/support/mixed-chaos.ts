/** All the kinds of work at once, in one home: plain tasks, checkouts, the proxy, a backlog and the real agents. */
import { backlogs } from './backlog-chaos.js';
import { type Chaos, ledgers } from './chaos.js';
import { engineVictims, underFire } from './killer.js';
import { agentLedgers, agentVictims } from './real-agents/chaos.js';
import { AgentMachine } from './real-agents/machine.js';
import { AGENTS } from './real-agents/programs.js';

export async function mixedChaos({ seed, kills, log = () => {} }: Chaos) {
  const machine = await AgentMachine.start();
  const listen = () => machine.listener();
  const workloads = {
    ledgers: await ledgers(machine, { seed, length: 16, log }, 2, listen),
    agents: agentLedgers(machine, AGENTS, { seed, length: 9, log }, 1),
    backlogs: backlogs(machine, seed, log, listen),
  };
  const { worker, server, keeper, cli, all } = engineVictims(machine);
  const { agent, host } = agentVictims(machine);
  return underFire(machine, workloads, {
    seed,
    kills,
    victims: {
      worker: [5, worker],
      server: [2, server],
      all: [1, all],
      keeper: [3, keeper],
      cli: [3, cli],
      agent: [2, agent],
      host: [2, host],
    },
    log,
  });
}
