/** Splits a patch into one for each file, to be shown rather than applied. */
import { IS_ENV_FILE } from '../../ecosystems/index.js';

export interface FilePatch {
  path: string;
  text: string;
  added: number;
  removed: number;
}

export const withoutLines = (text: string): string => `${text.slice(0, text.indexOf('\n'))}\n(not shown)\n`;

export function patchesIn(patch: Buffer): FilePatch[] {
  return patch
    .toString()
    .split(/^(?=diff --git )/m)
    .flatMap((text) => {
      const [, path] = /^diff --git .* "?b\/(.*?)"?$/m.exec(text.slice(0, 10_000)) ?? [];
      if (!path) return [];
      const hunks = text.includes('\n@@ ') ? text.slice(text.indexOf('\n@@ ')) : '';
      const added = hunks.split('\n+').length - 1;
      const removed = hunks.split('\n-').length - 1;
      // An env file's lines are withheld, since the context around a change may hold the person's secrets.
      return { path, text: IS_ENV_FILE.test(path) ? withoutLines(text) : text, added, removed };
    });
}
