/** What the same task costs in money with each agent, on each maker's default model. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { VENDORS } from '../../src/config/endpoint.js';
import type { Usage } from '../../src/protocol/conversation.js';
import type { Json } from '../../test/support/apis/dialect.js';
import { markdownTable } from '../table.js';
import { BillModel, type Scene } from './bill-model.js';
import { Ledger, SHARES } from './ledger.js';
import { fixed } from './measure.js';
import { AGENTS, type Agent, type Place, runAgent, withPlace } from './peers.js';
import { type Maker, startVendor } from './vendor.js';
import { rereadsOf } from './waiting.js';
import { CHECK, type Move, workload } from './workload.js';

const GOAL = `Work through the project, until this passes: ${CHECK}`;
/** By the cache's clock, each request takes this long. */
const REQUEST_MS = 15_000;

async function run(agent: Agent, maker: Maker, place: Place, moves: Move[]): Promise<Ledger> {
  const ledger = new Ledger(maker);
  const model = new BillModel(agent, moves, place.workspace);
  let now = 0;
  let lastLongMs = 0;
  /** This is the size of the last prompt, if a long command has run since. */
  let waitingTokens = 0;

  /** Pays for a request, and lets the time pass that it and its command would take. */
  async function settle(body: Json, { purpose, redoneTokens = 0, minutes = 0 }: Scene, usage: Usage): Promise<void> {
    const expired = usage.cachedTokens === 0 ? Math.min(waitingTokens, usage.inputTokens) : 0;
    if (purpose === 'work') await ledger.chargeTurn(usage, { expired, redone: redoneTokens });
    else await ledger.charge(purpose, usage);
    const began = now;
    const ms = REQUEST_MS + minutes * 60_000;
    if (minutes > 0) {
      for (const at of rereadsOf(agent, { maker, ms, lastLongMs, ...(await ledger.pricesOf(usage.inputTokens)) })) {
        now = began + at;
        await ledger.charge('waiting', vendor.countAgain(body));
      }
      lastLongMs = ms;
    }
    waitingTokens = minutes > 0 ? usage.inputTokens : 0;
    now = began + ms;
  }

  const vendor = startVendor(
    await place.machine.listener(),
    maker,
    (asked) => {
      const scene = model.reply(asked);
      return { ...scene, hold: (usage) => settle(asked.body, scene, usage) };
    },
    () => now,
  );
  // With a check, dogged proves the work. Its limit on cost is lifted, since the others have none.
  const flags = agent === AGENTS.dogged ? [`--check=${CHECK}`, '--max-cost=none'] : [];
  await runAgent(agent, { ...place, goal: GOAL, maker, url: vendor.url }, flags).finally(vendor.close);

  if (model.done !== moves.length + 1) throw new Error(`${agent.name} made ${model.done} of ${moves.length} moves.`);
  for (const { path, content } of moves.filter((move) => move.kind === 'write')) {
    if (readFileSync(join(place.workspace, path), 'utf8').trimEnd() !== content) throw new Error(`${path} is wrong.`);
    if (agent === AGENTS.dogged && !model.reviewed.has(path)) throw new Error(`No reviewer was shown ${path}.`);
  }
  return ledger;
}

interface Bill {
  agent: Agent;
  maker: Maker;
  turns: number;
  ledger: Ledger;
}

/** Each row has one length of task on one model. */
function totals(agents: Agent[], bills: Bill[]): string {
  const rowOf = ({ maker, turns }: Bill): string => `${VENDORS[maker].model}, ${turns} turns`;
  const rows = [...new Set(bills.map(rowOf))].map((row) => {
    const dollars = agents.map(
      (agent) => bills.find((bill) => bill.agent === agent && rowOf(bill) === row)?.ledger.total,
    );
    const ours = dollars[agents.indexOf(AGENTS.dogged)];
    const theirs = dollars.flatMap((each, index) => (agents[index] === AGENTS.dogged ? [] : (each ?? [])));
    const ratio = ours && theirs.length > 0 ? ours / Math.min(...theirs) : undefined;
    return [row, ...[...dollars, ratio].map((each) => (each === undefined ? '' : fixed(each, 2)))];
  });
  return markdownTable(['Dollars', ...agents.map(({ name }) => name), 'dogged ÷ the cheapest other'], rows);
}

function shares(bills: Bill[], length: number): string {
  const rows = bills
    .filter(({ turns }) => turns === length)
    .map(({ agent, maker, ledger }) => [
      `${VENDORS[maker].model}: ${agent.name}`,
      ...Object.values(ledger.dollars).map((each) => fixed(each, 2)),
      fixed(ledger.inputTokens / 1e6, 1),
    ]);
  return markdownTable([`Dollars, ${length} turns`, ...Object.values(SHARES), 'Million tokens in'], rows);
}

export async function bill(agents: Agent[], lengths: number[]): Promise<string> {
  const bills: Bill[] = [];
  for (const maker of ['anthropic', 'openai'] as const) {
    for (const turns of lengths) {
      const { moves, files } = workload(turns);
      for (const agent of agents.filter(({ makers }) => makers.includes(maker))) {
        const ledger = await withPlace(files, (place) => run(agent, maker, place, moves));
        bills.push({ agent, maker, turns, ledger });
        console.error(`${VENDORS[maker].model}, ${turns} turns, ${agent.name}: $${fixed(ledger.total, 2)}`);
      }
    }
  }
  return [totals(agents, bills), shares(bills, Math.max(...lengths))].join('\n\n');
}
