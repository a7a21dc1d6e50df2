/** What one long task costs in money, for dogged and for pi, on each maker's default model. */
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { VENDORS } from '../../src/config/endpoint.js';
import type { Machine } from '../../test/support/machine.js';
import { piCommand } from '../pi.js';
import { markdownTable } from '../table.js';
import { withMachine } from './agents.js';
import { fixed } from './measure.js';
import { type Priced, type Provider, type Said, startProvider } from './provider.js';
import { headerOf, workload } from './workload.js';

const TURNS = 500;
const GOAL = 'Work through the project.';
const SUMMARY = 'Done: '.padEnd(6000, 'another file was read and changed. ');

type Runner = (
  machine: Machine,
  cwd: string,
  url: string,
  priced: Priced,
) => Promise<{ failed: boolean; stderr: unknown }>;

const dogged =
  (...flags: string[]): Runner =>
  (machine, cwd, url, { provider, model }) => {
    const api = provider === 'openai' ? 'responses' : 'messages';
    return machine.cli(
      ['run', GOAL, '--base-url', `${url}/v1`, '--api', api, '--model', model, '--max-cost', 'none', ...flags],
      { cwd },
    );
  };

const pi: Runner = async (machine, cwd, url, { provider, model }) => {
  const settings = { baseUrl: provider === 'openai' ? `${url}/v1` : url, apiKey: 'none' };
  machine.write(join(machine.folder, 'pi/models.json'), JSON.stringify({ providers: { [provider]: settings } }));
  const { PATH, HOME, TMPDIR, LANG } = machine.env;
  const env = { PATH, HOME, TMPDIR, LANG, PI_CODING_AGENT_DIR: join(machine.folder, 'pi') };
  const [node, program] = await piCommand();
  const args = [program, '--offline', '--provider', provider, '--model', model, '-p', GOAL];
  return execa(node, args, { cwd, env, extendEnv: false, stdin: 'ignore', reject: false });
};

const RUNNERS = { pi, dogged: dogged(), 'dogged `--keep-output`': dogged('--keep-output') };

/** The tokens of hidden reasoning before each reply. */
const REASONING = [0, 500];
/** A model is taken to need the reasoning of this many of its latest turns. */
const RECENT_TURNS = 10;

interface Bill {
  provider: Provider;
  summaries: number;
  rereads: number;
  /** How many requests lacked some of the reasoning of the latest turns. */
  forgetful: number;
}

async function run(machine: Machine, runner: Runner, priced: Priced, reasoningTokens: number): Promise<Bill> {
  const { moves, files } = workload(TURNS);
  const cwd = join(machine.folder, 'work');
  for (const [path, text] of Object.entries(files)) machine.write(join(cwd, path), text);
  const counts = { summaries: 0, rereads: 0, forgetful: 0 };
  let done = 0;
  let step = 'unplanned';
  const script = (request: string, tools: string[]): Said => {
    if (tools.length === 0 || request.includes('Write the summary now')) {
      counts.summaries++;
      return { text: SUMMARY };
    }
    if (tools.includes('verdict'))
      return { text: 'It is sound.', tool: 'verdict', args: { accept: true, findings: [] } };
    if (tools.includes('plan') && step === 'unplanned') {
      step = 'open';
      return { text: 'First, a plan.', tool: 'plan', args: { steps: [{ title: GOAL }] } };
    }
    const thoughts = request.match(/"type":"(reasoning|thinking)"/g)?.length ?? 0;
    if (thoughts < Math.min(done, RECENT_TURNS)) counts.forgetful++;
    const move = moves[done];
    if (!move && step === 'open') {
      step = 'finished';
      return { text: 'That was all.', tool: 'finish_step', args: { step: 1 } };
    }
    if (move?.needs && !request.includes(headerOf(move.needs))) {
      counts.rereads++;
      return { text: 'I need that file again.', tool: 'read', args: { path: move.needs } };
    }
    done++;
    return move ?? { text: 'Done.' };
  };
  const provider = await startProvider(priced, (request, tools) => ({ ...script(request, tools), reasoningTokens }));
  const { failed, stderr } = await runner(machine, cwd, provider.url, priced).finally(provider.close);
  const isWritten = moves.every(({ tool, args }) => tool !== 'write' || existsSync(join(cwd, args.path ?? '')));
  if (failed || done <= TURNS || !isWritten) throw new Error(`The task was not done: ${`${stderr}`.slice(-2000)}`);
  return { provider, ...counts };
}

async function billWith(reasoningTokens: number, sizes: Map<string, string[]>): Promise<string> {
  const rows: string[][] = [];
  for (const maker of ['anthropic', 'openai'] as const) {
    const priced = { provider: maker, model: VENDORS[maker].model };
    let ofPi: number | undefined;
    for (const [name, runner] of Object.entries(RUNNERS)) {
      const { provider, summaries, rereads, forgetful } = await withMachine((machine) =>
        run(machine, runner, priced, reasoningTokens),
      );
      const { cost = Number.NaN, inputTokens, cachedTokens } = provider.usage;
      ofPi ??= cost;
      const counts = [provider.requests, summaries, rereads, forgetful].map((count) => fixed(count));
      const input = [fixed(inputTokens / 1e6, 1), fixed((100 * cachedTokens) / inputTokens, 1)];
      rows.push([`${priced.model}: ${name}`, ...counts, ...input, fixed(cost, 2), fixed(cost / ofPi, 2)]);
      if (!name.includes('--')) sizes.set(name, [name, fixed(provider.fixed.prompt), fixed(provider.fixed.tools)]);
      console.error(rows.at(-1)?.join(', '));
    }
  }
  const title = `${TURNS} turns, ${reasoningTokens} reasoning tokens in each`;
  const counted = ['Requests', 'Summaries', 'Files read again', 'Turns short of recent reasoning'];
  return markdownTable([title, ...counted, 'Million tokens in', 'From the cache, %', 'Dollars', '× pi'], rows);
}

export async function bill(): Promise<string> {
  const tables: string[] = [];
  const sizes = new Map<string, string[]>();
  for (const reasoningTokens of REASONING) tables.push(await billWith(reasoningTokens, sizes));
  const fixedPart = markdownTable(
    ['Characters in every request', 'System prompt', 'Tool schemas'],
    [...sizes.values()],
  );
  return [...tables, fixedPart].join('\n\n');
}
