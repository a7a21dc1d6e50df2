/** A new user's machine: a temporary home, a dummy key and the built CLI. It has no part of the test runner in it. */
import { randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { execa, type Options } from 'execa';
import { lockOf } from '../../src/exec/builds.js';
import { removeTree } from '../../src/os/files.js';
import { type Script, type ScriptedModel, scriptedModel } from './scripted-model.js';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));
export const CLI = join(ROOT, 'dist/cli/main.js');
export const KEY = 'sk-dummy-0123456789abcdefghij';

export type Part = 'worker' | 'server' | 'keeper';

export async function eventually<Value>(look: () => Value | Promise<Value>, what = String(look), limitMs = 60_000) {
  for (const deadline = Date.now() + limitMs; Date.now() < deadline; await sleep(20)) {
    const value = await look();
    if (value) return value;
  }
  throw new Error(`Gave up waiting for: ${what}`);
}

function proc(pid: number, file: string): string {
  try {
    return fs.readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
}

/** The letter of a process's state, such as T for stopped. Nothing if it is gone. */
export const stateOf = (pid: number) => /.*\) (\w)/s.exec(proc(pid, 'stat'))?.[1];
export const isRunning = (pid: number) => !['Z', 'X', undefined].includes(stateOf(pid));

export async function kill(...pids: number[]) {
  for (const pid of pids) {
    try {
      if (pid > 1) process.kill(pid, 'SIGKILL');
    } catch {
      // It had already gone.
    }
  }
  await eventually(() => !pids.some(isRunning));
}

export const jsonLines = (text: string) => text.split('\n').flatMap((line) => (line ? [JSON.parse(line)] : []));

export class Machine {
  readonly env: Record<string, string | undefined>;
  private readonly models: ScriptedModel[] = [];

  /** How its tasks are driven. */
  Task = TestTask;
  /** How its `dogged` is started. */
  argv = [process.execPath, CLI];

