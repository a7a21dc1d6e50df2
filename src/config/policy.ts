/** Makes a task's sandbox policy from the person's command-line flags, config file and environment. */
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { homedir, userInfo } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { isWithin, namesIn, realOrFuture, realOrNothing, rebased } from '../os/paths.js';
import type { Checkout } from '../protocol/checkout.js';
import { UsageError } from '../protocol/errors.js';
import type { Policy } from '../protocol/sandbox.js';
import { printable, shellWord } from '../text/strings.js';
import { credentialsOf } from './credentials.js';
import { hiddenBy } from './hide.js';
import { redacted } from './logins.js';
import { namedBySettings } from './named-by-settings.js';
import { otherHomes } from './other-homes.js';
import { cacheFolder, configFolder, type Env, type Home, homePath } from './paths.js';
import { repositoryOf } from './repository.js';
import { flagOf, SETTINGS } from './settings.js';
import { closedFolders, shownIn } from './shown.js';
import { siblingsOf } from './siblings.js';
import type { ResumeOptions, Values } from './task-options.js';
import { movedIn, settingsFiles } from './tool-homes.js';
import type { UserConfig } from './user-config.js';

function homesOf(env: Env): string[] {
  try {
    return [env.HOME || homedir(), userInfo().homedir];
  } catch {
    // A container's user may have no entry in /etc/passwd.
    return [env.HOME || homedir()];
  }
}

const absolute = (path: string, userHome: string): string => resolve(path.replace(/^~(?=\/|$)/, userHome));

function grants(origin: string, given: string[] | undefined, own: string[], userHome: string): string[] {
  return (given ?? []).map((path) => {
    const real = realOrNothing(absolute(path, userHome));
    if (!real) throw new UsageError(`${origin} ${path}: there is no such file or folder. Make it first.`);
    if (own.some((folder) => isWithin(folder, real)))
      throw new UsageError(`${origin} ${path}: that is dogged's own, and holds the model's key.`);
    return real;
  });
}

/** ssh will not use the agent for a host that it cannot recognise, and git names the key to sign with by its public half. */
function publicFilesOfSsh(userHome: string): string[] {
  const folder = join(userHome, '.ssh');
  return namesIn(folder).flatMap((name) => (name === 'known_hosts' || name.endsWith('.pub') ? join(folder, name) : []));
}

/** Each workspace has a cache of its own, so that no project can corrupt another's downloads. */
export const sandboxCache = (env: Env, workspace: string): string =>
  realOrFuture(join(cacheFolder(env), 'sandbox', createHash('sha256').update(workspace).digest('hex').slice(0, 16)));

/**
 * `before` is the policy of a task that is being resumed, and the options add to it.
 * `checkout` is the one that the workspace lies in. The caller finds the sandbox's program.
 */
