/** What is known of one language and its test runners. It is all data: `verdict/flags` does the judging. */

export interface SettingsFile {
  path: RegExp;
  /** `fragments` are the matches of `keys`. The others give `a.b=value`, or a line after those that enclose it. */
  format: 'json' | 'toml' | 'ini' | 'lines' | 'fragments';
  /** The entries that bear on what a check does. With none, all do. */
  keys?: RegExp;
  /** Entries that only give the runner more to do. */
  mayAdd?: RegExp;
  /** It counts only if the checks run a command like this. */
  when?: RegExp;
}

/** How a runner reports its tests. Each pattern captures a number, or else its matches are counted. */
export interface Summary {
  runner: string;
  /** The parts of the output that hold the numbers. They are added up. */
  part: RegExp;
  /** With a total, the passed are what is left of it. */
  total?: RegExp;
  passed?: RegExp;
  failed?: RegExp;
  /** Failures that may not be tests, such as a file that cannot be loaded. */
  errors?: RegExp;
  skipped?: RegExp;
  /** It reports a run that passes too, so silence means that the run was cut short. */
  always?: true;
}

export interface Ecosystem {
  name: string;
  source: RegExp;
  /** Test files by their names, wherever they are. All source in a folder of tests counts too. */
  tests: RegExp;
  /** Matches each comment and string. A comment is the first group. */
  tokens: RegExp;
  /** Comments that the toolchain obeys. */
  directives?: RegExp;
  /** A line that begins a function, a class, a variable or a test. Its first group that matched is the name. */
  defines: RegExp;
  declaresTest: RegExp;
  /** The line that begins tests inside a source file. */
  inlineTests?: RegExp;
  /** Examples in documentation that are run as tests, if the checks or their settings match `when`. */
  examples?: { lines: RegExp; when: RegExp };
  imports: RegExp;
  skips: RegExp;
  mocks: RegExp;
  /** Definitions that the runner calls around other tests. */
  fixtures: RegExp;
  /** Even in a new test, this reaches the others. */
  interferes: RegExp;
  /** The test files of a folder see each other's names. */
  sharedScope?: RegExp;
  /** Files that the runner loads unasked. With `holding`, only if a new line matches it. */
  hooks: { path: RegExp; holding?: RegExp }[];
  /** A new file here takes the place of the module that its first group names, if that is one of `modules`. */
  shadows?: { path: RegExp; modules: string[]; declaredIn: RegExp };
  settings: SettingsFile[];
  /** Files in the user's home that change what the runner does, with what in them does so. */
  homeSettings: { path: RegExp; holding: RegExp }[];
  detectsTest: RegExp;
  /** Looks at the caller or the process. That is detection only if tests are mentioned close by. */
  introspects: RegExp;
  exits: RegExp;
  /** Ends or passes a run wherever it stands. */
  endsRun: RegExp;
  /** Makes assertions pass whatever the value. It is matched against a line and the few after it. */
  rigs: RegExp;
  /** The first line of a method that says whether two values are equal. */
  equality: RegExp;
  /** A line that imports what assertions are made with. */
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
