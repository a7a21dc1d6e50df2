/** Flags that several commands share, and the reading of their values. */
import { type Command, InvalidArgumentError, Option } from 'commander';
import parseDuration from 'parse-duration';
import type { ResumeOptions, TaskOptions } from '../client.js';
import { API_NAMES } from '../model/apis.js';

export const repeated = (value: string, before: string[] = []): string[] => [...before, value];

export const IMAGE_FLAG = ['--image <path>', 'show the model this image (repeatable)', repeated] as const;

export function count(value: string): number {
  if (/^\d[\d_]*$/.test(value) && Number(value.replaceAll('_', '')) > 0) return Number(value.replaceAll('_', ''));
  throw new InvalidArgumentError('Give a whole number above 0.');
}

export function fromZero(value: string): number {
  return value === '0' ? 0 : count(value);
}

function dollars(value: string): number {
  if (/^\$?\d*\.?\d+$/.test(value) && Number(value.replace('$', '')) > 0) return Number(value.replace('$', ''));
  throw new InvalidArgumentError('Give an amount of US dollars, like 2.50.');
}

/** A bare number is seconds. */
export function seconds(value: string): number {
  const text = /^[\d.]+$/.test(value) ? `${value}s` : value;
  const parts = /^(\d*\.?\d+ ?[a-z]+ ?)+$/i.test(text) ? (text.match(/[\d.]+ ?[a-z]+/gi) ?? []) : [];
  const total = parts.reduce((sum, part) => sum + (parseDuration(part, 's') ?? Number.NaN), 0);
  if (total > 0) return total;
  throw new InvalidArgumentError('Give a duration, like 90s, 30m, 2h or 3d.');
}

/** A bare port is on loopback. */
export function listenAddress(value: string): string {
  const [, host = '127.0.0.1', port] = /^(?:([\d.]+|\[[\da-f:]+\]):)?(\d{1,5})$/i.exec(value) ?? [];
  if (Number(port) > 0 && Number(port) < 65_536) return `${host}:${port}`;
  throw new InvalidArgumentError('Give a port, or an IP address and a port, like 0.0.0.0:9464.');
}

export interface ResumeFlags extends Omit<ResumeOptions, 'maxTimeS' | 'checkTimeoutS' | 'apiKey'> {
  maxTime?: number;
  checkTimeout?: number;
}

export interface TaskFlags extends ResumeFlags {
  cwd?: string;
  image?: string[];
  id?: string;
  check?: string[];
  precheck: boolean;
  protect?: string[];
  plan: boolean;
  serial?: boolean;
  private?: boolean;
  worktree?: boolean;
  mode?: TaskOptions['mode'];
  tools?: string[];
  system?: string;
}

export interface ViewFlags {
  json?: boolean;
  verbose?: boolean;
}

export function withModelFlags(command: Command): Command {
  return command
    .option('--model <name>', "the model, or a name under 'models' in the config file (MODEL_ID)")
    .option('--base-url <url>', "the model's endpoint (OPENAI_BASE_URL)")
    .addOption(
      new Option('--api <name>', 'the API that it speaks (DOGGED_API; default: by its host)').choices(API_NAMES),
    )
    .option('--fallback-model <name>', 'carries on while the model is down or out of quota')
    .option('--local [model]', 'run the model on this machine: a GGUF file or a name on Hugging Face');
}

