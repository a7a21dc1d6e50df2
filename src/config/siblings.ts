/**
 * Finds what a project points at outside itself, such as a path dependency or a link. A command can write those pointers, so
 * they grant nothing. They only say which grant the person may want to give.
 */
import { dirname, join, relative, resolve } from 'node:path';
import { lstatOrNothing } from '../os/files.js';
import { isWithin, namesIn, realOrNothing } from '../os/paths.js';
import type { Env } from './paths.js';
import { readTextStart } from './text-file.js';
import { LIBRARY_VARIABLES, pathsIn } from './tool-homes.js';

const MANIFEST =
  /^(package\.json|pnpm-workspace\.yaml|tsconfig\.json|Cargo\.toml|go\.(mod|work)|pyproject\.toml|requirements.*\.txt|Pipfile|pom\.xml|settings\.gradle(\.kts)?|Gemfile|composer\.json|pubspec\.yaml|mix\.exs|CMakeLists\.txt)$/;
const OUTWARD = /(?<=^|[\s"'=>(]|file:(?:\/\/)?|link:|portal:)(\.\.\/|\/(?=\w+\/))[^\s"'<>(),;]*/gm;
const READ_BYTES = 128 * 1024;
const MOST = 10;

export interface Sibling {
  path: string;
  /** The file or the variable that points at it. */
  by: string;
}

function pathsInFile(file: string): string[] {
  try {
    // A link could lead to a file whose text must not be quoted.
    const text = realOrNothing(file) === file ? readTextStart(file, READ_BYTES)?.text : '';
    return (text?.match(OUTWARD) ?? []).map((path) => resolve(dirname(file), path));
  } catch {
    return [];
  }
}

const inside = (folder: string): string[] => namesIn(folder).map((name) => join(folder, name));

export function siblingsOf(workspace: string, env: Env): Sibling[] {
  const top = inside(workspace);
  const packages = inside(join(workspace, 'node_modules')).flatMap((path) =>
    /\/@[^/]+$/.test(path) ? inside(path) : path,
  );
  const editable = ['.venv', 'venv']
    .flatMap((name) => inside(join(workspace, name, 'lib')))
    .flatMap((python) => inside(join(python, 'site-packages')))
    .filter((path) => /(\.pth|__editable__.*\.py)$/.test(path));
  const manifests = top.filter((path) => MANIFEST.test(relative(workspace, path)));
  const files = [...manifests, ...editable, join(workspace, '.git/objects/info/alternates')];
  const links = [...top, ...packages].filter((path) => lstatOrNothing(path)?.isSymbolicLink());
  const pointers: Sibling[] = [
    ...files.flatMap((file) => pathsInFile(file).map((path) => ({ path, by: relative(workspace, file) }))),
    ...links.map((path) => ({ path, by: relative(workspace, path) })),
    ...LIBRARY_VARIABLES.flatMap((by) => pathsIn(env, [by]).map((path) => ({ path, by }))),
  ];
  const found = new Map<string, Sibling>();
  for (const { path: given, by } of pointers) {
    const path = realOrNothing(given);
    if (path && !isWithin(workspace, path) && !isWithin(path, workspace)) found.set(path, { path, by });
  }
  return [...found.values()].slice(0, MOST);
}
