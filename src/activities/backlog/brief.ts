/** What an item's model is told of its backlog. None of it grows with the number of items. */
import type { Item } from '../../config/backlog/items.js';
import type { ItemRecord } from '../../journal/items.js';
import type { CheckOutcome } from '../../protocol/items.js';
import { clip, counted, latestWithin, oneLine, someOf } from '../../text/strings.js';

const MESSAGES_CHARS = 12_000;
const NOTE_CHARS = 500;
const NOTES_OF_LATEST = 3;
const MOST_NOTES = 8;

export const fromThePerson = (messages: { text: string }[]): string[] =>
  latestWithin(
    messages.map(({ text }) => text),
    MESSAGES_CHARS,
  ).map((text) => `The person wrote this to the whole backlog. Heed what bears on your item:\n${text}`);

/** This is what the person has asked of every item. */
export function briefOf(goal: string | undefined, messages: { text: string }[]): string {
  return [
    'Your goal is one item of a backlog. Others do the other items, so do only yours.',
    ...(goal ? [`The person says of the whole backlog:\n${goal}`] : []),
    ...fromThePerson(messages),
  ].join('\n\n');
}

function noteOn({ id, goal, answer = '', files = [] }: ItemRecord): string {
  const changed = files.length > 0 ? ` It changed ${someOf(files, files.length)}.` : '';
  return `- Item ${id} (${oneLine(goal, 100)}): ${oneLine(answer, NOTE_CHARS)}${changed}`;
}

function stillFailing({ command, counts }: CheckOutcome): string {
  const tally = counts ? ` (${counted(counts.failed, 'test')} failing, ${counts.passed} passing)` : '';
  return `This check of the backlog still fails${tally}. You need not make all of it pass, but break no test of it that passes:\n${clip(command, 1000)}`;
}

/** The notes are on the items that this one comes after, and on the latest to have landed. */
export function notesFor({ after }: Pick<Item, 'after'>, landed: ItemRecord[], failing: CheckOutcome[]): string {
  const earlier = landed.filter(({ id }) => after.includes(id)).slice(NOTES_OF_LATEST - MOST_NOTES);
  const noted = [...new Set([...earlier, ...landed.slice(-NOTES_OF_LATEST)])];
  return [
    ...(noted.length > 0
      ? [`Your files have the work of earlier items, which left these notes:\n${noted.map(noteOn).join('\n')}`]
      : []),
    ...failing.slice(0, MOST_NOTES).map(stillFailing),
    'Later items get the start of your final answer as a note. Say first what you did, and anything that they should know.',
  ].join('\n\n');
}
