/** Makes a task's sandbox policy from the person's command-line flags, config file and environment. */
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { homedir, userInfo } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { isWithin, realOrFuture, realOrNothing } from '../os/paths.js';
import { UsageError } from '../protocol/errors.js';
import type { Policy } from '../protocol/sandbox.js';
import { redacted } from './logins.js';
import { cacheFolder, configFolder, type Env, type Home, homePath } from './paths.js';
import { repositoryOf } from './repository.js';
import type { ResumeOptions, Values } from './task-options.js';
import { movedIn, placesOf, settingsFiles } from './tool-homes.js';
import type { UserConfig } from './user-config.js';

/**
 * These paths in the user's home are hidden.
 * Shells' start-up files are among them, because people export their keys there.
 */
const CREDENTIALS =
  `.ssh .gnupg .aws .azure .kube .docker .netrc .git-credentials .git-credential-cache .npmrc .pypirc .pgpass .my.cnf
  .cargo/credentials .cargo/credentials.toml .gem/credentials .terraform.d/credentials.tfrc.json .vault-token .password-store
  .local/share/keyrings .cache/huggingface/token .mozilla .codex .claude .claude.json .env
  .bashrc .bash_profile .profile .zshrc .zshenv .zprofile .bash_history .zsh_history .python_history .node_repl_history
  .local/share/fish .local/share/uv/credentials .m2/settings-security.xml .ivy2/.credentials .sbt/.credentials
  Library/Keychains Library/Cookies`.split(/\s+/);
const CREDENTIALS_IN_CONFIG =
  `gh hub glab-cli gcloud git/credentials op rclone temporalio fish google-chrome chromium containers
  pypoetry/auth.toml composer/auth.json pnpm/auth.ini`.split(/\s+/);
const SYSTEM_SECRETS = [
  '/etc/shadow',
  '/etc/gshadow',
  '/etc/ssl/private',
  ...['rsa', 'ecdsa', 'ed25519'].map((kind) => `/etc/ssh/ssh_host_${kind}_key`),
];
const SECRET_PATH_VARIABLES =
  `SSH_AUTH_SOCK XDG_RUNTIME_DIR GNUPGHOME KUBECONFIG DOCKER_CONFIG DOCKER_HOST GOOGLE_APPLICATION_CREDENTIALS
  AWS_SHARED_CREDENTIALS_FILE TEMPORAL_TLS_CLIENT_KEY_PATH`.split(/\s+/);

function homesOf(env: Env): string[] {
  try {
    return [env.HOME || homedir(), userInfo().homedir];
  } catch {
    // A container's user may have no entry in /etc/passwd.
    return [env.HOME || homedir()];
  }
}

function grants(flag: string, given: string[] | undefined, own: string[], userHome: string): string[] {
  return (given ?? []).map((path) => {
    const real = realOrNothing(resolve(path.replace(/^~(?=\/|$)/, userHome)));
    if (!real) throw new UsageError(`${flag} ${path}: there is no such file or folder. Make it first.`);
    if (own.some((folder) => isWithin(folder, real)))
      throw new UsageError(`${flag} ${path}: that is dogged's own, and holds the model's key.`);
    return real;
  });
}

/** Each workspace has a cache of its own, so that no project can corrupt another's downloads. */
export const sandboxCache = (env: Env, workspace: string): string =>
  realOrFuture(join(cacheFolder(env), 'sandbox', createHash('sha256').update(workspace).digest('hex').slice(0, 16)));

/**
 * `before` is the policy of a task that is being resumed, and the options add to it.
 * The caller finds the sandbox's program.
 */
export function policyFor(
  options: ResumeOptions,
  { sandbox: mode, network }: Values<'sandbox' | 'network'>,
  {
    env,
    home,
    workspace,
    config,
  }: { env: Env; home: Home; workspace: string; config: UserConfig; warn?(warning: string): void },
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

  const granted = (flag: string, earlier: string[] | undefined, ...given: (string[] | undefined)[]): string[] => [
    ...new Set([...(earlier ?? []), ...given.flatMap((paths) => grants(flag, paths, own, userHome))]),
  ];
  const allowRead = granted('--allow-read', before?.allowRead, config.allow_read, options.allowRead);
  const allowWrite = granted('--allow-write', before?.allowWrite, config.allow_write, options.allowWrite);
  const wantsAgent = options.sshAgent ?? before?.sshAgent !== undefined;
  const sshAgent = wantsAgent && env.SSH_AUTH_SOCK ? realOrNothing(env.SSH_AUTH_SOCK) : undefined;
  if (options.sshAgent && !sshAgent)
    throw new UsageError('--ssh-agent needs a running agent, and SSH_AUTH_SOCK names none.');
  // ssh will not use the agent for a host that it cannot recognise.
  const knownHosts = sshAgent && realOrNothing(join(userHome, '.ssh/known_hosts'));

  const moved = Object.fromEntries(Object.entries(movedIn(env)).map(([name, path]) => [name, realOrFuture(path)]));
  const hide = (config.hide ?? []).map((path) => realOrFuture(resolve(userHome, path.replace(/^~\//, ''))));
  const settings = [...new Set(settingsFiles(homes, env).map(realOrFuture))].filter(
    (path) => !hide.some((hidden) => isWithin(hidden, path)),
  );
  const secret = [
    ...[...CREDENTIALS, ...CREDENTIALS_IN_CONFIG.map((name) => `.config/${name}`)].flatMap((usual) =>
      placesOf(usual, homes, moved),
    ),
    ...settings.filter((path) => existsSync(path) && redacted(path, []).hadLogins),
    ...SYSTEM_SECRETS,
    ...SECRET_PATH_VARIABLES.flatMap((name) => env[name]?.replace(/^unix:\/\//, '').split(':') ?? []).filter((path) =>
      path.startsWith('/'),
    ),
    ...hide,
  ]
    .map(realOrFuture)
    // These are never hidden, though people point a history file at /dev/null and a runtime folder at /tmp.
    .filter((path) => !/^\/(dev\/.*|tmp|var\/tmp)$/.test(path));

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
    allowRead: knownHosts ? [...new Set([...allowRead, knownHosts])] : allowRead,
    allowWrite,
    sshAgent,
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
    // The git folders are kept from the task's start, before any command could have changed the pointers to them.
    git: before ? before.git : repositoryOf(workspace),
    checkout: before?.checkout,
  };
}
