/** Keeps a pull request's title and body in step with the work, but for what a person has edited. */
import { isDeepStrictEqual } from 'node:util';
import { failpoint } from '../../os/failpoint.js';
import { fingerprint } from '../../os/hash.js';
import type { Pull } from '../../protocol/github.js';
import type { Text } from '../../protocol/watch.js';
import { record, type Watcher, watchOf } from './watcher.js';

type Words = Pick<Pull, 'title' | 'body'>;

/** GitHub trims a text, and its editor changes the line ends. */
const printOf = (text: string): number => fingerprint(text.replaceAll('\r\n', '\n').trim());

/** Gives the parts of `wanted` that may replace those of `now`, which are those that dogged wrote. */
export function editsOf(now: Words, wanted: Words, written: Text[]): Partial<Words> {
  const parts = (['title', 'body'] as const).filter(
    (part) => printOf(now[part]) !== printOf(wanted[part]) && written.some((text) => text[part] === printOf(now[part])),
  );
  return Object.fromEntries(parts.map((part) => [part, wanted[part]]));
}

/** The text is journaled before it is sent, so that after a crash it is not taken for a person's. */
export async function textFor({ task }: Watcher): Promise<Words> {
  const { pullRequestText } = await import('../../client/pull-request.js');
  const words = await pullRequestText(task.folder);
  const text = { title: printOf(words.title), body: printOf(words.body) };
  // The tries during an outage must not crowd out the text that GitHub still has.
  if (!isDeepStrictEqual(watchOf(task).texts?.at(-1), text)) await record(task, { event: 'writing', text });
  return words;
}

export async function describe(watcher: Watcher, { number }: Pull): Promise<Pull> {
  const { task, api } = watcher;
  const wanted = await textFor(watcher);
  // It is read again, since the push may have taken long.
  const pull = await api.pull(number);
  const edits = editsOf(pull, wanted, watchOf(task).texts ?? []);
  if (Object.keys(edits).length === 0) return pull;
  const edited = await api.editPull(number, edits);
  failpoint('pull-edited');
  return edited;
}
