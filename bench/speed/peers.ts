/** How each agent is started with its defaults, and how its model calls its tools. All run with only loopback. */
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { VENDORS } from '../../src/config/endpoint.js';
import { CLI } from '../../test/support/machine.js';
import { AgentMachine, LOGIN_FILES } from '../../test/support/real-agents/machine.js';
import type { Call } from '../../test/support/scripted-model.js';
import { piCommand } from '../pi.js';
import type { Maker } from './vendor.js';

export interface Place {
  machine: AgentMachine;
  /** A git repository. */
  workspace: string;
}

export interface Job extends Place {
  goal: string;
  maker: Maker;
  url: string;
}

export interface Agent {
  name: string;
  /** Whose models it can use. */
  makers: [Maker, ...Maker[]];
  command(job: Job): string[] | Promise<string[]>;
  shell(command: string): Call;
  read(path: string, workspace: string): Call;
  write(path: string, content: string, workspace: string): Call;
}

/** dogged's tools and pi's are called alike. */
const PLAIN_TOOLS: Pick<Agent, 'shell' | 'read' | 'write'> = {
  shell: (command) => ['bash', { command }],
  read: (path) => ['read', { path }],
  write: (path, content) => ['write', { path, content }],
};

const dogged: Agent = {
  name: 'dogged',
  makers: ['anthropic', 'openai'],
  command({ goal, maker, url }) {
    const api = maker === 'openai' ? 'responses' : 'messages';
    return [
      process.execPath,
      CLI,
      'run',
      goal,
      `--base-url=${url}/v1`,
      `--api=${api}`,
      `--model=${VENDORS[maker].model}`,
    ];
  },
  ...PLAIN_TOOLS,
};

const claude: Agent = {
  name: 'Claude Code',
  makers: ['anthropic'],
  // With nobody to ask, it would refuse the tools that are not allowed here.
  command: ({ machine, goal }) => [
    ...[machine.programs.claude, '-p', goal, `--model=${VENDORS.anthropic.model}`],
    '--allowedTools=Bash,Read,Write',
  ],
  shell: (command) => ['Bash', { command }],
  read: (path, workspace) => ['Read', { file_path: join(workspace, path) }],
  write: (path, content, workspace) => ['Write', { file_path: join(workspace, path), content }],
};

const codex: Agent = {
  name: 'Codex',
  makers: ['openai'],
  command: ({ machine, goal, url }) => [
    ...[process.execPath, machine.programs.codex, 'exec', '--sandbox=workspace-write'],
    // Its sandbox puts a `.git` in each folder that it may write, and one in /tmp would mislead the machine's other programs.
    ...['-c', 'sandbox_workspace_write.exclude_slash_tmp=true'],
    ...[`--model=${VENDORS.openai.model}`, '-c', 'model_provider="scripted"', '-c'],
    // It treats a provider of this name as OpenAI's own.
    `model_providers.scripted={name="OpenAI",base_url="${url}/v1",env_key="OPENAI_API_KEY",wire_api="responses"}`,
    goal,
  ],
  shell: (cmd) => ['exec', `text((await tools.exec_command(${JSON.stringify({ cmd })})).output)`],
  read: (path) => codex.shell(`cat ${path}`),
  write(path, content) {
    const patch = `*** Begin Patch\n*** Add File: ${path}\n${content.replace(/^/gm, '+')}\n*** End Patch`;
    return ['exec', `await tools.apply_patch(\`${patch}\`)`];
  },
};

const pi: Agent = {
  name: 'pi',
  makers: ['anthropic', 'openai'],
  async command({ machine, goal, maker, url }) {
    const providers = { [maker]: { baseUrl: maker === 'openai' ? `${url}/v1` : url } };
    machine.write(machine.inHome('.pi/agent/models.json'), JSON.stringify({ providers }));
    return [...(await piCommand()), '--offline', '--provider', maker, '--model', VENDORS[maker].model, '-p', goal];
  },
  ...PLAIN_TOOLS,
};

export const AGENTS = { dogged, claude, codex, pi };

/** On a new machine that has keys and no logins, and is cleared away afterwards. */
export async function withPlace<Value>(
  files: Record<string, string>,
  use: (place: Place) => Promise<Value>,
): Promise<Value> {
  const machine = await AgentMachine.start();
  try {
    for (const path of LOGIN_FILES) rmSync(machine.inHome(path));
    const workspace = join(machine.folder, 'work');
    for (const [path, text] of Object.entries(files)) machine.write(join(workspace, path), text);
    const commit = 'git init -q && git add . && git -c user.name=A -c user.email=a@example.com commit -qm Start';
    await machine.exec(['sh', '-c', commit], { cwd: workspace });
    return await use({ machine, workspace });
  } finally {
    await machine.dispose();
  }
}

/** Runs an agent to its end, and gives the moment at which it was started. */
export async function runAgent(agent: Agent, job: Job, flags: string[] = []): Promise<number> {
  const command = [...(await agent.command(job)), ...flags];
  const env = { ANTHROPIC_BASE_URL: job.url, DOGGED_FAILPOINTS: undefined };
  const startedAt = performance.now();
  const { failed, all } = await job.machine.exec(command, {
    cwd: job.workspace,
    env,
    stdin: 'ignore',
    all: true,
    reject: false,
  });
  if (failed) throw new Error(`${agent.name} failed: ${`${all}`.slice(-2000)}`);
  return startedAt;
}
