/** This module writes the brief of a review's next part: the facts, and as much of the diff as fits. */

import { metricOf } from '../../config/task-settings.js';
import { BYTES_PER_TOKEN } from '../../model/meter.js';
import { clip, counted, someOf } from '../../text/strings.js';
import type { Toolkit } from '../../tools/toolkit.js';
import { clipTogether } from '../conversation.js';
import { changedFiles, flaggedPaths } from './changes.js';
import { factsOf, type Section, sectionInWords } from './facts.js';
import { OVERHEAD_TOKENS } from './funds.js';
import type { Brief, Part } from './parts.js';
import { notShownWhole, pieceInWords, sizeOf, split } from './split.js';

const MOST_PARTS = 10;
const LONGEST_OUTPUT = 4000;
/** This much of a brief is kept for the words around the diff. */
const FRAME_BYTES = 1000;
const LEAST_DIFF_BYTES = 2000;
const ABRIDGED = '\n\n[Some of the above is left out. The tool facts gives all of it.]';

function abridged(facts: Section[], bytes: number): string {
  const longest = Math.min(LONGEST_OUTPUT, bytes / 4);
  const texts = facts.map((section) => sectionInWords({ ...section, bulk: clip(section.bulk ?? '', longest) }));
  return clipTogether(texts, bytes).join('\n\n');
}

/** The first part is always made, since without it there could be no verdict. */
function affordable(sizes: number[], bytes: number): number[] {
  let total = 0;
  return sizes.filter((size, index) => {
    total += size;
    return index === 0 || total <= bytes;
  });
}

function scopeOf(number: number, count: number): string {
  if (count === 1) return '# Diff';
  return `# Diff, part ${number} of ${count}
Other reviewers judge the other parts. Judge this one, and how it fits the rest, which diff gives. Before you refuse because something is missing, look for it in the other files.`;
}

/** `bytes` is the size of one brief. The funds are enough for `affordableBytes` of them in all. */
export async function nextBrief(
  tools: Toolkit,
  judged: Part[],
  bytes: number,
  affordableBytes: number,
): Promise<Brief> {
  const files = await changedFiles(tools);
  const facts = factsOf(tools, files);
  const told = abridged(facts, bytes / 2);
  const isAbridged = told !== facts.map(sectionInWords).join('\n\n');
  const headBytes = Buffer.byteLength(told) + FRAME_BYTES;

  const patches = new Map(
    files.filter((file) => !file.leftOut && file.bytes.length > 0).map((file) => [file.path, file]),
  );
  const earlier = judged.flatMap(({ brief }) => brief.shown);
  const parts = split([...patches.values()], {
    space: Math.max(LEAST_DIFF_BYTES, Math.floor(bytes - headBytes)),
    mostParts: MOST_PARTS - judged.length,
    flagged: flaggedPaths(tools),
    shown: earlier,
  });
  const sizes = parts.map((pieces) => OVERHEAD_TOKENS * BYTES_PER_TOKEN + headBytes + sizeOf(pieces));
  const [, ...later] = affordable(sizes, affordableBytes);
  const [shown = []] = parts;
  const left = notShownWhole([...patches.keys()], [...earlier, ...shown]);
  const withheld = files.filter(({ leftOut }) => leftOut && leftOut !== 'generated').map(({ path }) => path);

  const diff = shown.map((piece) => {
    const patch = patches.get(piece.path);
    return patch ? pieceInWords(patch, piece) : '';
  });
  const isLast = later.length === 0;
  const isOnlyPart = isLast && judged.length === 0;
  const goalQuestion = isOnlyPart ? 'Is the whole goal met?' : 'Does this part do its share of the goal?';
  const text = [
    `${told}${isAbridged ? ABRIDGED : ''}\n`,
    scopeOf(judged.length + 1, judged.length + 1 + later.length),
    diff.join('') || 'There is no patch to show.\n',
    isLast &&
      left.length > 0 &&
      `# Not shown\nNo reviewer is shown all of ${counted(left.length, 'file')}: ${someOf(left, 10)}. Call diff for those that matter.\n`,
    metricOf(tools.task.settings) === undefined ? goalQuestion : 'Is the gain real?',
  ];
  return {
    text: text.filter(Boolean).join('\n'),
    isAbridged,
    shown,
    unshown: [...left, ...withheld],
    laterBytes: later.reduce((sum, size) => sum + size, 0),
  };
}
