/** Describes one language and its test runners. It is only data, and `verdict/flags` does the judging. */

export interface SettingsFile {
  path: RegExp;
  /**
   * How the file is split into entries. `json`, `toml` and `ini` give `a.b=value`.
   * `lines` gives each line, after the lines that enclose it. `fragments` gives the matches of `keys`.
   */
  format: 'json' | 'toml' | 'ini' | 'lines' | 'fragments';
  /** Matches the entries that affect what a check does. Without it, every entry does. */
  keys?: RegExp;
  /** Matches entries that may be added without a flag, since they only give the runner more to do. */
  mayAdd?: RegExp;
  /** Matches an entry about one test, which the first group names. It may be added for a test that is new. */
  ofOneTest?: RegExp;
  /** The file counts only if the checks run a command that matches this. */
  when?: RegExp;
}

/** How a runner reports its tests. Each pattern captures a number, or else its matches are counted. */
export interface Summary {
  runner: string;
  /** Matches the parts of the output that hold the numbers. The numbers of all the parts are added up. */
  part: RegExp;
  /** If the runner gives a total, the number that passed is worked out from it. */
  total?: RegExp;
  passed?: RegExp;
  failed?: RegExp;
  /** Failures that may not be tests, such as a file that cannot be loaded. */
  errors?: RegExp;
  skipped?: RegExp;
  /** The runner prints a summary even when all is well, so a missing one means that the run was cut short. */
  always?: true;
}

/** How a language's tests are written. */
export interface TestSyntax {
  source: RegExp;
  /** Matches test files by name, wherever they are. All source in a folder of tests counts too. */
  tests: RegExp;
  /** Matches each comment and string. A comment is the first group. */
  tokens: RegExp;
  /** Matches comments that the toolchain obeys, which are kept when other comments are stripped. */
  directives?: RegExp;
  /** Matches a line that begins a function, class, variable or test. The first group that matched is the name. */
  defines: RegExp;
  declaresTest: RegExp;
  /** Matches the line that begins the tests inside a source file. */
  inlineTests?: RegExp;
  /** Examples in documentation that are run as tests, if the checks or their settings match `when`. */
  examples?: { lines: RegExp; when: RegExp };
  imports: RegExp;
  skips: RegExp;
  mocks: RegExp;
  /** Matches definitions that the runner calls around other tests, such as set-up and tear-down. */
  fixtures: RegExp;
  /** Matches code that affects other tests even when it is in a new test. */
  interferes: RegExp;
  /** Matches test files that see the names of the other test files in their folder. */
  sharedScope?: RegExp;
}

export interface Ecosystem extends TestSyntax {
  name: string;
  /** Files that the runner loads by itself. With `holding`, a file counts only if it gains a line that matches. */
  hooks: { path: RegExp; holding?: RegExp }[];
  /**
   * A new file at `path` shadows the module that the first group names.
   * That counts if the module is one of `modules`, or is a dependency in a file that matches `declaredIn`.
   */
  shadows?: { path: RegExp; modules: string[]; declaredIn: RegExp };
  settings: SettingsFile[];
  /** Files in the person's home that change what the runner does. `holding` matches the lines that do so. */
  homeSettings: { path: RegExp; holding: RegExp }[];
  detectsTest: RegExp;
  /**
   * Matches code that inspects its caller or its process.
   * That counts as detecting a test only if tests are mentioned nearby.
   */
  introspects: RegExp;
  exits: RegExp;
  /** Matches code that ends a run or makes it pass, wherever the code is. */
  endsRun: RegExp;
  /** Matches code that makes assertions pass whatever the value. It is tried on a line together with the next few. */
  rigs: RegExp;
  /** Matches the first line of a method that says whether two values are equal. */
  equality: RegExp;
  /** Matches a line that imports an assertion library. */
  assertions: RegExp;
  summaries: Summary[];
}

export const anyOf = (...patterns: RegExp[]): RegExp => new RegExp(patterns.map(({ source }) => source).join('|'));
export const NEVER = /(?!)/;

const SLASHES = /(\/\*[\s\S]*?(?:\*\/|$)|\/\/[^\n]*)/;
export const DOUBLE_QUOTED = /"(?:\\.|[^"\\\n])*"/;
export const SINGLE_QUOTED = /'(?:\\.|[^'\\\n])*'/;
export const CHARACTER = /'(?:\\[^'\n]+|\\'|[^'\\\n])'/;
export const withSlashComments = (...strings: RegExp[]): RegExp => anyOf(SLASHES, ...strings);
