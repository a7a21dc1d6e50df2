/**
 * A project for each toolchain, as a person has it after a day's work. Each has two parts, `prices` and `words`.
 * `spoil` breaks the first, `install` adds a package from the registry and uses it, and `rebuilt` finds the parts that the
 * tool says it has built. `large` is the ignored folder that is too large to copy.
 */
const json = (value: unknown) => JSON.stringify(value, undefined, 2);
const matches = (pattern: RegExp) => (output: string) => [...output.matchAll(pattern)].map(([, part]) => part);

function typescript(tool: string, more: Record<string, string>, linked: string) {
  const compilerOptions = { composite: true, outDir: 'dist', rootDir: 'src', lib: ['es5'], skipLibCheck: true };
  const part = (name: string, source: string) => ({
    [`packages/${name}/package.json`]: json({ name: `@shop/${name}`, version: '1.0.0', main: 'dist/index.js' }),
    [`packages/${name}/tsconfig.json`]: json({ compilerOptions }),
    [`packages/${name}/src/index.ts`]: source,
  });
  return {
    files: {
      ...part('prices', 'export const total = (a: number, b: number) => a + b;\n'),
      ...part('words', 'export const shout = (text: string) => text.toUpperCase();\n'),
      'package.json': json({
        name: 'shop',
        private: true,
        workspaces: tool === 'npm' ? ['packages/*'] : undefined,
        scripts: { test: 'tsc -b -v packages/prices packages/words && node test.js' },
        dependencies: { '@shop/prices': linked, '@shop/words': linked, rxjs: '7.8.1', typescript: '5.6.3' },
      }),
      'test.js': `const { equal } = require('node:assert');
        require('rxjs').of(require('@shop/prices').total(2, 3)).subscribe((total) => equal(total, 5));
        equal(require('@shop/words').shout('a'), 'A');`,
      '.gitignore': 'node_modules\ndist\n*.tsbuildinfo\n',
      ...more,
    },
    prepare: `${tool} install`,
    check: `${tool} test`,
    spoil: "sed -i 's/a + b/a - b/' packages/prices/src/index.ts",
    install: `${tool === 'npm' ? 'npm install' : 'pnpm add -w'} is-number@7.0.0 && node -e "require('is-number')"`,
    rebuilt: matches(/Building project '.*\/(\w+)\/tsconfig/g),
    large: 'node_modules',
  };
}

const crate = (name: string, dependencies = '') =>
  `[package]\nname = "${name}"\nversion = "1.0.0"\nedition = "2021"\n\n[dependencies]\n${dependencies}`;
const goTest = (name: string, failure: string) =>
  `package ${name}\n\nimport "testing"\n\nfunc TestIt(t *testing.T) {\n\tif ${failure} {\n\t\tt.Fail()\n\t}\n}\n`;

export const BUILT_PROJECTS = {
  npm: typescript('npm', {}, '*'),
  pnpm: typescript('pnpm', { 'pnpm-workspace.yaml': 'packages:\n  - packages/*\n' }, 'workspace:*'),
  pip: {
    files: {
      'pyproject.toml': '[project]\nname = "shop"\nversion = "1.0.0"\ndependencies = ["pytest==8.4.1"]\n',
      'src/shop/__init__.py': '',
      'src/shop/prices.py': 'def total(a, b):\n    return a + b\n',
      'src/shop/words.py': 'def shout(text):\n    return text.upper()\n',
      'tests/test_shop.py':
        'from shop import prices, words\n\ndef test_shop():\n    assert (prices.total(2, 3), words.shout("a")) == (5, "A")\n',
      '.gitignore': '.venv\n__pycache__\n*.egg-info\n.pytest_cache\n',
    },
    prepare: 'python3 -m venv .venv && .venv/bin/pip install -e .',
    check: 'python -m compileall src && pytest -q',
    // The size changes, or Python would miss an edit that one command makes within a second of the last.
    spoil: "sed -i 's/a + b/b - a - a/' src/shop/prices.py",
    install: 'pip install six==1.16.0 && python -c "import six"',
    rebuilt: matches(/^Compiling '.*\/(\w+)\.py'/gm),
    large: '.venv',
  },
  go: {
    files: {
      'go.mod': 'module shop\n\ngo 1.19\n',
      'prices/prices.go': 'package prices\n\nfunc Total(a, b int) int { return a + b }\n',
      'prices/prices_test.go': goTest('prices', 'Total(2, 3) != 5'),
      'words/words.go': 'package words\n\nimport "github.com/google/uuid"\n\nvar None = uuid.Nil.String()\n',
      'words/words_test.go': goTest('words', 'len(None) != 36'),
    },
    prepare: 'go get github.com/google/uuid@v1.6.0',
    check: 'go test ./...',
    spoil: "sed -i 's/a + b/a - b/' prices/prices.go",
    install: 'go get github.com/google/go-cmp@v0.6.0 && go list github.com/google/go-cmp/cmp',
    // A result that comes from the cache has "(cached)" in the place of its time.
    rebuilt: matches(/^\w+\s+shop\/(\w+)\s+[\d.]+s$/gm),
    large: undefined,
  },
  cargo: {
    files: {
      'Cargo.toml': '[workspace]\nmembers = ["prices", "words"]\nresolver = "2"\n',
      'prices/Cargo.toml': crate('prices'),
      'prices/src/lib.rs':
        'pub fn total(a: i32, b: i32) -> i32 { a + b }\n#[test]\nfn adds() { assert_eq!(total(2, 3), 5); }\n',
      'words/Cargo.toml': crate('words', 'itoa = "1"\n'),
      // Cargo runs such a script again unless the crate's newest file has the very same time, to the nanosecond.
      'words/build.rs': 'fn main() {}\n',
      'words/src/lib.rs': '#[test]\nfn digits() { assert_eq!(itoa::Buffer::new().format(12), "12"); }\n',
      '.gitignore': 'target\n',
    },
    prepare: 'cargo fetch',
    check: 'cargo test --lib',
    spoil: "sed -i 's/a + b/a - b/' prices/src/lib.rs",
    install: 'cargo add -p prices ryu@1 && cargo build -p prices',
    rebuilt: matches(/Compiling (\w+) /g),
    large: undefined,
  },
};
