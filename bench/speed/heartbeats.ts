/** What a waiting command costs on a cluster that bills each heartbeat, and how soon a cancel stops it there. */
import { setTimeout as sleep } from 'node:timers/promises';
import { startTemporal } from '../../test/support/cluster.js';
import { eventually, GATED, type Machine } from '../../test/support/machine.js';
import { bash } from '../../test/support/scripted-model.js';
import { markdownTable } from '../table.js';
import { withMachine } from './agents.js';
import { fixed, median } from './measure.js';

const BEATS = 3;
const CANCELS = 5;
const LOOK_MS = 500;

type Ask = (...args: string[]) => Promise<{ pendingActivities?: { lastHeartbeatTime?: string }[] }>;

async function measured(machine: Machine, ask: Ask): Promise<string[]> {
  const beats = new Set<number>();
  const cancels: number[] = [];
  while (cancels.length < CANCELS) {
    const task = await machine.task([bash(GATED, { timeout_s: 600 })]);
    await task.start(['--no-plan']);
    await eventually(() => task.has('ledger'));
    for (const deadline = Date.now() + 300_000; beats.size < BEATS; await sleep(LOOK_MS)) {
      const [{ lastHeartbeatTime } = {}] = (await ask('workflow', 'describe', '-w', task.id)).pendingActivities ?? [];
      if (lastHeartbeatTime) beats.add(Date.parse(lastHeartbeatTime));
      if (Date.now() > deadline) throw new Error('The command has no heartbeat.');
    }
    const began = performance.now();
    const cancelling = task.do('cancel');
    await eventually(() => task.commands().length === 0);
    cancels.push((performance.now() - began) / 1000);
    await cancelling;
  }
  const apartMs = (Math.max(...beats) - Math.min(...beats)) / (BEATS - 1);
  return [fixed(Math.round(86_400_000 / apartMs / 10) * 10), fixed(median(cancels), 2)];
}

export async function heartbeats(): Promise<string> {
  const own = await withMachine((machine) => measured(machine, (...args) => machine.temporal(...args)));
  const cluster = await startTemporal();
  const remote = await withMachine((machine) => {
    machine.env.TEMPORAL_ADDRESS = cluster.address;
    return measured(machine, cluster.cli);
  }).finally(cluster.stop);
  return markdownTable(
    ['A waiting command', 'Heartbeats a day', 'From `dogged cancel` to its death, s'],
    [
      ["On the home's own server", ...own],
      ['On a cluster', ...remote],
    ],
  );
}
