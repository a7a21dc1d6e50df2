/** Checks a regular expression that a person gave to pick a number. */

/** Says what is wrong with a pattern, in words that follow its name. */
export function patternProblem(pattern: string): string | undefined {
  try {
    new RegExp(pattern);
  } catch (error) {
    return `is not a valid regular expression: ${String(error).split(': ').at(-1)}`;
  }
  // The empty choice comes first, so the groups are counted and the pattern itself is never tried.
  const groups = (new RegExp(`|${pattern}`).exec('')?.length ?? 1) - 1;
  return groups > 0 ? undefined : "has no group. Put brackets around the number, as in 'loss: (\\S+)'";
}
