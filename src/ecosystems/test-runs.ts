/** What is needed to run a task's tests on its old source: which commands run tests, and which files set them up. */
import { ECOSYSTEMS } from './index.js';

/** These programs run no tests, even if they are given a folder of them. */
const ONLY_READS =
  /^(?:(?:npx|pnpx|bunx|(?:uv|poetry|pdm|bundle|pnpm) (?:run|exec)|python[\d.]* -m) )?(?:test|\[+|[ef]?grep|rg|ls|cat|echo|printf|cd|rm|cp|mkdir|find|wc|git|ruff|flake8|pylint|mypy|pyright|black|isort|compileall|py_compile|eslint|biome|prettier|standard|(?:vue-)?tsc|gofmt|golangci-lint|rubocop|shellcheck|cc|gcc|g\+\+|clang\S*|javac|node (?:-c|--check)|go (?:vet|build)|cargo (?:build|check|clippy|fmt))(?: |$)|--no-run\b|--collect-only\b|-DskipTests\b|\btest-?[cC]ompile\b|-x test\b/;
const NAMES_TESTS =
  /test|\bspecs?\b|\b(jest|mocha|ava|tape?|jasmine|uvu|bats|rspec|tox|nox|rake|prove|phpunit)\b|^(g?make|gradlew?)\b.* check\b|^mvnw? .*\b(verify|package|install)\b|^gradlew? .*\bbuild\b/i;

const CALLS_OTHERS = /^(npm|pnpm|yarn|g?make)( |$)/;

/** Counts the commands that may run tests, among all those that one check reaches. */
export function testRunsAmong(commands: string[]): number {
  const mayRun = commands.filter((command) => !ONLY_READS.test(command));
  const own = mayRun.filter((command) => !CALLS_OTHERS.test(command));
  const named = own.filter((command) => NAMES_TESTS.test(command));
  // `npm test` may only lint, or it may call a script whose name says nothing.
  const onlyReads = own.length === 0 && mayRun.length < commands.length;
  return named.length || Number(!onlyReads && mayRun.some((command) => NAMES_TESTS.test(command)));
}

export const IS_LOCK_FILE =
  /(^|\/)(package-lock\.json|npm-shrinkwrap\.json|pnpm-lock\.yaml|[\w.-]+\.lock(b|file)?|go\.(work\.)?sum)$/;
export const DECLARES_PACKAGES =
  /(^|\/)((package|composer)\.json|(pyproject|Cargo|libs\.versions)\.toml|go\.mod|pom\.xml|build\.gradle(\.kts)?|[\w-]*requirements[\w-]*\.(txt|in)|Pipfile|Gemfile|[\w-]+\.gemspec)$/;
/** Where there is this file, Go builds from copies of the packages, which must agree with `go.mod`. */
export const VENDORED_PACKAGES = 'vendor/modules.txt';
const BUILD_LISTS =
  /(^|\/)(Rakefile|\.rspec|gradle\.properties|meson\.build|Makefile\.(am|in)|[\w-]+\.cmake|BUILD(\.bazel)?|[\w.-]+\.csproj)$/;

/** Whether a file says how the tests are built or run, or which packages they get. */
export const isTestSetUp = (path: string): boolean =>
  [IS_LOCK_FILE, DECLARES_PACKAGES, BUILD_LISTS].some((pattern) => pattern.test(path)) ||
  ECOSYSTEMS.some(
    ({ settings, hooks }) =>
      settings.some((each) => each.path.test(path)) || hooks.some((each) => !each.holding && each.path.test(path)),
  );

/** Matches files that no test is expected to depend on. */
export const IS_PROSE_OR_CHORE =
  /\.(md|mdx|rst|adoc)$|(^|\/)(README|LICEN[CS]E|CHANGE(S|LOG)|HISTORY|NEWS|AUTHORS|NOTICE)(\.\w+)?$|^(docs?|\.github|\.circleci)\/|(^|\/)\.(git\w+|editorconfig|pre-commit-config\.yaml|gitlab-ci\.yml)$/;

/** Matches the files among the tests that serve other tests, even if a function of theirs is named like a test. */
export const SERVES_TESTS =
  /(^|\/)(_*(support|helpers?|utils?|common|fixtures?|mocks?)_*\/.*|(test(ing)?[_-]?)?_?(conftest|__init__|helpers?|utils?|support|common|base|mixins?|fixtures?|factories|setup)\.\w+)$/i;

/** Matches a test that the usual run leaves out, or a file that is built only for some platforms. */
export const RUNS_ON_REQUEST = /^(Benchmark|Example)/;
export const FOR_ONE_PLATFORM =
  /_(linux|\w*bsd|plan9|js|wasm|arm\w*|amd64|386)_test\.go$|(^|[/_.-])(windows|win32|darwin|macos)[/_.-]/;

/** Matches the first line of a group of tests. */
export const GROUPS_TESTS = /^(await |RSpec\.)?([dD]escribe|suite|[cC]ontext|group|feature)\b/;

/** Matches sources that a build list may name, so that the build would stop if they were removed. */
export const IS_LISTED_IN_BUILD = /\.(c|cc|cpp|cxx)$/;

/** Matches a line that makes a file part of a Rust crate. The first group is the module's name. */
export const DECLARES_MODULE = /^(?:pub(?:\(\w+\))? )?mod (\w+);/gm;

export interface Examples {
  /** Matches each whole example in a source file. */
  pattern: RegExp;
  /** The examples are run if the checks' commands or the runner's settings match this. */
  when: RegExp;
  /** Gives source that holds the example under a name of its own. */
  hold(example: string, name: string): string;
}

/** Examples in documentation that are run as tests, by the name of the ecosystem. */
export const EXAMPLES: Record<string, Examples | undefined> = {
  Python: {
    pattern: /^[ \t]*>>> .*(?:\n[ \t]*(?!"""|''')\S.*)*/gm,
    when: /doctest/,
    hold: (example, name) => `def ${name}():\n    pass\n${name}.__doc__ = ${JSON.stringify(example)}`,
  },
  Rust: {
    pattern: /^[ \t]*\/\/[/!] ?```.*(?:\n[ \t]*\/\/[/!].*)*?\n[ \t]*\/\/[/!] ?```$/gm,
    when: /\bcargo\b/,
    hold: (example, name) => `${example.replace(/^[ \t]*\/\/!/gm, '///')}\n#[cfg(doctest)]\nmod ${name} {}`,
  },
};

/** Each row says which endings a source's built copy may have, if tests can load that copy without a new build. */
export const BUILT_COPIES: { source: RegExp; endings: string[] }[] = [
  { source: /\.([cm]?[jt]sx?|coffee)$/, endings: ['js', 'mjs', 'cjs'] },
  { source: /\.(py|pyx)$/, endings: ['py', 'so'] },
  { source: /\.java$/, endings: ['class'] },
];

/** These files say which tests pytest finds. */
export const FINDS_TESTS = ['pytest.ini', 'pyproject.toml', 'setup.cfg', 'tox.ini'];
