/** Watches a workspace for files that may hold secrets. A folder is listed again only when its own time has changed. */
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { kindOfFile, type SecretFileKind } from '../../config/secret-files.js';
import { isRemakeable, TOOL_MARKERS } from '../../ecosystems/index.js';
import { isWithin } from '../../os/paths.js';
import { pacing } from '../track/walk.js';

const MOST_FOLDERS = 30_000;
/** A look covers at least this many of the shallowest folders, and as many files. */
const COVERED = { near: 30, wide: 1000, all: Infinity };
export type Extent = keyof typeof COVERED;
/** Looks at all the rest take at most this share of a task's time. */
const SHARE_OF_TIME = 1 / 50;
/** A folder with more files of settings than this holds data. */
const MOST_SETTINGS = 100;
/** File times are coarse, so a change this soon after a look may leave the time as it was. */
const UNSETTLED_MS = 20;

export interface Candidate {
  path: string;
  kind: SecretFileKind;
  changedAt: number;
}

function statsAt(path: string): fs.Stats | undefined {
  try {
    return fs.statSync(path, { throwIfNoEntry: false });
  } catch {
    return undefined;
  }
}

function entriesOf(folder: string): fs.Dirent[] {
  try {
    return fs.readdirSync(folder, { withFileTypes: true });
  } catch {
    return [];
  }
}

export class SecretFiles {
  /** These map each path to how it was last seen. The shallowest come first. */
  private readonly folders = new Map<string, string>();
  private readonly files = { secrets: new Map<string, string>(), settings: new Map<string, string>() };
  private readonly known = new Set<string>();
  /** These folders are the tops of repositories. */
  readonly repositories = new Set<string>();
  private nextFullLookAt = 0;

  /** The folders above the workspace are listed up to `top`, since a package of a monorepo reads the `.env` at its root. */
  constructor(
    private readonly workspace: string,
    top = workspace,
    private readonly skipped: string[] = [],
  ) {
    for (let folder = workspace; isWithin(top, folder) && !this.folders.has(folder); folder = dirname(folder))
      this.folders.set(folder, '');
  }

  /** Gives the files that are new or have changed since the last look. */
  async changed(extent: Extent): Promise<Candidate[]> {
    const began = performance.now();
    const isFull = extent === 'all' || began >= this.nextFullLookAt;
    const pace = pacing();
    const changed: Candidate[] = [];
    const each = async (seen: Map<string, string>, use: (path: string, stats: fs.Stats) => void): Promise<void> => {
      let count = 0;
      for (const [path, stamp] of seen) {
        if (++count > COVERED[extent] && !isFull && stamp) continue;
        const pause = pace();
        if (pause) await pause;
        const stats = statsAt(path);
        const now = stats ? `${stats.ino} ${stats.size} ${stats.ctimeMs}` : 'gone';
        if (now === stamp) continue;
        seen.set(path, stats && Math.abs(Date.now() - stats.ctimeMs) < UNSETTLED_MS ? '' : now);
        if (stats) use(path, stats);
      }
    };
    await each(this.folders, (folder) => this.list(folder));
    for (const seen of Object.values(this.files))
      await each(seen, (path, stats) => {
        const kind = kindOfFile(path);
        if (kind && stats.isFile()) changed.push({ path, kind, changedAt: stats.ctimeMs });
      });
    // The first look lists every folder, and says little of what the next will cost.
    const spentMs = this.nextFullLookAt === 0 ? 0 : performance.now() - began;
    if (isFull) this.nextFullLookAt = performance.now() + spentMs / SHARE_OF_TIME;
    return changed;
  }

  /** Stops watching a file of settings that git would commit. */
  forget(path: string): void {
    this.files.settings.delete(path);
  }

  private list(folder: string): void {
    const entries = entriesOf(folder);
    const isInside = isWithin(this.workspace, folder);
    if (isInside && folder !== this.workspace && entries.some(({ name }) => TOOL_MARKERS.includes(name))) return;
    const isData = entries.filter(({ name }) => kindOfFile(name) === 'settings').length > MOST_SETTINGS;
    for (const entry of entries) {
      const path = join(folder, entry.name);
      if (entry.name === '.git') this.repositories.add(folder);
      else if (entry.isDirectory()) {
        const isWanted = isInside && !isRemakeable(`${entry.name}/`) && entry.name !== '.dogged';
        if (isWanted && !this.skipped.includes(path) && !this.folders.has(path) && this.folders.size < MOST_FOLDERS)
          this.folders.set(path, '');
      } else if (!this.known.has(path)) {
        const kind = kindOfFile(path);
        if (!kind || (kind === 'settings' && isData) || !(isInside || entry.name.startsWith('.env'))) continue;
        this.known.add(path);
        this.files[kind === 'settings' ? kind : 'secrets'].set(path, '');
      }
    }
  }
}
