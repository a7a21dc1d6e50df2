/** Finds the hosts that the person's environment, their tools' settings and the project's files name. */
import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import { hostsIn, hostsOfUrls, LOOPBACK, parseHost, SERVICE_PORTS, written } from '../text/hosts.js';
import type { Env } from './paths.js';
import { projectFolders } from './project.js';
import { readTextStart } from './text-file.js';

const MAX_BYTES = 16 * 1024 * 1024;
const MOST_FILES = 200;

/**
 * These variables name no host that the work needs. They lead to the model, to dogged's engine, to something that hands out
 * logins or runs code outside the sandbox, or to a proxy, through which every other host could be reached.
 */
const NOT_FOR_THE_WORK =
  /^(DOGGED|TEMPORAL|OPENAI|ANTHROPIC|CLAUDE|CODEX|DOCKER|KUBERNETES|SSH|VSCODE|MSI|IDENTITY|AWS_CONTAINER|GCE|npm_package)_|(?<!^GO)PROXY|^DISPLAY$/i;
const USUAL_PORTS: Record<string, number | undefined> = { ...SERVICE_PORTS, pg: SERVICE_PORTS.postgres };

/** Pairs such as PGHOST and PGPORT name one host between them. */
function hostOfPair(prefix: string, env: Env): string[] {
  const given = parseHost(env[`${prefix}HOST`] ?? LOOPBACK);
  const port = given?.port ?? env[`${prefix}PORT`] ?? USUAL_PORTS[prefix.toLowerCase().replace(/_$/, '')];
  const host = given && port ? parseHost(`${given.name}:${port}`) : undefined;
  return host ? [written(host)] : [];
}

export function hostsInEnvironment(env: Env): string[] {
  return Object.entries(env).flatMap(([name, value = '']) => {
    if (NOT_FOR_THE_WORK.test(name) || /proxyHost/i.test(value)) return [];
    const prefix = /^(.*)(HOST|PORT)$/.exec(name)?.[1];
    const isHostAndPort = /^[\w.-]+:\d+$/.test(value);
    return [
      ...(isHostAndPort ? hostsIn(value) : hostsOfUrls(value)),
      ...(prefix === undefined ? [] : hostOfPair(prefix, env)),
    ];
  });
}

function textOf(path: string): string {
  try {
    return readTextStart(path, MAX_BYTES)?.text ?? '';
  } catch {
    // The tool cannot read it either.
    return '';
  }
}

/** Comments, schemas and proxies are left out, and so is the address with which Maven blocks a repository. */
function hostsInSettings(text: string): string[] {
  const lines = text.replace(/<!--.*?-->|<proxies>.*?<\/proxies>|<settings\b[^>]*>|\/\/0\.0\.0\.0\//gs, '').split('\n');
  return lines.filter((line) => !/^\s*([#;*]|\/[/*])|^[^=:]*(?<!GO)proxy/i.test(line)).flatMap(hostsOfUrls);
}

/** Git's settings name hosts for logins and rewrites. Those that the repository uses are among its remotes. */
export const hostsInToolSettings = (paths: string[]): string[] =>
  paths.filter((path) => !/git\/?config$/.test(path)).flatMap((path) => hostsInSettings(textOf(path)));

/** Lock files and manifests also have home pages and sponsors, so only the parts that say where to download count. */
const SOURCES: [files: string, part: RegExp][] = [
  ['package-lock.json npm-shrinkwrap.json yarn.lock', /\bresol(ved|ution)"?:? .*/g],
  ['pnpm-lock.yaml', /\b(tarball|repo): [^,}\n]*/g],
  ['bun.lock', /^ {4}".*/gm],
  [
    'uv.lock poetry.lock pdm.lock Pipfile Cargo.lock Cargo.toml pyproject.toml',
    /\b(url|registry|source|git) = "[^"]*/g,
  ],
  ['Pipfile.lock', /"(url|git)": .*/g],
  ['composer.lock', /"(dist|source)": \{[^}]*/g],
  ['Gemfile Gemfile.lock', /^\s*(remote:|source) .*/gm],
  ['pom.xml', /<(repositories|pluginRepositories)>.*?<\/\1>/gs],
  ['build.gradle build.gradle.kts settings.gradle settings.gradle.kts', /\bmaven\s*(\{[^}]*|\([^)]*)/g],
  ['*requirements*.txt .npmrc .yarnrc .yarnrc.yml bunfig.toml uv.toml .cargo/config.toml .gitmodules', /^.+/gm],
  ['gradle/wrapper/gradle-wrapper.properties .mvn/wrapper/maven-wrapper.properties', /^\w+Url.*/gm],
];

/** Call this only before a task's first command, since the model can write to these files. */
export async function hostsInProject(workspace: string): Promise<string[]> {
  const { glob } = await import('tinyglobby');
  const patterns = SOURCES.flatMap(([files]) => files.split(' '));
  const search = (cwd: string, folders: string[]): Promise<string[]> =>
    glob(
      folders.flatMap((folder) => patterns.map((pattern) => folder + pattern)),
      { cwd, absolute: true, expandDirectories: false, followSymbolicLinks: false, ignore: ['**/node_modules'] },
    );
  const found = await Promise.all(
    projectFolders(workspace).map((folder) => search(folder, folder === workspace ? ['', '*/'] : [''])),
  );
  const isOneOf = (files: string, path: string): boolean =>
    files.split(' ').some((name) => (name.includes('*') ? path.endsWith('.txt') : path.endsWith(`/${name}`)));
  const hosts = found
    .flat()
    .slice(0, MOST_FILES)
    .flatMap((path) => {
      const part = SOURCES.find(([files]) => isOneOf(files, path))?.[1];
      // A lock file repeats a few hosts thousands of times, and the paths are of no use.
      const parts = ((part && textOf(path).match(part)) || []).map((each) =>
        each.replace(/(:\/\/[^/\s]+)\/[^\s"'<]*/g, '$1'),
      );
      return hostsInSettings([...new Set(parts)].join('\n'));
    });
  return [...new Set(hosts)];
}

export async function remotesOf(workspace: string, env: Env): Promise<string[]> {
  const listed = await promisify(execFile)('git', ['remote', '-v'], { cwd: workspace, env }).catch(() => undefined);
  return hostsOfUrls(listed?.stdout.replace(/\t(?=[\w.-]+:(?!\/\/))/g, '\tgit@') ?? '');
}
