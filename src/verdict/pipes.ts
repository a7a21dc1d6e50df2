/** A pipeline exits as its last command does, so `pytest | tee log` would always pass. This module sees through that. */
import fs from 'node:fs';
import { basename, resolve } from 'node:path';
import { lstatOrNothing } from '../os/files.js';
import { pipeReaders, simpleCommands } from '../text/shell.js';
import { counted } from '../text/strings.js';
import { countsIn } from './counts.js';
import { type CommandResult, type TryResult, tryResultOf } from './observer.js';

/** These read all their input and judge none of it, so nobody means their exit code to decide. */
const ONLY_SHOW = new Set(['tee', 'tail', 'cat', 'less', 'more', 'nl', 'ts']);
const SCRIPTS_OF: [program: RegExp, file: string][] = [
  [/^(npm|pnpm|yarn|bun)$/, 'package.json'],
  [/^make$/, 'Makefile'],
  [/^just$/, 'justfile'],
];
const PIPE = /(?<!\|)\|(?!\|)/;
const MAX_SCRIPT_BYTES = 200_000;

function withPipefail(check: string): string {
  const readers = pipeReaders(check);
  const onlyShow = readers.every(
    ({ words: [program = ''], isNested }) => !isNested && ONLY_SHOW.has(basename(program)),
  );
  return readers.length > 0 && onlyShow ? `set -o pipefail; ${check}` : check;
}

/** Whether the check, or a script that it names, has a pipe. */
function hasPipe(check: string, workspace: string): boolean {
  const named = simpleCommands(check).flatMap(({ path, words: [program = '', first = ''] }) => [
    path,
    /^(ba|z|da)?sh$/.test(program) ? first : '',
    ...SCRIPTS_OF.flatMap(([runs, file]) => (runs.test(program) ? file : [])),
  ]);
  const scripts = named
    .map((name) => resolve(workspace, name))
    .flatMap((path) => {
      const stats = lstatOrNothing(path);
      return stats?.isFile() && stats.size <= MAX_SCRIPT_BYTES ? fs.readFileSync(path, 'latin1') : [];
    });
  return [check, ...scripts].some((text) => PIPE.test(text));
}

/** A check such as `pytest | grep -q "1 failed"` is about the failure itself. */
const expectsFailure = (check: string): boolean =>
  /^\s*!/.test(check) || pipeReaders(check).some(({ words }) => /fail|error|not ok/i.test(words.slice(1).join(' ')));

/** Runs one try of a check. It fails if a pipe hid a failure. */
export async function runSeeingThroughPipes(
  check: string,
  workspace: string,
  run: (bash: string) => Promise<CommandResult>,
): Promise<TryResult> {
  const outcome = tryResultOf(await run(withPipefail(check)));
  const { failed = 0, runner } = (outcome.verdict === 'pass' && countsIn(outcome.message)) || {};
  if (failed === 0 || expectsFailure(check) || !hasPipe(check, workspace)) return outcome;
  const why = `[${runner} counted ${counted(failed, 'failure')}, which a pipe hid, so the check fails]`;
  return { ...outcome, verdict: 'fail', message: `${outcome.message}\n${why}` };
}
