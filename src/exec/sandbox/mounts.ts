/** A policy as bubblewrap's arguments. Mounts are made from the shallowest path to the deepest, so the deepest wins. */
import fs from 'node:fs';
import { dirname, join } from 'node:path';
import { listFolder, unlessMissing } from '../../os/files.js';
import { isWithin, realOrNothing } from '../../os/paths.js';
import type { Confinement } from '../../protocol/sandbox.js';

export interface Mount {
  path: string;
  access: 'read' | 'write' | 'hidden';
  /** What is shown there, if not the path itself. */
  from?: string;
}

/** Without `--cap-drop`, root inside could unmount a mask. */
export const ISOLATION = [
  '--unshare-user',
  '--unshare-pid',
  '--unshare-ipc',
  '--new-session',
  '--die-with-parent',
  '--cap-drop',
  'ALL',
];

/** Where tools keep their downloads: a variable that moves it, or a folder of the user's home to cover. */
const CACHE_VARIABLES = {
  XDG_CACHE_HOME: '',
  npm_config_cache: 'npm',
  npm_config_store_dir: 'pnpm',
  YARN_CACHE_FOLDER: 'yarn',
  PIP_CACHE_DIR: 'pip',
  UV_CACHE_DIR: 'uv',
  GOCACHE: 'go-build',
  GOMODCACHE: 'go-mod',
  GRADLE_USER_HOME: 'gradle',
};
const CACHE_FOLDERS = ['.cargo/registry', '.cargo/git', '.m2/repository'];

export function sandboxEnvironment(
  { cache, sshAgent }: Confinement,
  env: Record<string, string | undefined>,
): Record<string, string | undefined> {
  // npm warns of settings that it does not know, so pnpm's is set only for those who have pnpm.
  const wanted = Object.entries(CACHE_VARIABLES).filter(([, folder]) => folder !== 'pnpm' || env.PNPM_HOME);
  const caches = Object.fromEntries(
    wanted.map(([name, folder]) => [name, join(fs.existsSync(cache) ? cache : '/tmp/.cache', folder)]),
  );
  return { ...env, ...caches, NPM_CONFIG_CACHE: undefined, TMPDIR: '/tmp', SSH_AUTH_SOCK: sshAgent };
}

/** A read-only mount does not stop a connection, so every socket that is listening now is covered. */
function listeningSockets(): string[] {
  const table = unlessMissing(() => fs.readFileSync('/proc/net/unix', 'utf8')) ?? '';
  return [...table.matchAll(/^\S+ \S+ \S+ 00010000 \S+ \S+ +\d+ (\/.*)$/gm)].flatMap(
    ([, path]) => realOrNothing(path ?? '') ?? [],
  );
}

/** npm needs the registry that `.npmrc` names, and commands must not see the tokens beside it. */
function npmrcWithoutTokens({ userHome, secret }: Confinement, taskFolder: string): Mount[] {
  const path = realOrNothing(join(userHome, '.npmrc'));
  if (!path || !secret.includes(path) || !fs.statSync(path).isFile()) return [];
  const lines = fs
    .readFileSync(path, 'utf8')
    .split('\n')
    .filter((line) => !/auth|password|token|otp|key|\/\/[^/\s]*@/i.test(line));
  fs.writeFileSync(join(taskFolder, 'npmrc'), lines.join('\n'));
  return [{ path, access: 'read', from: join(taskFolder, 'npmrc') }];
}

/** What we cannot make, a command cannot either, and a path that does not exist is not mounted. */
function made(path: string): string {
  try {
    fs.mkdirSync(path, { recursive: true });
  } catch {}
  return path;
}

function gitMounts({ git, mode, workspace }: Confinement): Mount[] {
  if (!git) return [];
  const modules = (folder: string): string[] =>
    listFolder(join(folder, 'modules')).flatMap((name) => [
      join(folder, 'modules', name),
      ...modules(join(folder, 'modules', name)),
    ]);
  if (mode === 'workspace' && fs.existsSync(git.common)) made(join(git.common, 'hooks'));
  // A worktree's `.git` is a file that says where the rest is.
  const frozen = [
    ...[git.common, ...modules(git.common)].map((folder) => join(folder, 'hooks')),
    ...(git.folder === join(git.root, '.git') ? [] : [join(git.root, '.git')]),
  ];
  return [
    ...(git.root === workspace || git.root === '/tmp' ? [] : [{ path: git.root, access: 'read' } as const]),
    { path: git.common, access: mode === 'workspace' ? 'write' : 'read' },
    ...frozen.map((path): Mount => ({ path, access: 'read' })),
  ];
}

