/**
 * Guidance is what an action brings into force: the instructions of a folder that it reaches, or a skill that it reads.
 */

import { dirname, join, relative, resolve } from 'node:path';
import { instructionsIn, type Reading } from '../config/instructions.js';
import { boundOf, readWithin } from '../config/project.js';
import type { TaskSettings } from '../config/task-settings.js';
import type { StoredTask } from '../journal/task.js';
import { lstatOrNothing } from '../os/files.js';
import { isWithin, realOrNothing } from '../os/paths.js';
import type { Instruction } from '../protocol/journal.js';
import { homeOf } from '../protocol/sandbox.js';
import { asFields } from '../text/json.js';
import { clip } from '../text/strings.js';

const MOST_WORDS = 100;
const LONGEST_FILE = 30_000;
/** These folders hold other people's code, whose instructions are meant for its own authors. */
const FOREIGN = /^(\.git|\.dogged|node_modules|vendor|site-packages)$/;

export function readingFor({ policy, pool, workspace }: TaskSettings, warn: Reading['warn']): Reading {
  // A pool's clone is inside the home, so the home is not hidden from it.
  // Nothing outside the project is read in any case.
  const hidden = [...policy.own, ...policy.secret].filter((folder) => !pool || !isWithin(folder, workspace));
  return { warn, hidden, userHome: policy.userHome, home: homeOf(policy) };
}

/** Returns a file tool's path, or every word of a script that could be a path. */
function pathsIn(args: unknown, workspace: string): string[] {
  const { path, command, code } = asFields(args);
  const words = typeof path === 'string' ? [path] : `${command ?? code ?? ''}`.match(/[\p{L}\p{N}_./@+~-]+/gu);
  return [...new Set(words)].slice(0, MOST_WORDS).map((word) => resolve(workspace, word));
}

/**
 * Lists the folders from the workspace down to a path, outermost first. It stops at a link or at other people's code.
 */
function foldersTo(path: string, workspace: string): string[] {
  const folders: string[] = [];
  for (const name of path !== workspace && isWithin(workspace, path) ? relative(workspace, path).split('/') : []) {
    const folder = join(folders.at(-1) ?? workspace, name);
    if (FOREIGN.test(name) || !lstatOrNothing(folder)?.isDirectory()) break;
    folders.push(folder);
  }
  return folders;
}

function skillsAmong(paths: string[], { prompt }: StoredTask): Instruction[] {
  const reals = paths.filter((path) => /\/skill\.md$/i.test(path)).map(realOrNothing);
  return (prompt?.skills ?? []).flatMap(({ path }) => {
    try {
      return reals.includes(path) ? { path, text: readWithin(path, LONGEST_FILE * 4, dirname(path)).text.trim() } : [];
    } catch {
      return [];
    }
  });
}

/** `shown` goes after the action's output. All of `guidance` is kept through compactions. */
export function guidanceFor(task: StoredTask, args: unknown): { guidance?: Instruction[]; shown: string } {
  const { settings, state, prompt } = task;
  const { workspace } = settings;
  const paths = pathsIn(args, workspace);
  const fresh = (all: Instruction[]): Instruction[] =>
    all
      .filter(({ path }) => !state.guided?.includes(path) && !prompt?.instructions[path])
      .map(({ path, text }) => ({ path, text: clip(text, LONGEST_FILE) }));
  const reading = readingFor(settings, (message) => task.warn(message));
  const seen = new Set<string>();
  const nested = fresh(
    [...new Set(paths.flatMap((path) => foldersTo(path, workspace)))].flatMap((folder) =>
      instructionsIn(folder, boundOf(folder, workspace, reading.userHome), reading, seen),
    ),
  );
  const guidance = [...nested, ...fresh(skillsAmong(paths, task))];
  const shown = nested.map(
    ({ path, text }) => `\n\n# Instructions from ${path}\nFollow them for all work in its folder.\n${text}`,
  );
  return { guidance: guidance.length > 0 ? guidance : undefined, shown: shown.join('') };
}
