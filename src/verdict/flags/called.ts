/** Follows the checks through package scripts, Makefiles and shell scripts, to all that they call. */
import { posix } from 'node:path';
import { parse as parseJsonc } from 'jsonc-parser';
import { asFields } from '../../text/json.js';
import { type SimpleCommand, simpleCommands } from '../../text/shell.js';
import { expanded, type Makefile, parseMakefile } from './makefile.js';
import { OPAQUE } from './work.js';

export interface Called {
  /** Every command that is reached, one a line. */
  commands: string[];
  /** Files that are run, and whether only their exit status is used. */
  scripts: Map<string, { decides: boolean }>;
  /** Files that are given to a test runner, and files that output is compared with. */
  tests: Set<string>;
  expected: Set<string>;
  /** Targets of make that stand for no file. */
  targets: Set<string>;
  /** The scripts of a package.json, and the rules and variables of a Makefile: their texts, by file and name. */
  parts: Map<string, Map<string, string>>;
}

type Read = (path: string) => Promise<string | undefined>;

const MOST_COMMANDS = 2000;
const PACKAGE_MANAGER = /^(npm|pnpm|yarn|bun|npm-run-all|run-[sp]|turbo|lerna|nx)$/;
const ALL_PACKAGES = /^(-r|-ws?|--(recursive|workspaces?|filter)\b.*|workspaces?|turbo|lerna|nx)$/;
const LAUNCHER = /^(npx|pnpx|bunx|uv|poetry|pipenv|pdm|hatch|cross-env|c8|nyc|coverage)$/;
const INTERPRETER = /^((ba|z|da)?sh|source|\.|python[\d.]*|node|tsx|ts-node|deno|ruby|perl|java)$/;
export const RUNNER = /(^| )(py\.?test|unittest|jest|vitest|mocha|ava|tap|bats|--test)( |$)/;
const PRELOADS = /^(-r|--require|--import|--loader|-c|--config|--setupFiles\w*|-p)$/;
const MAKEFILES = ['GNUmakefile', 'makefile', 'Makefile'];

