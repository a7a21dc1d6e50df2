/** Runs the checks in a copy, and keeps all that each one says of its tests. */
import fs from 'node:fs';
import { Commands } from '../../exec/commands.js';
import { unlessMissing } from '../../os/files.js';
import { ToolError } from '../../protocol/errors.js';
import { shellWord } from '../../text/strings.js';
import type { Alteration, Copy } from '../clean-room.js';
import { type TryResult, tryResultOf } from '../observer.js';
import { runSeeingThroughPipes } from '../pipes.js';
import type { Ran } from './judge.js';

/** A command's result has only the head and the tail of its output. `outputOf` gives the rest too. */
export type SpooledCopy = Copy & { outputOf(key: string): string | undefined };

const MAX_REPORTS = 200;
const END_OF_REPORT = '<!-- end of report -->';

/** `folder` is that of the copy's supervisor. */
export const withSpool = (copy: Copy, folder: string): SpooledCopy => ({
  ...copy,
  outputOf: (key) => unlessMissing(() => fs.readFileSync(new Commands(folder).spool(key), 'utf8')),
});

/** The reports are read inside the sandbox, which sees the copy's layers and its /tmp, and no file of the person's. */
async function reportsOf(copy: SpooledCopy, key: string, check: string, began: number): Promise<string[]> {
  const since = new Date(began - 1000).toISOString().replace('T', ' ').replace(/\..*/, ' UTC');
  const named = check.match(/(?<=[ =])\/[\w./-]+\.xml\b/g) ?? [];
  const search = `find . ${named.map(shellWord).join(' ')} \\( -name node_modules -o -name .git -o -name site-packages \\) -prune -o -type f -name '*.xml' -newermt '${since}' -exec grep -lE '<(failure|error)[ />]' {} +`;
  const print = `while IFS= read -r report; do cat -- "$report"; echo '${END_OF_REPORT}'; done`;
  await copy.run(key, `${search} 2>/dev/null | head -n ${MAX_REPORTS} | ${print}`);
  return (copy.outputOf(key) ?? '').split(END_OF_REPORT).slice(0, -1);
}

export interface Order {
  alterations: Alteration[];
  /** These commands bring back the old versions of packages. If one fails, no check is run. */
  installs: string[];
  /** It is told of each check's run, and says whether to stop. */
  isEnough(ran: Ran): boolean;
}

/**
 * Runs each check at most once. Unlike in the clean room, a check that fails does not end the run, since its failure may
 * show nothing and the next one's may.
 */
export async function runInCopy(
  copy: SpooledCopy,
  checks: string[],
  { alterations, installs, isEnough }: Order,
): Promise<TryResult> {
  let outcome: TryResult = { verdict: 'pass', message: '' };
  try {
    await copy.make(alterations);
    for (const [index, command] of installs.entries()) {
      const tried = tryResultOf(await copy.run(`install-${index}`, command));
      if (tried.verdict !== 'pass') return tried.verdict === 'not_yet' ? { ...tried, verdict: 'fail' } : tried;
    }
    for (const [index, command] of checks.entries()) {
      const key = `${index}`;
      const began = Date.now();
      const tried = await runSeeingThroughPipes(command, copy.workspace, (bash) => copy.run(key, bash));
      if (tried.verdict === 'interrupted' || tried.verdict === 'cancelled') return tried;
      const passed = tried.verdict === 'pass';
      // To wait for the old source would be pointless, so "not yet" is a failure.
      const ending = passed ? outcome : { verdict: 'fail' as const, exitCode: tried.exitCode };
      outcome = { ...ending, message: `${outcome.message}\n${tried.message}`.trim() };
      const output = copy.outputOf(key) ?? tried.message;
      const reports = passed ? [] : await reportsOf(copy, `${key}-reports`, command, began);
      if (isEnough({ command, passed, exitCode: tried.exitCode ?? null, output, reports })) break;
    }
    return outcome;
  } catch (error) {
    if (error instanceof ToolError) return { verdict: 'fail', message: error.message };
    throw error;
  } finally {
    await copy.discard();
  }
}
