/**
 * A task's secrets are its keys, the values that `--env` passes, and those found in its workspace.
 * The found ones are stored while the task is open, so that one stays masked after its file is moved or changed.
 */
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import * as z from 'zod';
import type { Env } from '../config/paths.js';
import { type Found, kindOfFile, secretsInFile } from '../config/secret-files.js';
import { secretsInValue } from '../config/secret-values.js';
import { looksSecret, MIN_REAL_KEY_LENGTH } from '../config/secrets.js';
import { keysOf, serversOf, type TaskSettings } from '../config/task-settings.js';
import { readRecord, replaceFile } from '../os/files.js';
import { KEY_REMOVED, labelFor, Mask, type Secret } from '../text/mask.js';
import type { TaskFolder } from './folder.js';

const FILE = 'secrets.json';

const Stored = z.lazy(() =>
  z.object({
    version: z.literal(1),
    /** An ended task keeps only where each was found. */
    found: z.array(z.object({ name: z.string(), path: z.string(), value: z.string().optional() })),
    /** These are the blob ids of the changed files that held a secret at an ending, when the values were forgotten. */
    holders: z.array(z.string()),
  }),
);

export type FoundAt = Found & { path: string };

export interface FoundSecrets {
  found: FoundAt[];
  holders: string[];
}

/** A value that was forgotten is read from its file again. */
export function readFoundSecrets(folder: TaskFolder): FoundSecrets {
  const { found = [], holders = [] } = Stored.safeParse(readRecord(folder.file(FILE))).data ?? {};
  const kept = found.flatMap(({ value, ...where }) => (value ? { ...where, value } : []));
  const paths = new Set(found.flatMap(({ path, value }) => (value ? [] : path)));
  const wasFound = ({ name, path }: FoundAt): boolean => found.some((each) => each.name === name && each.path === path);
  const again = [...paths].flatMap((path) => secretsInFile(path).map((each) => ({ ...each, path })));
  return { found: [...kept, ...again.filter(wasFound)], holders };
}

export function saveFoundSecrets(folder: TaskFolder, { found, holders }: FoundSecrets, hasEnded: boolean): void {
  if (found.length === 0 && holders.length === 0) return;
  const stored = found.map(({ name, path, value }) => ({ name, path, value: hasEnded ? undefined : value }));
  replaceFile(folder.file(FILE), JSON.stringify({ version: 1, found: stored, holders }));
}

/** `env` stands in for the variables that an ended task has forgotten. */
export function secretsOfShell(settings: TaskSettings, env: Env = {}): Secret[] {
  const keys = [...new Set(keysOf(settings))].filter((key) => key.length >= MIN_REAL_KEY_LENGTH);
  const models = [settings, settings.fallback, settings.reviewer];
  const headers = models.flatMap((model) => Object.entries(model?.endpoint.headers ?? {}));
  const given = [
    ...settings.passEnv.map((name) => [name, settings.env[name] ?? env[name] ?? ''] as const),
    ...headers.filter(([name, value]) => looksSecret(name.replaceAll('-', '_'), value)),
  ];
  const found = given.flatMap(([name, all]) => secretsInValue(name, all, 'given').map((value) => ({ name, value })));
  const ofServers = serversOf(settings)
    .flatMap(({ transport }) => Object.entries(transport.type === 'stdio' ? transport.env : transport.headers))
    .flatMap(([name, all]) => secretsInValue(name, all, 'secrets').map((value) => ({ name, value })));
  const ofKeys = keys.map((value) => ({ value, label: KEY_REMOVED }));
  return withLabels(ofKeys, [...found, ...ofServers]);
}

/** A name that has several values, such as the lines of a private key, is numbered from its second on. */
export function withLabels(known: Secret[], found: Found[]): Secret[] {
  const values = new Set(known.map(({ value }) => value));
  const labels = new Set(known.map(({ label }) => label));
  const more = found.flatMap(({ name, value }) => {
    if (values.has(value)) return [];
    let label = labelFor(name);
    for (let number = 2; labels.has(label); number++) label = labelFor(`${name} ${number}`);
    values.add(value);
    labels.add(label);
    return { label, value };
  });
  return [...known, ...more];
}

/** Gives the mask to a process other than the worker, with no search of the workspace. */
export function maskOf(
  folder: TaskFolder,
  settings = folder.settings(),
  env: Env = process.env,
  more: Found[] = [],
): Mask {
  return new Mask(withLabels(secretsOfShell(settings, env), [...readFoundSecrets(folder).found, ...more]));
}

export const storedSecretsOf = (folder: TaskFolder): { mask: Mask; holders: string[] } => ({
  mask: maskOf(folder),
  holders: readFoundSecrets(folder).holders,
});

/** Reads the files of secrets at the top of a folder. It does not ask git which of their values are shared. */
export function secretsAtTop(folder: string): Found[] {
  try {
    const names = readdirSync(folder).filter((name) => kindOfFile(name) === 'secrets');
    return names.flatMap((name) => secretsInFile(join(folder, name)));
  } catch {
    return [];
  }
}

/** This is for text that is shown before the worker has had its next look at the workspace. */
export const earlyMaskOf = (folder: TaskFolder, settings = folder.settings()): Mask =>
  maskOf(folder, settings, process.env, secretsAtTop(settings.workspace));
