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

function filesOf(folder: string): string[] {
  const named = (wanted: string, within = folder): string | undefined => {
    const name = listFolder(within)
      .sort()
      .find((each) => each.toLowerCase() === wanted);
    return name && join(within, name);
  };
  const shared = named('agents.md') ?? named('claude.md') ?? named('claude.md', join(folder, '.claude'));
  return [shared, named('claude.local.md')].filter((path) => path !== undefined);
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
  const follow = (path: string, depth: number): Instruction[] => {
    try {
      const text = readWithin(path, MAX_INSTRUCTIONS * 4 + 8, root, reading.hidden).text.trim();
      if (!text || seen.has(text)) return [];
      seen.add(text);
      const imports = depth < MAX_IMPORT_DEPTH ? importsOf({ path, text }, reading) : [];
      return [{ path, text }, ...imports.flatMap((each) => follow(each, depth + 1))];
    } catch (error) {
      reading.warn(`Instructions skipped: ${messageOf(error)}`);
      return [];
    }
  };
  try {
    return filesOf(folder).flatMap((path) => follow(path, 0));
  } catch (error) {
    reading.warn(`Instructions skipped: ${messageOf(error)}`);
    return [];
  }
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
