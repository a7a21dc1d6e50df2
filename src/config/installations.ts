/** Says which files around a program it needs, without taking in the logins or the project that may lie beside it. */
import { existsSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { namesIn } from '../os/paths.js';

const PROGRAMS = /^(s?bin|shims|condabin|libexec)$/;
const LIBRARIES = /^(lib|lib64|libexec|include|pyvenv\.cfg)$/;
const ALSO_INSTALLED =
  /^(s?bin|share|etc|man|docs?|init\.d|CACHEDIR\.TAG|\.gitignore|\.lock|(README|LICEN[CS]E|NOTICE|CHANGELOG).*)$/;
/** One of these marks a folder that is all toolchain: conda, a JDK, Go, Maven, Homebrew, Flutter, .NET or a version manager. */
const WHOLE = [
  'conda-meta',
  'lib/modules',
  'jre',
  'pkg/tool',
  'bin/m2.conf',
  'Cellar',
  'bin/cache/dart-sdk',
  'host/fxr',
  'shims',
];

/** `shared` are the folders that hold everyone's files, such as the home and `~/.local`. */
function partsOf(prefix: string, shared: string[]): string[] {
  const names = namesIn(prefix);
  const inPrefix = (parts: string[]): string[] => parts.map((name) => join(prefix, name));
  const libraries = names.filter((name) => LIBRARIES.test(name));
  if (shared.includes(prefix)) return inPrefix(libraries);
  const holdsNothingElse = names.every((name) => LIBRARIES.test(name) || ALSO_INSTALLED.test(name));
  if (holdsNothingElse || WHOLE.some((marker) => existsSync(join(prefix, marker)))) return [prefix];
  return inPrefix([...libraries, ...names.filter((name) => name === 'share')]);
}

/** Gives what the programs in a folder rest on. It is given and gives real paths, but for a last part that is a link. */
export function installationAround(folder: string, shared: string[]): string[] {
  // A package needs the packages beside it.
  const packages = /^.*?\/node_modules(?=\/|$)/.exec(folder)?.[0];
  if (packages) return [packages];
  return PROGRAMS.test(basename(folder)) ? [folder, ...partsOf(dirname(folder), shared)] : partsOf(folder, shared);
}

export const installationOf = (program: string, shared: string[]): string[] => [
  program,
  ...installationAround(dirname(program), shared),
];

/** Says whether a program is the interpreter of an installed Python, as its standard library proves. */
export function isPython(program: string): boolean {
  const lib = join(program, '../../lib');
  return (
    /\/bin\/(python|pypy)[\d.]*t?$/.test(program) && namesIn(lib).some((name) => existsSync(join(lib, name, 'os.py')))
  );
}
