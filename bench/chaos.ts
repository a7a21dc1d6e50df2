/**
 * `npm run chaos -- [--kills 300] [--seed N] [--api chat|responses|messages]`.
 * `-- --mixed` adds a backlog and the real agents to those tasks, all in one home.
 * `-- --agent claude|codex` is for a real agent, `-- --rounds 200` for a ratchet, and as root `-- --cuts 50` for power cuts.
 * `-- --items 30` takes a backlog through a migration of the npm package semver, and with `--pool` on two workers.
 */
import { parseArgs } from 'node:util';
import { backlogChaos } from '../test/support/backlog-chaos.js';
import { chaos } from '../test/support/chaos.js';
import { findPrograms } from '../test/support/global-setup.js';
import { mixedChaos } from '../test/support/mixed-chaos.js';
import { powerCuts } from '../test/support/power-cuts.js';
import { ratchet } from '../test/support/ratchet.js';
import { agentChaos } from '../test/support/real-agents/chaos.js';
import { AGENTS, PINNED } from '../test/support/real-agents/programs.js';
import { refuse } from './arguments.js';

const { values } = parseArgs({
  options: {
    kills: { type: 'string' },
    items: { type: 'string' },
    mixed: { type: 'boolean' },
    pool: { type: 'boolean' },
    cuts: { type: 'string' },
    rounds: { type: 'string' },
    seed: { type: 'string' },
    api: { type: 'string' },
    agent: { type: 'string' },
  },
});
const kills = Number(values.rounds ?? values.cuts ?? values.kills ?? (values.items ? 20 : 300));
const seed = Number(values.seed ?? Date.now() % 100_000);
if (!Number.isInteger(kills) || kills < 1 || !Number.isInteger(seed))
  refuse('--kills, --rounds, --cuts and --seed take whole numbers.');
const agent = AGENTS.find((name) => name === values.agent);
if (values.agent !== undefined && !agent) refuse(`--agent takes ${AGENTS.join(' or ')}.`);
if (agent && (values.rounds || values.cuts || values.api)) refuse('--agent goes only with --kills and --seed.');
const items = Number(values.items ?? 0);
if (values.items && !(Number.isInteger(items) && items >= 5 && items <= 30)) refuse('--items is from 5 to 30.');
if (items && (agent || values.rounds || values.cuts || values.api))
  refuse('--items goes only with --pool, --kills and --seed.');
if (values.pool && !items) refuse('--pool goes only with --items.');
if (values.mixed && (agent || items || values.rounds || values.cuts || values.api))
  refuse('--mixed goes only with --kills and --seed.');

function run() {
  const options = { seed, api: values.api, log: console.error };
  const announce = (what: string, where: string) =>
    console.error(`${kills} ${what}, seed ${seed}, with a scripted model on ${values.api ?? where}`);
  if (values.mixed) {
    announce('kills', `all three APIs and behind ${AGENTS.join(' and ')}`);
    return mixedChaos({ ...options, kills });
  }
  if (agent) {
    announce('kills', `${agent} ${PINNED[agent].version}`);
    return agentChaos({ ...options, agent, kills });
  }
  if (items) {
    announce('kills', 'chat');
    return backlogChaos({ ...options, kills, items, source: 'semver@7.6.3', isOnPool: values.pool });
  }
  if (values.rounds) {
    announce('rounds', 'chat');
    return ratchet({ ...options, rounds: kills });
  }
  if (values.cuts) {
    announce('power cuts', 'chat');
    return powerCuts({ ...options, cuts: kills });
  }
  announce('kills', 'all three APIs');
  return chaos({ ...options, kills });
}

await findPrograms();
const report = await run();
console.log(JSON.stringify(report, null, 2));
process.exitCode = Object.values(report.faults).some(Boolean) ? 1 : 0;
