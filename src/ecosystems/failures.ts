/** How runners and compilers name what failed, with the settings that they have by default. */

export interface FailureFormat {
  runner: string;
  /**
   * Matches one failure. The group `name` is the test, and `where` is its file, module or class.
   * A match with no `name` is a whole file that could not be loaded or compiled.
   */
  pattern: RegExp;
  /** Matches a heading. The nearest one above a failure gives the groups that `pattern` lacks. */
  under?: RegExp;
  /** The runner names a whole program, which may hold both old tests and new ones. */
  namesPrograms?: true;
}

/** A TAP result's block of YAML, which is indented further than the result. */
const DIAGNOSTICS = String.raw`(?:\n\k<indent> .*){0,12}?`;
/** Node also fails each group that holds a failure, and a test that is still to do may fail freely. */
const NOT_OK = String.raw`^(?<indent> *)not ok \d+ (?!.*# (?:TODO|SKIP|todo|skip))(?!.*${DIAGNOSTICS}'subtestsFailed')`;

export const FAILURE_FORMATS: FailureFormat[] = [
  {
    runner: 'pytest',
    pattern:
      /^(?:FAILED|ERROR|SUBFAIL\S*?(?:\[.*?\]|\(.*?\))?) (?<where>[^\s:]+\.\w+)(?:::(?<name>[^\s[]+(?:\[.*?\])?))?(?: - .*)?$/gm,
  },
  { runner: 'pytest', pattern: /^_+ ERROR collecting (?<where>\S+) _+$/gm },
  { runner: 'unittest', pattern: /^(?:FAIL|ERROR): (?<where>\S+) \(unittest\.loader\._FailedTest/gm },
  {
    runner: 'unittest',
    pattern: /^(?:FAIL|ERROR): (?=\w+ \((?:__main__\.|(?!unittest\.loader)(?<where>[\w.]+)\)))(?<name>.*)$/gm,
  },
  {
    runner: 'TAP',
    pattern: new RegExp(`${NOT_OK}- (?<name>.*)(?:${DIAGNOSTICS}\\n +location: '(?<where>.*?):\\d+:\\d+')?`, 'gm'),
  },
  // tape has a result for each assertion, with no dash, under a comment that names the test.
  {
    runner: 'tape',
    pattern: new RegExp(`${NOT_OK}(?!- ).*\\n +---${DIAGNOSTICS}\\n +at: .*?(?<where>[^ (]+):\\d+:\\d+`, 'gm'),
    under: /^# (?<name>.+)$/gm,
  },
  { runner: 'Bats', pattern: /^not ok \d+ (?<name>.+)\n(?:#.*\n){0,5}?#.*in test file (?<where>[^,]+),/gm },
  { runner: 'node:test', pattern: /^test at (?<where>.+):\d+:\d+\n✖ (?<name>.+?)(?: \([\d.]+ms\))?$/gm },
  {
    runner: 'Jest',
    pattern: /^ {2}● (?!Console$)(?:Test suite failed to run|(?<name>.+))$/gm,
    under: /^ ?FAIL +(?:.* )?(?<where>\S+\.\w+)(?: \(.*\))?$/gm,
  },
  { runner: 'Vitest', pattern: /^ FAIL {2}(?:\|.*?\| | \S+ {2})?(?<where>\S+\.\w+)(?: > (?<name>.+)| \[ .* \])$/gm },
  {
    runner: 'Mocha',
    pattern:
      /^ {2}\d+\) (?!(?:Failure|Error):$)(?:.*\n {7,}){0,12}?(?<name>\S.*):$(?:(?:\n(?! {2}\d+\) ).*){0,80}?\n +at Context\.\S+ \((?!.*node_modules)(?<where>.+?):\d+:\d+\))?/gm,
  },
  {
    runner: 'Mocha',
    pattern: /^ ?Exception during run: .*(?:\n.*){0,3}?(?:\n- |imported from |file:\/\/)(?<where>\/[^\s:]+)/gm,
  },
  { runner: 'AVA', pattern: /^ {2}✘ (?:\[fail\]: (?<name>.+)|(?<where>\S+) exited with a non-zero exit code.*)$/gm },
  { runner: 'tsc', pattern: /^(?<where>\S+\.[cm]?tsx?)(?:\(\d+,\d+\):|:\d+:\d+ -) error TS/gm },
  // A subtest's parent fails with it, and only the parent's name is sure to be in the source.
  { runner: 'go test', pattern: /^--- FAIL: (?<name>\S+)/gm },
  { runner: 'go test', pattern: /^(?:vet: )?(?<where>\S+\.go):\d+:\d+: /gm },
  {
    runner: 'cargo test',
    pattern: /^---- (?<name>.+?)(?:::case_\d+\w*| \(line \d+\))? stdout ----$/gm,
  },
  { runner: 'nextest', pattern: /^ +(?:FAIL|SIG[A-Z]+) \[.*?\] (?:\(.*?\) )?\S+ +(?<name>\S+)$/gm },
  // An error with no code is one of syntax, which no missing source can cause.
  { runner: 'rustc', pattern: /^error\[E\d+\].*\n +--> (?<where>\S+\.rs):/gm },
  {
    runner: 'Maven',
    pattern: /^(?:\[ERROR\] )?(?<where>[\w.$]+)\.(?<name>\w+)\S*(?: --| ) Time elapsed: .*<<< (?:FAILURE|ERROR)!/gm,
  },
  {
    runner: 'Maven',
    pattern: /^(?:\[ERROR\] )?(?<name>\w+)(?:\[.*\])?\((?<where>[\w.$]+)\) +Time elapsed: .*<<< (?:FAILURE|ERROR)!/gm,
  },
  { runner: 'Gradle', pattern: /^(?<where>[\w.$]+) > (?<name>.+) FAILED$/gm },
  {
    runner: 'javac',
    pattern: /^(?:\[ERROR\] |e: (?:file:\/\/)?| *)(?<where>\S+\.(?:java|kt)):(?:\[\d|\d+: error|\d+:\d+ )/gm,
  },
  {
    runner: 'CTest',
    pattern: /^[ \t]+\d+ - (?<name>.+?) \((?:Failed|SEGFAULT|ILLEGAL|Subprocess aborted|Child aborted)\)/gm,
    namesPrograms: true,
  },
  { runner: 'GoogleTest', pattern: /^\[ {2}FAILED {2}\] (?:\w+\/)?(?<name>\w+\.\w+)/gm },
  { runner: 'cc', pattern: /^(?<where>\S+\.(?:c|cc|cpp|cxx)):(?:\d+:\d+: (?:fatal )?error|\S+ undefined reference)/gm },
  { runner: 'RSpec', pattern: /^rspec '?(?<where>\S+?\.rb)\S* # (?<name>.+)$/gm },
  { runner: 'RSpec', pattern: /^An error occurred while loading (?<where>\S+\.rb)\./gm },
  {
    runner: 'minitest',
    pattern: /^(?: +\d+\) )?(?:Failure|Error):\n[^#\n]+#(?<name>.+?)(?: \[(?<where>.+):\d+\])?:$/gm,
  },
  { runner: 'test-unit', pattern: /^(?:Failure|Error): (?<name>test.*?)\([\w:]+\)/gm },
];

/** Each matches a complaint that a module is missing, and its first group names the module. */
export const MISSING_MODULES = [
  /Error: No module named '([\w.]+)'/g,
  /Cannot find (?:module|package) '([^']+)'/g,
  /Failed to (?:resolve import "|load url )([^"\s]+)/g,
  /cannot load such file -- (\S+)/g,
  /no required module provides package ([^\s;]+)/g,
  /fatal error: '?([^\s:']+)'?(?:: No such file| file not found)/g,
];
