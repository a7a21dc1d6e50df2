import fs from 'node:fs';
import { dirname, join } from 'node:path';

/** Writes files into a home. A text that starts with `#!` can be run, `-> ` makes a link, and `@HOME` is the home's path. */
export function layOut(home: string, files: Record<string, string>) {
  for (const [name, text] of Object.entries(files)) {
    const path = join(home, name);
    const content = text.replaceAll('@HOME', home);
    fs.mkdirSync(dirname(path), { recursive: true });
    if (text.startsWith('-> ')) fs.symlinkSync(content.slice('-> '.length), path);
    else fs.writeFileSync(path, content, { mode: text.startsWith('#!') ? 0o755 : 0o644 });
  }
}
