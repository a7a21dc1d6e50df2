/** Offers a `--metric-pattern` for each of the likeliest numbers. Each is tried on the output before it is offered. */
import { shellWord } from '../../text/strings.js';
import { type Candidate, lineBounds, shownLine } from './candidate.js';
import { numberOf } from './pattern.js';
import { lastMatch } from './search.js';
import { numberAt } from './tokens.js';

const MAX_SUGGESTIONS = 6;
const TRIAL_MS = 250;
const METRIC_WORDS =
  /loss|score|acc|val|err|fail|warn|problem|time|took|elapsed|latenc|mean|median|avg|total|size|cover|result|p\d\d/i;

/** Says how much a number looks like a result. A known tool's results stay in the order that it gave them. */
function likelihood({ tool, label, quantity, isAside, at }: Candidate, length: number): number {
  if (tool) return 0;
  const [before = '', after = ''] = label.split('(#)');
  const nearest = `${before.split(/\bN\b/).at(-1)} ${after.trim().split(' ')[0]}`;
  const isMeasured = quantity.unit !== undefined || !Number.isInteger(quantity.value);
  return (isAside ? -9 : 0) + (METRIC_WORDS.test(nearest) ? 2 : 0) + (isMeasured ? 1 : 0) + at / length;
}

/** Where lines look alike, only their order tells them apart. `(?<![^])` is the start of the output. */
function byPosition(pattern: string, text: string, at: number): string {
  const upToIt = lastMatch(pattern, text.slice(0, lineBounds(text, at)[0]), TRIAL_MS);
  const earlier = typeof upToIt === 'object' ? upToIt.count : 0;
  const skipped = earlier > 0 ? `(?:[^]*?${pattern.replace(/(?<!\\)\((?!\?)/g, '(?:')}){${earlier}}` : '';
  return `(?<![^])${skipped}[^]*?${pattern}`;
}

/** Finds a pattern for the last of a group. The best one matches the group's own lines and no others. */
function patternFor(text: string, group: Candidate[]): string | undefined {
  const candidate = group.at(-1);
  if (!candidate) return undefined;
  const matchesIfPicked = (pattern: string): number => {
    const last = lastMatch(pattern, text, TRIAL_MS);
    return typeof last === 'object' && numberOf(text, last)?.at === candidate.at ? last.count : 0;
  };
  const patterns = candidate.patterns();
  const counts = patterns.map(matchesIfPicked);
  const best = patterns[counts.indexOf(group.length)] ?? patterns[counts.findIndex(Boolean)];
  if (best) return best;
  const positional = byPosition(patterns[0] ?? '', text, candidate.at);
  return matchesIfPicked(positional) ? positional : undefined;
}

/** Lists the likeliest of the groups, each with its line and the flag that picks it. */
export function suggestions(text: string, groups: Candidate[][]): string {
  const ranked = groups
    .flatMap((group) => group.slice(-1).map((last) => ({ group, last, rank: likelihood(last, text.length) })))
    .sort((a, b) => b.rank - a.rank);
  const offers = ranked.slice(0, MAX_SUGGESTIONS).flatMap(({ group, last: { at } }) => {
    const pattern = patternFor(text, group);
    const written = text.slice(at, numberAt(text, at)?.end).slice(0, 40);
    return pattern ? `  ${written}, in "${shownLine(text, at)}"\n    --metric-pattern ${shellWord(pattern)}` : [];
  });
  const others = groups.length - offers.length;
  const rest = '  For any other, give --metric-pattern a regular expression whose first group is the number.';
  return [...offers, ...(others > 0 ? [rest] : [])].join('\n');
}
