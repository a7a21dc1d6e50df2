/**
 * This table lists every setting of a task.
 * A row gives its command-line flag, its variable, its key in the config file, its schema, its default and its place in
 * the task's folder. The file holds only data, so that `--help` need load nothing more.
 */
import { API_NAMES } from '../model/apis.js';
import { AGENT_NAMES } from '../protocol/agents.js';

export type Kind =
  | 'text'
  | 'string'
  | 'id'
  | 'model'
  | 'count'
  | 'quantity'
  | 'pattern'
  | 'dollars'
  | 'duration'
  | 'switch'
  | 'texts'
  | 'names'
  | 'issues'
  | 'commaList';

export interface Setting {
  /** A list gives the allowed choices. */
  kind: Kind | readonly [string, ...string[]];
  /** `resume` takes every setting except those for a `new` task. `doctor` takes those of the `model`. */
  of: 'new' | 'task' | 'model';
  flag?: string;
  help?: string;
  /** This is the help of a second command-line flag, which turns the setting off. */
  off?: string;
  variable?: string;
  config?: string;
  default?: string | number | boolean;
  /** These bound a count. `most` also bounds a list's length. */
  least?: number;
  most?: number;
  /**
   * With `true` the setting is in `TaskSettings` under its own name.
   * A string is the path at which other code stores it.
   */
  stored?: true | string;
  /** The word `none` lifts this limit. */
  liftable?: true;
  /**
   * With this, whoever sends a task to a pool may give the setting. With `true` the sender decides.
   * With `lower` the sender may only lower the worker's value, and with `unset` may only set one that the worker has
   * not. With a list, the sender may only choose a later value than the worker's.
   */
  pool?: true | 'lower' | 'unset' | readonly (string | boolean)[];
  /** The setting goes with a message, so a follow-up takes it too. */
  message?: true;
  /** The `amend` command takes this setting. */
  amend?: true;
  /** The `fork` command takes this setting, though it is for a new task. */
  fork?: true;
}