  constructor(
    env: Record<string, string | undefined> = {},
    readonly folder = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'dogged-test-'))),
  ) {
    for (const name of ['user', 'failpoints', 'tmp']) fs.mkdirSync(join(this.folder, name), { recursive: true });
    this.env = {
      PATH: process.env.PATH,
      PYENV_ROOT: process.env.PYENV_ROOT,
      LANG: 'C.UTF-8',
      HOME: join(this.folder, 'user'),
      TMPDIR: join(this.folder, 'tmp'),
      DOGGED_HOME: join(this.folder, 'home'),
      DOGGED_TEMPORAL_BIN: process.env.DOGGED_TEMPORAL_BIN,
      DOGGED_BWRAP_BIN: process.env.DOGGED_BWRAP_BIN,
      DOGGED_FAILPOINTS: join(this.folder, 'failpoints'),
      DOGGED_PORT: '0',
      // With these set, PATH is not searched, so no test can find an agent or a gh of this machine's.
      DOGGED_CLAUDE_BIN: join(this.folder, 'no-claude'),
      DOGGED_CODEX_BIN: join(this.folder, 'no-codex'),
      GH_PATH: join(this.folder, 'no-gh'),
      OPENAI_API_KEY: KEY,
      // Nothing listens here, so a test that names no model cannot reach a real one.
      OPENAI_BASE_URL: 'http://127.0.0.1:1/v1',
      MODEL_ID: 'scripted',
      DOGGED_API: process.env.TEST_API,
      ...env,
    };
  }

  get home() {
    return this.env.DOGGED_HOME as string;
  }

  cli(args: string[], options: Options = {}) {
    const env = { ...this.env, ...options.env };
    const stdin = options.input === undefined ? 'ignore' : 'pipe';
    const all = {
      cwd: this.folder,
      stdin,
      ...options,
      env,
      extendEnv: false,
      reject: false,
      encoding: 'utf8',
    } as const;
    return execa(this.argv[0], [...this.argv.slice(1), ...args], all as { reject: false });
  }

  async json(...args: string[]) {
    const { stdout, stderr, exitCode } = await this.cli([...args, '--json']);
    if (exitCode !== 0) throw new Error(`dogged ${args.join(' ')} exited ${exitCode}: ${stderr}`);
    return JSON.parse(stdout);
  }

  /** Temporal's own CLI, on this home's server. */
  async temporal(...args: string[]) {
    const address = `127.0.0.1:${this.record('server').port}`;
    const options = { env: { HOME: this.env.HOME }, extendEnv: false };
    const { stdout } = await execa(
      this.env.DOGGED_TEMPORAL_BIN as string,
      [...args, '--address', address, '-o', 'json'],
      options,
    );
    return stdout ? JSON.parse(stdout) : undefined;
  }

  record(name: string) {
    const path = join(this.home, `engine/${name}.json`);
    return fs.existsSync(path) ? JSON.parse(fs.readFileSync(path, 'utf8')) : {};
  }

  /** The process that holds a lock of ours, or 0. */
  holder(lock: string): number {
    try {
      const newest = Math.max(...fs.readdirSync(lock).map(Number).filter(Number.isInteger));
      const { pid } = JSON.parse(fs.readFileSync(join(lock, `${newest}`), 'utf8'));
      return this.owns(pid) ? pid : 0;
    } catch {
      return 0;
    }
  }

  pid(part: Part): number {
    if (part !== 'server') return this.holder(join(this.home, `engine/${part}.lock`));
    const { pid } = this.record('server');
    return this.owns(pid) ? pid : 0;
  }

  /** Every process that was started from this machine names its folder. */
  owns(pid: number) {
    return pid !== process.pid && isRunning(pid) && (proc(pid, 'environ') + proc(pid, 'cmdline')).includes(this.folder);
  }

  processes() {
    const pids = fs
      .readdirSync('/proc')
      .map(Number)
      .filter((pid) => pid > 0 && this.owns(pid));
    return pids.map((pid) => ({ pid, command: proc(pid, 'cmdline').replaceAll('\0', ' ').trim() }));
  }

  /** The gate counts as a part of the server. */
  enginePids() {
    const gate = this.processes().filter(({ command }) => /^dogged-gate|engine\/gate-main\.js/.test(command));
    return [...(['worker', 'server', 'keeper'] as const).map((part) => this.pid(part)), ...gate.map(({ pid }) => pid)];
  }

  /** As if all at once: none gets the chance to restart another. */
  async crash(...pids: number[]) {
    for (const pid of pids) if (this.owns(pid)) process.kill(pid, 'SIGSTOP');
    await kill(...pids.filter((pid) => this.owns(pid)));
  }

  /** The next process to reach the point stops there, and the promise resolves. */
  failAt(point: string) {
    const path = join(this.folder, 'failpoints', point);
    fs.rmSync(`${path}.reached`, { force: true });
    fs.writeFileSync(path, '');
    return eventually(
      () => fs.existsSync(`${path}.reached`) && this.processes().find(({ pid }) => stateOf(pid) === 'T'),
      point,
    );
  }

  write(path: string, content: string | Buffer) {
    fs.mkdirSync(dirname(path), { recursive: true });
    fs.writeFileSync(path, content);
  }

  config(path: string, content: string | Buffer) {
    this.write(join(this.folder, 'user/.config/dogged', path), content);
  }

  async model(script: Script, options = {}) {
    const model = await scriptedModel(script, options);
    this.models.push(model);
    return model;
  }

  /** A workspace, a scripted model and an id, ready to run. */
  async task(script: Script, files: Record<string, string | Buffer> = {}, modelOptions = {}) {
    const task = new this.Task(this, await this.model(script, modelOptions));
    for (const [path, content] of Object.entries(files)) task.write(path, content);
    return task;
  }

  /** Stops everything, and gives what should not have been: invalid requests, and processes left over. */
  async dispose() {
    await this.cancelAll();
    if (this.processes().length > 0) await this.cli(['down']);
    const faults = await this.faults(() => []);
    if (!process.env.KEEP_TEST_FOLDERS) removeTree(this.folder);
    return faults;
  }

  /** As `dispose`, but the engine stays up for the next user of the folder. */
  async tidy() {
    await this.cancelAll();
    const faults = await this.faults(() => this.enginePids());
    for (const name of ['user', 'failpoints']) fs.rmSync(join(this.folder, name), { recursive: true });
    return faults;
  }

  private async cancelAll() {
    for (const { pid } of this.processes()) if (stateOf(pid) === 'T') process.kill(pid, 'SIGCONT');
    const open = join(this.home, 'open');
    const ids = fs.existsSync(open) ? fs.readdirSync(open) : [];
    await Promise.all(ids.map((id) => this.cli(['cancel', id])));
  }

  private async faults(spared: () => number[]) {
    const others = () => this.processes().filter(({ pid }) => !spared().includes(pid));
    await eventually(() => others().length === 0, '', 5000).catch(() => {});
    const leftovers = others();
    await kill(...leftovers.map(({ pid }) => pid));
    await Promise.all(this.models.map((model) => model.close()));
    return { invalidRequests: this.models.flatMap(({ faults }) => faults), leftovers };
  }
}

