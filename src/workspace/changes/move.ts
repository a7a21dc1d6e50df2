/** What an undo is about to do. */
import type { Version } from '../store/version.js';
import type { NewChange } from '../track/lines.js';

/** One file's change from its present version to the one that it should have. */
export interface Move extends Pick<NewChange, 'name' | 'to' | 'out' | 'back'> {
  from: Version;
  clashed: boolean;
}

export interface Plan {
  moves: Move[];
  /** Sentences that say which files are left as they are, and why. */
  notes: string[];
  /** If this is a redo, the number of the undo that it takes off the stack. */
  pops?: number;
}
