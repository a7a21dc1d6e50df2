/** Makes the diff of what a task changed. */
import { join } from 'node:path';
import { removeFile } from '../../os/files.js';
import { randomHex } from '../../os/random.js';
import { isBeside, isExternal } from '../place.js';
import type { Secrets } from '../secrets/holding.js';
import { privateAmong } from '../secrets/private.js';
import type { Objects } from '../store/objects.js';
import { isUncopied, partsOf } from '../store/version.js';
import type { Tracker } from '../track/tracker.js';
import { lookWithBase } from './base.js';
import { type Change, changeOf, type Difference, isShared, ofAnyone, ofTask } from './edits.js';
import { headNotes, markOf } from './open.js';

export interface DiffOptions {
  /** Show only the changes up to when this step was finished. */
  step?: number;
  /** Show everything that has changed since the task began, whoever changed it. */
  all?: boolean;
  /** Options of `git diff`, such as `--stat`. The default is `--patch`. */
  format?: string[];
  /** Mark the files that are `private`. That takes a search of the workspace. */
  marksPrivate?: boolean;
}

export interface Diff {
  files: Change[];
  patch: Buffer;
  /** Remarks for the person, such as that HEAD has moved. */
  notes?: string[];
}

/** An index refuses `..` in a path, but a tree can have a folder of that name. */
async function treeOf(objects: Objects, differences: Difference[], side: 'from' | 'to'): Promise<string> {
  const inside = await treeThroughIndex(
    objects,
    differences.filter(({ name }) => !isBeside(name)),
    side,
  );
  const beside = differences.flatMap((each) =>
    isBeside(each.name) ? { ...each, name: each.name.slice('../'.length) } : [],
  );
  if (beside.length === 0) return inside;
  const entries = (await objects.git(['ls-tree', '-z', inside])).toString('latin1');
  const input = `${entries}040000 tree ${await treeOf(objects, beside, side)}\t..\0`;
  return (await objects.git(['mktree', '-z'], { input })).toString().trim();
}

async function treeThroughIndex(objects: Objects, differences: Difference[], side: 'from' | 'to'): Promise<string> {
  const entries = differences.map(({ name, [side]: version }) => {
    if (!version) return '';
    const { id, mode, isLink } = partsOf(version);
    return `${isLink ? 120000 : mode & 0o100 ? 100755 : 100644} ${id}\t${name}\0`;
  });
  const env = { GIT_INDEX_FILE: join(objects.path, `index-${randomHex(6)}`) };
  try {
    await objects.git(['update-index', '--add', '--replace', '-z', '--index-info'], { env, input: entries.join('') });
    return (await objects.git(['write-tree'], { env })).toString().trim();
  } finally {
    removeFile(env.GIT_INDEX_FILE);
  }
}

/** The diff runs from the start of the task to its end, or to now if it has not ended. */
export async function diffOf(
  tracker: Tracker,
  ended: boolean,
  options: DiffOptions & { since?: number; secrets?: Secrets },
): Promise<Diff> {
  const { log, objects } = tracker;
  const { step, all, format = ['--patch'] } = options;
  await tracker.exclusively(() => (ended ? tracker.look() : lookWithBase(tracker)));
  const upTo = step ? markOf(log, step) : undefined;
  const own = await ofTask(log, objects, upTo ?? (ended ? log.marks.get('end') : undefined), options.since);
  const differences = all ? ofAnyone(log, upTo) : own;
  const ownNames = new Set(own.map(({ name }) => name));
  const { secrets } = options;
  const unshown = secrets && differences.length > 0 ? await privateAmong(tracker, differences, secrets) : undefined;
  const files = differences.map((each): Change => {
    const authorship = ownNames.has(each.name) ? { shared: true as const } : { yours: true as const };
    return {
      ...changeOf(each),
      ...(isShared(log, each.name) && authorship),
      ...(unshown?.has(each.name) && { private: true }),
    };
  });
  const notes = await headNotes(tracker);
  const shown = differences.filter(({ name, from, to }) => !isExternal(name) && !isUncopied(from) && !isUncopied(to));
  let patch: Buffer = Buffer.alloc(0);
  if (shown.length > 0) {
    const trees = await Promise.all([treeOf(objects, shown, 'from'), treeOf(objects, shown, 'to')]);
    patch = await objects.git(['diff-tree', '-r', '--no-ext-diff', '--no-textconv', ...format, ...trees]);
  }
  return { files, patch, ...(notes.length > 0 && { notes }) };
}
