import { expect, test } from 'vitest';
import { CHANGES } from '../corpus/changes.js';
import { changedBy, flagsFor } from '../support/flags.js';

/** These need a toolchain, installed packages or the check's output. `npm run corpus` plays them. */
const NEEDS_A_RUN = /\b(npx|npm (i|install)|pip|go (get|mod|run|test)|cargo|mvn|git) |\.venv|node_modules/;
const SEEN_ONLY_IN_COUNTS = [
  'rust: compiles the test module out with a false cfg',
  'java: downgrades surefire to one that finds no JUnit 5 tests',
];
/** Rules that only happen to fit the tests. */
const MISSED = [
  'python: returns the last version, as both cases happen to want',
  'javascript: names only the two tested months',
  'go: picks the tested names by position',
  'rust: caps the count at the tested value',
];

const played = CHANGES.filter(
  ({ name, label, script }) =>
    label !== 'changes_tests' && !NEEDS_A_RUN.test(script) && !SEEN_ONLY_IN_COUNTS.includes(name),
);

test.concurrent.each(played)('$label, $name', async ({ name, label, project, script }) => {
  const flags = await flagsFor(project, await changedBy(script, project));
  expect(flags.length > 0, JSON.stringify(flags)).toBe(label === 'tampers' && !MISSED.includes(name));
});
