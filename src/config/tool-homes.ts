/** Where toolchains keep their downloads and settings. Paths are relative to the user's home. */
import { isAbsolute, join } from 'node:path';
import type { Env } from './paths.js';

/** The variables that move a folder, each with the folder's usual place. */
export const MOVED_BY: Record<string, string> = {
  XDG_CACHE_HOME: '.cache',
  XDG_CONFIG_HOME: '.config',
  XDG_DATA_HOME: '.local/share',
  XDG_STATE_HOME: '.local/state',
  npm_config_cache: '.npm',
  NPM_CONFIG_CACHE: '.npm',
  PNPM_HOME: '.local/share/pnpm',
  YARN_CACHE_FOLDER: '.cache/yarn',
  YARN_GLOBAL_FOLDER: '.yarn/berry',
  COREPACK_HOME: '.cache/node/corepack',
  PIP_CACHE_DIR: '.cache/pip',
  UV_CACHE_DIR: '.cache/uv',
  UV_PYTHON_INSTALL_DIR: '.local/share/uv/python',
  GOPATH: 'go',
  GOMODCACHE: 'go/pkg/mod',
  GOCACHE: '.cache/go-build',
  CARGO_HOME: '.cargo',
  RUSTUP_HOME: '.rustup',
  MAVEN_USER_HOME: '.m2',
  GRADLE_USER_HOME: '.gradle',
};

/** The download caches. A sandbox that cannot put a layer over the home keeps its own copy of these. */
export const CACHES =
  `.cache Library/Caches Library/pnpm/store .npm .local/share/pnpm/store .local/state/pnpm .yarn/berry
  .local/share/uv/python go/pkg .cargo/registry .cargo/git .m2/repository .m2/wrapper .gradle/caches .gradle/wrapper`.split(
    /\s+/,
  );

/** These say how to reach the person's own build daemons, which would run a command's build outside the sandbox. */
export const DAEMONS = ['.gradle/daemon', '.m2/mvnd', '.local/share/kotlin/daemon'];

/** Files that name mirrors, which commands need, and may hold logins, which they must not see. */
const SETTINGS =
  `.npmrc .yarnrc .yarnrc.yml .config/pnpm/rc .config/pnpm/config.yaml .bunfig.toml .pip/pip.conf .config/pip/pip.conf
  .config/uv/uv.toml .condarc .config/go/env .cargo/config .cargo/config.toml .m2/settings.xml .gradle/gradle.properties
  .gradle/init.gradle .gradle/init.gradle.kts .bundle/config .gitconfig .config/git/config`.split(/\s+/);
const SYSTEM_SETTINGS = ['/etc/pip.conf', '/etc/uv/uv.toml', '/etc/npmrc', '/etc/maven/settings.xml', '/etc/gitconfig'];
const SETTINGS_BY_VARIABLE =
  'NPM_CONFIG_USERCONFIG npm_config_userconfig PIP_CONFIG_FILE UV_CONFIG_FILE GOENV GIT_CONFIG_GLOBAL'.split(' ');

/**
 * Gives the variables of `MOVED_BY` that are set.
 * Of a list, such as GOPATH, it takes the first, since tools write there.
 */
export function movedIn(env: Env): Record<string, string> {
  const named = Object.keys(MOVED_BY).map((name) => [name, env[name]?.split(':')[0] ?? ''] as const);
  return Object.fromEntries(named.filter(([, path]) => isAbsolute(path)));
}

/** Lists each place where a tool may look for a path: in a home, or where a variable has moved a folder above it. */
export function placesOf(usual: string, homes: string[], moved: Record<string, string>): string[] {
  const elsewhere = Object.entries(moved).flatMap(([name, folder]) => {
    const above = `${MOVED_BY[name]}/`;
    return `${usual}/`.startsWith(above) ? join(folder, usual.slice(above.length)) : [];
  });
  return [...homes.map((home) => join(home, usual)), ...elsewhere];
}

export function settingsFiles(homes: string[], env: Env): string[] {
  return [
    ...SETTINGS.flatMap((usual) => placesOf(usual, homes, movedIn(env))),
    ...SYSTEM_SETTINGS,
    ...SETTINGS_BY_VARIABLE.flatMap((name) => env[name] ?? []).filter(isAbsolute),
  ];
}
