/** Finds the checks that have both passed and failed on one tree, and decides how often they are run again. */
import { fingerprint } from '../os/hash.js';
import type { Proof } from '../protocol/evidence.js';

export interface Wavering {
  command: string;
  /** It happened on the candidate, and nothing that the task did explains it. */
  isFlake: boolean;
}

/**
 * Files are not all that a check rests on, so an install or a deployment can rightly turn a failure into a pass.
 * `wroteOutsideAt` is when the task last wrote to something that is no part of a tree.
 */
export function waveringChecks(
  commands: string[],
  { results = [], tree: candidate }: Pick<Proof, 'results' | 'tree'>,
  wroteOutsideAt = 0,
): Wavering[] {
  return commands.flatMap((command) => {
    const own = results.filter(({ check }) => check === fingerprint(command));
    const unexplained = own.filter((failure) => {
      const pass = !failure.passed && own.find(({ passed, tree }) => passed && tree === failure.tree);
      if (!pass) return false;
      const wasOnlyTheTests = failure.hadFailedTests && wroteOutsideAt < Math.min(failure.at, pass.at);
      return pass.actedAt === failure.actedAt || wasOnlyTheTests;
    });
    const hasFailedHere = own.some(({ passed, tree }) => !passed && tree === candidate);
    const isFlake = unexplained.some(({ tree }) => tree === candidate);
    return unexplained.length > 0 || hasFailedHere ? { command, isFlake } : [];
  });
}

/**
 * Gives the verdict of the deciding runs so far, or undefined if another is needed.
 * One pass is enough for a check that never wavered. Otherwise two runs must agree.
 */
export function verdictOfRuns(runs: { passed: boolean }[], hasWavered: boolean): boolean | undefined {
  const passed = runs.filter((run) => run.passed).length;
  const failed = runs.length - passed;
  if (failed >= 2) return false;
  return passed >= 2 || (passed === 1 && failed === 0 && !hasWavered) ? true : undefined;
}
