/** The memory of all that an agent runs, as PSS: a page that several processes share is divided among them. */
import fs from 'node:fs';
import { basename } from 'node:path';
import type { Machine } from '../../test/support/machine.js';

export interface Weighed {
  name: string;
  mb: number;
}

/** A process may end while it is looked at. */
function proc(pid: number, file: string): string {
  try {
    return fs.readFileSync(`/proc/${pid}/${file}`, 'utf8');
  } catch {
    return '';
  }
}

/** A process in a sandbox need not name the machine's folder, so children count too. */
function pidsOf(machine: Machine): Set<number> {
  const all = fs.readdirSync('/proc').map(Number).filter(Number.isInteger);
  const parents = new Map(all.map((pid) => [pid, Number(/^PPid:\s+(\d+)/m.exec(proc(pid, 'status'))?.[1])]));
  const pids = new Set(machine.processes().map(({ pid }) => pid));
  for (const pid of pids) for (const [child, parent] of parents) if (parent === pid) pids.add(child);
  return pids;
}

function nameOf(pid: number): string {
  const words = proc(pid, 'cmdline').split(/[\0 ]/);
  const names = words.filter((word) => word && !word.startsWith('-')).map((word) => basename(word));
  return (names[0] === 'node' ? names.slice(1, 3) : names.slice(0, 1)).join(' ');
}

export const weigh = (machine: Machine): Weighed[] =>
  [...pidsOf(machine)].map((pid) => ({
    name: nameOf(pid),
    mb: (Number(/^Pss:\s+(\d+)/m.exec(proc(pid, 'smaps_rollup'))?.[1] ?? 0) * 1024) / 1e6,
  }));
