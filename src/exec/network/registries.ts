/**
 * Learns where the person's package tools download from, by asking the tools themselves. A tool is asked only when one of
 * its processes wants a host that is not on the list. It runs in a sandbox that has nothing of the task's, so the model
 * has no say in the answer, which is kept in the home for a week.
 */
import fs from 'node:fs';
import { delimiter, dirname, isAbsolute, join } from 'node:path';
import type { Env } from '../../config/paths.js';
import { lstatOrNothing, readRecord, removeTreeAsync, replaceFile } from '../../os/files.js';
import { isWithin } from '../../os/paths.js';
import { hasProc } from '../../os/process.js';
import type { Access } from '../../protocol/network.js';
import type { Confinement } from '../../protocol/sandbox.js';
import { type Host, hostsOfUrls, isListed } from '../../text/hosts.js';
import type { Command } from '../command.js';
import { markOf, members } from '../family.js';
import type { Pipes } from '../pipes.js';
import { digest } from '../sandbox/home.js';
import { made } from '../sandbox/rules.js';
import { Sandbox } from '../sandbox/sandbox.js';
import { Gate } from './gate.js';
import { PROBES, type Probe } from './probes.js';

const KEPT_MS = 7 * 24 * 3600 * 1000;
/** A tool that could not fetch its package is asked again after this long, since the network may have been down. */
const RETRY_MS = 60_000;
const PROBE_S = 120;
const CHOOSES_A_REGISTRY = /^PATH$|REGISTRY|REGISTRIES|INDEX|MIRROR|^GO(PROXY|SUMDB)|HOME$/i;

type Asking = Command & { confinement: Confinement; access: Access };
type Answer = { version: 1; hosts: string[]; until: number };

/** Leaves out whatever leads to a folder that the task can write, such as a virtual environment in the workspace. */
function withoutTheTasks(env: Env, { workspace, checkout, allowWrite, userHome }: Confinement): Env {
  const open = [workspace, ...(checkout ? [checkout.path, checkout.source] : []), ...allowWrite];
  const theTasks = open.filter((folder) => !isWithin(folder, userHome));
  const leadsThere = (value = ''): boolean => theTasks.some((folder) => `${value}/`.includes(`${folder}/`));
  const path = (env.PATH ?? '').split(delimiter).filter((folder) => isAbsolute(folder) && !leadsThere(folder));
  return {
    ...Object.fromEntries(Object.entries(env).filter(([, value]) => !leadsThere(value))),
    PATH: path.join(delimiter),
  };
}

function answerFile(probe: Probe, { env, confinement }: Asking): string {
  const variables = Object.entries(withoutTheTasks(env, confinement)).filter(([name]) => CHOOSES_A_REGISTRY.test(name));
  const settings = confinement.settingsFiles?.map((path) => lstatOrNothing(path)?.mtimeMs);
  const key = digest(JSON.stringify([probe.script, variables.sort(), settings]));
  return join(confinement.own[0] ?? '', 'registries', `${probe.name}-${key}.json`);
}

function commandLineOf(pid: number): string {
  try {
    return fs.readFileSync(`/proc/${pid}/cmdline`, 'utf8').replaceAll('\0', ' ');
  } catch {
    return '';
  }
}

export class Registries {
  private readonly answers = new Map<string, Answer>();
  private readonly underWay = new Map<string, Promise<void>>();
  private readonly sandboxes = new Set<Sandbox>();
  private stops = 0;

  constructor(
    private readonly taskFolder: string,
    private readonly pipes: Pipes,
  ) {}

  /** `command` is the task's latest. */
  async ask(wanted: Host, command: Asking): Promise<string[]> {
    const { stops } = this;
    const files = new Map(PROBES.map((probe) => [probe, answerFile(probe, command)]));
    const known = (): string[] => [...files.values()].flatMap((file) => this.answerIn(file)?.hosts ?? []);
    const running = isListed(known(), wanted) ? '' : this.running(command);
    for (const [probe, file] of files) {
      if (!probe.inUse.test(running) || this.answerIn(file) || stops !== this.stops) continue;
      const asking =
        this.underWay.get(file) ?? this.learn(probe, file, command).finally(() => this.underWay.delete(file));
      this.underWay.set(file, asking);
      await asking;
      if (isListed(known(), wanted)) break;
    }
    return known();
  }

  async stop(): Promise<void> {
    this.stops++;
    await Promise.all([...this.sandboxes].map((sandbox) => sandbox.stop()));
    await Promise.all(this.underWay.values());
  }

  private answerIn(file: string): Answer | undefined {
    const answer = this.answers.get(file) ?? readRecord<Answer>(file);
    if (answer) this.answers.set(file, answer);
    return answer && answer.until > Date.now() ? answer : undefined;
  }

  /** Gives the command lines of the task's processes, without the folders in them. */
  private running({ argv }: Command): string {
    const marked = (key?: string): number[] => members({ groups: [], mark: markOf(this.taskFolder, key) });
    // A sandbox's own arguments name the folders of every tool.
    const notCommands = [...marked('sandbox'), ...marked('mcp')];
    const lines = hasProc ? marked().flatMap((pid) => (notCommands.includes(pid) ? [] : commandLineOf(pid))) : argv;
    return lines.join('\n').replace(/\/\S*\//g, ' ');
  }

  private async learn(probe: Probe, file: string, command: Asking): Promise<void> {
    const folder = join(this.taskFolder, `probe-${probe.name}`);
    try {
      await removeTreeAsync(folder);
      const { hosts, succeeded } = await this.run(probe, folder, command);
      const answer: Answer = { version: 1, hosts, until: Date.now() + (succeeded ? KEPT_MS : RETRY_MS) };
      this.answers.set(file, answer);
      made(dirname(file));
      if (succeeded) replaceFile(file, JSON.stringify(answer));
      await removeTreeAsync(folder);
    } catch {
      // The host is then refused like any other, with the command that allows it.
    }
  }

  private async run(probe: Probe, folder: string, asking: Asking): Promise<{ hosts: string[]; succeeded: boolean }> {
    const workspace = made(join(folder, 'work'));
    const confinement: Confinement = {
      ...asking.confinement,
      ...{ mode: 'workspace', workspace, cache: join(folder, 'cache'), allowWrite: [], readable: [], frozen: [] },
      ...{ git: undefined, checkout: undefined, tmpOf: undefined, sshAgent: undefined },
    };
    const { named, route } = asking.access;
    const gate = new Gate();
    gate.obey({ named, route, learned: ['*'], asksTools: false });
    const sandbox = new Sandbox(confinement, folder, this.pipes.folder, gate);
    const env = { ...withoutTheTasks(asking.env, asking.confinement), PWD: workspace };
    const command: Command = { argv: ['bash', '-c', probe.script], cwd: workspace, env, timeoutS: PROBE_S };
    let output = '';
    this.sandboxes.add(sandbox);
    try {
      const { value } = await this.pipes.listen(
        (pipe) => sandbox.run({ command, mark: markOf(folder, 'probe'), pipe }),
        (chunk) => (output += chunk),
      );
      const printed = hostsOfUrls(output.match(/^source .*/gm)?.join('\n') ?? '');
      return { hosts: [...gate.admitted, ...printed], succeeded: value.end.how === 'exit' && value.end.code === 0 };
    } finally {
      await sandbox.stop();
      this.sandboxes.delete(sandbox);
    }
  }
}
