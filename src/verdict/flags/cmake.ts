/** Follows a project's CMake files just far enough to tell which programs are run as tests, and from what sources. */
import { posix } from 'node:path';
import type { Work } from './work.js';

const IS_CMAKE = /(^|\/)CMakeLists\.txt$|\.cmake$/;
const IS_COMPILED = /\.(c|cc|cpp|cxx|cu|mm?)$/;
const TOKEN = /#\[(=*)\[[\s\S]*?\]\1\]|#.*|"(?:\\.|[^"\\])*"|[()]|[^\s()#"]+/g;
const ADDS_TESTS = /^(gtest_add_tests|(gtest|catch|doctest)_discover_tests)$/;
const MAX_FILES = 500;
/** A function may call itself, and conditions are not evaluated, so the work has to be bounded. */
const MAX_STEPS = 50_000;
const MAX_DEPTH = 20;
const MAX_VALUE_LENGTH = 100_000;

interface Command {
  name: string;
  words: string[];
}

/** Paths in a scope's variables begin with `/`, which stands for the root of the workspace. */
interface Scope {
  folder: string;
  variables: Map<string, string>;
  parent?: Scope;
  depth: number;
}

function commandsIn(text: string): Command[] {
  const commands: Command[] = [];
  let depth = 0;
  for (const token of text.match(TOKEN) ?? []) {
    if (token.startsWith('#')) continue;
    if (token === '(' || token === ')') depth = Math.max(depth + (token === '(' ? 1 : -1), 0);
    else if (depth === 0) commands.push({ name: token.toLowerCase(), words: [] });
    else commands.at(-1)?.words.push(token.replace(/^"|"$/g, ''));
  }
  return commands;
}

/** Gives the index of the command that ends the loop, function or macro at `start`. */
function endOfBlock(commands: Command[], start: number): number {
  const name = commands[start]?.name;
  let depth = 0;
  for (let at = start; at < commands.length; at++) {
    depth += Number(commands[at]?.name === name) - Number(commands[at]?.name === `end${name}`);
    if (depth === 0) return at;
  }
  return commands.length;
}

function expand(words: string[], { variables }: Scope): string[] {
  const once = (word: string): string =>
    word.replace(/\$\{([\w.-]+)\}/g, (_, name) => variables.get(name) ?? '').slice(0, MAX_VALUE_LENGTH);
  // One variable's name may be made from another.
  return words.flatMap((word) => once(once(word)).split(';')).filter(Boolean);
}

/** The targets that a project's CMake files define. Both branches of every condition are taken. */
class Build {
  readonly sources = new Map<string, string[]>();
  readonly programs = new Set<string>();
  readonly installed = new Set<string>();
  /** The programs that are run as tests. Each is mapped to whether it is only ever run with arguments. */
  readonly tests = new Map<string, boolean>();
  readonly visited = new Set<string>();
  private readonly functions = new Map<string, { isMacro: boolean; parameters: string[]; body: Command[] }>();
  private steps = 0;

  constructor(
    private readonly texts: Map<string, string>,
    private readonly paths: string[],
  ) {}

  enter(folder: string, parent?: Scope): void {
    const variables = new Map(parent?.variables ?? [['CMAKE_SOURCE_DIR', folder]]);
    for (const name of ['CMAKE_CURRENT_SOURCE_DIR', 'CMAKE_CURRENT_LIST_DIR']) variables.set(name, folder);
    this.include(posix.join(folder, 'CMakeLists.txt'), { folder, variables, parent, depth: 0 });
  }

  private include(path: string, scope: Scope): void {
    if (this.visited.has(path)) return;
    this.visited.add(path);
    this.run(commandsIn(this.texts.get(path) ?? ''), scope);
  }

  private run(commands: Command[], scope: Scope): void {
    for (let at = 0; at < commands.length && this.steps++ < MAX_STEPS; at++) {
      const { name, words } = commands[at] as Command;
      const [first = '', ...rest] = expand(words, scope);
      if (!/^(foreach|function|macro)$/.test(name)) {
        this.apply(name, first, rest, scope);
        continue;
      }
      const end = endOfBlock(commands, at);
      const body = commands.slice(at + 1, end);
      at = end;
      if (name === 'foreach') this.loop(first, rest, body, scope);
      else this.functions.set(first.toLowerCase(), { isMacro: name === 'macro', parameters: rest, body });
    }
  }

  private loop(variable: string, words: string[], body: Command[], scope: Scope): void {
    const items = words.filter((word) => !/^(IN|LISTS|ITEMS)$/.test(word));
    const lists = items.map((list) => scope.variables.get(list) ?? list);
    for (const item of words[1] === 'LISTS' ? expand(lists, scope) : items) {
      scope.variables.set(variable, item);
      this.run(body, scope);
    }
  }

  private apply(name: string, first: string, rest: string[], scope: Scope): void {
    const { folder, variables } = scope;
    const resolved = (word: string): string => posix.resolve(folder, word);
    if (name === 'add_subdirectory') this.enter(resolved(first), scope);
    else if (name === 'include') {
      const module = [...this.texts.keys()].find((path) => path.endsWith(`/${first}.cmake`));
      this.include(module ?? resolved(first), scope);
    } else if (name === 'project') {
      variables.set('PROJECT_NAME', first);
      for (const prefix of ['PROJECT', first]) variables.set(`${prefix}_SOURCE_DIR`, folder);
    } else if (/^(add_executable|add_library|target_sources)$/.test(name)) {
      if (name === 'add_executable') this.programs.add(first);
      const files = rest.filter((word) => IS_COMPILED.test(word)).map(resolved);
      this.sources.set(first, [...(this.sources.get(first) ?? []), ...files]);
    } else if (name === 'install' && first === 'TARGETS') for (const target of rest) this.installed.add(target);
    else if (name === 'add_test') this.addTest(first === 'NAME' ? rest.slice(rest.indexOf('COMMAND') + 1) : rest);
    else if (ADDS_TESTS.test(name)) this.addTest([first === 'TARGET' ? (rest[0] ?? '') : first]);
    else if (this.functions.has(name)) this.call(name, [first, ...rest], scope);
    else this.assign(name, first, rest, scope);
  }

