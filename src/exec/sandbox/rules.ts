/**
 * This module turns a policy into rules about paths, for any back end. The deepest rule wins.
 * Of two rules for one path, the later wins.
 */
import fs from 'node:fs';
import { join } from 'node:path';
import { listFolder } from '../../os/files.js';
import { isWithin } from '../../os/paths.js';
import type { Confinement } from '../../protocol/sandbox.js';

export interface Rule {
  path: string;
  access: 'read' | 'write' | 'hidden';
  /** If this is set, it is shown in place of `path`. */
  from?: string;
  /** If this is set, changes are kept here and `path` stays as it is. */
  layer?: string;
}

export const each = (paths: string[], access: Rule['access']): Rule[] => paths.map((path) => ({ path, access }));

const depth = ({ path }: Rule): number => (path === '/' ? 0 : path.split('/').length);

/** Keeps one rule for each path, and sorts them with the shallowest first. */
export const inOrder = (rules: Rule[]): Rule[] =>
  [...new Map(rules.map((rule) => [rule.path, rule])).values()].sort((a, b) => depth(a) - depth(b));

export const ruleFor = (ordered: Rule[], path: string): Rule | undefined =>
  ordered.findLast((rule) => isWithin(rule.path, path));

/**
 * Makes a folder and returns its path.
 * A failure is ignored, since a command could not make it either, and a path that does not exist is not mounted.
 */
export function made(path: string): string {
  try {
    fs.mkdirSync(path, { recursive: true });
  } catch {}
  return path;
}

/**
 * Says whether the person has granted the task this path itself, in which case no layer or copy may stand in for it.
 */
export const isGiven = ({ workspace, allowWrite }: Confinement, path: string): boolean =>
  [workspace, ...allowWrite].some((open) => isWithin(open, path));

function gitRules({ git, mode, workspace }: Confinement): Rule[] {
  if (!git) return [];
  const modules = (folder: string): string[] =>
    listFolder(join(folder, 'modules')).flatMap((name) => [
      join(folder, 'modules', name),
      ...modules(join(folder, 'modules', name)),
    ]);
  if (mode === 'workspace' && fs.existsSync(git.common)) made(join(git.common, 'hooks'));
  // A worktree's `.git` is a file that says where the rest is, and its submodules are in a folder of its own.
  const frozen = [
    ...[git.common, ...modules(git.common), ...modules(git.folder)].map((folder) => join(folder, 'hooks')),
    ...(git.folder === join(git.root, '.git') ? [] : [join(git.root, '.git')]),
  ];
  return [
    ...(git.root === workspace || git.root === '/tmp' ? [] : each([git.root], 'read')),
    { path: git.common, access: mode === 'workspace' ? 'write' : 'read' },
    ...each(frozen, 'read'),
  ];
}

export function rulesOf(confinement: Confinement): Rule[] {
  const { workspace, mode, allowRead, readable, sshAgent, copy } = confinement;
  // Paths in the workspace are readable already, and a rule to read one would stop writes to it.
  const toRead = [...allowRead, ...readable, ...(sshAgent ? [sshAgent] : [])].filter(
    (path) => !isWithin(workspace, path),
  );
  const rules: Rule[] = [
    ...each(confinement.secret, 'hidden'),
    ...each(toRead, 'read'),
    ...gitRules(confinement),
    ...each(confinement.allowWrite, 'write'),
    ...each(confinement.frozen ?? [], 'read'),
    ...each(confinement.own.map(made), 'hidden'),
  ];
  // A copy holds only what commands can see, so it needs no rules, and nothing of the real workspace may show through
  // it.
  const outside = copy ? rules.filter(({ path }) => !isWithin(workspace, path)) : rules;
  return [{ path: workspace, access: mode === 'workspace' ? 'write' : 'read', from: copy }, ...outside];
}
