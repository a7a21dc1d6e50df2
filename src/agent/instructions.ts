/** AGENTS.md, else CLAUDE.md: the user's own, then each from the repository's root down to the workspace. */
import { join } from 'node:path';
import { projectFolders, readWithin } from '../config/project.js';
import { listFolder } from '../os/files.js';
import { messageOf } from '../protocol/errors.js';

const MAX_INSTRUCTIONS = 100_000;

export interface Instruction {
  path: string;
  text: string;
}

export function readInstructions(
  workspace: string,
  configFolder: string,
  warn: (message: string) => void,
  hidden: string[] = [],
): Instruction[] {
  const project = projectFolders(workspace);
  const found: Instruction[] = [];
  const seen = new Set<string>();
  let room = MAX_INSTRUCTIONS;
  // Nearest first, so that the nearest file wins if there is not room for all.
  for (const folder of [configFolder, ...project].reverse()) {
    try {
      const names = listFolder(folder).sort();
      const named = (wanted: string): string | undefined => names.find((name) => name.toLowerCase() === wanted);
      const name = named('agents.md') ?? named('claude.md');
      if (!name) continue;
      const path = join(folder, name);
      const text = readWithin(
        path,
        MAX_INSTRUCTIONS * 4 + 8,
        folder === configFolder ? undefined : project[0],
        hidden,
      ).text.trim();
      if (!text || seen.has(text)) continue;
      seen.add(text);
      const cut = `Only the first ${room} characters of ${path} are in the prompt: instructions may be ${MAX_INSTRUCTIONS} characters in all.`;
      if (text.length > room) warn(cut);
      found.unshift({ path, text: text.length > room ? `${text.slice(0, room)}\n[${cut}]` : text });
      room = Math.max(0, room - text.length);
    } catch (error) {
      warn(`Instructions skipped: ${messageOf(error)}`);
    }
  }
  return found;
}
