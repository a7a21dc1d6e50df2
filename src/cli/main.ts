/** This is the `dogged` command. Each command's code is loaded only when it is asked for. */
import { CommanderError } from 'commander';
import { isDiskFull } from '../os/files.js';
import { codeOf, DoggedError, messageOf, UsageError } from '../protocol/errors.js';
import { EXIT, tell } from './output.js';
import { program } from './program.js';

// A reader that has gone, or a closed terminal, ends this process and leaves the task running.
for (const stream of [process.stdout, process.stderr]) {
  stream.on('error', (error) => {
    // The worker and the keeper must keep running when their log is on a full disk.
    if (stream !== process.stderr || !isDiskFull(error)) process.exit(codeOf(error) === 'EPIPE' ? 141 : EXIT.error);
  });
}

function explain(error: unknown): number {
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : EXIT.usage;
  if (isDiskFull(error)) tell(`dogged: The disk is full (${messageOf(error)}). Free some space and try again.`);
  else if (error instanceof DoggedError) tell(`dogged: ${error.message}`);
  else if (process.env.DOGGED_DEBUG && error instanceof Error) tell(error.stack ?? error.message);
  else tell(`dogged: ${messageOf(error)}\nSet DOGGED_DEBUG=1 to see where this came from.`);
  return error instanceof UsageError ? EXIT.usage : EXIT.error;
}

async function main(args: string[]): Promise<void> {
  const hasNoCommand = args.length === 0 || /^(?!-h$|--help$|-V$|--version$)-/.test(args[0] ?? '');
  await program.parseAsync(hasNoCommand ? ['chat', ...args] : args, { from: 'user' }).catch((error) => {
    process.exitCode = explain(error);
  });
  await Promise.all(
    [process.stdout, process.stderr].map((stream) => new Promise((flushed) => stream.write('', flushed))),
  );
  process.exit();
}

void main(process.argv.slice(2));
