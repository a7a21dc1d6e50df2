/** Every agent does the same turns: what one costs, early and late, what is stored, and what a crash does. */

import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually } from '../../test/support/machine.js';
import { markdownTable } from '../table.js';
import { type Agent, preparePeers, type Setting, withAgent } from './agents.js';
import { chart } from './chart.js';
import { DONE, gapsOf, shell, startEndpoint, work } from './endpoint.js';
import { fixed, mean, median, megabytes } from './measure.js';

const SHORT = 100;
const LONG = 1000;
const LAST = 20;
const OUTPUT_BYTES = 2000;
/** The slower model, which takes the last turns up to `SHORT` and to `LONG`. The first few of them only settle. */
const MODEL_MS = 300;
const PACED = 50;
const SETTLING = 10;

type Place = Omit<Setting, 'url' | 'id'>;

interface Timed {
  launchS: number;
  gaps: number[];
}

const effectsIn = ({ workspace }: Place): string[] => {
  const path = join(workspace, 'effects.log');
  return existsSync(path) ? readFileSync(path, 'utf8').split('\n').slice(0, -1) : [];
};

/** Only a long run may die. Whatever is timed must really have been done, and sent. */
async function run(agent: Agent, place: Place, turns: number, isSlow = (_turn: number) => false): Promise<Timed> {
  const endpoint = await startEndpoint(async (turn) => {
    if (isSlow(turn)) await sleep(MODEL_MS);
    return turn <= turns ? work(turn) : DONE;
  });
  const began = performance.now();
  const complaint = await agent.start({ ...place, url: endpoint.url, id: `turns-${turns}` }).ended;
  await endpoint.close();
  const gaps = gapsOf(endpoint);
  if (gaps.length < Math.min(turns, SHORT)) throw new Error(`${agent.name} failed: ${complaint}`);
  if (complaint) console.error(`${agent.name} died after ${gaps.length} turns: ${complaint}`);
  const effects = effectsIn(place);
  if (gaps.some((_, index) => effects[index] !== `${index + 1}`)) throw new Error(`${agent.name} skipped a command.`);
  if (!agent.compacts && (endpoint.turns.at(-1)?.bytes ?? 0) < gaps.length * OUTPUT_BYTES)
    throw new Error(`${agent.name} did not send the whole conversation.`);
  return { launchS: ((endpoint.turns[0]?.askedAt ?? Number.NaN) - began) / 1000, gaps };
}

async function crash(agent: Agent, place: Place): Promise<string> {
  let heard = false;
  const endpoint = await startEndpoint((turn, request) => {
    heard ||= request.includes('result-42');
    const isAnswered = turn > 1 && request.includes('"role":"tool"');
    return isAnswered ? DONE : shell('echo started >> effects.log; sleep 2; echo result-$((6 * 7))');
  });
  const running = agent.start({ ...place, url: endpoint.url, id: 'crash' });
  await eventually(() => effectsIn(place).length > 0);
  const complaint = await (await running.crash()).ended;
  await endpoint.close();
  if (complaint) throw new Error(`${agent.name} failed after the crash: ${complaint}`);
  return effectsIn(place).length > 1 ? 'ran twice' : heard ? 'ran once, result kept' : 'result lost';
}

export async function turns(agents: Agent[], repeats: number, out: string): Promise<string> {
  await preparePeers();
  const short = new Map(agents.map((agent) => [agent, [] as (Timed & { againS: number })[]]));
  // In rounds, so that a slow minute of the machine's falls on all alike.
  for (let round = 0; round < repeats; round++) {
    for (const [agent, runs] of short) {
      await withAgent(agent, async (place) => {
        const timed = await run(agent, place, SHORT);
        runs.push({ ...timed, againS: (await run(agent, place, 0)).launchS });
        console.error(`${agent.name}: ${fixed(mean(timed.gaps), 1)} ms a turn`);
      });
    }
  }
  const rows: string[][] = [];
  const lines: [string, number[]][] = [];
  for (const [agent, runs] of short) {
    const [{ gaps }, bytes] = await withAgent(
      agent,
      async (place) => [await run(agent, place, LONG), await place.store.bytes()] as const,
    );
    lines.push([agent.name, gaps]);
    rows.push([
      agent.name,
      fixed(median(runs.map((each) => mean(each.gaps))), 1),
      gaps.length < LONG ? `died at turn ${gaps.length + 1}` : fixed(mean(gaps.slice(-LAST)), 1),
      megabytes(bytes),
      fixed(median(runs.map(({ launchS }) => launchS)), 2),
      fixed(median(runs.map(({ againS }) => againS)), 2),
      await withAgent(agent, (place) => crash(agent, place)),
    ]);
    console.error(rows.at(-1)?.join(', '));
  }
  writeFileSync(join(out, 'turns.svg'), chart(lines, LONG));
  const times = [`ms a turn, ${SHORT} turns`, `ms a turn, last ${LAST} of ${fixed(LONG)}`];
  const launches = ['First launch, s', 'Next launch, s'];
  return markdownTable(['Agent', ...times, 'MB stored', ...launches, 'A command, in a `kill -9`'], rows);
}

/** The same with a model that takes its time, in which an agent may do its bookkeeping. */
export async function paced(agents: Agent[], repeats: number): Promise<string> {
  await preparePeers();
  const isSlow = (turn: number): boolean => [SHORT, LONG].some((end) => turn > end - PACED && turn <= end);
  const runs = new Map(agents.map((agent) => [agent, [] as number[][]]));
  for (let round = 0; round < repeats; round++) {
    for (const [agent, costs] of runs) {
      const { gaps } = await withAgent(agent, (place) => run(agent, place, LONG, isSlow));
      costs.push([SHORT, LONG].map((end) => mean(gaps.slice(end - PACED + SETTLING, end))));
      console.error(
        `${agent.name}: ${costs
          .at(-1)
          ?.map((ms) => fixed(ms, 1))
          .join(' and ')} ms`,
      );
    }
  }
  return markdownTable(
    [`With a model of ${MODEL_MS} ms`, `ms a turn, at turn ${SHORT}`, `ms a turn, at turn ${fixed(LONG)}`],
    [...runs].map(([{ name }, costs]) => [
      name,
      ...[0, 1].map((at) => fixed(median(costs.map((each) => each[at] ?? Number.NaN)), 1)),
    ]),
  );
}
