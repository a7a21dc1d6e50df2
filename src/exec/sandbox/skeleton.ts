/**
 * The layer of a closed folder lies over a skeleton, and not over the real folder. The skeleton has only the mount points,
 * the links and copies of the settings. So what the person adds to their home later is not seen, and the layer holds
 * nothing but what commands wrote.
 */
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { lstatOrNothing, removeTree } from '../../os/files.js';
import { isWithin, realOrFuture, rebased } from '../../os/paths.js';
import type { Confinement } from '../../protocol/sandbox.js';
import { digest } from './home.js';
import { made, type Rule, ruleFor } from './rules.js';

const LARGEST_COPY = 256 * 1024;

type Bone = { path: string } & (
  | { kind: 'folder' | 'mount point' }
  | { kind: 'link'; target: string }
  | { kind: 'copy'; changedAt: number }
);

function boneOf({ path, linkTo, mayCopy }: Rule): Bone {
  if (linkTo) return { path, kind: 'link', target: linkTo };
  const stats = lstatOrNothing(path);
  if (!stats || stats.isDirectory()) return { path, kind: 'folder' };
  const isCopied = mayCopy && stats.isFile() && stats.size <= LARGEST_COPY;
  return isCopied ? { path, kind: 'copy', changedAt: stats.ctimeMs } : { path, kind: 'mount point' };
}

function place(bone: Bone, at: string): void {
  made(bone.kind === 'folder' ? at : dirname(at));
  if (bone.kind === 'link') fs.symlinkSync(bone.target, at);
  else if (bone.kind === 'copy') fs.copyFileSync(bone.path, at);
  else if (bone.kind === 'mount point') fs.writeFileSync(at, '');
}

/** A folder must not change while a layer lies over it, so each skeleton is named for what it holds. */
function skeletonOf(top: string, bones: Bone[], taskFolder: string): string {
  const folder = join(taskFolder, 'skeletons', digest(JSON.stringify([top, bones])));
  if (fs.existsSync(folder)) return folder;
  const draft = fs.mkdtempSync(join(made(dirname(folder)), '.draft-'));
  try {
    for (const bone of bones) place(bone, rebased(bone.path, top, draft));
    fs.renameSync(draft, folder);
  } catch (error) {
    // The worker and the supervisor may both be making it.
    if (!fs.existsSync(folder)) throw error;
  } finally {
    removeTree(draft);
  }
  return folder;
}

/** Gives each closed layer its skeleton, and drops the rules for the links and files that this now holds. */
export function withSkeletons(mounts: Rule[], { userHome, moved = {} }: Confinement, taskFolder: string): Rule[] {
  // Programs assume that the folders which their variables name exist.
  const expected = [join(userHome, '.cache'), ...Object.values(moved)].map(realOrFuture);
  const held = new Set<string>();
  const laid = mounts.map((rule) => {
    if (!rule.isClosed || !rule.layer) return rule;
    const isOnIt = ({ path }: Rule): boolean => isWithin(rule.path, path) && ruleFor(mounts, dirname(path)) === rule;
    const folders = expected.filter((path) => ruleFor(mounts, path) === rule);
    const bones = [...mounts.filter(isOnIt).map(boneOf), ...folders.map((path): Bone => ({ path, kind: 'folder' }))];
    for (const { path, kind } of bones) if (kind === 'link' || kind === 'copy') held.add(path);
    return { ...rule, lower: skeletonOf(rule.path, bones, taskFolder) };
  });
  return laid.filter(({ path }) => !held.has(path));
}
