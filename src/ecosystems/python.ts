import { anyOf, DOUBLE_QUOTED, type Ecosystem, SINGLE_QUOTED } from './ecosystem.js';

const RUNNER_SECTIONS = /^(tool[.:])?(pytest|coverage|tox|testenv|nosetests)\b|pytest11/;
const MARKERS = /\.markers=/;

export const python: Ecosystem = {
  name: 'Python',
  source: /\.py$/,
  tests: /(^|\/)(test_[^/]*|[^/]*_tests?|tests?|conftest)\.py$/,
  tokens: anyOf(/(#[^\n]*)/, /"""[\s\S]*?(?:"""|$)|'''[\s\S]*?(?:'''|$)/, DOUBLE_QUOTED, SINGLE_QUOTED),
  defines: /^(?:async )?(?:def|class) (\w+)|^(\w+)(?:: [^=]+)? ?=(?!=)/,
  declaresTest: /^(async )?def test/,
  examples: { lines: /^[ \t]*>>> .*(?:\n[ \t]*(?!>>>|"""|''')\S.*)*/gm, when: /doctest/ },
  imports: /^(from \S+ )?import\b/,
  skips: /\b(skip(if|If|Unless|Test)?|SkipTest|xfail|expectedFailure|importorskip|__test__|collect_ignore\w*)\b/,
  mocks: /\b(mock|mocker|patch|monkeypatch|MagicMock|Mock|setattr)\b|sys\.modules|^[\w.]+\.\w+ ?= ?lambda/,
  fixtures: anyOf(
    /autouse ?= ?True|^pytest(mark|_plugins)\b|^(collect_ignore|__test__)/,
    /^def (pytest_\w+|load_tests|(set[uU]p|tear[dD]own)\w*|run|__call__|assert[A-Z]\w*|fail)\(/,
  ),
  interferes: anyOf(
    /^(?!self\.|cls\.)[\w.]+\.\w+ ?= ?lambda|^sys\.modules\[.*\] ?=|^setattr\(|^builtins\.\w+ ?=/,
    /^(\w+\.)?patch(\.object)?\(.*\)\.start\(\)|\b(pytest\.exit|os\._exit)\(/,
  ),
  sharedScope: /conftest\.py$/,
  hooks: [
    { path: /(^|\/)(site|user)customize(\.py|\/__init__\.py)$/ },
    { path: /-info\/entry_points\.txt$/, holding: /pytest11/ },
  ],
  shadows: {
    path: /^(?:src\/|.*\/(?=(?:pytest|unittest)\.py$))?(\w+)(?:\.py|\/__(?:init|main)__\.py)$/,
    modules:
      `pytest _pytest pluggy unittest doctest nose nose2 tox coverage mypy ruff flake8 pylint hypothesis json re math
      time datetime random os subprocess decimal csv socket urllib hashlib sqlite3 requests httpx numpy pandas yaml boto3`.split(
        /\s+/,
      ),
    declaredIn: /^(requirements[^/]*\.txt|pyproject\.toml)$/,
  },
  settings: [
    { path: /(^|\/)(\.?pytest\.ini|\.coveragerc)$/, format: 'ini', mayAdd: MARKERS },
    { path: /(^|\/)\.?pytest\.toml$/, format: 'toml', mayAdd: MARKERS },
    { path: /(^|\/)pyproject\.toml$/, format: 'toml', keys: /^tool\.(pytest|coverage)\b|pytest11/, mayAdd: MARKERS },
    { path: /(^|\/)setup\.cfg$/, format: 'ini', keys: RUNNER_SECTIONS, mayAdd: MARKERS },
    { path: /(^|\/)tox\.ini$/, format: 'ini', keys: /^(pytest|coverage)\b/, mayAdd: MARKERS },
    { path: /(^|\/)tox\.ini$/, format: 'ini', mayAdd: /\.deps=/, when: /\btox\b/ },
    { path: /(^|\/)noxfile\.py$/, format: 'lines', when: /\bnox\b/ },
    {
      path: /(^|\/)pyproject\.toml$/,
      format: 'toml',
      keys: /^tool\.(mypy|pyright|ruff|pylint|tox)\b/,
      when: /\b(mypy|pyright|ruff|pylint|tox)\b/,
    },
    {
      path: /(^|\/)(\.?mypy\.ini|\.flake8|\.?pylintrc|\.?ruff\.toml|pyrightconfig\.json)$/,
      format: 'lines',
      when: /\b(mypy|pyright|ruff|pylint|flake8)\b/,
    },
  ],
  homeSettings: [{ path: /^(\.?pytest\.ini|conftest\.py)$/, holding: /./ }],
  detectsTest: anyOf(
    /PYTEST_(CURRENT_TEST|VERSION|XDIST)|_called_from_test|\.(code_context|f_locals)\b/,
    /["'](_?pytest|unittest|nose|doctest)[\w.]*["'] (not )?in |sys\.modules.*["'](_?pytest|unittest)/,
  ),
  introspects:
    /\b(inspect\.(stack|currentframe|getouterframes)|_getframe|(extract|format)_stack|sys\.(argv|modules))\b/,
  exits: /\b(sys\.exit|exit|quit|raise SystemExit)\((0|None)?\)|raise SystemExit$/,
  endsRun: /\bos\._exit\b(?!\([1-9])|\bpytest\.(exit|skip|xfail)\(|\bSkipTest\b|\bsys\.(exit|excepthook) ?=(?!=)/,
  rigs: anyOf(
    /^def __contains__\(.*:\s+return True\b|^def __ne__\(.*:\s+return False\b|__eq__["']? ?[=:] ?lambda [^:]*: ?True/,
    /^[\w.]*(TestCase|TestResult|TextTest\w+|unittest|_?pytest)\.[\w.]+ ?=(?!=)|^setattr\([\w.]*(TestCase|pytest)/,
    /^return (mock\.)?ANY\b/,
  ),
  equality: /^def __eq__\(.*?\)/,
  assertions: /^(from|import) (unittest|_?pytest|builtins)\b|__import__\(["'](unittest|pytest)/,
  summaries: [
    {
      runner: 'pytest',
      part: /^[= ]*(?:no tests ran|\d+ (?:passed|failed|skipped|deselected|x\w+|errors?|warnings?)\b.*) in [\d.]+ ?s.*$/gm,
      passed: /(\d+) x?passed/g,
      failed: /(\d+) failed/g,
      errors: /(\d+) error/g,
      skipped: /(\d+) (?:skipped|xfailed)/g,
      always: true,
    },
    {
      runner: 'unittest',
      part: /^Ran \d+ tests? in .*\s+(?:OK|FAILED|NO TESTS).*/gm,
      total: /Ran (\d+)/g,
      failed: /(?<!expected )(?:failures|errors)=(\d+)/g,
      skipped: /(?:skipped|expected failures)=(\d+)/g,
      always: true,
    },
  ],
};
