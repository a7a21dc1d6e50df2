/** Which real paths the file tools may read and change. */
import { isWithin } from '../../os/paths.js';

export interface Access {
  /** Nothing may be changed, except under `allowWrite`. */
  readOnly?: boolean;
  /** Absolute real paths. A grant is never resolved here: a command could have put a symlink in its place. */
  allowRead?: string[];
  /** As `allowRead`, which it implies. */
  allowWrite?: string[];
  /** Absolute paths that are not read or written, even inside the workspace. */
  hidden?: string[];
  /** Absolute paths that tools may read but not change. */
  frozen?: string[];
  /** So is every `.git`, where a file could make the person's own git run code. */
  freezeGit?: boolean;
}

export type Use = 'read' | 'write';

/** Equal for two spellings that a case-insensitive file system takes for one. */
export function foldCase(path: string): string {
  return path.normalize('NFD').toUpperCase().toLowerCase();
}

/** Why a real path may not be used, as the rest of a sentence that begins with it; undefined if it may. */
export function refusal(real: string, use: Use, root: string, access: Access): string | undefined {
  const granted = (paths: string[] = []) => paths.some((path) => isWithin(path, real));
  const denied = (paths: string[] = []) => paths.some((path) => isWithin(foldCase(path), foldCase(real)));

  // As with the sandbox's mounts, a grant uncovers what is hidden or frozen only if it names that, or a part of it.
  const grants = [...(access.allowWrite ?? []), ...(use === 'read' ? (access.allowRead ?? []) : [])].filter((path) =>
    isWithin(path, real),
  );
  // So does the workspace, which for a pool's task is inside the hidden home.
  const around = (path: string) => path !== root && isWithin(path, root) && isWithin(root, real);
  const covered = (paths: string[] = []) =>
    paths.some((path) => denied([path]) && !around(path) && !grants.some((grant) => isWithin(path, grant)));
  const gitFolder = access.freezeGit ? /^.*?\/\.git(?=\/|$)/i.exec(real)?.[0] : undefined;

  if (covered(access.hidden)) return 'is hidden from this task. Go on without it, or ask the user for --allow-read.';
  if (use === 'write' && covered([...(access.frozen ?? []), ...(gitFolder ? [gitFolder] : [])])) {
    return 'is protected: it can be read but not changed. The user could allow it with --allow-write.';
  }
  if (granted(access.allowWrite) || (use === 'read' && granted(access.allowRead))) return undefined;
  if (!isWithin(root, real)) {
    return `is outside the workspace (${root}). Use a path inside it, or ask the user for --allow-${use}.`;
  }
  if (use === 'write' && access.readOnly) {
    return 'cannot be changed: the workspace is read-only. The user could allow it with --allow-write.';
  }
  return undefined;
}
