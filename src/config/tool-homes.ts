/** Where toolchains keep their downloads and settings. Paths are relative to the user's home. */
import { isAbsolute, join } from 'node:path';
import { namesIn, realOrFuture } from '../os/paths.js';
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

/**
 * The parts of a home that hold toolchains and their downloads, and nothing personal. A tool that keeps a login or a log
 * beside its downloads is listed by its parts.
 */
const TOOLCHAINS = [
  // JavaScript.
  `.npm/_cacache .npm/_npx .npm/_prebuilds .nvm .config/nvm .volta .fnm .local/share/fnm .nodenv .node-gyp .pnpm-store
  .local/share/pnpm .yarn/berry .bun/install Library/pnpm`,
  // Python.
  `.pyenv .local/share/uv/python .local/share/uv/tools .local/lib .local/share/virtualenvs .local/share/hatch .virtualenvs
  .conda/envs .conda/pkgs .rye/py Library/Python`,
  // Go, Rust and the JVM.
  `go/pkg .goenv .cargo/registry .cargo/git .cargo/bin .cargo/env .rustup .m2/repository .m2/wrapper .gradle/caches
  .gradle/wrapper .gradle/jdks .sdkman .jdks .jenv .ivy2/cache .ivy2/local .sbt/boot .konan Android/Sdk Library/Java`,
  // Other languages, and managers of several.
  `.rbenv .rvm .rubies .gem/ruby .local/share/gem/ruby .nuget/packages .ghcup .cabal/packages .cabal/store .stack/programs
  .stack/snapshots .opam .mix .hex/packages .pub-cache .julia/packages .julia/artifacts .conan2/p .ccache .asdf
  .local/share/mise .local/state/mise .nix-profile`,
].flatMap((names) => names.split(/\s+/));
const IN_CACHE_FOLDER =
  `node node-gyp yarn Yarn pnpm deno typescript ms-playwright Cypress puppeteer electron prisma pip uv pypoetry pre-commit
  go-build golangci-lint ccache sccache coursier Coursier bazelisk composer zig mise huggingface/hub`.split(/\s+/);

/** Settings that hold no login, so commands get them as they are. */
const PLAIN_SETTINGS =
  `.config/git/ignore .config/git/attributes .tool-versions .python-version .nvmrc .node-version .ruby-version .editorconfig
  .m2/toolchains.xml .config/uv/.python-version`.split(/\s+/);

/** All that commands see of a home by its name alone, but for the settings that may hold logins. */
export const SHOWN = [
  ...TOOLCHAINS,
  ...IN_CACHE_FOLDER.flatMap((name) => [`.cache/${name}`, `Library/Caches/${name}`]),
  ...PLAIN_SETTINGS,
];

/** Every program keeps its files in these, so none is ever shown whole. */
const SHARED = ['.cache', '.config', '.local', '.local/share', '.local/state'];

/** These variables name toolchains, their downloads, or certificates. Some hold a list. */
export const TOOL_VARIABLES =
  `PYENV_ROOT NVM_DIR FNM_DIR VOLTA_HOME ASDF_DIR ASDF_DATA_DIR MISE_DATA_DIR SDKMAN_DIR RBENV_ROOT GEM_HOME GEM_PATH GOROOT
  JAVA_HOME MAVEN_HOME M2_HOME GRADLE_HOME ANDROID_HOME ANDROID_SDK_ROOT DOTNET_ROOT CONDA_PREFIX VCPKG_ROOT DENO_DIR
  PLAYWRIGHT_BROWSERS_PATH CCACHE_DIR SCCACHE_DIR CARGO_TARGET_DIR PIP_FIND_LINKS UV_FIND_LINKS PIP_CONSTRAINT
  SSL_CERT_FILE SSL_CERT_DIR NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE PIP_CERT GIT_SSL_CAINFO CARGO_HTTP_CAINFO
  npm_config_cafile NPM_CONFIG_CAFILE GIT_EXEC_PATH GIT_TEMPLATE_DIR`.split(/\s+/);

/** These variables list where libraries are looked for, which may be another project of the person's. */
export const LIBRARY_VARIABLES =
  `PYTHONPATH NODE_PATH CLASSPATH PERL5LIB LD_LIBRARY_PATH DYLD_LIBRARY_PATH LIBRARY_PATH CPATH C_INCLUDE_PATH
  CPLUS_INCLUDE_PATH PKG_CONFIG_PATH CMAKE_PREFIX_PATH`.split(/\s+/);

export const pathsIn = (env: Env, names: string[]): string[] =>
  names.flatMap((name) => env[name]?.split(':') ?? []).filter(isAbsolute);

/** These say how to reach the person's own build daemons, which would run a command's build outside the sandbox. */
export const DAEMONS = ['.gradle/daemon', '.m2/mvnd', '.local/share/kotlin/daemon'];

/** Files that name mirrors, which commands need, and may hold logins, which they must not see. */
const SETTINGS =
  `.npmrc .yarnrc .yarnrc.yml .config/pnpm/rc .config/pnpm/config.yaml .bunfig.toml .pip/pip.conf .config/pip/pip.conf
  .config/uv/uv.toml .condarc .config/go/env .cargo/config .cargo/config.toml .m2/settings.xml .gradle/gradle.properties
  .gradle/init.gradle .gradle/init.gradle.kts .bundle/config .gitconfig .config/git/config .config/pypoetry/config.toml
  .gemrc .mavenrc .bazelrc .sbt/repositories .config/mise/config.toml .asdfrc`.split(/\s+/);
const SYSTEM_SETTINGS = ['/etc/pip.conf', '/etc/uv/uv.toml', '/etc/npmrc', '/etc/maven/settings.xml', '/etc/gitconfig'];
const SETTINGS_BY_VARIABLE =
  `NPM_CONFIG_USERCONFIG npm_config_userconfig NPM_CONFIG_GLOBALCONFIG PIP_CONFIG_FILE UV_CONFIG_FILE GOENV CONDARC
  GIT_CONFIG_GLOBAL GIT_CONFIG_SYSTEM`.split(/\s+/);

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

/** Gives the real paths of the homes, and of the folders in them that all programs share. */
export const sharedFolders = (homes: string[], moved: Record<string, string>): string[] =>
  [...homes, ...SHARED.flatMap((usual) => placesOf(usual, homes, moved))].map(realOrFuture);

export function settingsFiles(homes: string[], env: Env): string[] {
  const places = (usual: string): string[] => placesOf(usual, homes, movedIn(env));
  return [
    ...SETTINGS.flatMap(places),
    ...places('.gradle/init.d').flatMap((folder) => namesIn(folder).map((name) => join(folder, name))),
    ...SYSTEM_SETTINGS,
    ...SETTINGS_BY_VARIABLE.flatMap((name) => env[name] ?? []).filter(isAbsolute),
  ];
}
