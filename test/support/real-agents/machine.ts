/** The machine of a person who has both agents, and made-up logins. All that it runs is in a namespace with only loopback. */
import { join } from 'node:path';
import { execa, type Options } from 'execa';
import { eventually, KEY, Machine, TestTask } from '../machine.js';
import { type AgentEndpoint, type AgentScript, agentEndpoint } from './endpoint.js';
import { loopbackOnly, type Namespace } from './namespace.js';
import { AGENTS, type Agent, pinnedProgram } from './programs.js';

export const LOGIN = 'made-up-login-0123456789';

const LOGINS = {
  '.claude/.credentials.json': {
    claudeAiOauth: {
      accessToken: LOGIN,
      refreshToken: LOGIN,
      expiresAt: Date.now() + 86_400_000,
      scopes: ['user:inference', 'user:profile'],
      subscriptionType: 'max',
    },
  },
  // On a plan, Codex would ask its maker about the account, and dogged has no setting that sends that elsewhere.
  '.codex/auth.json': { auth_mode: 'apikey', OPENAI_API_KEY: LOGIN },
};
export const LOGIN_FILES = Object.keys(LOGINS);

/** Where each agent keeps its sessions, under the person's home. */
export const SESSIONS = { claude: '.claude/projects', codex: '.codex/sessions' };

const endpointVariables = (url: string) => ({ ANTHROPIC_BASE_URL: url, DOGGED_CODEX_BASE_URL: `${url}/v1` });

export class AgentMachine extends Machine {
  private readonly endpoints: AgentEndpoint[] = [];

  static async start() {
    const [claude, codex] = await Promise.all(AGENTS.map(pinnedProgram));
    return new AgentMachine({ claude, codex }, await loopbackOnly());
  }

  private constructor(
    readonly programs: Record<Agent, string>,
    private readonly namespace: Namespace,
  ) {
    super({
      ...endpointVariables('http://127.0.0.1:1'),
      DOGGED_CLAUDE_BIN: programs.claude,
      DOGGED_CODEX_BIN: programs.codex,
      ANTHROPIC_API_KEY: KEY,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
      MODEL_ID: undefined,
      DOGGED_API: undefined,
    });
    this.argv = [...namespace.enter, ...this.argv];
    for (const [path, login] of Object.entries(LOGINS)) this.write(this.inHome(path), JSON.stringify(login));
  }

  inHome(path: string) {
    return join(this.env.HOME as string, path);
  }

  /** Runs a program as the person would, without dogged. */
  exec(command: string[], options: Options = {}) {
    const [program, ...args] = [...this.namespace.enter, ...command];
    return execa(program, args, { ...options, env: { ...this.env, ...options.env }, extendEnv: false } as object);
  }

  async temporal(...args: string[]) {
    const address = `127.0.0.1:${this.record('server').port}`;
    const { stdout } = await this.exec([
      `${this.env.DOGGED_TEMPORAL_BIN}`,
      ...args,
      '--address',
      address,
      '-o',
      'json',
    ]);
    return stdout ? JSON.parse(stdout) : undefined;
  }

  /** A socket on which this process can serve the machine's programs. */
  listener() {
    return this.namespace.listener();
  }

  async agentTask(agent: Agent, script: AgentScript, files: Record<string, string> = {}) {
    const endpoint = agentEndpoint(await this.listener(), script);
    this.endpoints.push(endpoint);
    const task = new AgentTask(this, agent, endpoint);
    for (const [path, content] of Object.entries(files)) task.write(path, content);
    return task;
  }

  /** dogged's processes that each hold an agent and its MCP server. With an id, only that task's. */
  hosts(id = '') {
    return this.pidsOf(/^dogged-agent /, id);
  }

  /** The agents' own processes. npm's Codex is two: a launcher and the binary. */
  agents(id = '') {
    return this.pidsOf(/^(\S*node )?\S*\/node_modules\/@(anthropic-ai\/claude-code|openai\/codex)\S* /, id);
  }

  untilNoAgentRuns(id = '', limitMs?: number) {
    return eventually(() => this.agents(id).length + this.hosts(id).length === 0, 'the agent to end', limitMs);
  }

  private pidsOf(pattern: RegExp, id: string) {
    return this.processes().flatMap(({ pid, command }) => (pattern.test(command) && command.includes(id) ? pid : []));
  }

  async dispose() {
    const faults = await super.dispose();
    await Promise.all(this.endpoints.map((endpoint) => endpoint.close()));
    await this.namespace.close();
    return faults;
  }
}

export class AgentTask extends TestTask {
  constructor(
    machine: AgentMachine,
    readonly agent: Agent,
    readonly endpoint: AgentEndpoint,
  ) {
    // Only the agent may call a model, so dogged is given no endpoint of its own.
    super(machine, { url: machine.env.OPENAI_BASE_URL } as TestTask['model']);
  }

  cli(args: string[], options: Options = {}) {
    return super.cli(args, { ...options, env: { ...endpointVariables(this.endpoint.url), ...options.env } });
  }

  spawn(flags: string[] = [], options: Options = {}) {
    return super.spawn(['--agent', this.agent, ...flags], options);
  }
}
