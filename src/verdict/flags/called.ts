/** Follows the checks through package scripts, Makefiles and shell scripts, to all that they call. */
import { posix } from 'node:path';
import { parse as parseJsonc } from 'jsonc-parser';
import { asFields } from '../../text/json.js';
import { type SimpleCommand, simpleCommands } from '../../text/shell.js';
import { expanded, type Makefile, parseMakefile } from './makefile.js';
import { OPAQUE } from './work.js';

export interface Called {
  /** Every command that the checks reach. */
  commands: string[];
  /** The files that are run. `decides` means that only the exit status is used, and not the output. */
  scripts: Map<string, { decides: boolean }>;
  /** `tests` are the files that are given to a test runner, and `expected` are those that output is compared with. */
  tests: Set<string>;
  expected: Set<string>;
  /** The make targets that are not meant to be files. A new file with such a name would make `make` skip the recipe. */
  targets: Set<string>;
  /** The text of each package script, make rule and make variable that is reached, by file and then by name. */
  parts: Map<string, Map<string, string>>;
}

type Read = (path: string) => Promise<string | undefined>;

const MAX_COMMANDS = 2000;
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

  /** Records a part, and says whether this is the first time that it was reached. */
  function addPart(path: string, name: string, text: string): boolean {
    const parts = called.parts.get(path) ?? new Map<string, string>();
    const isNew = !parts.has(name);
    called.parts.set(path, parts.set(name, text));
    return isNew;
  }

  async function follow(script: string, from: string): Promise<void> {
    const commands = called.commands.length < MAX_COMMANDS ? simpleCommands(script) : [];
    const cdTargets = commands.flatMap(({ words: [program, to] }) =>
      program === 'cd' && to && !to.includes('$') ? [to] : [],
    );
    for (const command of commands) {
      called.commands.push(command.words.join(' '));
      for (const folder of new Set([from, ...cdTargets.map((to) => posix.join(from, to))]))
        await followCommand(command, folder);
    }
  }

  async function followCommand({ words, path, writes, isRead }: SimpleCommand, folder: string): Promise<void> {
    // A path such as `$DIR/helper.sh` is read without its variable,
    // which usually stands for the script's folder or the root.
    const pathOf = (word: string): string =>
      posix.join(folder, word.replace(/^(\$\(.*\)|\$\{?\w+\}?)\//, '').replace(/::.*/, ''));
    const [program = '', ...args] = words.flatMap((word) => (/^--[\w-]+=/.test(word) ? word.split(/=(.*)/, 2) : word));
    const operands = args.filter((arg) => !arg.startsWith('-'));
    const valuesOf = (option: RegExp): string[] => args.filter((_, index) => option.test(args[index - 1] ?? ''));
    for (const target of writes) written.add(pathOf(target));
    const decides = !isRead && writes.every((target) => /^(\/dev\/|\d$)/.test(target));

    if (PACKAGE_MANAGER.test(program)) {
      const folders = words.some((word) => ALL_PACKAGES.test(word)) ? packages : [];
      for (const each of [pathOf(valuesOf(/^(--prefix|-C|--cwd|--dir)$/)[0] ?? '.'), ...folders])
        await followPackage(operands, each);
    } else if (/^g?make$/.test(program)) {
      const given = valuesOf(/^(-[Cfj]|--(directory|file))$/);
      const targets = operands.filter((word) => !given.includes(word) && !word.includes('='));
      await followMake(targets, pathOf(valuesOf(/^(-C|--directory)$/)[0] ?? '.'), valuesOf(/^(-f|--file)$/));
    } else if (/^(diff|cmp)$/.test(program)) for (const word of operands) called.expected.add(pathOf(word));
    else if (LAUNCHER.test(program)) {
      const inner = args.slice(args.findIndex((arg) => !/^(-|run$|exec$|\w+=)/.test(arg)));
      await followCommand({ words: inner, path: inner[0] ?? '', writes, isRead }, folder);
    } else {
      const preloaded = valuesOf(PRELOADS).filter((word) => /^[\w./-]+\.\w+$/.test(word));
      const isRunner = RUNNER.test(words.join(' '));
      if (isRunner || program === 'node')
        for (const word of preloaded) called.scripts.set(pathOf(word), { decides: true });
      if (isRunner) for (const word of operands) called.tests.add(pathOf(word));
      const [module] = program.startsWith('python') ? valuesOf(/^-m$/) : [];
      const script = module
        ? `${module.replaceAll('.', '/')}.py`
        : INTERPRETER.test(program)
          ? operands.find((word) => !preloaded.includes(word))
          : path.includes('/') && path;
      if (script && !script.startsWith('/') && !(isRunner && INTERPRETER.test(program)))
        await followScript(pathOf(script), folder, decides);
    }
  }

  async function followScript(path: string, folder: string, decides: boolean): Promise<void> {
    const known = called.scripts.get(path);
    called.scripts.set(path, { decides: decides && (known?.decides ?? true) });
    const text = known ? undefined : await read(path);
    if (!text) return;
    // A project's own test runner may load files from its folder, such as a list of suites. Those count as fixtures.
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
      if (addPart(path, `the script ${name}`, text)) await follow(text, folder);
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
      addPart(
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
        if (!addPart(path, `the rule for ${target}`, [needs.join(' '), ...recipe].join(' && ').trim())) continue;
        for (const need of expanded(needs.join(' '), all, used).match(/\S+/g) ?? []) targets.add(need);
        for (const line of recipe)
          await follow(
            expanded(line, all, used)
              .replace(/^[@+-]+/, '')
              .replaceAll('$$', '$'),
            folder,
          );
        const makesFile = recipe.some((line) => line.includes('$@') || line.includes(`-o ${target}`));
        const isPhony = recipe.length > 0 && !makesFile && !target.includes('.');
        if (isPhony) called.targets.add(posix.join(folder, target));
      }
    }
    for (const [path, { variables }] of files)
      for (const name of used) addPart(path, `the variable ${name}`, variables.get(name) ?? '');
  }

  for (const check of checks) await follow(check, '.');
  for (const path of written) called.expected.delete(path);
  return called;
}

export const isShell = (path: string, text: string): boolean =>
  !text.startsWith(OPAQUE) && (/\.(sh|bash)$/.test(path) || /^#!.*\b(ba|z|da)?sh\b/.test(text));
