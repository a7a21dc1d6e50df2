/** The list of the hosts that a task's commands reached or were refused. Every sandbox of its family appends to it. */
import fs from 'node:fs';
import { join } from 'node:path';
import { replaceFile, unlessMissing } from '../os/files.js';
import type { Visits } from '../protocol/network.js';
import type { Mask } from '../text/mask.js';

/** A command that tries name after name must not fill the disk or the report. */
const MOST_OF_A_KIND = 200;

export const visitsFile = (taskFolder: string): string => join(taskFolder, 'hosts-v1');

export function readVisits(file: string): Visits {
  const lines = (unlessMissing(() => fs.readFileSync(file, 'utf8')) ?? '')
    .split('\n')
    .map((line) => line.split(/ (.*)/));
  const of = (kind: keyof Visits): string[] => [
    ...new Set(lines.flatMap(([word, host]) => (word === kind && host ? host : []))),
  ];
  return { reached: of('reached'), refused: of('refused') };
}

export function noteVisit(file: string, kind: keyof Visits, host: string): void {
  try {
    const known = readVisits(file)[kind];
    if (known.length < MOST_OF_A_KIND && !known.includes(host)) fs.appendFileSync(file, `${kind} ${host}\n`);
  } catch {
    // A full disk, or a task that has just been removed, must not take the supervisor down.
  }
}

/** A command may have put a secret in a host's name, and once a task has forgotten its secrets nobody could mask that. */
export function maskVisits(file: string, mask: Mask): void {
  const text = unlessMissing(() => fs.readFileSync(file, 'utf8')) ?? '';
  const masked = mask.text(text);
  if (masked !== text) replaceFile(file, masked);
}
