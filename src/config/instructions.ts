/** Reads a folder's AGENTS.md, or else its CLAUDE.md, with the files that it imports. */
import { statSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { listFolder } from '../os/files.js';
import { messageOf } from '../protocol/errors.js';
import type { Instruction } from '../protocol/journal.js';
import { boundOf, projectFolders, readWithin } from './project.js';

const MAX_INSTRUCTIONS = 100_000;
const MAX_IMPORT_DEPTH = 5;

export interface Reading {
  warn(message: string): void;
  /** A project's files may not link to or import these paths. */
  hidden?: string[];
  userHome?: string;
  /** This is dogged's home, and not the user's. */
  home?: string;
}

/** Editors and systems differ on the case of a name, so any counts. */
function filesNamed(folder: string, wanted: string): string[] {
  const names = listFolder(folder).filter((name) => name.toLowerCase() === wanted);
  return names.sort().map((name) => join(folder, name));
}

/** A file stands in for a CLAUDE.md beside it, unless it is a stub with no more than headings and comments, or points to it. */
function replacesClaudeMd({ text }: Instruction): boolean {
  const prose = text.replace(/<!--.*?(-->|$)/gs, '').replace(/^#+ .*/gm, '');
  return /[\p{L}\p{N}]/u.test(prose) && !/\bCLAUDE\.md\b/i.test(text);
}

/**
 * Finds each `@path` outside code.
 * One that names no file may be a person's handle, so it gets a warning only if it has a line to itself.
 */
function importsOf({ path, text }: Instruction, { warn, userHome }: Reading): string[] {
  const prose = text.replace(/^ *(`{3,}|~{3,}).*?(^ *\1|$(?!\s))/gms, '').replace(/(`+)[^\n]*?\1/g, ' ');
  return [...prose.matchAll(/(?<=^|\s)@((?:\\ |\S){1,1000})/g)].flatMap(([whole, name = '']) => {
    const plain = name.replaceAll('\\ ', ' ').replace(/^~(?=\/)/, userHome ?? '~');
    const file = [plain, plain.replace(/[.,;:!?)]+$/, '')].map((each) => resolve(dirname(path), each)).find(isFile);
    if (!file && /\.\w+$/.test(name) && prose.split('\n').some((line) => line.trim() === whole))
      warn(`${path} imports ${plain}, which is not there.`);
    return file ?? [];
  });
}

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile();
  } catch {
    return false;
  }
}

/**
 * With a `root`, nothing outside it is read. A text that is in `seen` is left out, which also ends a cycle of imports.
 */
export function instructionsIn(
  folder: string,
  root: string | undefined,
  reading: Reading,
  seen = new Set<string>(),
): Instruction[] {
  const attempt = <Found>(read: () => Found[]): Found[] => {
    try {
      return read();
    } catch (error) {
      reading.warn(`Instructions skipped: ${messageOf(error)}`);
      return [];
    }
  };
  const read = (path: string): Instruction[] =>
    attempt(() => [{ path, text: readWithin(path, MAX_INSTRUCTIONS * 4 + 8, root, reading.hidden).text.trim() }]);
  const named = (name: string, within = folder): Instruction[] => attempt(() => filesNamed(within, name)).flatMap(read);
  const withImports = (file: Instruction, depth: number): Instruction[] => {
    if (!file.text || seen.has(file.text)) return [];
    seen.add(file.text);
    const imports = depth < MAX_IMPORT_DEPTH ? importsOf(file, reading) : [];
    return [file, ...imports.flatMap(read).flatMap((each) => withImports(each, depth + 1))];
  };
  const override = named('agents.override.md').filter(({ text }) => text);
  const agents = override.length > 0 ? override : named('agents.md');
  const claude = agents.some(replacesClaudeMd)
    ? []
    : [...named('claude.md'), ...named('claude.md', join(folder, '.claude'))];
  return [...agents, ...claude, ...named('claude.local.md')].flatMap((file) => withImports(file, 0));
}

/** Gives the user's own instructions, and then each folder's from the repository's root down to the workspace. */
export function readInstructions(workspace: string, configFolder: string, reading: Reading): Instruction[] {
  const project = projectFolders(workspace);
  const seen = new Set<string>();
  let charactersLeft = MAX_INSTRUCTIONS;
  const fitted = ({ path, text }: Instruction): Instruction => {
    const cut = `Only the first ${charactersLeft} characters of ${path} are in the prompt: instructions may be ${MAX_INSTRUCTIONS} characters in all.`;
    if (text.length > charactersLeft) reading.warn(cut);
    const kept = text.length > charactersLeft ? `${text.slice(0, charactersLeft)}\n[${cut}]` : text;
    charactersLeft = Math.max(0, charactersLeft - text.length);
    return { path, text: kept };
  };
  // The files are fitted nearest first, so that it is the farthest which are cut if they are too long together.
  return [configFolder, ...project]
    .reverse()
    .map((folder) =>
      instructionsIn(
        folder,
        folder === configFolder ? undefined : boundOf(folder, workspace, reading.userHome),
        reading,
        seen,
      ).map(fitted),
    )
    .reverse()
    .flat();
}
