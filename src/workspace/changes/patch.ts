/** A patch, file by file, for a reader other than git. */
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
      const [added = 0, removed = 0] = ['\n+', '\n-'].map((mark) => hunks.split(mark).length - 1);
      // The person's own secrets may be on the lines around a change.
      return { path, text: IS_ENV_FILE.test(path) ? withoutLines(text) : text, added, removed };
    });
}
