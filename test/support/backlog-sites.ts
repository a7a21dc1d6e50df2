/** The two places in which the backlog's chaos run can work: one home with its own engine, or a pool of two workers. */
import fs from 'node:fs';
import { join } from 'node:path';
import { startTemporal, startWorker } from './cluster.js';
import { jsonLines, Machine, type TestTask } from './machine.js';
import type { random } from './random.js';

export interface Site {
  /** `run` needs these to work here. */
  flags: string[];
  /** Reads the backlog's own journal. */
  entries(type: string): ReturnType<TestTask['entries']>;
  /** Kills a part, which then comes back, and names it. */
  kill(): Promise<string>;
  /** Gives the processes that were left. */
  close(): Promise<unknown[]>;
}

type Random = ReturnType<typeof random>;

export function inOneHome(task: TestTask, next: Random): Site {
  const { machine } = task;
  return {
    flags: ['--model', 'scripted'],
    entries: (type) => task.entries(type),
    async kill() {
      const victim = next.pick(['worker', 'worker', 'server', 'both'] as const);
      const parts = victim === 'both' ? (['worker', 'server'] as const) : [victim];
      await machine.crash(...parts.map((part) => machine.pid(part)));
      return victim;
    },
    close: async () => [],
  };
}

export async function onAPool(task: TestTask, next: Random): Promise<Site> {
  const temporal = await startTemporal();
  task.machine.env.TEMPORAL_ADDRESS = temporal.address;
  const hosts = [0, 1].map(() => new Machine({ TEMPORAL_ADDRESS: temporal.address, OPENAI_BASE_URL: task.model.url }));
  const enlist = (host: Machine) => startWorker(host, ['--pool', 'chaos', '--max-tasks', '2', '--allow-push']);
  const workers = await Promise.all(hosts.map(enlist));
  const folderAt = ({ home }: Machine) => join(home, 'tasks', task.id);
  const owner = () => hosts.find((host) => fs.existsSync(join(folderAt(host), 'sent.json')));
  return {
    flags: ['--pool', 'chaos', '--repo', task.workspace, '--push'],
    entries(type) {
      const host = owner();
      const text = host ? fs.readFileSync(join(folderAt(host), 'journal.jsonl'), 'utf8') : '';
      return jsonLines(text.slice(0, text.lastIndexOf('\n'))).filter((entry) => entry.type === type);
    },
    async kill() {
      const at = next.below(hosts.length);
      await workers[at].stop('SIGKILL');
      workers[at] = await enlist(hosts[at]);
      return hosts[at] === owner() ? 'owner' : 'other worker';
    },
    async close() {
      await Promise.all(workers.map((worker) => worker.stop()));
      const tidied = await Promise.all(hosts.map((host) => host.dispose()));
      await temporal.stop();
      return tidied.flatMap(({ leftovers }) => leftovers);
    },
  };
}
