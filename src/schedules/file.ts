/**
 * This module stores a home's schedules. Temporal has only their names and times.
 * What they run is kept here, where only the owner can write.
 */
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import type { Env, Home } from '../config/paths.js';
import type { TaskOptions } from '../config/task-options.js';
import type { TaskSettings } from '../config/task-settings.js';
import { createFile, listFolder, readRecord, removeFile } from '../os/files.js';
import { DoggedError } from '../protocol/errors.js';

const VERSION = 1;

/** `cron` is read in `timeZone`. */
export type When = { cron: string; timeZone: string } | { everyS: number };

export interface StoredSchedule {
  when: When;
  /** A backlog's file is read at each firing. With no goal of its own, its `goal` is empty. */
  options: TaskOptions;
  /** This is the environment of the shell that added the schedule, including the key. */
  env: Env;
  /** This is kept from when the schedule was added, for a firing that cannot even read the config file. */
  notify?: TaskSettings['notify'];
}

const pathOf = (home: Home, name: string): string => join(home.schedules, `${name}.json`);

export const scheduleNames = (home: Home): string[] =>
  listFolder(home.schedules).map((file) => file.replace(/\.json$/, ''));

export function readSchedule(home: Home, name: string): StoredSchedule | undefined {
  const record = readRecord<StoredSchedule & { version: number }>(pathOf(home, name));
  if (record && record.version > VERSION)
    throw new DoggedError(`The schedule ${name} was written by a newer dogged. Upgrade dogged.`);
  return record;
}

/** Returns false if the name is taken. */
export function storeSchedule(home: Home, name: string, schedule: StoredSchedule): boolean {
  mkdirSync(home.schedules, { recursive: true, mode: 0o700 });
  return createFile(pathOf(home, name), JSON.stringify({ version: VERSION, ...schedule }));
}

export const dropSchedule = (home: Home, name: string): void => removeFile(pathOf(home, name));
