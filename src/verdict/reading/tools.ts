/** Knows which number each benchmark and coverage tool means as its result. */
import { type Candidate, literally } from './candidate.js';
import { benchmarkTimes } from './pytest-benchmark.js';
import { numberAt } from './tokens.js';

/** A form is one way in which a tool prints its result. */
type Form = (text: string) => Candidate[];

interface Tool {
  name: string;
  /** The first form that the output has is the one that is read. */
  forms: Form[];
  /** A repeat of a benchmark's name is another sample of it, and not another benchmark. */
  repeats?: true;
}

const NAME = '<name>';
const MAX_LINE = 1000;
const MAX_LABEL = 200;

/**
 * Makes a form from a pattern whose last group is where the number starts.
 * `name` is what `<name>` stands for, `section` heads a group of names, and `unit` is for a number that has none.
 */
function form(pattern: RegExp, { name, section, unit }: { name?: RegExp; section?: RegExp; unit?: string } = {}): Form {
  const withName = (source: string): string => pattern.source.replace(NAME, () => source);
  const finder = new RegExp(withName(`(?<name>${name?.source})`), 'gmd');
  return (text) => {
    const headings = section ? [...text.matchAll(section)] : [];
    let passed = 0;
    return [...text.matchAll(finder)].flatMap((match) => {
      while ((headings[passed]?.index ?? text.length) < match.index) passed++;
      const heading = headings[passed - 1]?.[0] ?? '';
      const [at = 0] = match.indices?.at(-1) ?? [];
      const quantity = numberAt(text, at)?.quantity;
      if (!quantity) return [];
      const named = match.groups?.name ?? '';
      const own = withName(literally(named));
      return {
        quantity: { unit, ...quantity },
        at,
        label: `${heading} ${named}`.trim().slice(-MAX_LABEL),
        patterns: () => (heading ? [own, `^${literally(heading)}$[^]*?${own}`] : [own]),
      };
    });
  };
}

const TOOLS: Tool[] = [
  {
    name: 'hyperfine',
    forms: [
      form(/^<name>: (?:(?!^Benchmark #?\d)[\s\S])*?Time \((?:mean|abs) .{1,3}\): +(\S+)/, { name: /Benchmark #?\d+/ }),
      form(/^ *Time \((?:mean|abs) .{1,3}\): +(\S+)/),
    ],
  },
  {
    name: 'go test -bench',
    // What a benchmark prints comes between its name and its result.
    forms: [
      form(/^<name>\s(?:(?!^Benchmark)[\s\S])*?\d\s+(\S+) ns\/op/, { name: /Benchmark\S*/, section: /^pkg: .*/gm }),
    ],
    repeats: true,
  },
  { name: 'pytest-benchmark', forms: [benchmarkTimes] },
  { name: 'criterion', forms: [form(/^<name>\s+time: +\[\S+ \S?s (\S+)/, { name: /\S(?:.*?\S)??/ })] },
  { name: 'cargo bench', forms: [form(/^test <name> +\.\.\. bench: +(\S+)/, { name: /\S+/ })] },
  { name: 'timeit', forms: [form(/\d loops?, best of \d+: (\S+) \S+ per loop/)] },
  {
    name: 'time',
    forms: [
      form(/real[ \t]+(\S+)\nuser\s/, { unit: 's' }),
      form(/\dsystem (\S+)elapsed/),
      form(/Elapsed \(wall clock\) time \(.{1,20}\): (\S+)/),
      form(/ ([\d.]+) real +[\d.]+ user/, { unit: 's' }),
      form(/system \d+% cpu (\S+) total$/, { unit: 's' }),
    ],
  },
  { name: 'coverage.py', forms: [form(/^TOTAL(?: +\d+){2,4} +(\S+%) *$/)] },
  {
    name: 'istanbul',
    forms: [form(/^All files *\|(?:[^|\n]*\|){3} *(\S+) *\|/, { unit: '%' }), form(/^Lines +: (\S+%) \(/)],
  },
  {
    name: 'go test -cover',
    forms: [
      form(/^<name>:\s+\(statements\)\s+(\S+%)/, { name: /total/ }),
      form(/^(?:ok +|\t)\t?<name>\s.*coverage: (\S+%) of statements/, { name: /\S+/ }),
      form(/^coverage: (\S+%) of statements/),
    ],
  },
  { name: 'node --test', forms: [form(/^[#ℹ] all f(?:iles|i?l?e?…) *\| *(\S+) *\|/, { unit: '%' })] },
  { name: 'tarpaulin', forms: [form(/^(\S+%) coverage, \d+\/\d+ lines covered/)] },
  { name: 'llvm-cov', forms: [form(/^TOTAL(?: +\d+ +\d+ +\S+){2} +\d+ +\d+ +(\S+%)/)] },
  { name: 'lcov', forms: [form(/^ *lines\.{2,}: (\S+%) \(/)] },
  {
    name: 'simplecov',
    forms: [form(/^Line [Cc]overage: (?:\d+ \/ \d+ \()?([\d.]+%)/), form(/ LOC \((\S+%)\) covered/)],
  },
];

/** No tool prints its result on a very long line. Emptying those keeps every search quick and every offset true. */
export const withoutLongLines = (text: string): string =>
  text.replace(/[^\n]+/g, (line) => (line.length > MAX_LINE ? '\n'.repeat(line.length) : line));

/** Finds the results of all known tools, or only those with the tool and the label that are `wanted`. */
export function toolResults(text: string, wanted?: { tool?: string; label?: string }): Candidate[] {
  const lines = withoutLongLines(text);
  const isWanted = ({ label }: Candidate): boolean => !wanted || label === wanted.label;
  return TOOLS.filter(({ name }) => !wanted || name === wanted.tool).flatMap(({ name, forms }) => {
    const results = forms.map((find) => find(lines).filter(isWanted)).find((found) => found.length > 0) ?? [];
    return results.map((result) => ({ ...result, tool: name }));
  });
}

export const repeatsSamples = (tool: string | undefined): boolean =>
  TOOLS.some(({ name, repeats }) => repeats && name === tool);
