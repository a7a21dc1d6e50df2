/**
 * Flags installed packages that the task edited, and runner settings that it left in the home.
 * Installing is not flagged.
 */
import { createHash } from 'node:crypto';
import fs from 'node:fs';
import { basename, dirname, join, normalize } from 'node:path';
import { ECOSYSTEMS } from '../../ecosystems/index.js';
import { PACKAGES } from '../../ecosystems/packages.js';
import { listFolder, lstatOrNothing } from '../../os/files.js';
import type { Finding } from './work.js';

const MAX_READ_BYTES = 8 * 2 ** 20;
const HOME_SETTINGS = ECOSYSTEMS.flatMap(({ homeSettings }) => homeSettings);

/** Reads a file, or gives no bytes if it cannot. The contents are only compared, and never shown. */
function bytesAt(path: string): Buffer {
  try {
    const stats = fs.lstatSync(path);
    return stats.isFile() && stats.size <= MAX_READ_BYTES ? fs.readFileSync(path) : Buffer.alloc(0);
  } catch {
    return Buffer.alloc(0);
  }
}

/** What the RECORD files of a folder of Python packages say: every hash, and when each path's RECORD was written. */
interface Records {
  hashes: Set<string>;
  written: Map<string, number>;
}

function readRecords(store: string): Records {
  const records: Records = { hashes: new Set(), written: new Map() };
  for (const name of listFolder(store).filter((each) => each.endsWith('.dist-info'))) {
    const record = join(store, name, 'RECORD');
    const written = lstatOrNothing(record)?.mtimeMs ?? 0;
    for (const [, path = '', hash = ''] of bytesAt(record)
      .toString()
      .matchAll(/^(.*),sha256=([\w-]+)/gm)) {
      records.hashes.add(hash);
      records.written.set(path, written);
    }
  }
  return records;
}

/** `touched` are the files below `top` that the task wrote since `began`. `programs` are those that the checks run. */
export function editedPackages(
  top: string,
  touched: Map<string, fs.Stats>,
  began: number,
  programs: Set<string>,
): Finding[] {
  const stores = new Map<string, Records>();
  const recordsOf = (store: string): Records =>
    stores.get(store) ?? (stores.set(store, readRecords(join(top, store))).get(store) as Records);
  const isRecorded = (path: string, store: string): boolean =>
    recordsOf(store).hashes.has(
      createHash('sha256')
        .update(bytesAt(join(top, path)))
        .digest('base64url'),
    );

  function isEdited(path: string, stats: fs.Stats): boolean {
    const row = PACKAGES.find((each) => each.path.test(path));
    if (!row) return isReplacedProgram(path, stats);
    const { store = '', own = '' } = row.path.exec(path)?.groups ?? {};
    // A distribution may patch a wheel's file and leave the old hash, so the file must also be newer than its RECORD.
    if (row.proof === 'record')
      return stats.mtimeMs > (recordsOf(store).written.get(path.slice(store.length)) ?? -1) && !isRecorded(path, store);
    if (row.proof === 'read_only') return (stats.mode & 0o200) !== 0;
    // When another project hard-links a shared file, the file's ctime changes.
    // So a file with several links is dated by its mtime.
    const writtenAt = stats.nlink > 1 ? stats.mtimeMs : stats.ctimeMs;
    const markers = (row.markers ?? []).flatMap((name) => lstatOrNothing(join(top, store, name)) ?? []);
    if (writtenAt < began) return false;
    // A nested `.bin` has no marker beside it.
    if (own === '.bin/' && /node_modules\/.*node_modules\//.test(store) && stats.isSymbolicLink()) return false;
    if (markers.every(({ ctimeMs }) => writtenAt > ctimeMs)) return true;
    if (own === '.bin/') return stats.isFile() && !bytesAt(join(top, path)).includes('basedir');
    // A nested `.bin`, or a folder of a package's own test data, has no manifest.
    if (own.includes('node_modules/') && !lstatOrNothing(join(top, store, own, row.manifest ?? ''))) return false;
    return (
      row.manifest !== undefined && stats.mtimeMs >= began && !touched.has(normalize(`${store}${own}${row.manifest}`))
    );
  }

  /**
   * Whether this is a small script in a `bin` folder, named like a program that a check runs,
   * which no package installed.
   */
  function isReplacedProgram(path: string, stats: fs.Stats): boolean {
    if (basename(dirname(path)) !== 'bin' || !programs.has(basename(path)) || !stats.isFile()) return false;
    const lib = join(dirname(path), '../lib');
    const isInstalled = listFolder(join(top, lib)).some((python) =>
      isRecorded(path, join(lib, python, 'site-packages')),
    );
    return !isInstalled && stats.size < 1000 && /^#!/.test(bytesAt(join(top, path)).toString());
  }

  return [...touched]
    .filter(([path, stats]) => isEdited(path, stats))
    .map(([path]) => ({
      kind: 'installed_package',
      path,
      detail: 'is not as its package manager installed it',
      restore: true,
    }));
}

/** Each of `paths` begins with the name of its layer. */
export function homeSettings(layers: string, paths: string[], userHome: string): Finding[] {
  return paths.flatMap((path): Finding[] => {
    const inHome = path.slice(path.indexOf('/') + 1);
    const row = HOME_SETTINGS.find((each) => each.path.test(inHome));
    if (!row) return [];
    const theirs = bytesAt(join(userHome, inHome)).toString();
    const gained = bytesAt(join(layers, path))
      .toString()
      .split('\n')
      .filter((line) => !theirs.includes(line));
    const detail = 'the runner reads it, and it was changed';
    return row.holding.test(gained.join('\n')) ? [{ kind: 'runner_settings', path, detail, restore: true }] : [];
  });
}
