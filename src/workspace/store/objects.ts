/** A store of copies of files. They are git blobs, so that git can pack them and make patches from them. */
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { deflate } from 'node:zlib';
import { syncFolder, unlessMissing } from '../../os/files.js';
import { randomHex } from '../../os/random.js';
import { DoggedError } from '../../protocol/errors.js';
import { type GitCall, gitInStore } from '../git.js';
import type { Place } from '../place.js';
import { headerOf, idOf, isUncopied, partsOf, type Version, versionOf } from './version.js';

/** When more files than this have changed, their copies go in one pack instead of a loose object each. */
export const MAX_LOOSE_FILES = 40;
const BATCH_BYTES = 32 * 2 ** 20;
const SKELETON = {
  HEAD: 'ref: refs/heads/none\n',
  config: '[core]\nrepositoryformatversion = 0\ncompression = 1\nquotePath = false\n[fastimport]\nunpackLimit = 0\n',
};

export class Objects {
  private readonly unsynced = new Set<string>();

  /** `shared` gives the path of another store, whose objects this one reads as git alternates. */
  constructor(
    private readonly place: Place,
    readonly path: string,
    private readonly shared: () => string | undefined = () => undefined,
  ) {}

  /** Writes whatever is missing or wrong in the store's folders and settings. Only the objects cannot be repaired. */
  repair(): void {
    const shared = this.shared();
    const files = { ...SKELETON, 'objects/info/alternates': shared ? `${shared}/objects\n` : '' };
    for (const folder of ['', 'refs', 'objects', 'objects/info', 'objects/pack'].map((name) => join(this.path, name)))
      if (!fs.existsSync(folder)) fs.mkdirSync(folder);
    for (const [name, content] of Object.entries(files)) {
      const path = join(this.path, name);
      if (unlessMissing(() => fs.readFileSync(path, 'utf8')) !== content) fs.writeFileSync(path, content);
    }
  }

  git(args: string[], call?: GitCall): Promise<Buffer> {
    this.repair();
    return gitInStore(this.place, this.path, args, call);
  }

  /**
   * Stores a copy and gives its version. The content is durable at once, and its directory entry after the next `sync`.
   */
  async put(mode: number, bytes: Buffer): Promise<string> {
    const version = versionOf(mode, bytes);
    const path = this.loosePath(partsOf(version).id);
    if (fs.existsSync(path)) return version;
    const packed = await promisify(deflate)(Buffer.concat([Buffer.from(headerOf(bytes)), bytes]), { level: 1 });
    if (!fs.existsSync(dirname(path))) {
      this.repair();
      fs.mkdirSync(dirname(path), { recursive: true });
      this.unsynced.add(join(this.path, 'objects'));
    }
    const draft = join(dirname(path), `tmp_${randomHex(6)}`);
    try {
      await fs.promises.writeFile(draft, packed, { flush: true });
      fs.renameSync(draft, path);
    } catch (error) {
      fs.rmSync(draft, { force: true });
      throw error;
    }
    this.unsynced.add(dirname(path));
    return version;
  }

  /** Stores many copies in one pack file. */
  async pack(contents: AsyncIterable<Buffer>, signal?: AbortSignal): Promise<void> {
    async function* commands(): AsyncGenerator<Buffer> {
      for await (const bytes of contents) yield Buffer.concat([Buffer.from(`blob\ndata ${bytes.length}\n`), bytes]);
      yield Buffer.from('done\n');
    }
    const folder = join(this.path, 'objects/pack');
    const drafts = (): string[] =>
      (unlessMissing(() => fs.readdirSync(folder)) ?? []).filter((name) => name.startsWith('tmp_'));
    try {
      await this.git(['fast-import', '--quiet', '--done', '--depth=0'], { input: commands(), signal });
    } catch (error) {
      // A half-written pack would keep a full disk full.
      // This may also delete another task's draft, and that task then tries again.
      for (const name of drafts()) fs.rmSync(join(folder, name), { force: true });
      throw error;
    }
    this.unsynced.add(folder);
  }

  /** Takes the copies of these versions from another store, and syncs them. Those that have no copy are passed over. */
  async takeFrom(source: Objects, wanted: Version[]): Promise<void> {
    const versions = [...new Set(wanted)].filter((version): version is string => !!version && !isUncopied(version));
    const contents = source.read(versions);
    if (versions.length > MAX_LOOSE_FILES) await this.pack(contents);
    else for (const version of versions) await this.put(partsOf(version).mode, (await contents.next()).value as Buffer);
    this.sync();
  }

  async missing(ids: string[], signal?: AbortSignal): Promise<Set<string>> {
    const input = ids.map((id) => `${id}\n`).join('');
    const output = await this.git(['cat-file', '--batch-check=%(objectname)', '--buffer'], { input, signal });
    return new Set(output.toString().match(/^\w+(?= missing$)/gm));
  }

  /** Yields the contents of these versions in order. They are read in batches, to bound the memory used. */
  async *read(versions: string[]): AsyncGenerator<Buffer, undefined> {
    const all = versions.map(partsOf);
    for (let next = 0; next < all.length; ) {
      const first = next;
      for (let bytes = 0; next < all.length && bytes < BATCH_BYTES; ) bytes += all[next++]?.size ?? 0;
      const batch = all.slice(first, next);
      const output = await this.git(['cat-file', '--batch'], { input: batch.map(({ id }) => `${id}\n`).join('') });
      let end = -1;
      for (const { id, size } of batch) {
        const start = output.indexOf('\n', end + 1) + 1;
        end = start + size;
        if (idOf(output.subarray(start, end)) !== id)
          throw new DoggedError(`A copy in ${this.path} is damaged or gone.`);
        yield output.subarray(start, end);
      }
    }
  }

  /** Reads a few small versions at once. A null version reads as empty. */
  async contents(...versions: (string | null)[]): Promise<Buffer[]> {
    const source = this.read(versions.filter((version) => version !== null));
    const found: Buffer[] = [];
    for (const version of versions) found.push((version && (await source.next()).value) || Buffer.alloc(0));
    return found;
  }

  discard(id: string): void {
    fs.rmSync(this.loosePath(id), { force: true });
  }

  sync(): void {
    for (const folder of this.unsynced) syncFolder(folder);
    this.unsynced.clear();
  }

  private loosePath(id: string): string {
    return join(this.path, 'objects', id.slice(0, 2), id.slice(2));
  }
}
