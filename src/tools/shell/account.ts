/** Describes a command's output and its ending for the model. */
import { constants } from 'node:os';
import type { End, Finished } from '../../exec/command.js';
import type { ActionStatus } from '../../protocol/journal.js';
import type { Refusal } from '../../protocol/network.js';
import { asShown } from '../../text/strings.js';

export interface Account {
  status: ActionStatus;
  output: string;
  /** The output alone, without the note on how the command ended. */
  text: string;
  exitCode: number | null;
  running: boolean;
  timedOut: boolean;
  /** The command seems to have needed these hosts. */
  refusals?: Refusal[];
}

function isBinary(text: string): boolean {
  const sample = text.slice(0, 2000);
  // biome-ignore lint/suspicious/noControlCharactersInRegex: they are what tells binary from text
  return sample.length > 20 && (sample.match(/[\ufffd\u0000-\u0006]/g)?.length ?? 0) > sample.length * 0.3;
}

function describeEnd(end: End): [ActionStatus, string] {
  switch (end.how) {
    case 'exit': {
      const signal = Object.entries(constants.signals).find(([, number]) => number + 128 === end.code)?.[0];
      return [end.code === 0 ? 'success' : 'error', `exit code ${end.code}${signal ? `, as from ${signal}` : ''}`];
    }
    case 'signal':
      return ['error', `killed by ${end.signal}${end.signal === 'SIGKILL' ? ', possibly for lack of memory' : ''}`];
    case 'timeout':
      return ['error', `timed out after ${Number(end.afterS.toFixed(1))} s and was stopped, with its children`];
    case 'running':
      return ['success', 'still running'];
    case 'stopped':
      return ['cancelled', 'cancelled: it was stopped before it finished, so its work may be partly done'];
    case 'never_started':
      return ['cancelled', 'cancelled before it started'];
    case 'failed_to_start':
      return ['error', `could not start: ${end.error}`];
    case 'lost':
      return [
        'unknown',
        'outcome unknown: a crash or reboot interrupted this command. Above is its output so far. ' +
          'It was not run again and is not running now. After a power cut, what the commands just before it wrote may be gone too. ' +
          'See what it did before you repeat it',
      ];
  }
}

/** `keptIn` is where the model can read the output that was left out. */
export function account({ end, output, leftRunning }: Finished, keptIn: string | undefined): Account {
  const [status, note] = describeEnd(end);
  const shown = (text: string): string =>
    isBinary(text)
      ? '[binary output not shown; save it to a file, or pipe it through xxd]'
      : asShown(text.replaceAll('\0', '␀'));
  const gap = `[… ${output.omittedBytes} bytes left out${keptIn ? `; see ${keptIn}` : ''} …]`;
  const text = output.omittedBytes > 0 ? [shown(output.head), gap, shown(output.tail)].join('\n') : shown(output.head);
  const background =
    leftRunning && end.how === 'exit' ? '; what it left in the background runs until the task ends' : '';
  return {
    status,
    output: `${text.replace(/\n$/, '') || '(no output)'}\n[${note}${background}]`,
    text,
    exitCode: end.how === 'exit' ? end.code : null,
    running: end.how === 'running',
    timedOut: end.how === 'timeout',
  };
}
