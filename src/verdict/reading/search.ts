/** Runs a regular expression that may never finish, such as a person's own. */
import vm from 'node:vm';

const TIMEOUT_MS = 1000;

export interface LastMatch {
  /** The pattern matched this many times. */
  count: number;
  match: [start: number, end: number];
  group: [start: number, end: number];
}

/** Gives the last match in which the first group took part. `^` and `$` match at each line. */
export function lastMatch(pattern: string, text: string, timeout = TIMEOUT_MS): LastMatch | 'too_slow' | undefined {
  const search = (): LastMatch | undefined => {
    let last: LastMatch | undefined;
    for (const { indices } of text.matchAll(new RegExp(pattern, 'gmd'))) {
      const [match, group] = indices ?? [];
      if (match && group) last = { count: (last?.count ?? 0) + 1, match, group };
    }
    return last;
  };
  try {
    return vm.runInNewContext('search()', { search }, { timeout });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'ERR_SCRIPT_EXECUTION_TIMEOUT') return 'too_slow';
    throw error;
  }
}
