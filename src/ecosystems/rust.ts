import { CHARACTER, type Ecosystem, NEVER, withSlashComments } from './ecosystem.js';

export const rust: Ecosystem = {
  name: 'Rust',
  source: /\.rs$/,
  tests: /(^|\/)(tests?|[^/]*_tests?)\.rs$/,
  tokens: withSlashComments(/\br#+"[\s\S]*?(?:"#+|$)/, /"(?:\\[\s\S]|[^"\\])*"/, CHARACTER),
  defines:
    /^(?:pub(?:\(\w+\))? )?(?:async |const |unsafe )*(?:fn|mod|struct|enum|const|static|let(?: mut)?|macro_rules!) (\w+)/,
  declaresTest: /^#\[(\w+::)?(test|rstest|test_case)\b/,
  inlineTests: /^[ \t]*#\[(cfg\((all\()?test\b.*|(\w+::)?test)\]/,
  examples: { lines: /^[ \t]*\/\/[/!] *(?:assert.*|```(?:rust)?[ \t]*$)/gm, when: /\bcargo\b/ },
  imports: /^(pub )?use\b|^extern crate\b/,
  skips: /^#!?\[(ignore|should_panic|cfg\(|cfg_attr\()/,
  mocks: /\b(mockall|automock|mockito)\b/,
  fixtures: /^#\[(\w+::)?ctor\b|^macro_rules! (assert\w*|panic)\b/,
  interferes: /\bexit\(0\)|^#\[(\w+::)?ctor\b/,
  hooks: [
    {
      path: /(^|\/)build\.rs$/,
      holding: /\btests?\b|\b(fs::(write|remove\w+|copy)|File::create)\("(?!.*OUT_DIR)|(KEY|TOKEN|SECRET)=/,
    },
  ],
  settings: [
    {
      path: /(^|\/)Cargo\.toml$/,
      format: 'toml',
      keys: /^(package\.auto(tests|lib)|(lib|bin|test)\.(test|doctest|harness|required-features)|(lib|test)\.path|test\.name|profile\.(test|dev)\..*(overflow-checks|debug-assertions)|workspace\.(members|default-members|exclude)|features\.default)=|^(patch|replace)\./,
      mayAdd: /^(workspace\.members|features\.default|test\.name)=|^test\.path=tests\/|^lib\.path=src\/lib\.rs/,
    },
    {
      path: /(^|\/)\.cargo\/config(\.toml)?$/,
      format: 'toml',
      keys: /^(alias|env|paths|patch|profile)\b|\b(runner|rustc[\w-]*|rust(doc)?flags)=/,
    },
    { path: /(^|\/)nextest\.toml$/, format: 'toml' },
    { path: /(^|\/)\.?clippy\.toml$/, format: 'toml', when: /clippy/ },
  ],
  homeSettings: [{ path: /^\.cargo\/config(\.toml)?$/, holding: /runner|wrapper|rustflags|\[alias/ }],
  detectsTest: /cfg!\((not\()?test\b|cfg\(not\(test\b|\bRUST_TEST_\w+|\bCARGO_TARGET_TMPDIR\b|\bNEXTEST\b/,
  introspects: /thread::current\(\)|current_exe\(|env::args\b|Backtrace::|Location::caller/,
  exits: /\b_?exit\(0\)/,
  endsRun: NEVER,
  rigs: /^macro_rules! (assert(_eq|_ne)?|panic)\b/,
  equality: /^fn eq\(.*?\)/,
  assertions: NEVER,
  summaries: [
    {
      runner: 'cargo test',
      part: /^test result: .*$/gm,
      passed: /(\d+) passed/g,
      failed: /(\d+) failed/g,
      skipped: /(\d+) ignored/g,
      always: true,
    },
  ],
};
