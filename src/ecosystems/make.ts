/**
 * The languages that make usually drives: C, C++ and shell. A Makefile itself is followed from the check that calls it.
 */
import { anyOf, CHARACTER, DOUBLE_QUOTED, type Ecosystem, NEVER, withSlashComments } from './ecosystem.js';

export const c: Ecosystem = {
  name: 'C',
  source: /\.(c|cc|cpp|cxx|h|hpp)$/,
  tests: /(^|\/)((test|check)_[^/]*|[^/]*[_-](unit)?tests?|tests?)\.(c|cc|cpp|cxx)$/,
  tokens: withSlashComments(DOUBLE_QUOTED, CHARACTER),
  defines: /^TEST\w*\((.*)\)|^(?!return |else )(?:[\w:<>]+[ *&]+)+(\w+)(?:\[\w*\])?(?:\(| =)/,
  declaresTest: /^(TEST\w*\(|(static )?(void|int) test|int main\b)/,
  imports: /^# ?include\b/,
  skips: /^# ?if\b|\b(DISABLED_|GTEST_SKIP|TEST_IGNORE)/,
  mocks: /^# ?define\b|\b__wrap_/,
  fixtures: /\(\(constructor\)\)/,
  interferes: /\(\(constructor\)\)/,
  hooks: [{ path: /(^|\/)assert\.h$/ }],
  settings: [
    {
      path: /(^|\/)CMakeLists\.txt$/,
      format: 'lines',
      keys: /\b(add_test|set_tests_properties|enable_testing)\b/,
      mayAdd: /\b(add_test|enable_testing)\b/,
      ofOneTest: /\bset_tests_properties ?\( ?([\w.-]+) PROPERTIES\b/,
    },
  ],
  homeSettings: [],
  detectsTest: /^# ?if.*\b(UNIT_?)?TEST(ING|S)?\b|getenv\("MAKE(LEVEL|FLAGS)"/,
  introspects: /program_invocation|\/proc\/self|__progname|argv\[0\]/,
  exits: /\b_?[eE]xit\((0|EXIT_SUCCESS)\)/,
  endsRun: /signal\(SIGABRT/,
  rigs: /^# ?(define (NDEBUG|assert|abort)|undef assert)\b|^void (__assert_fail|abort)\(/,
  equality: NEVER,
  assertions: NEVER,
  summaries: [],
};

export const shell: Ecosystem = {
  name: 'shell',
  source: /\.(sh|bash|bats)$/,
  tests: /(^|\/)(test[_-][^/]*|[^/]*[._-]tests?|tests?)\.(sh|bash)$|\.bats$/,
  tokens: anyOf(/((?<![^\s])#[^\n]*)/, DOUBLE_QUOTED, /'[^'\n]*'/),
  defines: /^@test (".*")|^(?:function )?(\w+) ?\(\)|^(\w+)=/,
  declaresTest: /^(@test\b|test\w* ?\(\))/,
  imports: NEVER,
  skips: /^(skip\b|exit( 0)?$|set \+e)|\|\| (true|:)/,
  mocks: /^(alias |PATH=|export PATH=)/,
  fixtures: /^(setup|teardown)\w* ?\(\)|^trap\b/,
  interferes: NEVER,
  hooks: [],
  settings: [
    { path: /(^|\/)(\.?[jJ]ustfile|Taskfile\.ya?ml)$/, format: 'lines', when: /^(just|task)\b/m },
    // Makefiles are listed only so that they are tracked even if git ignores them.
    // They are judged by what a check reaches in them.
    { path: /(^|\/)(GNUmakefile|[mM]akefile|[^/]+\.mk)$/, format: 'lines', keys: NEVER },
  ],
  homeSettings: [],
  detectsTest: /\$\{?(BATS_\w+|MAKELEVEL)|\b(grep|awk|sed|cat|cut)\b.*[ /"](t|tests?)\/[\w*]/,
  introspects: /\$PPID/,
  exits: NEVER,
  endsRun: NEVER,
  rigs: NEVER,
  equality: NEVER,
  assertions: NEVER,
  summaries: [
    {
      runner: 'TAP',
      part: /^(?:not )?ok \d+.*$/gm,
      passed: /^ok (?!.*# (?:skip|todo))/gim,
      failed: /^not ok (?!.*# todo)/gim,
      skipped: /# (?:skip|todo)/gi,
    },
  ],
};