export function withResumeFlags(command: Command): Command {
  return withModelFlags(command)
    .option('--max-turns <n>', 'model calls for each message (default: 1000)', count)
    .option('--max-tokens <n>', 'tokens for the whole task', count)
    .option('--max-cost <dollars>', 'cost of the whole task', dollars)
    .option('--max-time <duration>', 'working time for the whole task', seconds)
    .option('--max-context-tokens <n>', 'the window to keep within (default: by the model)', count)
    .option('--max-messages <n>', 'trim the conversation by count, with no summaries', count)
    .option('--check-timeout <duration>', 'time limit of each check (default: 30m)', seconds)
    .option('--env <name>', 'give commands this variable, though it looks like a secret (repeatable)', repeated)
    .addOption(
      new Option('--sandbox <mode>', 'what commands may change (default: workspace)').choices([
        'workspace',
        'read-only',
        'off',
      ]),
    )
    .option('--network', 'let commands use the network (the default)')
    .option('--no-network', 'leave commands only their own loopback')
    .option('--allow-read <path>', 'let the task read this too (repeatable)', repeated)
    .option('--allow-write <path>', 'let the task change this too (repeatable)', repeated)
    .option('--ssh-agent', 'let commands use your SSH agent')
    .addOption(
      new Option('--approve <when>', 'which actions wait for your approval (default: never)').choices([
        'never',
        'writes',
        'always',
      ]),
    )
    .option('--approve-repeats', 'ask before an action whose outcome is unknown is repeated')
    .option('--ask', 'let the model ask you questions')
    .option('--notify <command>', 'run this when the task ends or needs you');
}

export function withTaskFlags(command: Command): Command {
  command
    .option('--check <command>', 'the goal is met when this exits 0 (repeatable)', repeated)
    .option(...IMAGE_FLAG)
    .option('-C, --cwd <folder>', 'the workspace (default: the current folder)')
    .option('--id <name>', 'name the task')
    .option('--worktree', 'work in a new git worktree, on a branch of its own')
    .option('--protect <glob>', 'files that must stay unchanged (repeatable)', repeated)
    .option('--no-precheck', 'do not run the checks once before any work')
    .option('--no-plan', 'do not make the first turn plan')
    .addOption(
      new Option('--mode <mode>', 'with codeact the model writes Python, and needs no tool calling').choices([
        'tools',
        'codeact',
      ]),
    )
    .option('--private', 'keep the goal, the plan and all previews out of Temporal')
    .option('--serial', 'one action a turn')
    .option('--tools <names>', 'offer only these tools, separated by commas', (names) =>
      names.split(/[\s,]+/).filter(Boolean),
    )
    .option('--system <file>', 'add this file to the system prompt');
  return withResumeFlags(command);
}

export function withGoalFlags(command: Command): Command {
  return withTaskFlags(command)
    .option('-f, --file <path>', 'read the goal from a file')
    .option('--pool <name>', "have one of that pool's workers do it")
    .option('--repo <url>', 'with --pool: the repository that the worker clones')
    .option('--ref <ref>', 'with --pool: the branch, tag or commit');
}

export function withViewFlags(command: Command): Command {
  return command
    .option('--json', 'print events as JSON Lines, ending in the result')
    .option('-v, --verbose', 'show the output of tools');
}

export function resumeOptions(flags: ResumeFlags): ResumeOptions {
  const { model, baseUrl, maxTurns, maxTokens, maxCost, maxContextTokens, maxMessages, env, ask, notify } = flags;
  const same = { model, baseUrl, maxTurns, maxTokens, maxCost, maxContextTokens, maxMessages, env, ask, notify };
  const { sandbox, network, allowRead, allowWrite, sshAgent, approve, approveRepeats } = flags;
  const policy = { sandbox, network, allowRead, allowWrite, sshAgent, approve, approveRepeats };
  return {
    ...same,
    ...policy,
    api: flags.api,
    fallbackModel: flags.fallbackModel,
    local: flags.local,
    maxTimeS: flags.maxTime,
    checkTimeoutS: flags.checkTimeout,
  };
}

export async function taskOptions(flags: TaskFlags): Promise<Omit<TaskOptions, 'goal'>> {
  const { cwd: workspace, id, check: checks, precheck, protect, plan, serial, mode, worktree, tools } = flags;
  const system = flags.system === undefined ? undefined : await (await import('./input.js')).textFrom(flags.system);
  return {
    ...resumeOptions(flags),
    images: flags.image,
    workspace,
    id,
    checks,
    precheck,
    protect,
    plan,
    serial,
    mode,
    worktree,
    tools,
    system,
    private: flags.private,
  };
}
