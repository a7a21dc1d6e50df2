/**
 * Where commands do not see a checkout at its source's path, a check that names that path would test the source's files.
 * So each check is aimed at the checkout in which it runs.
 */
import { relative } from 'node:path';
import { isWithin, rebased, withPathReplaced } from '../os/paths.js';
import type { Checkout } from '../protocol/checkout.js';
import type { Policy } from '../protocol/sandbox.js';

// biome-ignore lint/suspicious/noTemplateCurlyInString: This is the shell's spelling.
const NAMES_OF_HOME = ['~', '$HOME', '${HOME}'];
const PLAIN_TO_THE_SHELL = /^[\p{L}\p{N}_./@+,:=-]*$/u;
const CANNOT_AIM =
  'echo "This command names the project by its full path, which does not lead to the files of the task. Use a relative path." >&2; exit 2';

export const isShownAtSource = ({ checkout, mode }: Pick<Policy, 'checkout' | 'mode'>): boolean =>
  checkout?.shownAt !== undefined && mode !== 'off';

/** Makes a command name the folder `to` wherever it names `from`, in full or by way of the person's home. */
export function withFolderReplaced(command: string, from: string, to: string, home: string): string {
  // A folder that holds its own checkout is no mere project, and its path also leads to the person's tools.
  if (isWithin(from, to)) return command;
  const spelled = (path: string, name: string): string => (isWithin(home, path) ? rebased(path, home, name) : path);
  const replaced = [home, ...NAMES_OF_HOME].reduce(
    (text, name) => withPathReplaced(text, spelled(from, name), spelled(to, name)),
    command,
  );
  // The command quotes only what its own path needs, so the shell could split the new one into other paths.
  return replaced === command || PLAIN_TO_THE_SHELL.test(relative(from, to)) ? replaced : CANNOT_AIM;
}

/** Aims a command at the task's own checkout, and from there at a copy of it, if one is given. */
export function aimed(command: string, policy: Policy, copy?: Checkout): string {
  return [policy.checkout, copy].reduce(
    (text, checkout) =>
      !checkout || isShownAtSource({ ...policy, checkout })
        ? text
        : withFolderReplaced(text, checkout.source, checkout.path, policy.userHome),
    command,
  );
}