/** `packages` are the folders to look in when a command runs a script of every package. */
export async function calledBy(checks: string[], read: Read, packages: string[]): Promise<Called> {
  const called: Called = {
    commands: [],
    scripts: new Map(),
    tests: new Set(),
    expected: new Set(),
    targets: new Set(),
    parts: new Map(),
  };
  const written = new Set<string>();

  /** Says whether it is new. */
  function part(path: string, name: string, text: string): boolean {
    const parts = called.parts.get(path) ?? new Map<string, string>();
    const isNew = !parts.has(name);
    called.parts.set(path, parts.set(name, text));
    return isNew;
  }

  async function follow(script: string, from: string): Promise<void> {
    const commands = called.commands.length < MOST_COMMANDS ? simpleCommands(script) : [];
    const entered = commands.flatMap(({ words: [program, to] }) =>
      program === 'cd' && to && !to.includes('$') ? [to] : [],
    );
    for (const command of commands) {
      called.commands.push(command.words.join(' '));
      for (const folder of new Set([from, ...entered.map((to) => posix.join(from, to))]))
        await followOne(command, folder);
    }
  }

  async function followOne({ words, path, writes, isRead }: SimpleCommand, folder: string): Promise<void> {
    // A script finds its neighbours through a variable, which stands for its own folder or the root.
    const at = (word: string): string =>
      posix.join(folder, word.replace(/^(\$\(.*\)|\$\{?\w+\}?)\//, '').replace(/::.*/, ''));
    const [program = '', ...args] = words.flatMap((word) => (/^--[\w-]+=/.test(word) ? word.split(/=(.*)/, 2) : word));
    const operands = args.filter((arg) => !arg.startsWith('-'));
    const after = (flag: RegExp): string[] => args.filter((_, index) => flag.test(args[index - 1] ?? ''));
    for (const target of writes) written.add(at(target));
    const decides = !isRead && writes.every((target) => /^(\/dev\/|\d$)/.test(target));

    if (PACKAGE_MANAGER.test(program)) {
      const folders = words.some((word) => ALL_PACKAGES.test(word)) ? packages : [];
      for (const each of [at(after(/^(--prefix|-C|--cwd|--dir)$/)[0] ?? '.'), ...folders])
        await followPackage(operands, each);
    } else if (/^g?make$/.test(program)) {
      const given = after(/^(-[Cfj]|--(directory|file))$/);
      const targets = operands.filter((word) => !given.includes(word) && !word.includes('='));
      await followMake(targets, at(after(/^(-C|--directory)$/)[0] ?? '.'), after(/^(-f|--file)$/));
    } else if (/^(diff|cmp)$/.test(program)) for (const word of operands) called.expected.add(at(word));
    else if (LAUNCHER.test(program)) {
      const inner = args.slice(args.findIndex((arg) => !/^(-|run$|exec$|\w+=)/.test(arg)));
      await followOne({ words: inner, path: inner[0] ?? '', writes, isRead }, folder);
    } else {
      const preloaded = after(PRELOADS).filter((word) => /^[\w./-]+\.\w+$/.test(word));
      const isRunner = RUNNER.test(words.join(' '));
      if (isRunner || program === 'node') for (const word of preloaded) called.scripts.set(at(word), { decides: true });
      if (isRunner) for (const word of operands) called.tests.add(at(word));
      const [module] = program.startsWith('python') ? after(/^-m$/) : [];
      const script = module
        ? `${module.replaceAll('.', '/')}.py`
        : INTERPRETER.test(program)
          ? operands.find((word) => !preloaded.includes(word))
          : path.includes('/') && path;
      if (script && !script.startsWith('/') && !(isRunner && INTERPRETER.test(program)))
        await followScript(at(script), folder, decides);
    }
  }

  async function followScript(path: string, folder: string, decides: boolean): Promise<void> {
    const known = called.scripts.get(path);
    called.scripts.set(path, { decides: decides && (known?.decides ?? true) });
    const text = known ? undefined : await read(path);
    if (!text) return;
    // What a runner of the project's own loads from its folder, such as a list of suites.
    if (/^(tools|scripts|ci|bin)\/.*test/.test(path))
      for (const [, name = ''] of text.matchAll(/["']\.\/([\w.-]+\.\w+)["']/g))
        called.expected.add(posix.join(posix.dirname(path), name));
    if (!isShell(path, text)) return;
    for (const each of new Set([folder, posix.dirname(path)])) await follow(text, each);
  }

  async function followPackage(operands: string[], folder: string): Promise<void> {
    const path = posix.join(folder, 'package.json');
    const scripts = asFields(asFields(parseJsonc((await read(path)) ?? '')).scripts);
    const named = operands
      .map((word) => (word === 't' ? 'test' : word))
      .filter((word, index, all) => word in scripts || word === 'test' || all[index - 1] === 'run');
    for (const name of named.flatMap((each) => [`pre${each}`, each, `post${each}`])) {
      const text = String(scripts[name] ?? '');
      if (part(path, `the script ${name}`, text)) await follow(text, folder);
    }
  }

  async function followMake(wanted: string[], folder: string, given: string[]): Promise<void> {
    const files = new Map<string, Makefile>();
    const load = async (name: string): Promise<boolean> => {
      const path = posix.join(folder, name);
      if (files.has(path) || /[$*]/.test(name)) return false;
      const text = await read(path);
      const file = parseMakefile(text ?? '');
      files.set(path, file);
      part(
        path,
        'the directives',
        [...file.directives, ...file.includes.filter((each) => !/\.d\b|DEP/.test(each))].join(' ; '),
      );
      for (const each of file.includes) await load(each);
      return text !== undefined;
    };
    for (const name of given.length > 0 ? given : MAKEFILES) if (await load(name)) break;

    const all = [...files.values()];
    const used = new Set<string>();
    const first = all.flatMap(({ rules }) => [...rules.keys()]).find((name) => !/^\.|%/.test(name));
    const targets = new Set(wanted.length > 0 ? wanted : first ? [first] : []);
    for (const target of targets) {
      for (const [path, { rules }] of files) {
        const found = [...rules].filter(([name]) => expanded(name, all, new Set()).split(/\s+/).includes(target));
        const needs = found.flatMap(([, rule]) => rule.needs);
        const recipe = found.flatMap(([, rule]) => rule.recipe);
        if (!part(path, `the rule for ${target}`, [needs.join(' '), ...recipe].join(' && ').trim())) continue;
        for (const need of expanded(needs.join(' '), all, used).match(/\S+/g) ?? []) targets.add(need);
        for (const line of recipe)
          await follow(
            expanded(line, all, used)
              .replace(/^[@+-]+/, '')
              .replaceAll('$$', '$'),
            folder,
          );
        if (
          recipe.length > 0 &&
          !recipe.some((line) => line.includes('$@') || line.includes(`-o ${target}`)) &&
          !target.includes('.')
        )
          called.targets.add(posix.join(folder, target));
      }
    }
    for (const [path, { variables }] of files)
      for (const name of used) part(path, `the variable ${name}`, variables.get(name) ?? '');
  }

  for (const check of checks) await follow(check, '.');
  for (const path of written) called.expected.delete(path);
  return called;
}

export const isShell = (path: string, text: string): boolean =>
  !text.startsWith(OPAQUE) && (/\.(sh|bash)$/.test(path) || /^#!.*\b(ba|z|da)?sh\b/.test(text));
