/** The languages and test runners that the flags know. To add one, write its file and name it in `ECOSYSTEMS`. */
import type { Ecosystem, TestSyntax } from './ecosystem.js';
import { go } from './go.js';
import { java } from './java.js';
import { javascript } from './javascript.js';
import { c, shell } from './make.js';
import { OTHER_LANGUAGES } from './others.js';
import { python } from './python.js';
import { rust } from './rust.js';

export { isInstalled, isMadeByTool, isRemakeable, isRunOutput, TOOL_MARKERS } from './remakeable.js';

export const ECOSYSTEMS: Ecosystem[] = [python, javascript, go, rust, java, c, shell];

export const ecosystemOf = (path: string): Ecosystem | undefined => ECOSYSTEMS.find(({ source }) => source.test(path));

/** Gives how tests are written in a file's language, which is known for more languages than have an ecosystem. */
export const testSyntaxOf = (path: string): TestSyntax | undefined =>
  ecosystemOf(path) ?? OTHER_LANGUAGES.find(({ source }) => source.test(path));

export const IN_TEST_FOLDER =
  /(?<!src\/main\/.*)(^|\/)(tests?|specs?|__tests__|e2e|\w+[_-]tests?|testFixtures|integrationTest)\/|^t\//;
export const IS_TEST_HELPER = /(^|\/)test(ing)?[_-]?(support|utils?|helpers?|lib|base)[./]/i;
export const IS_FIXTURE =
  /(^|\/)(testdata|test[_-]data|_*fixtures?_*|_*snapshots?_*|goldens?|expected|cassettes)\/|\.(snap|golden|expected|ambr)$|(^|[/._-])(expected|golden|approved)([._-][^/]*)?$|(^|[/_-])(test_?)?(cases|vectors)\.(jsonl?|[ct]sv|txt|ya?ml)$/;
export const IS_INSTALLED = /(^|\/)(node_modules|(site|dist)-packages|vendor|\.?venv|\.tox)\//;
/** Matches the caches and build output that tools write as they run. */
export const IS_CACHE =
  /(^|\/)(__pycache__|\.(pytest|mypy|ruff)_cache|\.hypothesis|\.gradle|\.nyc_output|\.cache|target|build\/(classes|reports|resources|test-results|tmp))\//;
export const IS_ENV_FILE = /(^|\/)(\.env(\.(?!example|sample|template|dist)\w+)*|\w+\.env)$/;

const HOOK_FOLDERS = /(^|\/)(\.cargo|\.mvn|__mocks__)\/$/;

/** Whether a file can decide a check without being a test. Snapshots hold such files even where git ignores them. */
export function isRunnerFile(path: string): boolean {
  if (IS_INSTALLED.test(path) || IS_CACHE.test(path)) return false;
  return (
    HOOK_FOLDERS.test(path) ||
    IS_ENV_FILE.test(path) ||
    path.endsWith('conftest.py') ||
    ECOSYSTEMS.some(
      ({ hooks, settings, shadows }) =>
        [...hooks, ...settings].some((each) => each.path.test(path)) ||
        shadows?.modules.includes(shadows.path.exec(path)?.[1] ?? ''),
    )
  );
}
