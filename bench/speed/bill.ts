/** What the same task costs in money with each agent, on each maker's default model. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { VENDORS } from '../../src/config/endpoint.js';
import { listPrice } from '../../src/model/catalogue.js';
import type { Usage } from '../../src/protocol/conversation.js';
import { addUsage, NO_USAGE } from '../../src/protocol/usage.js';
import type { Json } from '../../test/support/apis/dialect.js';
import { markdownTable } from '../table.js';
import { BillModel, type Purpose, type Scene } from './bill-model.js';
import { fixed } from './measure.js';
import { AGENTS, type Agent, type Place, runAgent, withPlace } from './peers.js';
import { type Maker, startVendor } from './vendor.js';
import { rereadsOf } from './waiting.js';
import { CHECK, type Move, workload } from './workload.js';

const GOAL = `Work through the project, until this passes: ${CHECK}`;
/** By the cache's clock, each request takes this long. */
const REQUEST_MS = 15_000;

const SHARES = {
  output: 'Output',
  writes: 'New input',
  reads: 'Cached input',
  waiting: 'Waiting',
  summary: 'Summaries',
  redoing: 'Redoing',
  review: 'Review',
};

interface Bill {
  requests: number;
  usage: Usage;
  dollars: Record<keyof typeof SHARES, number>;
}

const priceOf = async (maker: Maker, usage: Usage): Promise<number> =>
  (await listPrice(usage, { provider: maker, model: VENDORS[maker].model })) ?? Number.NaN;

/** A price can depend on the size of the prompt, so each share is the difference between two prices of one request. */
async function charge(bill: Bill, maker: Maker, usage: Usage, purpose: Purpose | 'waiting', redoneTokens = 0) {
  const { dollars } = bill;
  const whole = await priceOf(maker, usage);
  bill.requests++;
  bill.usage = addUsage(bill.usage, { ...usage, cost: whole });
  if (purpose !== 'work') {
    dollars[purpose] += whole;
    return;
  }
  const input = await priceOf(maker, { ...usage, outputTokens: 0 });
  const ifAllCached = await priceOf(maker, {
    ...NO_USAGE,
    inputTokens: usage.inputTokens,
    cachedTokens: usage.inputTokens,
  });
  const reads = (ifAllCached * usage.cachedTokens) / usage.inputTokens;
  const redoing = ((whole - input) * redoneTokens) / usage.outputTokens;
  dollars.reads += reads;
  dollars.writes += input - reads;
  dollars.redoing += redoing;
  dollars.output += whole - input - redoing;
}

async function run(agent: Agent, maker: Maker, place: Place, moves: Move[]): Promise<Bill> {
  const dollars = { output: 0, writes: 0, reads: 0, waiting: 0, summary: 0, redoing: 0, review: 0 };
  const bill: Bill = { requests: 0, usage: NO_USAGE, dollars };
  const model = new BillModel(agent, moves, place.workspace);
  let now = 0;
  let lastLongMs = 0;

  /** Pays for a request, and lets the time pass that it and its command would take. */
  async function settle(body: Json, { purpose, redoneTokens, minutes = 0 }: Scene, usage: Usage): Promise<void> {
    await charge(bill, maker, usage, purpose, redoneTokens);
    const began = now;
    const ms = REQUEST_MS + minutes * 60_000;
    if (minutes > 0) {
      const prompt = { ...NO_USAGE, inputTokens: usage.inputTokens };
      const read = await priceOf(maker, { ...prompt, cachedTokens: usage.inputTokens });
      const write = await priceOf(maker, { ...prompt, cacheWriteTokens: usage.inputTokens });
      for (const at of rereadsOf(agent, { maker, ms, lastLongMs, read, write })) {
        now = began + at;
        await charge(bill, maker, vendor.countAgain(body), 'waiting');
      }
      lastLongMs = ms;
    }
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
  return bill;
}

async function billOf(agents: Agent[], turns: number): Promise<string> {
  const { moves, files } = workload(turns);
  const rows: string[][] = [];
  for (const maker of ['anthropic', 'openai'] as const) {
    const bills = new Map<Agent, Bill>();
    for (const agent of agents.filter(({ makers }) => makers.includes(maker))) {
      const bill = await withPlace(files, (place) => run(agent, maker, place, moves));
      bills.set(agent, bill);
      console.error(`${turns} turns, ${maker}, ${agent.name}: $${fixed(bill.usage.cost ?? Number.NaN, 2)}`);
    }
    const cheapest = Math.min(
      ...[...bills].flatMap(([agent, { usage }]) => (agent === AGENTS.dogged ? [] : (usage.cost ?? []))),
    );
    for (const [{ name }, { requests, usage, dollars }] of bills) {
      const { cost = Number.NaN, inputTokens } = usage;
      const amounts = [...Object.values(dollars), cost].map((amount) => fixed(amount, 2));
      const ratio = Number.isFinite(cheapest) ? fixed(cost / cheapest, 2) : '';
      rows.push([`${VENDORS[maker].model}: ${name}`, fixed(requests), fixed(inputTokens / 1e6, 1), ...amounts, ratio]);
    }
  }
  const head = [
    `${turns} turns`,
    'Requests',
    'Million tokens in',
    ...Object.values(SHARES),
    'Dollars',
    '× the cheapest peer',
  ];
  return markdownTable(head, rows);
}

export async function bill(agents: Agent[], lengths: number[]): Promise<string> {
  const tables: string[] = [];
  for (const turns of lengths) tables.push(await billOf(agents, turns));
  return tables.join('\n\n');
}
