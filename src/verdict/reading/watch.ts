/**
 * Wraps a metric's command so that it reports how each of its sources ended, and the last that each one said.
 * The reports are kept in a temporary folder, printed after the command has ended, and cut off the output again.
 */
import { shellWord } from '../../text/strings.js';
import { type Source, sourcesIn } from './sources.js';

export interface Report extends Source {
  exitCode: number;
  /** These are the ends of its output, and of the errors that it sent to `/dev/null`. They are '' unless it is counted. */
  output: string;
  errors: string;
}

export const MAX_REPORTED = 2000;
const MAX_SOURCES = 8;
const MARK = '[dogged: source ';
const ERRORS_MARK = '[dogged: errors]';
const FOLDER = '"$_dogged"';

type Edit = [start: number, end: number, text: string];

function editsFor({ start, end, into, file, isCounted, pipesErrors, silencer }: Source, index: number): Edit[] {
  const path = `${FOLDER}/${index}`;
  // A trap sees the exit code even under `set -e`, and leaves it as it is.
  const copy = file ? `; command -p tail -c ${MAX_REPORTED} ${file} >|${path}.out 2>&- || :` : '';
  const open = ` ( trap 'echo $? >|${path}${copy}' EXIT; `;
  const close = pipesErrors ? ' ) 2>&1' : ' )';
  const isCopied = isCounted && into !== 'file';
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
  const tailOf = (suffix: string): string =>
    `[ ! -s ${FOLDER}/$n${suffix} ] || tail -c ${MAX_REPORTED} ${FOLDER}/$n${suffix} | LC_ALL=C tr -c '\\11\\12\\33\\40-\\176' '?'`;
  // With no folder to report in, the command runs as it is.
  const plain = `exec bash -c -- ${shellWord(command).replaceAll('\n', () => "'$'\\n''")}`;
  // The command starts on the first line, so that the shell's messages give the line numbers that they would have.
  const bash = [
    `_dogged=$(mktemp -d 2>/dev/null) || ${plain}; trap 'rm -rf ${FOLDER}' EXIT; ( ${edited}`,
    '',
    `); code=$?; for n in ${[...sources.keys()].join(' ')}; do [ -s ${FOLDER}/$n ] || continue`,
    `printf '\\n${MARK}%s, %s]\\n' $n "$(<${FOLDER}/$n)"; ${tailOf('.out')}`,
    `printf '\\n${ERRORS_MARK}\\n'; ${tailOf('.err')}; done; exit $code`,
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
