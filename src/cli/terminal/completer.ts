/** What the prompt completes: a command after `/`, and a file after `@` or at a Tab. */
import { type AutocompleteItem, type AutocompleteProvider, fuzzyFilter } from '@earendil-works/pi-tui';
import { execa } from 'execa';
import { glob } from 'tinyglobby';
import { printable } from '../../text/strings.js';

const OFFERED = 50;
const FRESH_MS = 5000;
/** Outside a repository, the workspace may be a whole home folder. */
const DEEPEST = 5;

/** Less what git ignores. */
async function filesIn(cwd: string): Promise<string[]> {
  const listing = ['-c', 'core.fsmonitor=false', 'ls-files', '-z', '--cached', '--others', '--exclude-standard'];
  const { failed, stdout } = await execa('git', listing, { cwd, reject: false, stdin: 'ignore' });
  const paths = failed ? await glob('**', { cwd, deep: DEEPEST, ignore: '**/node_modules/**' }) : stdout.split('\0');
  return paths.filter(
    (path) => path && !path.startsWith('.dogged/') && !/[\n\t]/.test(path) && printable(path) === path,
  );
}

export interface Offers {
  commands(): Promise<{ name: string; help: string }[]>;
  workspace(): string;
}

const wordBefore = (lines: string[], row: number, column: number): string =>
  /\S*$/.exec(lines[row]?.slice(0, column).slice(-500) ?? '')?.[0] ?? '';

export function completer(offers: Offers): AutocompleteProvider {
  let listed = { at: 0, paths: Promise.resolve<string[]>([]) };
  const files = async (word: string): Promise<AutocompleteItem[]> => {
    if (Date.now() - listed.at > FRESH_MS)
      listed = { at: Date.now(), paths: filesIn(offers.workspace()).catch(() => []) };
    const [mark, query] = word.startsWith('@') ? ['@', word.slice(1)] : ['', word];
    const all = await listed.paths;
    const found = mark ? fuzzyFilter(all, query, (path) => path) : all.filter((path) => path.startsWith(query));
    // A whole name needs no menu, and Enter then sends the message.
    return found.includes(query)
      ? []
      : found
          .slice(0, OFFERED)
          .map((path) => ({ value: mark + (path.includes(' ') ? `"${path}"` : path), label: path }));
  };
  const commands = async (word: string): Promise<AutocompleteItem[]> =>
    (await offers.commands().catch(() => []))
      .filter(({ name }) => name.startsWith(word))
      .map(({ name, help }) => ({ value: name, label: name, description: help }));

  return {
    async getSuggestions(lines, row, column, { force }) {
      const prefix = wordBefore(lines, row, column);
      const isCommand = prefix.startsWith('/') && lines.join('\n') === prefix;
      const items = isCommand
        ? await commands(prefix)
        : prefix.startsWith('@') || (force && prefix)
          ? await files(prefix)
          : [];
      return items.length > 0 ? { items, prefix } : null;
    },
    applyCompletion(lines, cursorLine, cursorCol, { value }, prefix) {
      const line = lines[cursorLine] ?? '';
      // Quick typing can outrun the menu.
      if (wordBefore(lines, cursorLine, cursorCol) !== prefix) return { lines, cursorLine, cursorCol };
      const start = `${line.slice(0, cursorCol - prefix.length)}${value} `;
      return { lines: lines.with(cursorLine, start + line.slice(cursorCol)), cursorLine, cursorCol: start.length };
    },
  };
}
