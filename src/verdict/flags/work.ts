/** What flags are found in: the task's changes, and the workspace as it was before them. */
import type { Flag } from '../../protocol/evidence.js';
import { oneLine } from '../../text/strings.js';

/** A file that is not there has no text. One that is not text, or is too large, has `OPAQUE` and its version. */
export interface Changed {
  path: string;
  before: string | undefined;
  after: string | undefined;
  /** It is new, and a check wrote it. */
  byCheck?: boolean;
  /** No snapshot holds it. It is most likely generated, so it is not read as source. */
  unheld?: boolean;
}

export const OPAQUE = '\0';

export interface Work {
  /** With all that the person has said since. */
  goal: string;
  /** The metric's command, if there is one, is among them too. */
  checks: string[];
  metric?: string;
  changed: Changed[];
  /** The files at the start, and their texts then. */
  paths: string[];
  read(paths: string[]): Promise<(string | undefined)[]>;
}

export interface Finding extends Flag {
  /** For the clean room: the file goes back to how it was, or gets this text. */
  restore?: true | string;
}

export const quoted = (line: string): string => `\`${oneLine(line, 100)}\``;
