/** Where a piece of text occurs. Matching may use a normalised copy, but every position is in the original. */

export interface Span {
  start: number;
  end: number;
}

/** What a comparison overlooks, in both texts. */
const OVERLOOKED = {
  nothing: /(?!)/g,
  endings: /\r(?=\n)/g,
  // The look-behind keeps a long run of blanks from being tried at each of its positions.
  trailingBlanks: /(?<![ \t])[ \t]+(?=\r?\n)|\r(?=\n)/g,
};

export type Overlooked = keyof typeof OVERLOOKED;

/** The first `most` matches, in order. With `overlaps`, `aa` is in `aaa` twice. */
export function findSpans(
  text: string,
  wanted: string,
  options: { overlook: Overlooked; overlaps: boolean; most: number },
): Span[] {
  const pattern = OVERLOOKED[options.overlook];
  const haystack = text.replace(pattern, '');
  const needle = wanted.replace(pattern, '');
  const starts: number[] = [];
  for (const at of occurrences(haystack, needle, options.overlaps)) if (starts.push(at) === options.most) break;
  const startOf = originalPositions(text, pattern);
  const lastOf = originalPositions(text, pattern);
  return starts.map((index) => {
    const start = startOf(index);
    const splitsEnding = options.overlook !== 'nothing' && text[start] === '\n' && text[start - 1] === '\r';
    return { start: splitsEnding ? start - 1 : start, end: lastOf(index + needle.length - 1) + 1 };
  });
}

/** Knuth-Morris-Pratt. `indexOf` is quadratic for a long needle in repetitive text, and would stall the worker. */
function* occurrences(haystack: string, needle: string, overlaps: boolean): Generator<number> {
  // fallback[n]: how much of the needle is still matched when a match of n units fails.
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

/** Maps rising positions in the copy, from which `pattern` was removed, to positions in the text. */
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

/** The numbers of the lines on which spans start, each once. */
export function linesOf(text: string, spans: Span[]): number[] {
  let line = 1;
  let newline = text.indexOf('\n');
  const lines = spans.map(({ start }) => {
    for (; newline !== -1 && newline < start; newline = text.indexOf('\n', newline + 1)) line++;
    return line;
  });
  return [...new Set(lines)];
}

/** The index of the line where a passage most like `wanted` starts, if any shares half of its trigrams. */
export function nearest(lines: string[], wanted: string[]): number | undefined {
  const owners = new Map<string, number>();
  wanted.forEach((line, index) => {
    for (const trigram of trigrams(line)) if (!owners.has(trigram)) owners.set(trigram, index);
  });
  const votes = new Map<number, number>();
  lines.forEach((line, index) => {
    for (const trigram of trigrams(line)) {
      const owner = owners.get(trigram);
      if (owner !== undefined) votes.set(index - owner, (votes.get(index - owner) ?? 0) + 1);
    }
  });
  let best: number | undefined;
  let most = owners.size / 2 - 0.5;
  for (const [start, count] of votes)
    if (count > most) {
      best = Math.max(start, 0);
      most = count;
    }
  return best;
}

function trigrams(line: string): Set<string> {
  // A minified line holds every trigram, and would always win.
  const plain = line.slice(0, 500).toLowerCase().replace(/\s+/g, '');
  const found = new Set<string>();
  for (let at = 0; at + 3 <= plain.length; at++) found.add(plain.slice(at, at + 3));
  return found;
}
