import { UsageError } from '../../protocol/errors.js';
import { printable } from '../../text/strings.js';
import { connect } from '../connect.js';
import type { ViewFlags } from '../flags.js';
import { wordsOrInput } from '../input.js';
import { json, print } from '../output.js';

export async function ask(id: string, words: string[], flags: ViewFlags): Promise<number> {
  const task = await connect().find(id);
  if (!('undo' in task)) throw new UsageError(`Task ${task.id} is a pool's, and can be asked only on its worker.`);
  const answered = await task.ask(await wordsOrInput(words));
  await print(flags.json ? json(answered, 2) : printable(answered.answer));
  return 0;
}
