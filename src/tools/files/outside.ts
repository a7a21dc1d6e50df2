/** The files outside the workspace and the person's grants, as the task's commands see them. */
import { dirname, join } from 'node:path';
import { type Rule, ruleFor } from '../../exec/sandbox/rules.js';
import { lstatOrNothing } from '../../os/files.js';
import { isWithin, rebased } from '../../os/paths.js';
import type { Use } from './policy.js';

/** The sandbox has its own of these. The real ones would expose the worker, such as its environment. */
const NOT_FILES = ['/proc', '/dev'];
const SCRATCH = ['/tmp', '/var/tmp', '/private/tmp'];

/**
 * Whether the modes let root read a path without its privileges.
 * In the sandbox root has none, but a worker that is root does.
 */
function modesAllow(path: string, bit = 0o4): boolean {
  const stats = lstatOrNothing(path);
  const shift =
    stats?.uid === 0 ? 6 : [process.getgid?.(), ...(process.getgroups?.() ?? [])].includes(stats?.gid) ? 3 : 0;
  return (!stats || ((stats.mode >> shift) & bit) !== 0) && (path === '/' || modesAllow(dirname(path), 0o1));
}

export class Outside {
  private rules: Rule[] | undefined;

  /** The view is made only when it is needed, since that reads the disk and most paths are in the workspace. */
  constructor(private readonly view: () => Rule[]) {}

  private ruleAt(path: string): Rule {
    this.rules ??= this.view();
    return ruleFor(this.rules, path) ?? { path: '/', access: 'hidden' };
  }

  /** Whether commands find something other than the real file at this path. */
  covers(path: string): boolean {
    const { from, layer } = this.ruleAt(path);
    return (from ?? layer) !== undefined;
  }

  /** Gives the real location of what commands find at this path. */
  hostPathOf(path: string): string {
    const { path: top, from, layer, lower = top } = this.ruleAt(path);
    if (from) return join(from, path.slice(top.length));
    const changed = layer ? join(layer, path.slice(top.length)) : path;
    const original = rebased(path, top, lower);
    return lstatOrNothing(changed)?.isDirectory() === false ? changed : lstatOrNothing(original) ? original : changed;
  }

  /** Whether the sandbox shows something of its own here, in place of the person's files that the policy hides. */
  hasSubstitute(path: string, hidden: string[]): boolean {
    const rule = this.ruleAt(path);
    return rule.access !== 'hidden' && hidden.some((folder) => isWithin(folder, rule.path));
  }

  /** Whether a command has removed the file. An overlay layer marks that with a character device, called a whiteout. */
  isRemoved(path: string): boolean {
    return (
      !!this.ruleAt(path).layer &&
      (lstatOrNothing(this.hostPathOf(path))?.isCharacterDevice() || this.isRemoved(dirname(path)))
    );
  }

  verdict(path: string, use: Use): 'allowed' | 'hidden' | 'outside' | 'not_a_file' | 'forbidden' {
    if (NOT_FILES.some((folder) => isWithin(folder, path))) return 'not_a_file';
    const { access, from, isClosed, path: top } = this.ruleAt(path);
    if (use === 'read' && access === 'hidden') return 'hidden';
    const isAbsentInSandbox = (from || isClosed) && !lstatOrNothing(this.hostPathOf(path));
    if (use === 'read') {
      if (isAbsentInSandbox && lstatOrNothing(path)) return 'hidden';
      return process.getuid?.() !== 0 || from || modesAllow(path) ? 'allowed' : 'forbidden';
    }
    // A new file in a folder that only the person's /tmp has is meant for them,
    // and they would never find it in the sandbox's.
    const isMeantForPerson = isAbsentInSandbox && dirname(path) !== top && lstatOrNothing(dirname(path));
    return access === 'write' && SCRATCH.includes(top) && !isMeantForPerson ? 'allowed' : 'outside';
  }
}
