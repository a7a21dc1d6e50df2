/**
 * Matches the patterns of `deny_commands` and `approve_patterns` by what they mean, and not by how a command is spelled.
 * A pattern that matches too much costs a refusal or a question, so where it cannot be told, it matches.
 */
import { basename } from 'node:path';
import { matches, type SimpleCommand, simpleCommands } from './shell.js';

const MOST_WORDS = 300;
/** These run a command that is somewhere among their arguments. */
const LAUNCHERS =
  /^(sudo|doas|find|watch|parallel|flock|ionice|strace|npx|bunx|uvx|(ba|z|da)?sh|source|\.|python[\d.]*)( |$)|^(npm|pnpm|yarn|bun|uv|poetry|pipenv|pipx|conda|bundle|mise|direnv|git submodule) (.* )?(run|exec|dlx|foreach) /;
/** These have no subcommand, so none of their arguments is the first in any sense that matters. */
const WITHOUT_SUBCOMMAND = /^(rm|rmdir|mv|cp|ln|chmod|chown|touch|cat|tee|curl|wget|ssh|scp|rsync|make)$/;

/** For the commands that people most often guard, each row has the spellings of one option. The first stands for all. */
const SPELLINGS: [command: RegExp, rows: string[][]][] = [
  [
    /^rm( |$)/,
    [
      ['--recursive', '-r', '-R'],
      ['--force', '-f'],
    ],
  ],
  [/^(chmod|chown)( |$)/, [['--recursive', '-R']]],
  [/^git (.* )?(push|clean|checkout|switch|branch|tag|rm|add)( |$)/, [['--force', '-f', '-D']]],
  [/^git (.* )?(push|branch|tag)( |$)/, [['--delete', '-d', '-D']]],
  [/^git (.* )?commit( |$)/, [['--no-verify', '-n']]],
  [/^(npm|pnpm) /, [['--global', '-g']]],
];

const isOption = (word: string): boolean => /^--?[^-]/.test(word);

/** Lists the options that a word gives: `-rf` gives two, and `--force=yes` gives `--force`. */
function optionsIn(word: string, command: string): string[] {
  const plain = /^-[a-z]{2,}$/i.test(word) ? [...word.slice(1)].map((letter) => `-${letter}`) : [word];
  const rows = SPELLINGS.flatMap(([which, spellings]) => (which.test(command) ? spellings : []));
  return plain.flatMap((option) => {
    const usual = rows.flatMap((row) => (row.includes(option) ? (row[0] ?? []) : []));
    return usual.length > 0 ? usual : option;
  });
}

/** Writes out what `git push` says by a mark on a branch's name, as in `+main`, `:main` and `HEAD:main`. */
function spelledOut(words: string[]): string[] {
  const push = words[0] === 'git' ? words.indexOf('push') : -1;
  if (push < 0) return words;
  return words.flatMap((word, index) => {
    if (index <= push || isOption(word) || !/^\+|:/.test(word)) return word;
    const option = word.startsWith('+') ? ['--force'] : word.startsWith(':') ? ['--delete'] : [];
    return [word, word.replace(/^\+?(.*:)?(refs\/heads\/)?/, ''), ...option];
  });
}

/** The pattern's words must come in order. Only options, and what may be their values, can come before the subcommand. */
function hasOperands(wanted: string[], [program = '', ...args]: string[]): boolean {
  let left = wanted;
  for (const [index, word] of args.entries()) {
    const [next] = left;
    if (next === undefined || isOption(word)) continue;
    const mayBeValue = /^--?[^-=][^=]*$/.test(args[index - 1] ?? '') || /^\+|=/.test(word);
    if (matches(next, word)) left = left.slice(1);
    else if (left === wanted && !mayBeValue && !WITHOUT_SUBCOMMAND.test(program)) return false;
  }
  return left.length === 0;
}

function isMeant([program = '', ...wanted]: string[], given: string[]): boolean {
  const words = spelledOut([basename(given[0] ?? ''), ...given.slice(1)]);
  if (!matches(program, words[0] ?? '')) return false;
  const text = words.join(' ');
  const options = words
    .filter(isOption)
    .flatMap((word) => [word, ...word.split(/=(.*)/s, 1), ...optionsIn(word, text)]);
  const hasOption = (option: string): boolean => options.some((each) => matches(option, each));
  const operands = wanted.filter((word) => !isOption(word) && word !== '*');
  return (
    wanted.filter(isOption).every((word) => hasOption(word) || optionsIn(word, text).every(hasOption)) &&
    hasOperands(operands, words)
  );
}

function runs({ words }: SimpleCommand, wanted: string[]): boolean {
  const text = words.join(' ');
  const starts = LAUNCHERS.test(text.slice(0, 1000)) ? [...words.slice(0, MOST_WORDS).keys()] : [0];
  return matches(wanted.join(' '), text) || starts.some((start) => isMeant(wanted, words.slice(start)));
}

/** Says whether the commands of a script are what the pattern means. One like `curl * | sh` needs each of its commands. */
export function isMeantBy(pattern: string, commands: SimpleCommand[]): boolean {
  const parts = simpleCommands(pattern).filter(({ words }) => words.length > 0);
  // A pattern may begin with what is taken off the front of a command, such as `env` or `CI=1`.
  const isPlain = parts.some(({ path }) => pattern.trim().startsWith(path));
  return (
    commands.some(({ words, written = words }) => [words, written].some((each) => matches(pattern, each.join(' ')))) ||
    (isPlain && parts.every(({ words }) => commands.some((command) => runs(command, words))))
  );
}
