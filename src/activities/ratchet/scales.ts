/** Runs the metric on built trees. Each pair of runs is journaled, so a crash costs at most one. */
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { cacheFolder } from '../../config/paths.js';
import { metricOf, senseOf } from '../../config/task-settings.js';
import { endingOf } from '../../journal/steering.js';
import type { StoredTask } from '../../journal/task.js';
import { releaseLock, takeLock } from '../../os/lock.js';
import { type Halt, STALE } from '../../protocol/halt.js';
import { keys } from '../../protocol/keys.js';
import type { ReadAs } from '../../protocol/reading.js';
import type { Pair } from '../../protocol/rounds.js';
import { oneLine } from '../../text/strings.js';
import { BuiltTrees } from '../../tools/shell/built-trees.js';
import { isPrecise, type Rules } from '../../verdict/ratchet/pairs.js';
import { runMetric } from '../../verdict/reading/index.js';
import type { OpenTask } from '../open-task.js';

const LOOK_AGAIN_MS = 200;
/** A tree that is measured by itself gets this many runs, which is enough to see whether the metric has noise. */
const RUNS_ALONE = 3;

/** `problem` completes the sentence "The metric cannot be read, since". */
export class Unreadable extends Error {
  constructor(
    readonly built: string,
    readonly problem: string,
  ) {
    super(problem);
  }
}

class Halted extends Error {
  constructor(readonly halt: Halt) {
    super('The measurement was stopped.');
  }
}

export class Scales {
  readonly trees: BuiltTrees;
  /** This is the line that the latest run was read from. */
  line = '';

  constructor(
    private readonly task: StoredTask,
    signal: AbortSignal,
    public readAs: ReadAs | undefined,
  ) {
    this.trees = new BuiltTrees(task, signal);
  }

  get rules(): Rules {
    return { sense: senseOf(this.task.settings), most: this.task.settings.samples };
  }

  async once(built: string): Promise<number> {
    const { settings } = this.task;
    const ending = endingOf(this.task);
    if (ending) throw new Halted(ending);
    const how = { pattern: settings.metricPattern, first: this.readAs };
    const read = await runMetric(metricOf(settings) ?? '', (bash) => this.trees.run(built, bash), how);
    if ('problem' in read) throw new Unreadable(built, read.problem);
    // A run whose supervisor died is made again.
    if ('status' in read && read.status === 'unknown') return this.once(built);
    if ('status' in read) throw new Halted(endingOf(this.task) ?? STALE);
    this.readAs ??= read.readAs;
    this.line = read.line;
    return read.value;
  }

  async alone(built: string): Promise<number[]> {
    const samples: number[] = [];
    while (samples.length < Math.min(RUNS_ALONE, this.rules.most)) samples.push(await this.once(built));
    return samples;
  }

  async inPairs(key: string, older: string, newer: string, isEnough: (pairs: Pair[]) => boolean): Promise<Pair[]> {
    const pairs: Pair[] = [];
    do {
      const pairKey = keys.pair(key, pairs.length + 1);
      const known = this.task.journal.get('pair', pairKey)?.values;
      const values = known ?? (await this.pair(older, newer));
      if (!known) await this.task.record({ type: 'pair', key: pairKey, values });
      pairs.push(values);
    } while (!isEnough(pairs));
    return pairs;
  }

  /** Measures a tree against the starting one. It gives nothing if that is not at hand, or can no longer be measured. */
  async againstStart(key: string, built: string): Promise<Pair[] | undefined> {
    const start = this.task.state.rounds?.start?.built;
    if (!start || !this.trees.get(start)) return undefined;
    return this.inPairs(`${key}.start`, start, built, (pairs) => isPrecise(pairs, this.rules)).catch((error) =>
      error instanceof Unreadable && error.built === start ? undefined : Promise.reject(error),
    );
  }

  /** The order is random, so that neither a change of load nor the first run's warm caches can favour one tree. */
  private async pair(older: string, newer: string): Promise<Pair> {
    if (!this.readAs || Math.random() < 0.5) return [await this.once(older), await this.once(newer)];
    const ofNewer = await this.once(newer);
    return [await this.once(older), ofNewer];
  }
}

/** Two measurements would disturb each other, so all of a person's tasks take turns, whichever home they are in. */
export async function measuring<Value>(
  { task, effects }: OpenTask,
  readAs: ReadAs | undefined,
  work: (scales: Scales) => Promise<Value>,
): Promise<Value | Halt> {
  const { settings, state } = task;
  const { signal } = effects;
  const scales = new Scales(task, signal, readAs);
  const lock = join(cacheFolder(settings.env), 'measuring');
  const command = oneLine(metricOf(settings) ?? '', 200);
  // A worker that died may have left a run going.
  await scales.trees.restAll();
  if (takeLock(lock)) {
    task.note({ type: 'checking', turn: state.turn, command: `${command}, once another task has measured` });
    while (takeLock(lock)) await sleep(LOOK_AGAIN_MS, undefined, { signal });
  }
  try {
    task.note({ type: 'checking', turn: state.turn, command });
    return await work(scales);
  } catch (error) {
    if (error instanceof Halted) return error.halt;
    throw error;
  } finally {
    await scales.trees.restAll().finally(() => releaseLock(lock));
  }
}
