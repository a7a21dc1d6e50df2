import fs from 'node:fs';
import { join } from 'node:path';

export const mean = (samples: number[]): number => samples.reduce((sum, each) => sum + each, 0) / samples.length;

export const median = (samples: number[]): number =>
  samples.toSorted((a, b) => a - b)[samples.length >> 1] ?? Number.NaN;

export const fixed = (value: number, digits = 0): string =>
  value.toLocaleString('en-US', { minimumFractionDigits: digits, maximumFractionDigits: digits });

export const megabytes = (bytes: number): string => fixed(bytes / 1e6, 1);

export const sizeOf = (folder: string): number =>
  fs
    .readdirSync(folder, { recursive: true })
    .map((name) => fs.lstatSync(join(folder, String(name)), { throwIfNoEntry: false }))
    .reduce((sum, stats) => sum + (stats?.isFile() ? stats.size : 0), 0);

/** `VmRSS` is a process's memory now, and `VmHWM` its peak. */
export const memoryMb = (pid: number, field: 'VmRSS' | 'VmHWM'): number =>
  Number(new RegExp(`${field}:\\s+(\\d+)`).exec(fs.readFileSync(`/proc/${pid}/status`, 'utf8'))?.[1]) / 1000;

/** The processor time that a process has used. Linux counts it in hundredths of a second. */
export function cpuMs(pid: number): number {
  const fields = fs.readFileSync(`/proc/${pid}/stat`, 'latin1').replace(/.*\) /s, '').split(' ');
  return (Number(fields[11]) + Number(fields[12])) * 10;
}

/** The median time of some work, in ms. */
export async function timed(times: number, work: () => Promise<unknown>): Promise<number> {
  const samples: number[] = [];
  while (samples.length < times) {
    const began = performance.now();
    await work();
    samples.push(performance.now() - began);
  }
  return median(samples);
}
