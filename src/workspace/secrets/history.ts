/** Keeps secrets out of what a checkout commits: out of its index, and out of the commits that the model made itself. */
import { join } from 'node:path';
import type { Env } from '../../config/paths.js';
import { removeFile } from '../../os/files.js';
import { randomHex } from '../../os/random.js';
import { asInput, type Git, linesOf } from '../checkout/git.js';
import { asName, bytesOf, textOf } from '../place.js';
import { MAX_COPY_BYTES } from '../store/version.js';
import type { Secrets } from './holding.js';

const BATCH_BYTES = 32 * 2 ** 20;
const CHANGE = /:(\d+) (\d+) (\w+) (\w+) \w+\0([^\0]+)\0/g;

/** Maps each blob or commit that holds secrets to their labels. */
async function secretsByObject(git: Git, ids: string[], { mask, holders }: Secrets): Promise<Map<string, string[]>> {
  const held = new Map(ids.flatMap((id) => (holders.includes(id) ? [[id, [id]]] : [])));
  if (ids.length === 0 || mask.secrets.length === 0) return held;
  const lines = (some: string[]): string => `${some.join('\n')}\n`;
  const waiting = linesOf(await git(['cat-file', '--batch-check'], lines(ids)))
    .map((line) => line.split(' '))
    .flatMap(([id = '', type, size]) =>
      type !== 'tree' && Number(size) <= MAX_COPY_BYTES ? { id, size: Number(size) } : [],
    );
  while (waiting.length > 0) {
    let count = 0;
    for (let bytes = 0; count < waiting.length && bytes < BATCH_BYTES; ) bytes += waiting[count++]?.size ?? 0;
    const batch = waiting.splice(0, count);
    const output = await git(['cat-file', '--batch'], lines(batch.map(({ id }) => id)));
    let end = -1;
    for (const { id, size } of batch) {
      const start = output.indexOf('\n', end + 1) + 1;
      end = start + size;
      const labels = mask.heldIn(bytesOf(output.slice(start, end)));
      if (labels.length > 0) held.set(id, [...labels, ...(held.get(id) ?? [])]);
    }
  }
  return held;
}

/** Puts back as `base` has it each file of the index that newly holds a secret, and gives their names. */
export async function unstageSecrets(
  git: Git,
  base: string | undefined,
  secrets: Secrets,
  { env, only }: { env?: Env; only?: Map<string, unknown> } = {},
): Promise<string[]> {
  const tree = base ?? (await git(['mktree'])).trim();
  const raw = await git(['diff-index', '--cached', '-z', '--no-renames', tree], '', env);
  const changes = [...raw.matchAll(CHANGE)]
    .map(([, oldMode, mode, oldId = '', id = '', name = '']) => ({ oldMode, mode, oldId, id, name }))
    .filter(({ mode, id }) => mode?.startsWith('100') && (!only || only.has(id)));
  const idsOf = (some: typeof changes, side: 'id' | 'oldId'): string[] => some.map((change) => change[side]);
  const after = await secretsByObject(git, idsOf(changes, 'id'), secrets);
  const suspects = changes.filter(({ id }) => after.has(id));
  const before = await secretsByObject(git, idsOf(suspects, 'oldId'), secrets);
  const unfit = suspects.filter(({ id, oldId }) => after.get(id)?.some((each) => !before.get(oldId)?.includes(each)));
  const restored = unfit.map(({ oldMode, oldId, name }) => `${oldMode} ${oldId}\t${name}`);
  if (unfit.length > 0) await git(['update-index', '-z', '--index-info'], asInput(restored), env);
  return unfit.map(({ name }) => name);
}

/**
 * Gives a commit like `tip` whose history has no secret in a file or a message, and the names that it took out.
 * `reword` rewrites each message too. What `others` or a remote's branch lead to is left alone. No ref moves, and a second call gives the same commit.
 */
export async function historyWithoutSecrets(
  git: Git,
  gitFolder: string,
  { tip, others, reword }: { tip: string; others: string[]; reword?: (message: string) => string },
  secrets: Secrets,
): Promise<{ tip: string; leftOut: string[] }> {
  if (others.includes(tip)) return { tip, leftOut: [] };
  const input = [tip, ...others.map((commit) => `^${commit}`), ''].join('\n');
  const list = async (...options: string[]): Promise<string[]> =>
    linesOf(await git(['rev-list', ...options, '--ignore-missing', '--stdin', '--not', '--remotes'], input));
  const only = await secretsByObject(git, await list('--objects', '--no-object-names', '--missing=allow-any'), secrets);
  const messages = reword ? textOf((await list('--format=%B')).join('\n')) : '';
  if (only.size === 0 && (reword?.(messages) ?? '') === messages) return { tip, leftOut: [] };

  const env = { GIT_INDEX_FILE: join(gitFolder, `dogged-index-${randomHex(6)}`) };
  const replaced = new Map<string, string>();
  const leftOut = new Set<string>();
  try {
    for (const line of await list('--reverse', '--topo-order', '--parents')) {
      const [commit = '', ...parents] = line.split(' ');
      const [parent] = parents.map((each) => replaced.get(each) ?? each);
      await git(['read-tree', commit], '', env);
      for (const name of await unstageSecrets(git, parent, secrets, { env, only })) leftOut.add(name);
      const tree = (await git(['write-tree', '--missing-ok'], '', env)).trim();
      const text = await git(['cat-file', 'commit', commit]);
      const split = text.indexOf('\n\n');
      const head = text
        .slice(0, split)
        .replace(/^tree \w+/, `tree ${tree}`)
        .replace(/^parent (\w+)/gm, (_line, id: string) => `parent ${replaced.get(id) ?? id}`);
      const written = textOf(text.slice(split));
      const masked = only.has(commit) ? secrets.mask.text(written) : written;
      const fit = reword?.(masked) ?? masked;
      const message = fit === written ? text.slice(split) : asName(fit);
      if (head + message === text) continue;
      // A signature would no longer hold.
      const unsigned = head.replace(/\ngpgsig\S* .*(\n .*)*/g, '');
      replaced.set(commit, (await git(['hash-object', '-t', 'commit', '-w', '--stdin'], unsigned + message)).trim());
    }
  } finally {
    removeFile(env.GIT_INDEX_FILE);
  }
  return { tip: replaced.get(tip) ?? tip, leftOut: [...leftOut] };
}
