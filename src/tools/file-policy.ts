/** Which real paths the file tools may read and change. */

export interface Access {
  /** Nothing may be changed, except under `allowWrite`. */
  readOnly?: boolean;
  /** Absolute real paths. A grant is never resolved here: a command could have put a symlink in its place. */
  allowRead?: string[];
  /** As `allowRead`, which it implies. */
  allowWrite?: string[];
  /** Absolute paths never read or written, even inside the workspace. */
  hidden?: string[];
  /** Absolute paths that tools may read but not change. */
  frozen?: string[];
}

export type Use = 'read' | 'write';

export function isWithin(folder: string, path: string): boolean {
  return path === folder || path.startsWith(folder.endsWith('/') ? folder : `${folder}/`);
}

/** Equal for two spellings that a case-insensitive file system takes for one. */
export function foldCase(path: string): string {
  return path.normalize('NFD').toUpperCase().toLowerCase();
}

/** Why a real path may not be used, as the rest of a sentence that begins with it; undefined if it may. */
export function refusal(real: string, use: Use, root: string, access: Access): string | undefined {
  const granted = (paths: string[] = []) => paths.some((path) => isWithin(path, real));
  const denied = (paths: string[] = []) => paths.some((path) => isWithin(foldCase(path), foldCase(real)));

  if (denied(access.hidden)) return 'is hidden from this task. Go on without it.';
  if (use === 'write' && denied(access.frozen)) return 'is protected: it can be read but not changed.';
  if (granted(access.allowWrite) || (use === 'read' && granted(access.allowRead))) return undefined;
  if (!isWithin(root, real)) {
    return `is outside the workspace (${root}). Use a path inside it, or ask the user for --allow-${use}.`;
  }
  if (use === 'write' && access.readOnly) {
    return 'cannot be changed: the workspace is read-only. The user could allow it with --allow-write.';
  }
  return undefined;
}
