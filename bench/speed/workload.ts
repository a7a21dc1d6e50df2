/** The work of the bill's task: the same reads, commands and writes for every agent, at sizes drawn from a seed. */
import { random } from '../../test/support/random.js';

export type Move = { text: string } & (
  | { kind: 'read'; path: string }
  | { kind: 'command'; command: string; minutes: number }
  /** A write rests on a file that was read earlier. If that is no longer in the request, it is read again first. */
  | { kind: 'write'; path: string; content: string; needs: string | undefined }
);

const COMMENT_BYTES = 400;
const LARGEST_BYTES = 45_000;
const LOOK_BACK = 40;
/** Every tenth command takes one of these times in turn. Anthropic's cache lasts 5 minutes, and OpenAI's 30. */
const LONG_MINUTES = [6, 9, 20, 40];
const ONE_LONG_IN = 10;

/** It fails until every file is written. The model runs it in its last turn. */
export const CHECK = 'sh check.sh';

/** The first line of a file. */
export const headerOf = (path: string): string => `// contents of ${path}`;

/** Output is about 84 % of what the turns add, as Lindenbauer and others found for SWE-agent ("The Complexity Trap"). */
export function workload(turns: number): { moves: Move[]; files: Record<string, string> } {
  const next = random(1);
  const uniform = (): number => (next.below(1e6) + 0.5) / 1e6;
  const logNormal = (median: number, spread: number): number => {
    const normal = Math.sqrt(-2 * Math.log(uniform())) * Math.cos(2 * Math.PI * uniform());
    return Math.min(LARGEST_BYTES, median * Math.exp(spread * normal));
  };
  const code = (bytes: number): string =>
    Array.from(
      { length: Math.ceil(bytes / 44) },
      () => `  const value${next.below(900) + 100} = findListing(table, ${next.below(90_000) + 10_000});`,
    ).join('\n');

  const moves: Move[] = [];
  const files: Record<string, string> = { 'run.sh': 'cat "logs/$1.txt"\n' };
  let commands = 0;
  for (let turn = 1; turn < turns; turn++) {
    const text = `Turn ${turn}. `.padEnd(COMMENT_BYTES, 'I will look at this next. ');
    const draw = next.below(100);
    const path = `src/part-${turn}.js`;
    if (draw < 45) {
      files[path] = `${headerOf(path)}\n${code(logNormal(5000, 0.9))}\n`;
      moves.push({ text, kind: 'read', path });
    } else if (draw < 85) {
      files[`logs/${turn}.txt`] = `${code(logNormal(2000, 1.2))}\n`;
      const isLong = ++commands % ONE_LONG_IN === 0;
      const minutes = isLong ? LONG_MINUTES[(commands / ONE_LONG_IN - 1) % LONG_MINUTES.length] : 0;
      moves.push({ text, kind: 'command', command: `sh run.sh ${turn}`, minutes: minutes ?? 0 });
    } else {
      const reads = moves.slice(-LOOK_BACK).filter((move) => move.kind === 'read');
      const needs = reads.length > 0 ? next.pick(reads).path : undefined;
      moves.push({ text, kind: 'write', path, content: `${headerOf(path)}\n${code(logNormal(2500, 0.7))}`, needs });
    }
  }
  const tests = moves.flatMap((move) => (move.kind === 'write' ? `test -s ${move.path}` : []));
  files['check.sh'] = ['set -e', ...tests, 'echo All is well.', ''].join('\n');
  moves.push({ text: 'Now the check.', kind: 'command', command: CHECK, minutes: 0 });
  return { moves, files };
}
