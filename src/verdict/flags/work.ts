/** The input to the flags: the task's changes, and the workspace as it was before them. */
import type { Flag } from '../../protocol/evidence.js';
import { oneLine } from '../../text/strings.js';

/** A missing file's text is undefined. A binary or very large file's text is `OPAQUE` followed by its version. */
export interface Changed {
  path: string;
  before: string | undefined;
  after: string | undefined;
  /** The file is new, and a check wrote it. */
  byCheck?: boolean;
  /** The file is in no snapshot, since git ignores it. It is most likely generated, so it is not read as source. */
  isIgnored?: boolean;
}

export const OPAQUE = '\0';

export interface Work {
  /** The goal, with all that the person has said since. */
  goal: string;
  /** The commands of the checks, and that of the metric if there is one. */
  checks: string[];
  metric?: string;
  changed: Changed[];
  /** The paths of the files at the start. `read` gives their texts as they were then. */
  paths: string[];
  read(paths: string[]): Promise<(string | undefined)[]>;
}

export interface Finding extends Flag {
  /** What the clean room does with the file: `true` puts it back as it was, and a string becomes its text. */
  restore?: true | string;
}

export const quoted = (line: string): string => `\`${oneLine(line, 100)}\``;