  private addTest(words: string[]): void {
    const options = words.findIndex((word) => /^(WORKING_DIRECTORY|CONFIGURATIONS|COMMAND_EXPAND_LISTS)$/.test(word));
    const command = options < 0 ? words : words.slice(0, options);
    // The program may come after a wrapper, such as valgrind.
    for (const [at, word] of command.entries()) {
      const program = posix.basename(word.replace(/^\$<TARGET_FILE:(.*)>$/, '$1'));
      this.tests.set(program, at < command.length - 1 && (this.tests.get(program) ?? true));
    }
  }

  private call(name: string, values: string[], scope: Scope): void {
    const { isMacro = false, parameters = [], body = [] } = this.functions.get(name) ?? {};
    if (scope.depth >= MAX_DEPTH) return;
    const variables = isMacro ? scope.variables : new Map(scope.variables);
    for (const [at, parameter] of parameters.entries()) variables.set(parameter, values[at] ?? '');
    for (const [at, value] of values.entries()) variables.set(`ARGV${at}`, value);
    variables.set('ARGV', values.join(';')).set('ARGN', values.slice(parameters.length).join(';'));
    this.run(body, { folder: scope.folder, variables, parent: scope, depth: scope.depth + 1 });
  }

  private assign(name: string, first: string, rest: string[], { folder, variables, parent }: Scope): void {
    const [second = '', ...others] = rest;
    if (name === 'set') {
      const end = rest.findIndex((word) => word === 'CACHE' || word === 'PARENT_SCOPE');
      const owner = rest.includes('PARENT_SCOPE') ? parent?.variables : variables;
      owner?.set(first, (end < 0 ? rest : rest.slice(0, end)).join(';'));
    } else if (name === 'list' && first === 'APPEND')
      variables.set(second, [variables.get(second) ?? '', ...others].join(';'));
    else if (name === 'get_filename_component') {
      const { base, name: stem } = posix.parse(second);
      variables.set(first, others[0] === 'NAME' ? base : others[0]?.startsWith('NAME_') ? stem : second);
    } else if (name === 'file' && first.startsWith('GLOB')) {
      const globs = others.filter((word) => word.includes('*')).map((word) => posix.resolve(folder, word));
      const isMatch = (path: string): boolean => globs.some((glob) => matches(glob, path, first === 'GLOB_RECURSE'));
      variables.set(second, this.paths.filter(isMatch).join(';'));
    }
  }
}

function matches(glob: string, path: string, isRecursive: boolean): boolean {
  const { dir, base } = posix.parse(glob);
  const name = new RegExp(`^${base.replace(/[^\w*]/g, '\\$&').replace(/\*+/g, '.*')}$`);
  const isInFolder = isRecursive ? path.startsWith(posix.join(dir, '/')) : posix.dirname(path) === dir;
  return isInFolder && name.test(posix.basename(path));
}

/** Gives the sources of the programs that CMake runs as tests, without the code under test that is compiled into them. */
export async function cmakeTestSources({ paths, read }: Pick<Work, 'paths' | 'read'>): Promise<Set<string>> {
  const depthOf = (path: string): number => path.split('/').length;
  const files = paths
    .filter((path) => IS_CMAKE.test(path))
    .sort((a, b) => depthOf(a) - depthOf(b))
    .slice(0, MAX_FILES);
  if (files.length === 0) return new Set();
  const texts = new Map((await read(files)).map((text, at) => [`/${files[at]}`, text ?? '']));
  const compiled = paths.filter((path) => IS_COMPILED.test(path)).map((path) => `/${path}`);
  const build = new Build(texts, compiled);
  for (const path of texts.keys()) if (path.endsWith('/CMakeLists.txt')) build.enter(posix.dirname(path));

  const isTest = (target: string): boolean =>
    build.programs.has(target) && build.tests.has(target) && !build.installed.has(target);
  const ofProduct = new Set([...build.sources].flatMap(([target, sources]) => (isTest(target) ? [] : sources)));
  const headers = new Set(paths.filter((path) => /\.h(h|pp|xx)?$/.test(path)).map((path) => posix.parse(path).name));
  const found = new Set<string>();
  for (const [target, all] of [...build.sources].filter(([each]) => isTest(each))) {
    const sources = all.filter((path) => !ofProduct.has(path)).map((path) => path.slice(1));
    const sourceTexts = await read(sources);
    const checks = (at: number): boolean => /assert|test|check|expect|require|fail/i.test(sourceTexts[at] ?? '');
    const isProgram = (at: number): boolean => /\bmain ?\(|\bTEST\w*\(/.test(sourceTexts[at] ?? '');
    // A test may run the product itself with some arguments, and look at what it prints.
    if (build.tests.get(target) && !/test|check/i.test(target) && !sources.some((_, at) => checks(at))) continue;
    for (const [at, path] of sources.entries()) {
      const isModule = headers.has(posix.parse(path).name) || /(^|\/)(src|lib|source)\//.test(path);
      if (all.length === 1 || isProgram(at) || !isModule) found.add(path);
    }
  }
  return found;
}
