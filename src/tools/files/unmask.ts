/**
 * The model sees a label in place of each secret, and quotes that label when it changes the file.
 * A label stands only for what the same file already holds, so it is no way to copy a secret to another.
 */
import { kindOfFile } from '../../config/secret-files.js';
import { ToolError } from '../../protocol/errors.js';
import { LABEL, type Mask } from '../../text/mask.js';
import { shown } from './errors.js';
import { decode, sniff } from './text.js';

const HOW_TO_USE = 'To use a secret, have the program read it from its file or variable';

/** Gives the labels in `text` that stand for one of the task's secrets. */
const labelsIn = (text: string, mask: Mask): string[] =>
  (text.match(LABEL) ?? []).filter((found) => mask.secrets.some(({ label }) => found.replace(/,.*/, ']') === label));

/**
 * Refuses a script that has a label in it, which would write that over the secret or send it in the secret's place.
 * A block of Python may hand one to `write` or `edit`.
 */
export function refuseLabels(script: string, mask: Mask): void {
  const [label] = labelsIn(script, mask).filter((each) => each.startsWith('[secret'));
  if (label && !/(?<![\w.])(write|edit)\(/.test(script))
    throw new ToolError(
      `Not run: ${label} is only how a secret is shown to you. ${HOW_TO_USE}. To change that file, use edit or write, which keep the secret.`,
    );
}

/** Puts the file's own secrets back in text that the model wrote. If that text `isWritten`, any other label is refused. */
export function unmasked(text: string, path: string, file: Buffer | undefined, mask: Mask, isWritten: boolean): string {
  if (!text.match(LABEL)) return text;
  const format = file && sniff(file);
  const content = format ? decode(file.subarray(format.bom), format.encoding) : '';
  const spans = mask.spansIn(content);
  const lineBefore = (all: string, at: number): string => all.slice(all.lastIndexOf('\n', at) + 1, at);
  return text.replace(LABEL, (label, at: number) => {
    // If the label stands for several texts, the start of its line may tell which is meant.
    const all = spans.filter((span) => span.label === label);
    const alike = all.filter(({ start }) => lineBefore(content, start) === lineBefore(text, at));
    const values = new Set((alike.length > 0 ? alike : all).map(({ start, end }) => content.slice(start, end)));
    const [value] = values;
    if (value !== undefined && values.size === 1 && !value.includes('\ufffd')) return value;
    // Text that only looks like a label, as in a page about labels, is written as it is.
    const isMeant = kindOfFile(path) === 'secrets' || labelsIn(label, mask).length > 0;
    if (!isWritten || !isMeant || (values.size === 0 && content.includes(label))) return label;
    throw new ToolError(
      values.size > 0
        ? `Not changed: ${label} cannot be put back in ${shown(path)}. Use edit on the text around it.`
        : `Not changed: ${label} is only how a secret is shown to you, and ${shown(path)} does not hold that secret. ${HOW_TO_USE}.`,
    );
  });
}
