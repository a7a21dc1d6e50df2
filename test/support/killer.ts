/** Kills dogged's processes at random, while people run one task after another on the same machine. */
import fs from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { eventually, type Machine, type TestTask } from './machine.js';
import { random } from './random.js';

const STALL_MS = 120_000;
const TO_FINISH_MS = 300_000;

export type Log = (line: string) => void;
/** Runs a task with these flags to its end, as a person who attaches again whenever their CLI is killed. */
export type Follow = (task: TestTask, flags: string[]) => Promise<void>;

/** One kind of work. */
export interface Workload {
  /** How many of its tasks are open at once. */
  people: number;
  runOne(follow: Follow): Promise<void>;
  /** Counts the requests that its models have had. */
  requests(): number;
  /** It is called once all the tasks have ended, or have had their time. */
  audit(): Promise<{ faults: Record<string, number> }>;
}

/** Gives the processes that one kill takes. `pick` chooses one of several. */
export type Victim = (pick: (pids: number[]) => number[], clis: number[]) => number[];

export interface Killing {
  seed: number;
  kills: number;
  /** Each has a weight, which is how often it is chosen. */
  victims: Record<string, [weight: number, victim: Victim]>;
  log: Log;
}

const secondsSince = (began: number) => Math.round((Date.now() - began) / 1000);

export function addCounts(total: object, counts: Record<string, number>) {
  for (const [name, count] of Object.entries(counts)) total[name] = (total[name] ?? 0) + count;
}

export function engineVictims(machine: Machine) {
  const parts = ['worker', 'server', 'keeper'] as const;
  const [worker, server, keeper] = parts.map((part) => () => [machine.pid(part)]);
  const cli: Victim = (pick, clis) => pick(clis);
  const all: Victim = (_pick, clis) => [...parts.map((part) => machine.pid(part)), ...clis];
  return { worker, server, keeper, cli, all };
}

/** Disposes of the machine at the end. Each workload's counts are under its name, and all the faults are summed. */
export async function underFire<Workloads extends Record<string, Workload>>(
  machine: Machine,
  workloads: Workloads,
  killing: Killing,
) {
  const { seed, log } = killing;
  const all = Object.values(workloads);
  const clis = new Set<number>();
  const began = Date.now();
  const faults: Record<string, number> = { stalled: 0 };
  let calm = false;

  const follow: Follow = async (task, flags) => {
    for (let exitCode: number | undefined; exitCode === undefined; ) {
      const cli = task.entries().length > 0 ? task.cli(['attach', task.id]) : task.spawn(flags);
      clis.add(cli.pid as number);
      const done = await cli;
      clis.delete(cli.pid as number);
      ({ exitCode } = done);
      if (exitCode) log(`${task.id} exited ${exitCode}: ${done.stderr.slice(-300)}`);
    }
  };
  const person = async (workload: Workload) => {
    while (!calm) await workload.runOne(follow);
  };
  const people = Promise.all(all.flatMap((each) => Array.from({ length: each.people }, () => person(each))));
  const requests = () => all.reduce((sum, each) => sum + each.requests(), 0);
  const killed: Record<string, number> = {};
  const stop = new AbortController();
  const stall = (error: unknown) => {
    faults.stalled = 1;
    log(`${error}`);
  };
  await Promise.race([people, killAtRandom(machine, killing, { clis, requests, killed }, stop.signal)]).catch(stall);
  stop.abort();
  calm = true;
  await Promise.race([people.catch(stall), sleep(TO_FINISH_MS, undefined, { ref: false })]);

  const counts = {} as { [Name in keyof Workloads]: Omit<Awaited<ReturnType<Workloads[Name]['audit']>>, 'faults'> };
  try {
    for (const [name, workload] of Object.entries(workloads)) {
      const { faults: own, ...rest } = await workload.audit();
      Object.assign(counts, { [name]: rest });
      addCounts(faults, own);
    }
  } finally {
    const { invalidRequests, leftovers } = await machine.dispose();
    for (const line of [...invalidRequests, ...leftovers.map(({ command }) => `Left over: ${command}`)]) log(line);
    addCounts(faults, { invalidRequests: invalidRequests.length, leftOver: leftovers.length });
  }
  return { seed, killed, seconds: secondsSince(began), ...counts, faults };
}

/** A kill counts only if its victim is alive and a task is open. It throws if all the work has come to a stop. */
async function killAtRandom(
  machine: Machine,
  { seed, kills, victims, log }: Killing,
  { clis, requests, killed }: { clis: Set<number>; requests(): number; killed: Record<string, number> },
  signal: AbortSignal,
) {
  const next = random(seed);
  const began = Date.now();
  const names = Object.entries(victims).flatMap(([name, [weight]]) => Array<string>(weight).fill(name));
  const pick = (pids: number[]) => (pids.length > 0 ? [next.pick(pids)] : []);
  const hasOpenTask = () => fs.readdirSync(join(machine.home, 'open')).length > 0;
  for (let done = 0; done < kills; ) {
    // Most kills land on tasks at work. The rest land on the recovery from the last one.
    const before = requests() + next.below(4);
    if (done === 0 || next.below(4) > 0) await eventually(() => requests() > before, 'any task to go on', STALL_MS);
    await sleep(next.below(300), undefined, { signal });
    const name = next.pick(names);
    const pids = victims[name][1](pick, [...clis]).filter((pid) => machine.owns(pid));
    if (pids.length === 0 || !hasOpenTask()) continue;
    await machine.crash(...pids);
    addCounts(killed, { [name]: 1 });
    if (++done % 25 === 0) log(`${done} kills and ${requests()} requests in ${secondsSince(began)} s`);
  }
}
