/** Completes what is typed at the prompt: a command after `/`, and a file after `@` or at a Tab. */
import { type AutocompleteItem, type AutocompleteProvider, fuzzyFilter } from '@earendil-works/pi-tui';
import { execa } from 'execa';
import { glob } from 'tinyglobby';
import { printable } from '../../text/strings.js';

const MAX_SUGGESTIONS = 50;
const CACHE_MS = 5000;
/** Outside a repository the search is limited in depth, since the workspace may be a whole home folder. */
const MAX_DEPTH = 5;

/** Lists the workspace's files, except those that git ignores. */
async function filesIn(cwd: string): Promise<string[]> {
  const listing = ['-c', 'core.fsmonitor=false', 'ls-files', '-z', '--cached', '--others', '--exclude-standard'];
  const { failed, stdout } = await execa('git', listing, { cwd, reject: false, stdin: 'ignore' });
  const paths = failed ? await glob('**', { cwd, deep: MAX_DEPTH, ignore: '**/node_modules/**' }) : stdout.split('\0');
  return paths.filter(
    (path) => path && !path.startsWith('.dogged/') && !/[\n\t]/.test(path) && printable(path) === path,
  );
}

export interface CompletionSources {
  commands(): Promise<{ name: string; help: string }[]>;
  workspace(): string;
}

const wordBefore = (lines: string[], row: number, column: number): string =>
  /\S*$/.exec(lines[row]?.slice(0, column).slice(-500) ?? '')?.[0] ?? '';

export function completer(sources: CompletionSources): AutocompleteProvider {
  let listed = { at: 0, paths: Promise.resolve<string[]>([]) };
  const files = async (word: string): Promise<AutocompleteItem[]> => {
    if (Date.now() - listed.at > CACHE_MS)
      listed = { at: Date.now(), paths: filesIn(sources.workspace()).catch(() => []) };
    const mark = word.startsWith('@') ? '@' : '';
    const query = word.slice(mark.length);
    const all = await listed.paths;
    const found = mark ? fuzzyFilter(all, query, (path) => path) : all.filter((path) => path.startsWith(query));
    // A complete name gets no menu, so that Enter sends the message.
    return found.includes(query)
      ? []
      : found
          .slice(0, MAX_SUGGESTIONS)
          .map((path) => ({ value: mark + (path.includes(' ') ? `"${path}"` : path), label: path }));
  };
  const commands = async (word: string): Promise<AutocompleteItem[]> =>
    (await sources.commands().catch(() => []))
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
      // If more has been typed since the menu was made, the completion no longer applies.
      if (wordBefore(lines, cursorLine, cursorCol) !== prefix) return { lines, cursorLine, cursorCol };
      const start = `${line.slice(0, cursorCol - prefix.length)}${value} `;
      return { lines: lines.with(cursorLine, start + line.slice(cursorCol)), cursorLine, cursorCol: start.length };
    },
  };
}
