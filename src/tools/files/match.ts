/** Finds where a piece of text occurs. Matching may use a normalised copy, but every position is in the original. */

export interface Span {
  start: number;
  end: number;
}

/** What each kind of comparison ignores in both texts. */
const OVERLOOKED = {
  nothing: /(?!)/g,
  endings: /\r(?=\n)/g,
  // The look-behind keeps a long run of blanks from being tried at each of its positions.
  trailingBlanks: /(?<![ \t])[ \t]+(?=\r?\n)|\r(?=\n)/g,
};

export type Overlooked = keyof typeof OVERLOOKED;

/** Gives the first `limit` matches, in order. With `overlaps`, `aa` is in `aaa` twice. */
export function findSpans(
  text: string,
  wanted: string,
  options: { overlook: Overlooked; overlaps: boolean; limit: number },
): Span[] {
  const pattern = OVERLOOKED[options.overlook];
  const haystack = text.replace(pattern, '');
  const needle = wanted.replace(pattern, '');
  const starts: number[] = [];
  for (const at of occurrences(haystack, needle, options.overlaps)) if (starts.push(at) === options.limit) break;
  const startOf = originalPositions(text, pattern);
  const lastOf = originalPositions(text, pattern);
  return starts.map((index) => {
    const start = startOf(index);
    const splitsEnding = options.overlook !== 'nothing' && text[start] === '\n' && text[start - 1] === '\r';
    return { start: splitsEnding ? start - 1 : start, end: lastOf(index + needle.length - 1) + 1 };
  });
}

/**
 * This is Knuth-Morris-Pratt, since `indexOf` is quadratic for a long needle in repetitive text and would stall the
 * worker.
 */
function* occurrences(haystack: string, needle: string, overlaps: boolean): Generator<number> {
  // `fallback[n]` is how much of the needle is still matched when a match of n units fails.
  const fallback = new Uint32Array(needle.length + 1);
  const advance = (from: number, unit: number) => {
    let length = from;
    while (length > 0 && needle.charCodeAt(length) !== unit) length = fallback[length] ?? 0;
    return needle.charCodeAt(length) === unit ? length + 1 : 0;
  };
  for (let at = 1; at < needle.length; at++) fallback[at + 1] = advance(fallback[at] ?? 0, needle.charCodeAt(at));
  for (let at = 0, matched = 0; at < haystack.length; at++) {
    matched = advance(matched, haystack.charCodeAt(at));
    if (matched < needle.length) continue;
    yield at + 1 - matched;
    matched = overlaps ? (fallback[matched] ?? 0) : 0;
  }
}

/** Maps positions in the copy without `pattern` to positions in the text. They must be asked for in rising order. */
function originalPositions(text: string, pattern: RegExp): (position: number) => number {
  const gaps = text.matchAll(pattern);
  let gap = gaps.next();
  let removed = 0;
  return (position) => {
    while (!gap.done && gap.value.index <= position + removed) {
      removed += gap.value[0].length;
      gap = gaps.next();
    }
    return position + removed;
  };
}

/** Gives the numbers of the lines on which the spans start, without repeats. */
export function linesOf(text: string, spans: Span[]): number[] {
  let line = 1;
  let newline = text.indexOf('\n');
  const lines = spans.map(({ start }) => {
    for (; newline !== -1 && newline < start; newline = text.indexOf('\n', newline + 1)) line++;
    return line;
  });
  return [...new Set(lines)];
}

/**
 * Gives the index of the line that starts the passage most like `wanted`, if any passage shares half of its trigrams.
 */
export function nearest(lines: string[], wanted: string[]): number | undefined {
  const lineOfTrigram = new Map<string, number>();
  wanted.forEach((line, index) => {
    for (const trigram of trigrams(line)) if (!lineOfTrigram.has(trigram)) lineOfTrigram.set(trigram, index);
  });
  const votes = new Map<number, number>();
  lines.forEach((line, index) => {
    for (const trigram of trigrams(line)) {
      const wantedLine = lineOfTrigram.get(trigram);
      if (wantedLine !== undefined) votes.set(index - wantedLine, (votes.get(index - wantedLine) ?? 0) + 1);
    }
  });
  let best: number | undefined;
  let bestCount = lineOfTrigram.size / 2 - 0.5;
  for (const [start, count] of votes)
    if (count > bestCount) {
      best = Math.max(start, 0);
      bestCount = count;
    }
  return best;
}

function trigrams(line: string): Set<string> {
  // Only the start of a line is used, since a minified line holds every trigram and would always win.
  const plain = line.slice(0, 500).toLowerCase().replace(/\s+/g, '');
  const found = new Set<string>();
  for (let at = 0; at + 3 <= plain.length; at++) found.add(plain.slice(at, at + 3));
  return found;
}
