/** Every agent does the same turns with a model that takes its time: what a turn and a launch cost, and the memory. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { markdownTable } from '../table.js';
import { effect } from './endpoint.js';
import { fixed, mean, median } from './measure.js';
import { AGENTS, type Agent, type Place, runAgent, withPlace } from './peers.js';
import { type Weighed, weigh } from './processes.js';
import { type Asked, type Said, startVendor } from './vendor.js';

const MODEL_MS = 300;
const GOAL = 'Run the commands.';

interface Timed {
  launchS: number;
  /** From the end of each command's reply to the next request, in ms. */
  gaps: number[];
  /** While the model writes its answer. */
  processes: Weighed[];
}

interface Round extends Timed {
  firstLaunchS: number;
  coldLaunchS: number;
}

async function run(agent: Agent, place: Place, turns: number): Promise<Timed> {
  const askedAt: number[] = [];
  const answeredAt: number[] = [];
  let processes: Weighed[] = [];
  let last = '';
  const script = ({ raw, tools, at }: Asked): Said => {
    if (tools.includes('verdict')) return { calls: [['verdict', { accept: true, findings: [] }]] };
    const turn = askedAt.push(at);
    last = raw;
    const hold = async (): Promise<void> => {
      await sleep(at + MODEL_MS - performance.now());
      if (turn === turns + 1) processes = weigh(place.machine);
      answeredAt.push(performance.now());
    };
    return turn <= turns ? { calls: [agent.shell(effect(turn))], hold } : { text: 'Done.', hold };
  };
  const [maker] = agent.makers;
  const vendor = startVendor(await place.machine.listener(), maker, script);
  const startedAt = await runAgent(agent, { ...place, goal: GOAL, maker, url: vendor.url }).finally(vendor.close);

  // Whatever is timed must really have been done, and sent.
  const effects = readFileSync(join(place.workspace, 'effects.log'), 'utf8');
  if (effects !== Array.from({ length: turns }, (_, index) => `${index + 1}\n`).join(''))
    throw new Error(`${agent.name} did not run each command once: ${last.slice(-2000)}`);
  if (turns > 0 && !/[\w+/]{76}\\n[\w+/]{76}\\n/.test(last)) throw new Error(`${agent.name} sent no command's output.`);
  const gaps = askedAt.slice(1, turns + 1).map((at, index) => at - (answeredAt[index] ?? Number.NaN));
  return { launchS: ((askedAt[0] ?? Number.NaN) - startedAt) / 1000, gaps, processes };
}

function round(agent: Agent, turns: number): Promise<Round> {
  return withPlace({ 'effects.log': '' }, async (place) => {
    const first = await run(agent, place, 0);
    if (agent === AGENTS.dogged) await place.machine.cli(['down']);
    const cold = await run(agent, place, 0);
    return { ...(await run(agent, place, turns + 1)), firstLaunchS: first.launchS, coldLaunchS: cold.launchS };
  });
}

const totalMb = ({ processes }: Timed): number => processes.reduce((sum, { mb }) => sum + mb, 0);

/** Each has its title, its digits and its value. The first turn is apart, since it starts a shell or a sandbox. */
const FIGURES: [string, number, (round: Round) => number][] = [
  ['A turn, ms', 1, ({ gaps }) => mean(gaps.slice(1))],
  ['The first turn, ms', 0, ({ gaps }) => gaps[0] ?? Number.NaN],
  ['Warm launch, s', 2, ({ launchS }) => launchS],
  ['Cold launch, s', 2, ({ coldLaunchS }) => coldLaunchS],
  ['First launch ever, s', 2, ({ firstLaunchS }) => firstLaunchS],
  ['Memory, MB', 0, totalMb],
];

function report(results: Map<Agent, Round[]>): string {
  const middle = (agent: Agent, figure: (round: Round) => number): number =>
    median((results.get(agent) ?? []).map(figure));
  const agents = [...results.keys()];
  const titles = FIGURES.map(([title]) => title);
  const figures = agents.map((agent) => [
    agent.name,
    ...FIGURES.map(([, digits, figure]) => fixed(middle(agent, figure), digits)),
  ]);
  const ratios = (results.has(AGENTS.dogged) ? agents.filter((agent) => agent !== AGENTS.dogged) : []).map((peer) => [
    `dogged ÷ ${peer.name}`,
    ...FIGURES.map(([, , figure]) => fixed(middle(AGENTS.dogged, figure) / middle(peer, figure), 2)),
  ]);
  return markdownTable(['Agent', ...titles], [...figures, ...ratios]);
}

export async function turns(agents: Agent[], repeats: number, count: number): Promise<string> {
  const results = new Map(agents.map((agent) => [agent, [] as Round[]]));
  // The agents take turns, so that a slow minute of the machine's falls on all alike.
  for (let repeat = 0; repeat < repeats; repeat++) {
    for (const [agent, rounds] of results) {
      const done = await round(agent, count);
      rounds.push(done);
      const gaps = done.gaps.slice(1);
      const sizes = done.processes.map(({ name, mb }) => `${name} ${fixed(mb)}`).join(', ');
      console.error(`${agent.name}: ${fixed(mean(gaps), 1)} ms a turn, median ${fixed(median(gaps), 1)}. MB: ${sizes}`);
    }
  }
  return report(results);
}
