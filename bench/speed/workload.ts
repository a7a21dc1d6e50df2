/** The work of the bill's task: the same reads, commands and writes for every agent, at sizes drawn from a seed. */
import { random } from '../../test/support/random.js';

export interface Move {
  text: string;
  tool: 'read' | 'bash' | 'write';
  args: { path?: string; command?: string; content?: string };
  /** A write rests on a file that was read earlier. If that is no longer in the request, it is read again first. */
  needs?: string;
}

const COMMENT_BYTES = 400;
const LARGEST_BYTES = 45_000;
const LOOK_BACK = 40;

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
  const files: Record<string, string> = {};
  for (let turn = 1; turn <= turns; turn++) {
    const text = `Turn ${turn}. `.padEnd(COMMENT_BYTES, 'I will look at this next. ');
    const kind = next.below(100);
    const path = `${kind < 45 ? 'src' : kind < 85 ? 'logs' : 'out'}/${turn}.txt`;
    if (kind < 45) {
      files[path] = `${headerOf(path)}\n${code(logNormal(5000, 0.9))}\n`;
      moves.push({ text, tool: 'read', args: { path } });
    } else if (kind < 85) {
      files[path] = `${code(logNormal(2000, 1.2))}\n`;
      moves.push({ text, tool: 'bash', args: { command: `cat ${path}` } });
    } else {
      const reads = moves.slice(-LOOK_BACK).filter(({ tool }) => tool === 'read');
      const needs = reads.length > 0 ? next.pick(reads).args.path : undefined;
      moves.push({ text, tool: 'write', args: { path, content: code(logNormal(2500, 0.7)) }, needs });
    }
  }
  return { moves, files };
}
