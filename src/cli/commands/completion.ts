/** This module provides shell completion. The script calls `dogged complete -- WORDS` at each Tab. */
import tab from '@bomb.sh/tab/commander';
import type { Command } from 'commander';
import { stateName } from '../../client/words/format.js';
import { oneLine } from '../../text/strings.js';
import { connect } from '../connect.js';
import { print } from '../output.js';

const LATEST = 200;
/** This reply has no words, which leaves the shell to complete a file's name. */
const FILES = ':0';

/** The library's script for bash needs the bash-completion package, which many machines lack. */
const BASH = `_dogged() {
  local IFS=$'\\n'
  COMPREPLY=($(dogged complete -- "\${COMP_WORDS[@]:1:COMP_CWORD}" 2>/dev/null | sed '$d' | cut -f1))
}
complete -o default -F _dogged dogged`;

function completions(command: Command): ReturnType<typeof tab> {
  // The library adds commands of its own to the program, and these names must not be ours.
  const program = command.parent as Command;
  (program.commands as Command[]).splice(
    program.commands.findIndex((each) => each.name() === 'complete'),
    1,
  );
  return tab(program);
}

export async function completion(shell: string, _flags: object, command: Command): Promise<number> {
  if (shell === 'bash') await print(BASH);
  else completions(command).setup('dogged', 'dogged', shell);
  return 0;
}

export async function complete(words: string[], _flags: object, command: Command): Promise<number> {
  const program = command.parent as Command;
  const options = program.commands.find((each) => each.name() === words[0])?.options ?? [];
  const before = options.find(({ long, short }) => [long, short].includes(words.at(-2) ?? ''));
  if (/<(path|file|folder)>|\[model\]/.test(before?.flags ?? '')) return print(FILES).then(() => 0);

  const all = completions(command);
  const ids = (offer: (value: string, description: string) => void): void => {
    for (const task of connect().overview().slice(0, LATEST))
      offer(task.id, `${stateName(task)}: ${oneLine(task.goal, 60)}`);
  };
  for (const each of all.commands.values())
    for (const taker of [each.arguments.get('id'), each.options.get('resume')]) if (taker) taker.handler = ids;
  all.parse(words);
  return 0;
}