/** Of two mounts at one path, the later in this list wins. */
function wanted(confinement: Confinement, taskFolder: string): Mount[] {
  const { workspace, mode, cache, userHome, allowRead, allowWrite, sshAgent } = confinement;
  const each = (paths: string[], access: Mount['access']): Mount[] => paths.map((path) => ({ path, access }));
  const tmp = made(join(taskFolder, 'tmp'));
  if (fs.existsSync(workspace)) made(join(workspace, '.dogged'));
  const sockets = listeningSockets().filter(
    (path) => ![workspace, ...allowRead, ...allowWrite].some((open) => isWithin(open, path)),
  );
  return [
    ...each(confinement.kept, 'read'),
    ...['/tmp', '/var/tmp'].map((path): Mount => ({ path, access: 'write', from: tmp })),
    { path: made(cache), access: 'write' },
    // Beside the cache rather than in it, where a command could replace one with a link to a secret.
    ...CACHE_FOLDERS.filter((folder) => fs.existsSync(join(userHome, folder))).map(
      (folder): Mount => ({ path: join(userHome, folder), access: 'write', from: made(join(`${cache}-home`, folder)) }),
    ),
    { path: workspace, access: mode === 'workspace' ? 'write' : 'read' },
    ...each([...confinement.secret, ...sockets], 'hidden'),
    ...npmrcWithoutTokens(confinement, taskFolder),
    // To read a path that can already be written needs no mount, and one would take the writing away.
    ...each(
      allowRead.filter((path) => !isWithin(workspace, path)),
      'read',
    ),
    ...each(
      [...confinement.readable, ...(sshAgent ? [sshAgent] : [])].filter((path) => !isWithin(workspace, path)),
      'read',
    ),
    ...gitMounts(confinement),
    { path: join(workspace, '.dogged'), access: 'read' },
    ...each(allowWrite, 'write'),
    ...each(confinement.own.map(made), 'hidden'),
  ];
}

const depth = ({ path }: Mount): number => (path === '/' ? 0 : path.split('/').length);

/** `extra` shows our own files at paths under /run. */
export function bwrapArguments(confinement: Confinement, taskFolder: string, extra: Mount[]): string[] {
  // A path with a link in it is never mounted: a command may have made the link, to have a secret mounted for it.
  const real = wanted(confinement, taskFolder).filter(
    ({ path, from = path }) => realOrNothing(path) === path && realOrNothing(from) === from,
  );
  const mounts: Mount[] = [
    { path: '/', access: 'read' },
    { path: '/run', access: 'hidden' },
  ];
  for (const mount of [...new Map(real.map((each) => [each.path, each])).values()].sort(
    (a, b) => depth(a) - depth(b),
  )) {
    // A grant of the whole machine takes the place of the first mount, below the fresh /dev and /proc.
    if (mount.path === '/') {
      mounts[0] = mount;
      continue;
    }
    const under = mounts.findLast(({ path }) => isWithin(path, mount.path));
    if (mount.access === 'hidden' && (under?.access === 'hidden' || under?.from)) continue;
    if (under?.from) clearTheWay(under, mount.path);
    // A folder that is a mount cannot be renamed, which would carry what is protected below it away from its name.
    const pinned =
      under?.access === 'write' && !under.from && mount.access !== 'write'
        ? foldersBetween(under.path, mount.path)
        : [];
    mounts.push(...pinned.map((path): Mount => ({ path, access: 'write' })), mount);
  }

  const all = [...mounts, ...extra];
  const masks = all.filter(
    ({ path, access }) => access === 'hidden' && fs.statSync(path, { throwIfNoEntry: false })?.isDirectory(),
  );
  const [root = [], ...flags] = all.map((mount) => {
    const { path, access, from = path } = mount;
    if (access === 'hidden') return masks.includes(mount) ? ['--tmpfs', path] : ['--ro-bind', '/dev/null', path];
    return [access === 'write' ? '--bind' : '--ro-bind', from, path];
  });
  return [
    ...ISOLATION,
    ...(confinement.network ? [] : ['--unshare-net']),
    ...root,
    ...['--dev', '/dev', '--proc', '/proc', '--chdir', '/'],
    ...flags.flat(),
    ...masks.flatMap(({ path }) => ['--remount-ro', path]),
  ];
}

function foldersBetween(top: string, path: string): string[] {
  return dirname(path) === top || path === top ? [] : [...foldersBetween(top, dirname(path)), dirname(path)];
}

/** bubblewrap makes mount points in the task's /tmp, where a command may have left a link for it to follow. */
function clearTheWay({ path: top, from = top }: Mount, path: string): void {
  for (const step of [...foldersBetween(top, path), path].map((each) => join(from, each.slice(top.length)))) {
    if (unlessMissing(() => fs.lstatSync(step))?.isSymbolicLink()) fs.unlinkSync(step);
  }
}
