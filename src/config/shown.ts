/**
 * People's homes are closed to commands. This module lists them, and works out what toolchains need of them: what is known
 * by name, what the environment and the settings point at, and the programs on PATH with what those rest on.
 */
import fs from 'node:fs';
import { basename, dirname, isAbsolute, join } from 'node:path';
import { lstatOrNothing } from '../os/files.js';
import { isWithin, namesIn, outermost, realOrFuture, realOrNothing } from '../os/paths.js';
import { installationAround, installationOf, isPython } from './installations.js';
import type { Env } from './paths.js';
import { LIBRARY_VARIABLES, movedIn, pathsIn, placesOf, SHOWN, sharedFolders, TOOL_VARIABLES } from './tool-homes.js';

/** The last is where WSL has the homes of Windows. */
/** People keep their own files on other disks too, and under WSL all of Windows is one. */
const ALL_HOMES = ['/home', '/root', '/Users', '/mnt', '/media', '/Volumes', '/srv'];
/** A service's account may have one of these for its home, and nothing could run without them. */
const OF_SYSTEM =
  /^\/((usr(\/local)?|var|opt|etc|tmp|run|private)(\/(s?bin|lib|tmp|share|cache))?|s?bin|lib|(dev|proc|sys)(\/.*)?)?$/;