// biome-ignore format: one setting a line
export const SETTINGS = {
  checks: { kind: 'texts', of: 'new', most: 50, pool: true, amend: true, flag: '--check <command>', help: 'the goal is met when this exits 0' },
  images: { kind: 'texts', of: 'new', message: true, flag: '--image <path>', help: 'show the model this image' },
  workspace: { kind: 'string', of: 'new', flag: '-C, --cwd <folder>', help: 'the workspace (default: the current folder)' },
  id: { kind: 'id', of: 'new', fork: true, flag: '--id <name>', help: 'name the task' },
  worktree: { kind: 'switch', of: 'new', flag: '--worktree', help: 'work in a checkout of its own, with your ignored files, on the branch dogged/ID' },
  ref: { kind: 'text', of: 'new', flag: '--ref <ref>', help: "the branch, tag or commit that a worktree or a pool's clone starts from" },
  attempts: { kind: 'count', of: 'new', most: 16, stored: true, flag: '--attempts <n>', help: 'try this many times at once, in worktrees and under one budget; the best wins' },
  backlog: { kind: 'text', of: 'new', flag: '--backlog <file>', help: 'work through this list, in Markdown or YAML, and land each proved item on the branch dogged/ID' },
  split: { kind: 'switch', of: 'new', stored: true, flag: '--split', help: 'have the model split the goal into a backlog first, and review the whole at the end' },
  issues: { kind: 'issues', of: 'new', most: 200, flag: '--issue <number>', help: "work on this GitHub issue, given by its number or its URL; several make a backlog" },
  labels: { kind: 'texts', of: 'new', flag: '--label <name>', help: 'make a backlog of the open issues that have this label' },
  pr: { kind: 'switch', of: 'new', flag: '--pr', help: 'work in a worktree, open a draft pull request once the work is proved, and watch it' },
  base: { kind: 'text', of: 'new', stored: true, flag: '--base <branch>', help: 'the branch that the pull request is for (default: the one that the work starts from)' },
  setup: { kind: 'text', of: 'new', fork: true, stored: true, pool: true, flag: '--setup <command>', help: 'run this once in a new worktree or clone, before any work' },
  copy: { kind: 'texts', of: 'new', fork: true, stored: true, flag: '--copy <pattern>', help: 'copy these untracked files, or large ignored ones, into the worktree' },
  minimize: { kind: 'text', of: 'new', stored: true, pool: true, flag: '--minimize <command>', help: 'work in rounds, and keep only those that lower what this measures' },
  maximize: { kind: 'text', of: 'new', stored: true, pool: true, flag: '--maximize <command>', help: 'the same, to raise it' },
  samples: { kind: 'count', of: 'new', default: 30, most: 100, stored: true, pool: true, flag: '--samples <n>', help: 'at most this many pairs of runs in one measurement' },
  protect: { kind: 'texts', of: 'new', pool: true, amend: true, flag: '--protect <glob>', help: 'files that must stay unchanged, and not be added to' },
  strict: { kind: 'switch', of: 'new', stored: true, pool: true, flag: '--strict', help: 'work with any flag is no success' },
  holdout: { kind: 'string', of: 'new', flag: '--holdout <folder>', help: 'tests that the model never sees, laid over a copy of its work' },
  holdoutCheck: { kind: 'text', of: 'new', flag: '--holdout-check <command>', help: 'what is run in that copy (default: the checks)' },
  precheck: { kind: 'switch', of: 'new', default: true, stored: true, pool: true, flag: '--no-precheck', help: 'do not run the checks once before any work' },
  plan: { kind: 'switch', of: 'new', default: true, pool: true, flag: '--no-plan', help: 'do not make the model plan before it works' },
  mode: { kind: ['tools', 'codeact'], of: 'new', default: 'tools', stored: true, pool: true, flag: '--mode <mode>', help: 'with codeact the model writes Python, and needs no tool calling' },
  private: { kind: 'switch', of: 'new', stored: true, flag: '--private', help: 'keep the goal, the plan and all previews out of Temporal', off: 'show them there even if other users of the machine can read them' },
  serial: { kind: 'switch', of: 'new', default: false, stored: true, pool: true, flag: '--serial', help: 'one action a turn' },
  tools: { kind: 'commaList', of: 'new', stored: true, pool: true, flag: '--tools <names>', help: 'offer only these tools, separated by commas' },
  system: { kind: 'string', of: 'new', stored: true, pool: true, flag: '--system <file>', help: 'add this file to the system prompt' },

  agent: { kind: [...AGENT_NAMES, 'none'], of: 'model', variable: 'DOGGED_AGENT', config: 'agent', flag: '--agent <name>', help: 'have your own Claude Code or Codex do the thinking, on your plan' },
  model: { kind: 'text', of: 'model', variable: 'MODEL_ID', config: 'model', flag: '--model <name>', help: "the model, or a name under 'models' in the config file" },
  baseUrl: { kind: 'text', of: 'model', variable: 'OPENAI_BASE_URL', config: 'base_url', flag: '--base-url <url>', help: "the model's endpoint" },
  apiKey: { kind: 'string', of: 'model', variable: 'OPENAI_API_KEY', config: 'api_key' },
  api: { kind: API_NAMES, of: 'model', variable: 'DOGGED_API', config: 'api', flag: '--api <name>', help: 'the API that it speaks, if not the usual one for its host' },
  fallbackModel: { kind: 'text', of: 'model', config: 'fallback_model', flag: '--fallback-model <name>', help: 'carries on while the model is down or out of quota; it may be claude or codex' },
  local: { kind: 'model', of: 'model', config: 'local', flag: '--local [model]', help: 'run the model on this machine: a GGUF file or a name on Hugging Face' },

  effort: { kind: ['none', 'minimal', 'low', 'medium', 'high', 'xhigh', 'max'], of: 'task', stored: true, pool: true, flag: '--effort <level>', help: "how hard the model reasons, if not as the config file or its provider says" },
  reasoning: { kind: 'switch', of: 'task', stored: true, flag: '--reasoning', help: "show the model's reasoning, and ask for a summary where it is hidden" },
  review: { kind: 'switch', of: 'task', config: 'review', stored: true, pool: 'unset', flag: '--review', help: 'have a model review the work once the checks pass (the default, but for --local)', off: 'let the checks and flags alone decide' },
  reviewModel: { kind: 'text', of: 'task', config: 'review_model', flag: '--review-model <name>', help: "the reviewer's model (default: the task's own)" },
  metricPattern: { kind: 'pattern', of: 'task', stored: true, pool: true, flag: '--metric-pattern <regex>', help: "its first group is the metric, where the command's output has several numbers" },
  target: { kind: 'quantity', of: 'task', stored: true, pool: true, amend: true, flag: '--target <number>', help: 'stop once the metric is this good, like 0 or 200ms' },
  rounds: { kind: 'count', of: 'task', stored: true, pool: true, amend: true, flag: '--rounds <n>', help: 'at most this many rounds, each with a fresh context' },
  jobs: { kind: 'count', of: 'task', most: 16, stored: true, pool: true, amend: true, flag: '--jobs <n>', help: "work on this many of a backlog's items at once (default: 1)" },
  patience: { kind: 'count', of: 'task', default: 8, stored: true, pool: true, amend: true, flag: '--patience <n>', help: 'with a metric, stop after this many rounds in a row with no gain' },
  maxTurns: { kind: 'count', of: 'task', config: 'max_turns', default: 1000, stored: 'limits.turns', pool: 'lower', amend: true, flag: '--max-turns <n>', help: 'model calls for each message' },
  maxTokens: { kind: 'count', of: 'task', config: 'max_tokens', liftable: true, stored: 'limits.tokens', pool: 'lower', amend: true, flag: '--max-tokens <n>', help: 'tokens for the whole task, or none' },
  maxCost: { kind: 'dollars', of: 'task', config: 'max_cost', default: 25, liftable: true, stored: 'limits.cost', pool: 'lower', amend: true, flag: '--max-cost <dollars>', help: 'cost of the whole task, if its model has a price, or none' },
  maxTimeS: { kind: 'duration', of: 'task', config: 'max_time', liftable: true, stored: 'limits.seconds', pool: 'lower', amend: true, flag: '--max-time <duration>', help: 'working time for the whole task, or none' },
  maxContextTokens: { kind: 'count', of: 'task', least: 1000, variable: 'DOGGED_MAX_CONTEXT_TOKENS', config: 'max_context_tokens', stored: 'contextTokens', pool: 'lower', flag: '--max-context-tokens <n>', help: "the window to keep within, if not the model's" },
  keepOutput: { kind: 'switch', of: 'task', config: 'keep_output', stored: true, pool: 'unset', flag: '--keep-output', help: 'send old turns whole until the window is full, at a higher cost' },
  maxMessages: { kind: 'count', of: 'task', least: 4, stored: true, pool: 'lower', flag: '--max-messages <n>', help: 'trim the conversation by count, with no summaries' },
  checkTimeoutS: { kind: 'duration', of: 'task', config: 'check_timeout_s', default: 1800, stored: true, pool: 'lower', amend: true, flag: '--check-timeout <duration>', help: 'time limit of each check' },
  env: { kind: 'names', of: 'task', config: 'env', flag: '--env <name>', help: 'give commands this variable, though it looks like a secret' },
  sandbox: { kind: ['workspace', 'read-only', 'off'], of: 'task', config: 'sandbox', default: 'workspace', stored: 'policy.mode', pool: ['off', 'workspace', 'read-only'], flag: '--sandbox <mode>', help: 'what commands may change' },
  network: { kind: 'switch', of: 'task', config: 'network', default: true, stored: 'policy.network', pool: [true, false], flag: '--network', help: 'let commands reach every host, and your own services', off: 'leave commands only their own loopback' },
  allowHost: { kind: 'texts', of: 'task', config: 'allow_hosts', flag: '--allow-host <host>', help: 'let commands reach this HOST or HOST:PORT too; *. is any subdomain' },
  allowRead: { kind: 'texts', of: 'task', config: 'allow_read', flag: '--allow-read <path>', help: 'let the task read this too' },
  allowWrite: { kind: 'texts', of: 'task', config: 'allow_write', flag: '--allow-write <path>', help: 'let the task change this too' },
  sshAgent: { kind: 'switch', of: 'task', flag: '--ssh-agent', help: 'let commands use your SSH agent' },
  approve: { kind: ['never', 'writes', 'always'], of: 'task', config: 'approve', default: 'never', stored: 'approval.mode', pool: ['never', 'writes', 'always'], amend: true, flag: '--approve <when>', help: 'which actions wait for your approval' },
  approveRepeats: { kind: 'switch', of: 'task', config: 'approve_repeats', default: false, stored: 'approval.repeats', pool: [false, true], flag: '--approve-repeats', help: 'ask before an action whose outcome is unknown is repeated' },
  ask: { kind: 'switch', of: 'task', default: false, stored: true, pool: true, flag: '--ask', help: 'let the model ask you questions' },
  maxFixes: { kind: 'count', of: 'task', config: 'max_fixes', default: 3, stored: true, flag: '--max-fixes <n>', help: "how often a pull request's failing CI or conflict goes back to the model, for each message" },
  pushCiFiles: { kind: 'switch', of: 'task', stored: true, flag: '--push-ci-files', help: "push changes to CI's own files, which it runs with the repository's secrets" },
  pushOwnCommits: { kind: 'switch', of: 'task', stored: true, flag: '--push-own-commits', help: 'let the pull request publish commits of yours that you have not pushed' },
  notify: { kind: 'text', of: 'task', config: 'notify', stored: 'notify.command', flag: '--notify <command>', help: 'run this when the task ends, needs you or must wait for hours' },
} as const satisfies Record<string, Setting>;

export type Table = typeof SETTINGS;
export type SettingName = keyof Table;
/** The names of the rows that have this shape. */
export type NamesOf<Shape> = { [Name in SettingName]: Table[Name] extends Shape ? Name : never }[SettingName];

export const ROWS = Object.entries(SETTINGS) as [SettingName, Setting][];

/** Returns the command-line flag as a person types it, such as `--max-cost`. */
export const flagOf = (name: SettingName): string =>
  /--[\w-]+/.exec((SETTINGS[name] as Setting).flag ?? '')?.[0] ?? name;

/** Returns the path at which a task's settings store this one. */
export function storedAt(name: SettingName): string[] | undefined {
  const { stored }: Setting = SETTINGS[name];
  return stored === true ? [name] : stored?.split('.');
}