export class TestTask {
  readonly id = `t${randomBytes(4).toString('hex')}`;
  readonly workspace: string;
  readonly folder: string;
  goal = 'Do the thing';

  constructor(
    readonly machine: Machine,
    readonly model: ScriptedModel,
  ) {
    this.workspace = join(machine.folder, this.id);
    this.folder = join(machine.home, 'tasks', this.id);
    fs.mkdirSync(this.workspace);
  }

  cli(args: string[], options: Options = {}) {
    return this.machine.cli(args, {
      cwd: this.workspace,
      ...options,
      env: { OPENAI_BASE_URL: this.model.url, ...options.env },
    });
  }

  /** `dogged COMMAND ID ...`, which must succeed. */
  async do(command: string, ...args: string[]) {
    const done = await this.cli([command, this.id, ...args]);
    if (done.exitCode !== 0) throw new Error(`dogged ${command} exited ${done.exitCode}: ${done.stderr}`);
    return done;
  }

  spawn(flags: string[] = [], options: Options = {}) {
    return this.cli(['run', this.goal, '--id', this.id, ...flags], options);
  }

  /** Runs to the end, and gives the result with the exit code and the events beside it. */
  async run(flags: string[] = [], options: Options = {}) {
    return outcome(await this.spawn(['--json', ...flags], options));
  }

  async start(flags: string[] = [], options: Options = {}) {
    const { exitCode, stderr } = await this.spawn(['-d', ...flags], options);
    if (exitCode !== 0) throw new Error(`dogged run -d exited ${exitCode}: ${stderr}`);
  }

  async wait() {
    return outcome(await this.cli(['wait', this.id, '--json']));
  }

  status() {
    return this.machine.json('status', this.id);
  }

  async workflow() {
    return (await this.machine.temporal('workflow', 'describe', '-w', this.id)).workflowExecutionInfo;
  }

  /** The result is in the journal a moment before the workflow closes. */
  closedWorkflow() {
    return eventually(async () => {
      const workflow = await this.workflow();
      return workflow.closeTime && workflow;
    });
  }

  /** The labels of the activities and timers of the task's first run, as the Temporal UI shows them. */
  async timeline(): Promise<string[]> {
    await this.closedWorkflow();
    const run = this.entries('opened')[0].run;
    const { events } = await this.machine.temporal('workflow', 'show', '-w', this.id, '-r', run);
    return events
      .slice(1)
      .flatMap(({ userMetadata }) => (userMetadata ? JSON.parse(atob(userMetadata.summary.data)) : []));
  }

  get journalPath() {
    return join(this.folder, 'journal.jsonl');
  }

  entries(type?: string) {
    const text = fs.existsSync(this.journalPath) ? fs.readFileSync(this.journalPath, 'utf8') : '';
    return jsonLines(text.slice(0, text.lastIndexOf('\n') + 1)).filter((entry) => !type || entry.type === type);
  }

  get supervisor() {
    return this.machine.holder(lockOf(this.folder));
  }

  /** The processes that the task's commands started. */
  commands() {
    return this.machine.processes().filter(({ pid }) => proc(pid, 'environ').includes(`WORKSPACE=${this.workspace}\0`));
  }

  path(name: string) {
    return join(this.workspace, name);
  }

  has(name: string) {
    return fs.existsSync(this.path(name));
  }

  read(name: string) {
    return this.has(name) ? fs.readFileSync(this.path(name), 'utf8') : '';
  }

  write(name: string, content: string | Buffer = '') {
    this.machine.write(this.path(name), content);
  }

  get todo() {
    return this.read(`.dogged/tasks/${this.id}/todo.md`);
  }
}

export function outcome({ stdout, stderr, exitCode }: { stdout: string; stderr: string; exitCode?: number }) {
  const events = jsonLines(stdout);
  return { ...events.at(-1), exitCode, events, stderr };
}

/** A command that notes each start in `ledger`, then runs until the test creates `go`. */
export const GATED = 'echo started >> ledger; echo so-far; until [ -e go ]; do sleep 0.02; done; echo real-output';

/** Variables under which the machine's bubblewrap is like those before 0.11, which can make no layer. */
export function withoutLayers({ folder, env }: Machine) {
  const refusal = 'case "$*" in *--overlay*) echo "bwrap: Unknown option --overlay-src" >&2; exit 1; esac';
  const DOGGED_BWRAP_BIN = join(folder, 'old-bwrap');
  fs.writeFileSync(DOGGED_BWRAP_BIN, `#!/bin/sh\n${refusal}\nexec ${env.DOGGED_BWRAP_BIN} "$@"\n`, { mode: 0o755 });
  return { DOGGED_BWRAP_BIN };
}
