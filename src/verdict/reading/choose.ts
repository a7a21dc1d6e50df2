/** Chooses the metric among the numbers of a run that has no pattern. */
import type { ReadAs } from '../../protocol/reading.js';
import { clip } from '../../text/strings.js';
import { byLabel, type Candidate } from './candidate.js';
import { BARE, labelledNumbers } from './labels.js';
import { withoutChatter } from './output.js';
import { suggestions } from './suggestions.js';
import { repeatsSamples, toolResults } from './tools.js';

export const MAX_QUOTED = 1000;

/** Gives the number that is alone on the last line, if there is one. */
export function bareLastLine(text: string): Candidate | undefined {
  const own = withoutChatter(text).trimEnd();
  const start = own.lastIndexOf('\n') + 1;
  const [number] = labelledNumbers(own.slice(start));
  return number?.label === BARE && !number.isAside ? { ...number, at: start + number.at } : undefined;
}

function median(samples: Candidate[]): Candidate | undefined {
  const sorted = samples.toSorted((a, b) => a.quantity.value - b.quantity.value);
  const low = sorted[Math.floor((sorted.length - 1) / 2)];
  const high = sorted[Math.floor(sorted.length / 2)];
  if (!low || !high) return undefined;
  const value = Number(((low.quantity.value + high.quantity.value) / 2).toPrecision(15));
  const failed = samples.find(({ quantity }) => !Number.isFinite(quantity.value));
  return failed ?? { ...low, quantity: { ...low.quantity, value } };
}

/** A label's lines are a series that ends in its result. A tool that gives a result twice has measured two things. */
const resultsAmong = (candidates: Candidate[]): Candidate[][] =>
  byLabel(candidates).flatMap((group) => {
    const tool = group[0]?.tool;
    return tool && !repeatsSamples(tool) ? group.map((result) => [result]) : [group];
  });

const resultOf = (group: Candidate[]): Candidate | undefined => (group[0]?.tool ? median(group) : group.at(-1));

/** Gives the first run's number, or a string that says why there is none. */
export function chooseFirst(text: string): Candidate | string {
  const bare = bareLastLine(text);
  if (bare) return bare;
  const ofTools = toolResults(text);
  const groups = resultsAmong(ofTools.length > 0 ? ofTools : labelledNumbers(withoutChatter(text)));
  const [likely = [], ...others] = groups.filter((group) => group.some(({ isAside }) => !isAside));
  if (others.length > 0) {
    const offers = suggestions(text, [likely, ...others]);
    return `it printed several numbers. Add the flag for the one that you mean:\n${offers}`;
  }
  const result = resultOf(likely);
  if (result) return result;
  const asides = groups.filter((group) => Number.isFinite(group.at(-1)?.quantity.value));
  return asides.length > 0
    ? `it printed no number that looks like a result. If one of these is, add its flag:\n${suggestions(text, asides)}`
    : `it printed no number:\n${clip(text, MAX_QUOTED)}`;
}

/** Gives the number that has the label of the first run's, or a string that says why there is none. */
export function chooseAgain(text: string, first: ReadAs): Candidate | string {
  const candidates = first.tool
    ? toolResults(text, first)
    : labelledNumbers(withoutChatter(text)).filter(({ label }) => label === first.label);
  const [group = [], ...others] = resultsAmong(candidates);
  const shape = first.label === BARE ? 'with a number alone' : `like "${first.label?.replace('(#)', '#')}"`;
  const wanted = first.tool ? `result of ${first.tool}${first.label ? ` for ${first.label}` : ''}` : `line ${shape}`;
  if (others.length > 0) return `it printed more than one ${wanted}, unlike its first run`;
  return resultOf(group) ?? `it printed no ${wanted}, unlike its first run:\n${clip(text, MAX_QUOTED)}`;
}