const MOST_LINKS = 40;
const SCRIPT_START_BYTES = 2048;
const PATH_IN_SCRIPT = /(?<=^#!|[\s"'=])(\/|~\/|\$\{?HOME\}?\/)[^\s"';:)]+/g;

export function closedFolders(homes: string[], moved: Record<string, string>): string[] {
  const elsewhere = outermost(sharedFolders(homes, moved).filter((path) => !OF_SYSTEM.test(path)));
  const folders = [...ALL_HOMES, ...homes, ...elsewhere].flatMap((path) => realOrNothing(path) ?? []);
  return [...new Set(folders)].filter((path) => !OF_SYSTEM.test(path));
}

export interface Needs {
  env: Env;
  homes: string[];
  workspace: string;
  /** The settings files, and the paths that they name. */
  named: string[];
  /** A command may have written these folders, so no link or script in them is followed. */
  untrusted: string[];
  /** These real paths are open already. A link in the home that leads to one is kept. */
  granted: string[];
  /** Of these paths, only the links on the way are shown. */
  ways: string[];
}

function attempt<Value>(read: () => Value): Value | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

const entriesOf = (folder: string): fs.Dirent[] => attempt(() => fs.readdirSync(folder, { withFileTypes: true })) ?? [];
const isProgram = (path: string): boolean => ((lstatOrNothing(path)?.mode ?? 0) & 0o170100) === 0o100100;
const isRepository = (folder: string): boolean => fs.existsSync(join(folder, '.git'));

/** Walks a path as the kernel does. Gives each link on the way, and where it ends if anything is there. */
function trace(path: string): { links: string[]; real?: string } {
  if (realOrNothing(path) === path) return { links: [], real: path };
  const links: string[] = [];
  const names = path.split('/');
  let real = '/';
  for (let name = names.shift(); name !== undefined; name = names.shift()) {
    const next = join(real, name);
    const stats = lstatOrNothing(next);
    if (!stats || links.length > MOST_LINKS) return { links };
    if (stats.isSymbolicLink()) {
      const target = fs.readlinkSync(next);
      links.push(next);
      names.unshift(...target.split('/'));
      if (isAbsolute(target)) real = '/';
    } else real = next;
  }
  return { links, real };
}

/** Gives the paths at the start of a script. Its interpreter is one, and so is the program that a shim runs. */
function pathsInScript(program: string, userHome: string): string[] {
  const start = Buffer.alloc(SCRIPT_START_BYTES);
  const fd = attempt(() => fs.openSync(program, 'r'));
  if (fd === undefined) return [];
  const text = start.toString('utf8', 0, attempt(() => fs.readSync(fd, start)) ?? 0);
  fs.closeSync(fd);
  const paths = text.startsWith('#!') ? (text.match(PATH_IN_SCRIPT) ?? []) : [];
  return paths.map((path) => path.replace(/^(~|\$\{?HOME\}?)/, userHome));
}

/** Gives the folders, files and links in `closed` that commands see. */
export function shownIn(closed: string[], { env, homes, workspace, named, untrusted, granted, ways }: Needs): string[] {
  const [userHome = '/'] = homes;
  const moved = movedIn(env);
  const shared = [...closed, ...sharedFolders(homes, moved)];
  const isClosed = (path: string): boolean => closed.some((folder) => isWithin(folder, path));
  const isUntrusted = (path: string): boolean => untrusted.some((folder) => isWithin(folder, path));
  const isTooWide = (path: string): boolean => shared.some((folder) => isWithin(path, folder));
  const shown = new Set<string>();
  const programs = new Set<string>();
  const listed = new Set<string>();
  const installations = new Set<string>();

  /** Shows the links on the way to a path, and gives its real path. */
  function follow(path: string): string | undefined {
    const { links, real } = trace(path);
    if (links.some(isUntrusted)) return undefined;
    for (const link of links) shown.add(link);
    return real && !isUntrusted(real) ? real : undefined;
  }

  function show(path: string): void {
    const real = follow(path);
    if (real && !isTooWide(real)) shown.add(real);
  }

  function showInstallation(folder: string): void {
    if (installations.has(folder)) return;
    installations.add(folder);
    for (const part of installationAround(folder, shared)) show(part);
  }

  function showProgram(path: string): void {
    if (programs.has(path)) return;
    programs.add(path);
    const real = follow(path);
    if (!real || !isClosed(real) || !isProgram(real)) return;
    shown.add(real);
    showInstallation(dirname(real));
    for (const each of pathsInScript(real, userHome).filter((other) => !programs.has(other))) {
      // A virtual environment's interpreter is a link, and needs the environment that the link is in.
      if (fs.existsSync(join(each, '../../pyvenv.cfg'))) showPrograms(dirname(each));
      showProgram(each);
    }
  }

  function showPrograms(path: string): void {
    const folder = follow(path);
    if (!folder || listed.has(folder)) return;
    listed.add(folder);
    // A version manager has hundreds of shims, and they all run its own programs.
    const isOfManager = basename(folder) === 'shims' && shown.has(dirname(folder));
    if (isOfManager) return;
    const inClosed = isClosed(folder);
    if (inClosed) {
      // Of a project or a home that is itself on PATH, only the programs are shown.
      if (!isRepository(folder)) show(folder);
      showInstallation(folder);
    }
    for (const entry of entriesOf(folder)) {
      if (!inClosed && !entry.isSymbolicLink()) continue;
      const program = `${folder}/${entry.name}`;
      // A folder of the system's may have a link into a home.
      const real = attempt(() => fs.realpathSync.native(program));
      if (real && (inClosed || isClosed(real)) && isProgram(real)) showProgram(program);
    }
  }

  /** A command may have written the environment, so all that it can bring in is an installation of Python. */
  function showBaseOf(environment: string): void {
    const config = join(environment, 'pyvenv.cfg');
    if (!lstatOrNothing(config)?.isFile()) return;
    const base = /^home *= *(\/.*)$/m.exec(attempt(() => fs.readFileSync(config, 'utf8')) ?? '')?.[1]?.trim();
    for (const interpreter of [join(environment, 'bin/python'), ...(base ? [join(base, 'python3')] : [])]) {
      const { links, real } = trace(interpreter);
      if (!real || isUntrusted(real) || !isPython(real)) continue;
      for (const link of links) shown.add(link);
      for (const part of installationOf(real, shared)) show(part);
    }
  }

  const onPath = [...pathsIn(env, ['PATH']), ...pathsIn(env, ['VIRTUAL_ENV']).map((path) => join(path, 'bin'))];
  // Few of these exist. Of one that does not, the links on the way still matter, since a tool will make it there.
  const known = [...SHOWN.flatMap((usual) => placesOf(usual, homes, moved)), ...named];
  for (const path of known) if (lstatOrNothing(path)) show(path);
  for (const folder of new Set(known.map((path) => dirname(path)))) follow(folder);
  for (const path of pathsIn(env, TOOL_VARIABLES)) show(path);
  for (const path of pathsIn(env, LIBRARY_VARIABLES)) if (!isRepository(path)) show(path);
  for (const folder of onPath) showPrograms(folder);
  for (const folder of [
    ...onPath.map((folder) => dirname(folder)),
    ...namesIn(workspace).map((name) => join(workspace, name)),
  ])
    showBaseOf(folder);

  const leadsToGrant = (link: string): boolean => {
    const real = realOrFuture(link);
    return granted.some((path) => isWithin(path, real) || isWithin(real, path));
  };
  const links = sharedFolders(homes, moved).flatMap((folder) =>
    entriesOf(folder).flatMap((entry) => (entry.isSymbolicLink() ? join(folder, entry.name) : [])),
  );
  for (const path of [...ways, ...pathsIn(env, ['HOME']), ...Object.values(moved), ...links.filter(leadsToGrant)])
    follow(path);
  return outermost([...shown].filter((path) => isClosed(path) && !isUntrusted(path))).sort();
}
