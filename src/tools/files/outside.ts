/** The files beyond the workspace and the person's grants, as the task's commands see them. */
import { dirname, join } from 'node:path';
import { type Rule, ruleFor } from '../../exec/sandbox/rules.js';
import { lstatOrNothing } from '../../os/files.js';
import { isWithin } from '../../os/paths.js';
import type { Use } from './policy.js';

/** The sandbox has its own, and the worker's would give the worker away. */
const NOT_FILES = ['/proc', '/dev'];
const SCRATCH = ['/tmp', '/var/tmp', '/private/tmp'];

/** In the sandbox, root is held to a file's mode like anyone else. The worker, if it is root, is not. */
function modesAllow(path: string, bit = 0o4): boolean {
  const stats = lstatOrNothing(path);
  const shift =
    stats?.uid === 0 ? 6 : [process.getgid?.(), ...(process.getgroups?.() ?? [])].includes(stats?.gid) ? 3 : 0;
  return (!stats || ((stats.mode >> shift) & bit) !== 0) && (path === '/' || modesAllow(dirname(path), 0o1));
}

export class Outside {
  private rules: Rule[] | undefined;

  /** Making the view reads the disk, and most paths are in the workspace. */
  constructor(private readonly view: () => Rule[]) {}

  private ruleAt(path: string): Rule {
    this.rules ??= this.view();
    return ruleFor(this.rules, path) ?? { path: '/', access: 'hidden' };
  }

  /** Where what commands find at this path really is. */
  kept(path: string): string {
    const { path: top, from, layer } = this.ruleAt(path);
    if (from) return join(from, path.slice(top.length));
    const changed = layer ? join(layer, path.slice(top.length)) : path;
    return lstatOrNothing(changed)?.isDirectory() === false ? changed : lstatOrNothing(path) ? path : changed;
  }

  /** Whether the sandbox shows something of its own here, though the policy hides the person's. */
  standsIn(path: string, hidden: string[]): boolean {
    const rule = this.ruleAt(path);
    return rule.access !== 'hidden' && hidden.some((folder) => isWithin(folder, rule.path));
  }

  /** A layer marks what a command has removed with a device. */
  isRemoved(path: string): boolean {
    return (
      !!this.ruleAt(path).layer &&
      (lstatOrNothing(this.kept(path))?.isCharacterDevice() || this.isRemoved(dirname(path)))
    );
  }

  verdict(path: string, use: Use): 'allowed' | 'hidden' | 'outside' | 'not_a_file' | 'forbidden' {
    if (NOT_FILES.some((folder) => isWithin(folder, path))) return 'not_a_file';
    const { access, from, path: top } = this.ruleAt(path);
    if (use === 'read' && access === 'hidden') return 'hidden';
    const isOnlyTheirs = from && !lstatOrNothing(this.kept(path));
    if (use === 'read') {
      if (isOnlyTheirs && lstatOrNothing(path)) return 'hidden';
      return process.getuid?.() !== 0 || from || modesAllow(path) ? 'allowed' : 'forbidden';
    }
    // A new file in a folder that the person has there is meant for the person, who would never find it.
    const isMeantForThem = isOnlyTheirs && dirname(path) !== top && lstatOrNothing(dirname(path));
    return access === 'write' && SCRATCH.includes(top) && !isMeantForThem ? 'allowed' : 'outside';
  }
}