export function policyFor(
  options: ResumeOptions,
  { sandbox: mode, network }: Values<'sandbox' | 'network'>,
  {
    env,
    home,
    workspace,
    checkout,
    config,
    warn = () => {},
  }: { env: Env; home: Home; workspace: string; checkout?: Checkout; config: UserConfig; warn?(warning: string): void },
  before?: Policy,
): Policy {
  const homes = homesOf(env).map(realOrFuture);
  const [userHome = '/'] = homes;
  const usualHome = realOrNothing(homePath({ ...env, DOGGED_HOME: undefined }));
  const own = [
    ...new Set([
      (home.lasting ?? home).path,
      realOrFuture(configFolder(env)),
      ...(usualHome ? [usualHome] : []),
      ...(before?.own ?? []),
    ]),
  ];
  if (!isWithin(home.clones, workspace) && own.some((folder) => isWithin(folder, workspace)))
    throw new UsageError(`The workspace ${workspace} is inside dogged's own folders. Choose another with -C.`);

  const granted = (name: 'allowRead' | 'allowWrite'): string[] => {
    const key = SETTINGS[name].config;
    const configured = grants(`The config file's ${key}:`, config[key], own, userHome);
    const given = grants(flagOf(name), options[name], own, userHome);
    return [...new Set([...(before?.[name] ?? []), ...configured, ...given])];
  };
  const allowRead = granted('allowRead');
  const allowWrite = granted('allowWrite');
  const wantsAgent = options.sshAgent ?? before?.sshAgent !== undefined;
  const sshAgent = wantsAgent && env.SSH_AUTH_SOCK ? realOrNothing(env.SSH_AUTH_SOCK) : undefined;
  if (options.sshAgent && !sshAgent)
    throw new UsageError('--ssh-agent needs a running agent, and SSH_AUTH_SOCK names none.');
  const forAgent = sshAgent ? publicFilesOfSsh(userHome) : [];

  const moved = Object.fromEntries(Object.entries(movedIn(env)).map(([name, path]) => [name, realOrFuture(path)]));
  // The git folders are kept from the task's start, before any command could have changed the pointers to them.
  const git = before ? before.git : repositoryOf(workspace);
  const source = checkout ? rebased(workspace, checkout.path, checkout.source) : workspace;
  // Where commands cannot be shown a checkout at its source's path, its own copy of a hidden file must be hidden too.
  const hide = hiddenBy(config.hide ?? [], { env, userHome, workspace: source }, warn).flatMap((path) =>
    checkout && !checkout.shownAt && isWithin(checkout.source, path)
      ? [path, rebased(path, checkout.source, checkout.path)]
      : path,
  );
  const named = namedBySettings(settingsFiles(homes, env), git && join(git.common, 'config'), userHome);
  const settings = [...new Set(named.settings.map(realOrFuture))].filter(
    (path) => !hide.some((hidden) => isWithin(hidden, path)),
  );
  const secret = [
    ...credentialsOf(homes, moved, env, source),
    ...settings.filter((path) => existsSync(path) && redacted(path, []).hadLogins),
    ...hide,
    ...otherHomes(home.lasting ?? home, env, closedFolders(homes, moved)),
  ]
    .map(realOrFuture)
    // These are never hidden, though people point a history file at /dev/null and a runtime folder at /tmp.
    .filter((path) => !/^\/(dev\/.*|tmp|var\/tmp)$/.test(path));

  const beganOpen = before !== undefined && before.closed === undefined;
  const closed = beganOpen ? undefined : closedFolders(homes, moved);
  const project = git && !isWithin(git.root, userHome) ? git.root : workspace;
  const asTyped = [config.allow_read, config.allow_write, options.allowRead, options.allowWrite]
    .flatMap((paths) => paths ?? [])
    .map((path) => absolute(path, userHome));
  const shown =
    closed &&
    shownIn(closed, {
      env,
      homes,
      workspace,
      named: [...named.settings, ...named.paths, realOrFuture('/etc/resolv.conf')],
      untrusted: [project, ...allowWrite],
      granted: [source, ...allowRead, ...allowWrite],
      ways: [...asTyped, ...forAgent, ...(before?.shown ?? [])],
    });
  if (closed && shown && mode !== 'off') {
    const open = [project, checkout?.source ?? project, ...allowRead, ...allowWrite, ...shown];
    const isHidden = (path: string): boolean =>
      closed.some((folder) => isWithin(folder, path)) && !open.some((each) => isWithin(each, path));
    if (isWithin(workspace, userHome))
      warn('The workspace holds your home, so commands can read all of it but the usual credentials.');
    for (const { path, by } of siblingsOf(source, env).filter(({ path }) => isHidden(path)))
      warn(
        `${printable(by)} points at ${printable(path)}, which commands cannot see. To allow it, give --allow-read ${shellWord(printable(path))}`,
      );
  }

  if (mode === 'off' && options.network === false)
    throw new UsageError('--no-network needs the sandbox, which is off.');
  const onPath = (env.PATH ?? '').split(':').filter((folder) => folder.startsWith('/'));
  const needed = [
    userHome,
    '/etc/resolv.conf',
    ...onPath.map((folder) => (/^\/(tmp|run)\/.+\/\.?bin$/.test(folder) ? dirname(folder) : folder)),
  ];
  return {
    mode,
    bwrap: mode === 'off' ? undefined : before?.bwrap,
    network,
    reach: before?.reach,
    allowRead: [...new Set([...allowRead, ...forAgent.flatMap((path) => realOrNothing(path) ?? [])])],
    allowWrite,
    sshAgent,
    closed,
    shown,
    secret: [...new Set(secret)].filter(
      (path) =>
        ![workspace, userHome].some((open) => isWithin(path, open)) && ![...allowRead, ...allowWrite].includes(path),
    ),
    own,
    kept: [...new Set(needed.flatMap((path) => realOrNothing(path) ?? []))].filter((path) =>
      /^\/(tmp|run|var\/tmp)\/./.test(path),
    ),
    userHome,
    homes: [...new Set(homes)],
    moved,
    settingsFiles: settings,
    cache: before?.cache ?? sandboxCache(env, workspace),
    snapshotsLibrary: before ? before.snapshotsLibrary : true,
    git,
    checkout,
  };
}
