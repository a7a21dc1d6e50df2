/** Helps a command that meets a path which is frozen for the sake of the person's work. */
import { basename, dirname, relative } from 'node:path';
import { howToAllow } from '../../config/allowing.js';
import type { TaskSettings } from '../../config/task-settings.js';
import type { Ran } from '../../exec/sandbox/denials.js';
import { printable } from '../../text/strings.js';
import type { Frozen } from '../../workspace/keep/protection.js';

/** A frozen path is a mount, so removing or renaming it fails as busy. */
const REFUSAL = /Read-only file system|EROFS|resource busy|EBUSY|readonly database/i;
const MAX_NOTES = 3;
const REASONS = {
  uncopied: 'it is too large to keep a copy of',
  linked: 'it is a hard link to a file outside the workspace',
  hooks: "git runs the hooks in it with the person's rights",
};

/** These notes are shown to both the model and the person. */
export function frozenNotes({ script, output }: Ran, frozen: Frozen, settings: TaskSettings): string[] {
  const refusals = output.split('\n').filter((line) => REFUSAL.test(line));
  if (refusals.length === 0) return [];
  const notesNamedIn = (text: string): string[] =>
    (['uncopied', 'linked', 'hooks'] as const).flatMap((kind) =>
      frozen[kind]
        .filter((path) => text.includes(relative(settings.workspace, path)))
        .map((path) => {
          // A granted file is a mount too, so only a grant of its folder lets it be removed.
          const grant = /busy/i.test(refusals.join()) ? dirname(path) : path;
          const why = `The sandbox keeps ${printable(path)} read-only, since ${REASONS[kind]}.`;
          return `${why} ${howToAllow(settings, ['--allow-write', grant])}`;
        }),
    );
  const notes = notesNamedIn(refusals.join('\n'));
  const namesNoPath = refusals.every((line) => !line.includes('/'));
  return (notes.length === 0 && namesNoPath ? notesNamedIn(script) : notes).slice(0, MAX_NOTES);
}

/**
 * Husky writes its hooks again at every install, and fails the install if it cannot. `HUSKY=0` stops that, but also
 * skips the hooks themselves, so a command that would run them does not get it.
 */
export function variablesForFrozenHooks({ hooks }: Frozen, script: string): Record<string, string> {
  const isHusky = hooks.some((folder) => basename(folder) === '_' || basename(folder) === '.husky');
  return isHusky && !/\bgit\b.*\b(commit|push|merge)\b/.test(script) ? { HUSKY: '0' } : {};
}
