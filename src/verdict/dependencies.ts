/** Says whether a task changed a project's dependencies, and which commands install them. */
import { join, posix, resolve } from 'node:path';
import { parse as parseToml } from 'smol-toml';
import { DEPENDENCY_KEYS, INSTALLERS, type Installer, MANIFESTS, VENVS } from '../ecosystems/installs.js';
import { entriesIn } from '../os/files.js';
import { simpleCommands } from '../text/shell.js';
import { shellWord } from '../text/strings.js';
import type { Changed } from './flags/work.js';

function dependenciesIn(value: unknown): unknown[] {
  if (typeof value !== 'object' || value === null) return [];
  return Object.entries(value).flatMap(([key, inner]) =>
    DEPENDENCY_KEYS.test(key) ? [[key, inner]] : dependenciesIn(inner),
  );
}

/** A manifest that cannot be parsed is compared whole. */
function declaredBy(name: string, text = ''): string {
  try {
    const parsed: unknown = name.endsWith('.toml') ? parseToml(text) : JSON.parse(text || '{}');
    return JSON.stringify(dependenciesIn(parsed));
  } catch {
    return text;
  }
}

export const mayDeclareDependencies = (path: string): boolean =>
  INSTALLERS.some(({ reads }) => reads.test(posix.basename(path)));

/** Lists the changed files that bear on what is installed. */
export function changedDependencies(files: (Changed & { isTest: boolean })[]): string[] {
  return files.flatMap(({ path, before, after, isTest, byCheck }) => {
    const name = posix.basename(path);
    if (isTest || byCheck || !mayDeclareDependencies(path)) return [];
    return MANIFESTS.test(name) && declaredBy(name, before) === declaredBy(name, after) ? [] : path;
  });
}

export interface Project {
  /** The top of the repository, or the workspace if there is none. */
  root: string;
  workspace: string;
  isSandboxed: boolean;
  hasProgram(name: string): boolean;
}

/** Lists a folder and those above it, up to the root. Each is a path from the workspace. */
function upFrom(folder: string, project: Project): string[] {
  const isTop = !resolve(project.workspace, folder).startsWith(`${project.root}/`);
  return isTop ? [folder] : [folder, ...upFrom(posix.join(folder, '..'), project)];
}

function isInstalled(command: string, { hasProgram }: Project): boolean {
  const [{ path = '' } = {}] = simpleCommands(command);
  return path.includes('/') || hasProgram(path);
}

/** The package of a monorepo is installed from the folder above that has the lock file. */
function installsFor(path: string, rows: Installer[], project: Project): string[] {
  const folders = upFrom(posix.dirname(path), project);
  for (const { file, reads, command, isGlobal } of rows) {
    for (const folder of folders) {
      const entries = entriesIn(join(project.workspace, folder));
      const names = entries.filter((name) => file.test(name));
      if (names.length === 0) continue;
      // Each list of requirements stands alone, so only the one that changed is installed.
      const wanted = file === reads && path !== '.' ? names.filter((name) => name === posix.basename(path)) : names;
      const venv = VENVS.find((name) => entries.includes(name));
      return wanted
        .map((name) => command(shellWord(name), venv))
        .filter((each) => (project.isSandboxed || !isGlobal) && isInstalled(each, project))
        .map((each) => (folder === '.' ? each : `cd ${shellWord(folder)} && ${each}`));
    }
  }
  return [];
}

/** Gives the commands that install what the `changed` files declare, or with none, what the workspace's own files do. */
export function installCommands(changed: string[], project: Project): string[] {
  const families = [...new Set(INSTALLERS.map(({ reads }) => reads))];
  const commands = families.flatMap((family) => {
    const rows = INSTALLERS.filter(({ reads }) => reads === family);
    const paths = changed.length > 0 ? changed.filter((path) => family.test(posix.basename(path))) : ['.'];
    return paths.flatMap((path) => installsFor(path, rows, project));
  });
  return [...new Set(commands)];
}
