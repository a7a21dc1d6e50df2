import { asHtml } from '../../client/report/html.js';
import { asMarkdown } from '../../client/report/markdown.js';
import { UsageError } from '../../protocol/errors.js';
import { connect, tendEngine } from '../connect.js';
import { json, print } from '../output.js';

export async function report(id: string, flags: { json?: boolean; html?: boolean }): Promise<number> {
  if (flags.json && flags.html) throw new UsageError('Give --json or --html, not both.');
  const dogged = connect();
  const made = await (await dogged.find(id)).report();
  await print(flags.json ? json(made, 2) : flags.html ? asHtml(made) : asMarkdown(made));
  await tendEngine(dogged);
  return 0;
}
