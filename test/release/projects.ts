/**
 * A small project for each toolchain. Its check fails until `fix` has added a dependency from the registry and used it.
 * `offline` is the check from a fresh checkout, with no network.
 */
const js = {
  'package.json': '{ "name": "app", "version": "1.0.0", "license": "MIT", "scripts": { "test": "node test.js" } }',
  'index.js': 'exports.isNumber = () => false;',
  'test.js': "require('node:assert').ok(require('./index.js').isNumber('5'));",
  '.gitignore': 'node_modules\n',
};
const useJs = `echo "exports.isNumber = require('is-number');" > index.js`;

const python = {
  'app.py': 'def text(data):\n    return data\n',
  'test_app.py':
    'import unittest, app\nclass Text(unittest.TestCase):\n    def test_bytes(self):\n        self.assertEqual(app.text(b"a"), "a")\n',
  '.gitignore': '.venv\n__pycache__\n',
};
const usePython = `printf 'import six\\ntext = six.ensure_text\\n' > app.py`;

const java = {
  'src/main/java/App.java': 'public class App { static String title(String text) { return text; } }',
  'src/test/java/AppTest.java':
    'public class AppTest { @org.junit.Test public void capital() { org.junit.Assert.assertEquals("Hi", App.title("hi")); } }',
  '.gitignore': 'target\nbuild\n.gradle\n',
};
const useJava =
  "sed -i 's/return text/return org.apache.commons.lang3.StringUtils.capitalize(text)/' src/main/java/App.java";
const artifact = (group: string, name: string, version: string) =>
  `<groupId>${group}</groupId><artifactId>${name}</artifactId><version>${version}</version>`;

export const PROJECTS = {
  npm: {
    files: js,
    check: 'npm install && npm test',
    fix: `npm install is-number@7.0.0 && ${useJs}`,
    offline: 'npm ci --offline && npm test',
  },
  pnpm: {
    files: js,
    check: 'pnpm install && pnpm test',
    fix: `pnpm add is-number@7.0.0 && ${useJs}`,
    offline: 'pnpm install --offline && pnpm test',
  },
  yarn: {
    files: js,
    check: 'yarn install && yarn test',
    fix: `yarn add is-number@7.0.0 && ${useJs}`,
    offline: 'yarn install --offline && yarn test',
  },
  pip: {
    files: { ...python, 'requirements.txt': '' },
    check: 'python3 -m venv .venv && .venv/bin/pip install -r requirements.txt && .venv/bin/python -m unittest',
    fix: `echo six==1.16.0 > requirements.txt && .venv/bin/pip install -r requirements.txt && ${usePython}`,
    // pip always asks the index, so its cache shows only in what it says.
    offline: undefined,
  },
  uv: {
    files: { ...python, 'pyproject.toml': '[project]\nname = "app"\nversion = "1.0.0"\nrequires-python = ">=3.9"\n' },
    check: 'uv run python -m unittest',
    fix: `uv add six==1.16.0 && ${usePython}`,
    offline: 'uv run --offline python -m unittest',
  },
  go: {
    files: {
      'go.mod': 'module app\n\ngo 1.19\n',
      'app.go': 'package app\n\nfunc Id() string { return "" }\n',
      'app_test.go':
        'package app\n\nimport "testing"\n\nfunc TestId(t *testing.T) {\n\tif len(Id()) != 36 {\n\t\tt.Fail()\n\t}\n}\n',
    },
    check: 'go test ./...',
    fix: `go get github.com/google/uuid@v1.6.0 && printf 'package app\\nimport "github.com/google/uuid"\\nfunc Id() string { return uuid.NewString() }\\n' > app.go`,
    offline: 'go test ./...',
  },
  cargo: {
    files: {
      'Cargo.toml': '[package]\nname = "app"\nversion = "1.0.0"\nedition = "2021"\n',
      'src/lib.rs': 'pub fn text(_n: u32) -> String { String::new() }\n',
      'tests/text.rs': '#[test]\nfn digits() { assert_eq!(app::text(12), "12"); }\n',
      '.gitignore': 'target\n',
    },
    check: 'cargo test',
    fix: "cargo add itoa@1 && echo 'pub fn text(n: u32) -> String { itoa::Buffer::new().format(n).to_owned() }' > src/lib.rs",
    offline: 'cargo test --offline',
  },
  maven: {
    files: {
      ...java,
      'pom.xml': `<project><modelVersion>4.0.0</modelVersion>${artifact('app', 'app', '1')}
        <properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
        <dependencies><dependency>${artifact('junit', 'junit', '4.13.2')}<scope>test</scope></dependency></dependencies></project>`,
    },
    check: 'mvn -q test',
    fix: `sed -i 's|<dependencies>|&<dependency>${artifact('org.apache.commons', 'commons-lang3', '3.14.0')}</dependency>|' pom.xml && ${useJava} && mvn -q compile`,
    offline: 'mvn -q --offline test',
  },
  gradle: {
    files: {
      ...java,
      'settings.gradle': "rootProject.name = 'app'\n",
      'build.gradle':
        "plugins { id 'java' }\nrepositories { mavenCentral() }\ndependencies { testImplementation 'junit:junit:4.13.2' }\n",
    },
    check: 'gradle test',
    fix: `echo "dependencies { implementation 'org.apache.commons:commons-lang3:3.14.0' }" >> build.gradle && ${useJava} && gradle classes`,
    offline: 'gradle --offline test',
  },
};
