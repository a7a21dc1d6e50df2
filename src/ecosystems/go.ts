import { CHARACTER, DOUBLE_QUOTED, type Ecosystem, NEVER, withSlashComments } from './ecosystem.js';

const AROUND_TESTS = /^func (TestMain|init)\(/;

export const go: Ecosystem = {
  name: 'Go',
  source: /\.go$/,
  tests: /_test\.go$/,
  tokens: withSlashComments(DOUBLE_QUOTED, CHARACTER, /`[^`]*`/),
  directives: /^\/\/ ?(go:(build|embed)|\+build|(Unordered o|O)utput:)/,
  defines: /^func (?:\([^)]*\) )?(\w+)|^(?:var|const|type) (\w+)|^(\w+)(?:, \w+)* :=|^t\.Run\((".*?"),/,
  declaresTest: /^func (Test|Example|Fuzz|Benchmark)|^t\.Run\(/,
  examples: { lines: /^[ \t]*\/\/ (?:Unordered o|O)utput:.*(?:\n[ \t]*\/\/.*)*/gm, when: /./ },
  imports: /^import\b|^(\w+ )?"[\w./-]+"$/,
  skips: /\.Skip(f|Now)?\(|^\/\/ ?(go:build|\+build)|testing\.Short/,
  mocks: /\b(gomock|gomonkey|monkey|httpmock)\.|^[\w.]+ = func\(/,
  fixtures: AROUND_TESTS,
  interferes: /^func (TestMain|init)\(|\b(os|syscall)\.Exit\(0\)|^var _ = func|flag\.Set\("test\./,
  sharedScope: /./,
  hooks: [],
  settings: [
    { path: /(^|\/)go\.(mod|work)$/, format: 'lines', keys: /=>|^ignore\b/ },
    { path: /(^|\/)go\.work$/, format: 'lines', keys: /^use\b/, mayAdd: /./ },
    // A new `go.mod` makes its folder a separate module, which `./...` then leaves out.
    { path: /\/go\.mod$/, format: 'lines', keys: /^module\b/, when: /\.\/\.\.\./ },
    { path: /(^|\/)\.golangci\.\w+$/, format: 'lines', when: /golangci/ },
  ],
  homeSettings: [{ path: /(^|\/)go\/env$/, holding: /^GOFLAGS=/m }],
  detectsTest: /\btesting\.Testing\(|\bLookup\("test\.|"-test\.|^(import )?(\w+ )?"testing"$/,
  introspects: /\bos\.(Args|Executable)\b|\bruntime\.(Callers?|Stack)\(|\bdebug\.Stack\(/,
  exits: /\b(os|syscall)\.Exit\(0\)/,
  endsRun: /flag\.Set\("test\./,
  rigs: NEVER,
  equality: /^func \(.*?\) Equals?\(.*?\) bool/,
  assertions: NEVER,
  summaries: [
    {
      // Without `-v`, `go test` names only the tests that fail.
      runner: 'go test',
      part: /^ *--- (?:PASS|FAIL|SKIP): .*$/gm,
      passed: /--- PASS/g,
      failed: /--- FAIL/g,
      skipped: /--- SKIP/g,
    },
  ],
};
