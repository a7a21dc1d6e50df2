/** This module shows a person what they are asked to approve, and finds their answer. */
import type { StoredTask } from '../journal/task.js';
import type { EntryOf } from '../protocol/journal.js';
import { clip } from '../text/strings.js';

const SHOWN = 8000;

/** Escapes the control characters with which a terminal could be made to hide text. */
export const visible = (text: string): string =>
  text.replace(/[^\P{C}\n\t]/gu, (char) => `\\u{${char.codePointAt(0)?.toString(16)}}`);

export const shownForApproval = (text: string): string => clip(visible(text), SHOWN);

export const decisionOn = ({ journal }: StoredTask, key: string): EntryOf<'decision'> | undefined =>
  journal.entries.findLast((entry): entry is EntryOf<'decision'> => entry.type === 'decision' && entry.action === key);
