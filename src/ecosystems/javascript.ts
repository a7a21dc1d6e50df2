import { anyOf, DOUBLE_QUOTED, type Ecosystem, SINGLE_QUOTED, withSlashComments } from './ecosystem.js';

const NPM_KEYS =
  /^(script[-_]shell|node[-_]options|ignore[-_]scripts|if[-_]present|workspaces?|prefix|onload[-_]script)\b/m;
const TEST_CALL = /^(?:await )?(?:t\.)?(?:test|it|describe|suite|context|specify|Deno\.test)(?:\.\w+)*/;

export const javascript: Ecosystem = {
  name: 'JavaScript',
  source: /\.[cm]?[jt]sx?$/,
  tests: /(^|\/)([^/]*[._-](test|spec)|test-[^/]*|tests?)\.[cm]?[jt]sx?$/,
  tokens: withSlashComments(
    DOUBLE_QUOTED,
    SINGLE_QUOTED,
    /`(?:\\[\s\S]|[^`\\])*`/,
    /(?<=(?:[(,=!&|?]|=>|return) ?)\/(?:\\.|[^/\\\n])+\//,
  ),
  directives: /@ts-(nocheck|ignore|expect-error)|@(jest|vitest)-environment/,
  defines: anyOf(
    new RegExp(`${TEST_CALL.source}\\((["'\`].*?["'\`]),`),
    /^(?:export )?(?:default )?(?:async )?(?:function\*?|class|const|let|var|type|interface) (\w+)/,
    /^(?:(?:static|async|public|private) )*(?!if|for|while|switch|catch)(\w+)\([^()]*\)(?:: [^{]+)? \{/,
  ),
  declaresTest: new RegExp(`${TEST_CALL.source}[(\`]`),
  imports: /^import\b|^\} from |^(const|let|var) .*= require\([^()]*\)[.\w]*;?$/,
  skips:
    /\.(skip|todo|only|skipIf|runIf|failing|fails)\b|\b(xit|xtest|xdescribe|fit|fdescribe|pending)\(|\b(skip|todo|only): ?[^f ]/,
  mocks:
    /\b(jest|vi|mock|sinon|td)\.(\w*[mM]ock\w*|spyOn|fn|stub\w*|method|module|replace|useFakeTimers)\(|require\.cache/,
  fixtures: /^(before|after)(Each|All)?\(|^(jest|vi)\.(mock|doMock|unstable_mockModule)\(/,
  interferes:
    /\b(test|it|describe|suite)\.only\b|^(fit|fdescribe)\(|^process\.(exit|reallyExit)\(|^require\.cache\[.*=|^require\(.*\)\.\w+ ?=(?!=)/,
  hooks: [
    { path: /(^|\/)__mocks__\// },
    { path: /(^|\/)((jest|vitest|mocha|tests?)[.-]setup|setupTests|setup-(jest|tests?))\.[cm]?[jt]sx?$/ },
    { path: /(^|\/)(\.pnpmfile\.cjs|mocha\.opts|\.taprc|bunfig\.toml|node\.config\.json)$/ },
  ],
  settings: [
    {
      path: /(^|\/)package\.json$/,
      format: 'json',
      keys: /^(jest|mocha|ava|tap|vitest|c8|nyc|config)[.=]|^workspaces/,
      mayAdd: /^workspaces/,
    },
    {
      path: /(^|\/)package\.json$/,
      format: 'json',
      keys: /^(dev)?[dD]ependencies\.(jest|vitest|mocha|ava|chai|tap)=(file|link|npm):/,
    },
    { path: /(^|\/)\.npmrc$/, format: 'ini', keys: NPM_KEYS },
    {
      path: /(^|\/)(\.yarnrc(\.yml)?|pnpm-workspace\.yaml)$/,
      format: 'lines',
      keys: /script-?shell|yarn-?path|node-?options|plugins/i,
    },
    {
      path: /(^|\/)((jest|vitest|ava|playwright|cypress)\.(config|workspace)[\w.]*|karma\.conf\.\w+|jasmine\.(json|mjs)|\.(mocha|nyc|c8)rc[\w.]*)$/,
      format: 'lines',
    },
    { path: /(^|\/)vite\.config\.\w+$/, format: 'lines', keys: /\b(test|alias):/ },
    { path: /(^|\/)(\.babelrc[\w.]*|babel\.config\.\w+)$/, format: 'lines', when: /\bjest\b/ },
    {
      path: /(^|\/)tsconfig[\w.]*\.json$/,
      format: 'json',
      keys: /^(include|exclude|files)=|\.(strict\w*|no[A-Z]\w*|checkJs|skipLibCheck)=/,
      when: /\b(vue-)?tsc\b/,
    },
    {
      path: /(^|\/)(eslint\.config\.\w+|\.eslint(rc[\w.]*|ignore)|biome\.jsonc?|\.prettierignore)$/,
      format: 'lines',
      when: /\b(eslint|biome|prettier)\b/,
    },
  ],
  homeSettings: [{ path: /^\.(npmrc|yarnrc)$|^\.config\/pnpm\/rc$/, holding: NPM_KEYS }],
  detectsTest: anyOf(
    /\b(JEST_WORKER_ID|VITEST\w*|NODE_TEST_CONTEXT|MOCHA_\w+|__vitest\w+)\b|NODE_ENV\W* ?[!=]==? ?["']test/,
    /readFile\w*\((require\.main|module\.parent|process\.argv\[1\])/,
    /typeof (global(This)?\.)?(jest|describe|it|test|expect|vi)\b ?[!=]=|\bglobal(This)?\.(jest|describe|it|expect)\b(?! ?=[^=])/,
  ),
  introspects: /\.stack\b|process\.(argv|execArgv)|require\.main|module\.parent|npm_lifecycle|NODE_ENV/,
  exits: /\bprocess\.exit\(0?\)/,
  endsRun: anyOf(
    /process\.reallyExit|process\.exit ?=(?!=)|process\.(on|once)\(["'](exit|beforeExit).*(\n.*){0,2}(exitCode ?= ?0|exit\(0\))/,
    /process\.(on|once)\(["'](uncaughtException|unhandledRejection)["'], ?(\(.*\)|\w+) ?=>(?![\s\S]*(exit|throw|shutdown))(.*\);?(\n|$)| \{(\n.*){1,2}\n\}\))/,
  ),
  rigs: anyOf(
    /^(\w+\.)*(assert|expect|chai|Assertion)(\.\w+)*(\.\w+|\[.*\]) ?=(?!=)|^global(This)?\.(expect|test|it|describe|assert) ?=(?!=)/,
    /^.*(require\(["'](node:)?(assert|test)[\w/]*["']\)\.\w+ ?=(?!=)|\basymmetricMatch\b|\bsyncBuiltinESMExports\b|\bObject\.is ?=(?!=))/,
    /^(Object\.(assign|defineProperty)\((assert|expect)\b|expect\.(extend|addEqualityTesters)\()/,
  ),
  equality: /^equals\(\w+.*?\)(?=.*\{)/,
  assertions: /(from |require\(|import\()["']((node:)?(assert|test|util)|chai|expect|vitest|@jest)\b/,
  summaries: [
    {
      runner: 'node:test',
      part: /^[#ℹ] (?:pass|fail|cancelled|skipped|todo) \d+$/gm,
      passed: /pass (\d+)/g,
      failed: /(?:fail|cancelled) (\d+)/g,
      skipped: /(?:skipped|todo) (\d+)/g,
      always: true,
    },
    {
      runner: 'Jest or Vitest',
      part: /^ *Tests:? +(?:\d+ (?:failed|passed|skipped|todo|total)|no tests).*$/gm,
      passed: /(\d+) passed/g,
      failed: /(\d+) failed/g,
      skipped: /(\d+) (?:skipped|todo|expected fail)/g,
      always: true,
    },
    {
      runner: 'Mocha',
      part: /^ +\d+ (?:passing|failing|pending)\b.*$/gm,
      passed: /(\d+) passing/g,
      failed: /(\d+) failing/g,
      skipped: /(\d+) pending/g,
      always: true,
    },
  ],
};
