import { printable } from '../../text/strings.js';
import { connect } from '../connect.js';
import { json, painter, print, tell } from '../output.js';

export async function diff(id: string, flags: { step?: number; stat?: boolean; json?: boolean }): Promise<number> {
  const forPerson = process.stdout.isTTY || flags.json;
  const format = flags.stat ? ['--stat'] : ['--patch', ...(forPerson ? [] : ['--binary'])];
  const { files, patch } = await (await connect().find(id)).diff({ step: flags.step, format });
  const paint = painter(process.stdout);
  const coloured = (line: string): string =>
    /^\+(?!\+\+ )/.test(line)
      ? paint('green', line)
      : /^-(?!-- )/.test(line)
        ? paint('red', line)
        : line.startsWith('diff ')
          ? paint('bold', line)
          : line;
  if (flags.json) await print(json({ files, patch: patch.toString() }, 2));
  else if (files.length === 0) tell('No file has changed.');
  else if (forPerson) await print(printable(patch.toString()).trimEnd().split('\n').map(coloured).join('\n'));
  // Piped, it is a patch that `git apply` takes, to the byte.
  else process.stdout.write(patch);
  return 0;
}
