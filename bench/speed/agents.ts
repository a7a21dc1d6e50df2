/** How each agent is started, killed and weighed. */
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { build } from 'esbuild';
import { execa } from 'execa';
import { fromConda } from '../../test/support/conda.js';
import { kill, Machine } from '../../test/support/machine.js';
import { PI, piSettings } from '../pi.js';
import { sizeOf } from './measure.js';
import { plainFolder, postgres, type Store, temporal } from './servers.js';

export interface Setting {
  machine: Machine;
  workspace: string;
  store: Store;
  url: string;
  id: string;
}

export interface Running {
  /** Gives what the agent complained of, if it failed. */
  ended: Promise<string | undefined>;
  /** `kill -9` of the process that runs the loop. Then it is started again, if that takes a person. */
  crash(): Promise<Running>;
}

export interface Agent {
  name: string;
  store(machine: Machine): Promise<Store>;
  start(setting: Setting): Running;
  /** It does not send the whole conversation. */
  compacts?: boolean;
}

const GOAL = 'Run the commands.';
const BENCH = fileURLToPath(new URL('..', import.meta.url));
const BUILT = join(BENCH, 'results/peers');
let node22 = '';

const complaint = ({ failed, stderr }: { failed: boolean; stderr: unknown }): string | undefined =>
  failed ? `${stderr}`.slice(-2000) || 'It was killed.' : undefined;

/** Peers run as plain JavaScript, so that no loader's time counts against them. */
export async function preparePeers(): Promise<void> {
  node22 = await fromConda('nodejs=22', 'node');
  await build({ entryPoints: [join(BENCH, 'peers/*.ts')], outdir: BUILT, format: 'esm', logLevel: 'warning' });
  await execa(process.execPath, [
    join(BUILT, 'temporal.js'),
    JSON.stringify({ id: 'bundle', url: 'http://127.0.0.1' }),
  ]);
}

function startProcess(setting: Setting, node: string, args: (again: boolean) => string[], again = false): Running {
  const { machine, workspace } = setting;
  const { PATH, HOME, TMPDIR, LANG } = machine.env;
  const env = { PATH, HOME, TMPDIR, LANG, PI_CODING_AGENT_DIR: join(machine.folder, 'pi') };
  const child = execa(node, args(again), { cwd: workspace, env, extendEnv: false, stdin: 'ignore', reject: false });
  return {
    ended: child.then(complaint),
    crash: () => kill(child.pid ?? 0).then(() => startProcess(setting, node, args, true)),
  };
}

function peer(name: string, program: string, store: Agent['store'], needsNode22 = false): Agent {
  const start = (setting: Setting): Running => {
    const job = { id: setting.id, goal: GOAL, url: setting.url, store: setting.store.address };
    const args = [join(BUILT, `${program}.js`), JSON.stringify(job)];
    return startProcess(setting, needsNode22 ? node22 : process.execPath, () => args);
  };
  return { name, store, start };
}

const pi: Agent = {
  name: 'pi (not durable)',
  store: plainFolder,
  start(setting) {
    // A window so large that nothing is compacted.
    const flags = piSettings(setting.machine, setting.url, { id: 'scripted', contextWindow: 1e8 });
    const args = [PI, ...flags, '--session-dir', setting.store.address];
    return startProcess(setting, process.execPath, (again) => [...args, ...(again ? ['-c'] : []), '-p', GOAL]);
  },
};

function dogged(name: string, flags: string[]): Agent {
  return {
    name,
    compacts: flags.length === 0,
    store: async ({ home }) => ({
      address: home,
      bytes: async () => sizeOf(join(home, 'tasks')) + sizeOf(join(home, 'engine')),
      stop: async () => {},
    }),
    start({ machine, workspace, url, id }) {
      const args = ['run', GOAL, '--id', id, '--base-url', url, '--no-plan', '--max-turns', '1000000', ...flags];
      const running: Running = {
        ended: machine.cli(args, { cwd: workspace }).then(complaint),
        crash: () => kill(machine.pid('worker')).then(() => running),
      };
      return running;
    },
  };
}

export const AGENTS = {
  dogged: dogged('dogged, no compaction', ['--max-context-tokens', '100000000', '--keep-output']),
  default: dogged('dogged, default', []),
  bare: peer('A bare loop (stores nothing)', 'bare', plainFolder),
  pi,
  'pi-durable': peer('pi-durable', 'pi-durable', plainFolder, true),
  dbos: peer('DBOS', 'dbos', postgres),
  langgraph: peer('LangGraph', 'langgraph', postgres, true),
  stock: peer('Temporal + OpenAI Agents', 'temporal', temporal(false)),
  tuned: peer('The same, on our tuned server', 'temporal', temporal(true)),
} satisfies Record<string, Agent>;

/** On a new machine, which is cleared away afterwards. */
export async function withMachine<Value>(use: (machine: Machine) => Promise<Value>): Promise<Value> {
  const machine = new Machine();
  try {
    return await use(machine);
  } finally {
    await machine.dispose();
  }
}

export function withAgent<Value>(
  agent: Agent,
  use: (place: Omit<Setting, 'url' | 'id'>) => Promise<Value>,
): Promise<Value> {
  return withMachine(async (machine) => {
    const workspace = join(machine.folder, 'work');
    mkdirSync(workspace);
    const store = await agent.store(machine);
    return use({ machine, workspace, store }).finally(store.stop);
  });
}
