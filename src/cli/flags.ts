/** This module has the command-line flags that several commands share, and parses their values. */
import { type Command, InvalidArgumentError, Option } from 'commander';
import type { Amendment, ForkOptions, ResumeOptions, TaskOptions } from '../client.js';
import { flagOf, type Kind, ROWS, type Setting, type SettingName } from '../config/settings.js';
import { realOrNothing } from '../os/paths.js';
import { UsageError } from '../protocol/errors.js';
import { secondsIn } from '../text/duration.js';
import { countIn, dollarsIn } from '../text/numbers.js';

export const repeated = (value: string, before: string[] = []): string[] => [...before, value];

export function count(value: string): number {
  const given = countIn(value);
  if (Number.isInteger(given) && given > 0) return given;
  throw new InvalidArgumentError('Give a whole number above 0.');
}

export function fromZero(value: string): number {
  return value === '0' ? 0 : count(value);
}

/** A number with a unit stays text, and the setting's schema checks it. */
function quantity(value: string): number | string {
  const given = value.trim() ? Number(value.replaceAll('_', '')) : Number.NaN;
  return Number.isFinite(given) ? given : value;
}

function dollars(value: string): number {
  const given = dollarsIn(value);
  if (given > 0) return given;
  throw new InvalidArgumentError('Give an amount of US dollars, like 2.50.');
}

export function seconds(value: string): number {
  const total = secondsIn(value);
  if (total > 0) return total;
  throw new InvalidArgumentError('Give a duration, like 90s, 30m, 2h or 3d.');
}

/** A bare port is on loopback. */
export function listenAddress(value: string): string {
  const [, host = '127.0.0.1', port] = /^(?:([\d.]+|\[[\da-f:]+\]):)?(\d{1,5})$/i.exec(value) ?? [];
  if (Number(port) > 0 && Number(port) < 65_536) return `${host}:${port}`;
  throw new InvalidArgumentError('Give a port, or an IP address and a port, like 0.0.0.0:9464.');
}

const PARSERS: { [Each in Kind]?: (value: string, before: string[]) => unknown } = {
  count,
  quantity,
  dollars,
  duration: seconds,
  texts: repeated,
  names: repeated,
  issues: repeated,
  commaList: (names) => names.split(/[\s,]+/).filter(Boolean),
};

/** Each field is named after its command-line flag. Only those that commands read themselves are typed. */
export type TaskFlags = Record<string, unknown> & {
  check?: string[];
  projectConfig?: boolean;
  cwd?: string;
  dropCheck?: string[];
  add?: string[];
  image?: string[];
  system?: string;
  local?: string | boolean;
};

export interface ViewFlags {
  json?: boolean;
  verbose?: boolean;
  reasoning?: boolean;
}

export function withSettings(command: Command, wanted: (row: Setting, name: SettingName) => boolean): Command {
  for (const [name, row] of ROWS) {
    const { kind, flag, off } = row;
    if (!flag || !wanted(row, name)) continue;
    const ofKind = typeof kind === 'string' ? PARSERS[kind] : undefined;
    const parse = row.liftable ? (value: string) => (/^none$/i.test(value) ? 'none' : ofKind?.(value, [])) : ofKind;
    const usual =
      kind !== 'switch' && row.default !== undefined && `default: ${row.default}${kind === 'duration' ? 's' : ''}`;
    const notes = [row.variable, usual, parse === repeated && 'repeatable'].filter(Boolean).join('; ');
    const option = new Option(flag, notes ? `${row.help} (${notes})` : row.help);
    command.addOption(
      typeof kind !== 'string' ? option.choices(kind) : parse ? option.argParser<unknown>(parse as never) : option,
    );
    if (off) command.option(flag.replace('--', '--no-'), off);
  }
  return command;
}

export const withResumeFlags = (command: Command): Command => withSettings(command, ({ of }) => of !== 'new');
const isOfFork = ({ of, fork }: Setting): boolean => of !== 'new' || fork === true;
export const withForkFlags = (command: Command): Command => withSettings(command, isOfFork);
export const withTaskFlags = (command: Command): Command =>
  withSettings(command, () => true).option('--no-project-config', 'take nothing from .dogged/config.yaml');

export function withGoalFlags(command: Command): Command {
  return withTaskFlags(command)
    .option('-f, --file <path>', 'read the goal from a file')
    .option('--pool <name>', "have one of that pool's workers do it")
    .option('--repo <url>', 'with --pool: the repository that the worker clones')
    .option('--push', 'with --pool: send the work back to the repository, as the branch dogged/ID');
}

export const REASONING_FLAG = ['--reasoning', "show the model's reasoning"] as const;

export function withViewFlags(command: Command): Command {
  // If the command already has --reasoning as a setting of the task, that serves the view too.
  if (!command.options.some(({ long }) => long === REASONING_FLAG[0])) command.option(...REASONING_FLAG);
  return command
    .option('--json', 'print events as JSON Lines, ending in the result')
    .option('-v, --verbose', 'show the output of tools');
}

function optionsIn(flags: TaskFlags, wanted: (row: Setting) => boolean): Record<string, never> {
  const given = ROWS.flatMap(([name, row]) =>
    row.flag && wanted(row) ? [[name, flags[new Option(row.flag).attributeName()]]] : [],
  );
  return Object.fromEntries(given);
}

export const resumeOptions = (flags: TaskFlags): ResumeOptions => optionsIn(flags, ({ of }) => of !== 'new');

/** Returns the options for an existing task. A command-line flag that only a new task could obey is refused. */
export function goingOnOptions(flags: TaskFlags, workspace: string): ResumeOptions {
  const given: Record<string, unknown> = optionsIn(flags, ({ of, message }) => of === 'new' && !message);
  if (flags.cwd !== undefined && realOrNothing(flags.cwd) === workspace) given.workspace = undefined;
  // A switch that only turns something off has its default when it is not given.
  const [stray] = ROWS.find(([name, row]) => given[name] !== undefined && !(row.default === true && given[name])) ?? [];
  if (!stray) return resumeOptions(flags);
  throw new UsageError(`${flagOf(stray)} is for a new task. A task that goes on keeps what it started with.`);
}

export const forkOptions = (flags: TaskFlags): ForkOptions => optionsIn(flags, isOfFork);

export const amendment = (flags: TaskFlags): Amendment => ({
  ...optionsIn(flags, ({ amend }) => amend === true),
  dropChecks: flags.dropCheck,
  add: flags.add,
});

/** A conversation's answers are not held to the project's check, so there is none unless the caller says otherwise. */
export async function taskOptions(flags: TaskFlags): Promise<Omit<TaskOptions, 'goal'>> {
  const system = flags.system === undefined ? undefined : await (await import('./input.js')).textFrom(flags.system);
  return {
    ...optionsIn(flags, () => true),
    system,
    checks: flags.check ?? [],
    projectConfig: flags.projectConfig === false ? false : undefined,
  };
}
