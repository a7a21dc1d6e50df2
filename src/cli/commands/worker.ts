import { DoggedError, UsageError } from '../../protocol/errors.js';
import { type Log, runWorker } from '../../worker.js';
import { resumeOptions, type TaskFlags } from '../flags.js';
import { EXIT, json, tell } from '../output.js';
import { interruption } from '../signals.js';

interface Flags extends TaskFlags {
  pool?: string;
  maxTasks?: number;
  allowPush?: boolean;
  metrics?: string;
  health?: string;
  logFormat?: 'json' | 'text';
  managed?: boolean;
}

const LOGS: Record<'json' | 'text', Log> = {
  json: (level, message, facts) =>
    process.stderr.write(`${json({ time: new Date().toISOString(), level, message, ...facts })}\n`),
  text(level, message, facts = {}) {
    const said = Object.entries(facts).flatMap(([name, value]) => (value === undefined ? [] : `${name}=${value}`));
    tell([new Date().toISOString(), level.padEnd(5), message, ...said].join(' '));
  },
};

export async function worker(flags: Flags): Promise<number> {
  const {
    pool,
    maxTasks,
    allowPush,
    metrics,
    health,
    managed,
    logFormat = process.stderr.isTTY ? 'text' : 'json',
  } = flags;
  const own = { ...resumeOptions(flags), maxTasks, allowPush };
  if (!pool && Object.values(own).some((value) => value !== undefined))
    throw new UsageError("Those flags are for a pool's tasks, and need --pool. Other tasks bring their own settings.");
  const log = LOGS[logFormat];
  try {
    await runWorker({
      pool: pool === undefined ? undefined : { ...own, name: pool },
      metrics,
      health,
      managed,
      ownsProcess: true,
      log,
      signal: interruption(),
    });
    return 0;
  } catch (error) {
    // A managed worker throws, since the keeper passes its last output on to a person.
    if (managed || !(error instanceof DoggedError)) throw error;
    log('error', error.message);
    return error instanceof UsageError ? EXIT.usage : EXIT.error;
  }
}
