/**
 * Wraps a metric's command so that it reports how each of its sources ended, and the last that each one said.
 * The reports are kept in a temporary folder, printed after the command has ended, and cut off the output again.
 */
import { shellWord } from '../../text/strings.js';
import { type Source, sourcesIn } from './sources.js';

export interface Report extends Source {
  exitCode: number;
  /** If it is counted, these are the ends of its output and of the errors that it sent to `/dev/null`. */
  output: string;
  errors: string;
}

export const MAX_REPORTED = 2000;
/** All the reports must fit in the end of the output, which is kept however long the output is. */
const MAX_SOURCES = 6;
const MARK = '[dogged: source ';
const ERRORS_MARK = '[dogged: errors]';
const VARIABLE = 'DOGGED_REPORTS';

type Edit = [start: number, end: number, text: string];

function editsFor({ start, end, into, file, isCounted, pipesErrors, silencer }: Source, index: number): Edit[] {
  const path = `"$${VARIABLE}/${index}"`;
  // A trap sees the exit code even under `set -e`, and leaves it as it is.
  const copy = file ? `; [ -f ${file} ] && command -p tail -c ${MAX_REPORTED} ${file} >|${path}.out 2>&- || :` : '';
  const open = ` ( trap 'echo $? >|${path}${copy}' EXIT; `;
  const close = pipesErrors ? ' ) 2>&1' : ' )';
  const isCopied = isCounted && (into === 'pipe' || into === 'substitution');
  const edits: Edit[] = [
    [start, start, isCopied ? ` {${open}` : open],
    [end, end, isCopied ? `${close} | command -p tee ${path}.out; exit "\${PIPESTATUS[0]}"; }` : close],
  ];
  return silencer && isCounted ? [...edits, [...silencer, `${path}.err`]] : edits;
}

function withEdits(command: string, edits: Edit[]): string {
  let done = 0;
  let edited = '';
  for (const [start, end, text] of edits.toSorted(([a], [b]) => a - b)) {
    edited += command.slice(done, start) + text;
    done = end;
  }
  return edited + command.slice(done);
}

export interface Watched {
  bash: string;
  /** Separates the output of `bash` into the command's own and the reports. */
  split(printed: string): { text: string; reports: Report[] };
}

export function watched(command: string): Watched {
  const sources = sourcesIn(command).slice(0, MAX_SOURCES);
  if (sources.length === 0) return { bash: command, split: (text) => ({ text, reports: [] }) };
  const edited = withEdits(command, sources.flatMap(editsFor));
  const bash = [
    // With no folder to report in, the command runs as it is.
    `reports=$(mktemp -d 2>/dev/null) || exec bash -c ${shellWord(` ${command}`)}`,
    `trap 'rm -rf "$reports"' EXIT`,
    // In a shell of its own, the command has the traps, the jobs and the line numbers that it would have had.
    `${VARIABLE}=$reports bash -c ${shellWord(` ${edited}`)}`,
    'code=$?',
    `show() { [ ! -s "$1" ] || tail -c ${MAX_REPORTED} "$1" | LC_ALL=C tr -c '\\11\\12\\33\\40-\\176' '?'; }`,
    `for n in ${[...sources.keys()].join(' ')}; do`,
    '  [ -s "$reports/$n" ] || continue',
    `  printf '\\n${MARK}%s, %s]\\n' $n "$(<"$reports/$n")"; show "$reports/$n.out"`,
    `  printf '\\n${ERRORS_MARK}\\n'; show "$reports/$n.err"`,
    'done',
    'exit $code',
  ].join('\n');
  return { bash, split: (printed) => split(printed, sources) };
}

function split(printed: string, sources: Source[]): ReturnType<Watched['split']> {
  const [text = '', ...parts] = printed.split(`\n${MARK}`);
  const reports = parts.flatMap((part) => {
    const [heading = '', index, exitCode] = /^(\d+), (\d+)\]\n?/.exec(part) ?? [];
    const [output = '', errors = ''] = part.slice(heading.length).split(`\n${ERRORS_MARK}`);
    const source = sources[Number(index)];
    return source ? { ...source, exitCode: Number(exitCode), output, errors: errors.trim() } : [];
  });
  return { text: text.trimEnd(), reports };
}
