/** Decides which real paths the file tools may read and change. */
import { existsSync } from 'node:fs';
import { writeGrant } from '../../exec/sandbox/denials.js';
import type { Rule } from '../../exec/sandbox/rules.js';
import { isWithin, rebased } from '../../os/paths.js';
import type { Checkout } from '../../protocol/checkout.js';

export interface Access {
  /** Nothing may be changed, except under `allowWrite`. */
  readOnly?: boolean;
  /** Absolute real paths. A grant is never resolved here: a command could have put a symlink in its place. */
  allowRead?: string[];
  /** These are like `allowRead`, and may also be written. */
  allowWrite?: string[];
  /** Absolute paths that are not read or written, even inside the workspace. */
  hidden?: string[];
  /** Absolute paths that tools may read but not change. */
  frozen?: string[];
  /** Freezes every `.git` too, since a file there could make the person's own git run code. */
  freezeGit?: boolean;
  /** The workspace lies in this. */
  checkout?: Checkout;
  /** Gives what commands see. Without it, nothing outside the workspace and the grants can be reached. */
  view?: () => Rule[];
  /** Gives the sentence that tells the person how to pass these command-line flags. */
  howToAllow?(flags: string[]): string;
}

export type Use = 'read' | 'write';

/** Gives the same string for two spellings that a case-insensitive file system treats as one. */
export function foldCase(path: string): string {
  return path.normalize('NFD').toUpperCase().toLowerCase();
}

export type Refusal = 'hidden' | 'frozen' | 'outside' | 'read_only';

/** Says why a real path may not be used, or gives undefined if it may. */
export function refusal(real: string, use: Use, root: string, access: Access): Refusal | undefined {
  const granted = (paths: string[] = []) => paths.some((path) => isWithin(path, real));
  const denied = (paths: string[] = []) => paths.some((path) => isWithin(foldCase(path), foldCase(real)));

  // As with the sandbox's mounts, a grant uncovers what is hidden or frozen only if it names that, or a part of it.
  const grants = [...(access.allowWrite ?? []), ...(use === 'read' ? (access.allowRead ?? []) : [])].filter((path) =>
    isWithin(path, real),
  );
  // The workspace also uncovers itself. A pool's task has its workspace inside the hidden home.
  const enclosesWorkspace = (path: string) => path !== root && isWithin(path, root) && isWithin(root, real);
  const covered = (paths: string[] = []) =>
    paths.some((path) => denied([path]) && !enclosesWorkspace(path) && !grants.some((grant) => isWithin(path, grant)));
  const gitFolder = access.freezeGit ? /^.*?\/\.git(?=\/|$)/i.exec(real)?.[0] : undefined;

  // What is hidden in the person's folder is hidden in a checkout of it too.
  const { checkout, hidden = [] } = access;
  const inCheckout = hidden.flatMap((path) =>
    checkout && isWithin(checkout.source, path) ? rebased(path, checkout.source, checkout.path) : [],
  );

  if (covered([...hidden, ...inCheckout])) return 'hidden';
  if (use === 'write' && covered([...(access.frozen ?? []), ...(gitFolder ? [gitFolder] : [])])) return 'frozen';
  if (granted(access.allowWrite) || (use === 'read' && granted(access.allowRead))) return undefined;
  if (!isWithin(access.checkout?.path ?? root, real)) return 'outside';
  return use === 'write' && access.readOnly ? 'read_only' : undefined;
}

/** Gives the rest of a sentence that begins with the path, and then says how the person can allow it. */
export function inWords(why: Refusal, real: string, use: Use, root: string, { howToAllow }: Access): string {
  const words = {
    hidden: 'is hidden from this task.',
    frozen: 'is protected: it can be read but not changed.',
    outside: `is outside the workspace (${root}). Use a path inside it.`,
    read_only: 'cannot be changed: the workspace is read-only.',
  }[why];
  const mode = why === 'read_only' ? 'read-only' : 'workspace';
  const flags = use === 'write' ? writeGrant(real, { mode, workspace: root }) : ['--allow-read', real];
  const how = use === 'read' && !existsSync(real) ? '' : (howToAllow?.(flags) ?? '');
  return `${words} ${how}`.trim();
}
