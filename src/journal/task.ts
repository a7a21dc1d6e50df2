/** A task's folder, opened by its one writer: the journal, with the settings and the prompt that go with it. */

import { keysOf, type TaskSettings } from '../config/task-settings.js';
import { failpoint } from '../os/failpoint.js';
import { readRecord, replaceFile } from '../os/files.js';
import { fingerprint } from '../os/hash.js';
import type { Draft, EntryOf, TaskState } from '../protocol/journal.js';
import { keys } from '../protocol/keys.js';
import { Prompt } from '../protocol/prompt.js';
import type { Step } from '../protocol/task.js';
import { withoutKeys } from '../text/strings.js';
import type { TaskFolder } from './folder.js';
import { Journal } from './journal.js';

export class StoredTask {
  readonly journal: Journal;
  /** The settings change only in `reloadSettings`, so that they stay the same during a piece of work. */
  settings: TaskSettings;
  private settingsStamp: string;
  prompt: Prompt | undefined;

  constructor(
    readonly folder: TaskFolder,
    private readonly onPlan: (plan: Step[]) => Promise<void>,
  ) {
    this.settingsStamp = folder.settingsStamp();
    this.settings = folder.settings();
    this.journal = new Journal(folder.journal);
    this.prompt = Prompt.safeParse(readRecord(folder.file('prompt.json'))).data;
    for (const offset of this.journal.damaged) {
      this.warn(`The journal's line at byte ${offset} is damaged and was skipped. The rest is kept.`);
    }
  }

  get state(): TaskState {
    return this.journal.state;
  }

  /** Reloads the settings if they may have changed, and returns whether it did. */
  reloadSettings(): boolean {
    const stamp = this.folder.settingsStamp();
    if (stamp === this.settingsStamp) return false;
    this.settings = this.folder.settings();
    this.settingsStamp = stamp;
    return true;
  }

  turn(turn: number): EntryOf<'turn'> | undefined {
    return this.journal.get('turn', keys.turn(turn));
  }

  /** The latest turn still has calls to answer, or an answer to judge. */
  get isMidTurn(): boolean {
    return (this.state.unanswered > 0 || this.state.answering) && this.turn(this.state.turn) !== undefined;
  }

  /** Journals entries that only inform. They reach the disk with the next `record`. */
  note(...drafts: Draft[]): void {
    this.journal.append(...drafts.map((draft) => this.redact(draft)));
  }

  async record(...drafts: Draft[]): Promise<void> {
    const point = drafts.at(-1)?.type;
    failpoint(`before-${point}`);
    const { planSeq } = this.state;
    this.note(...drafts);
    await Promise.all([this.journal.sync(), planSeq !== this.state.planSeq && this.onPlan(this.state.plan)]);
    failpoint(`after-${point}`);
  }

  /** Each warning is given once, unless so much has happened since that it has left the context. */
  warn(message: string): void {
    const key = `warning.${fingerprint(message)}`;
    if (!this.journal.has(key)) this.note({ type: 'warning', key, message });
  }

  storePrompt(prompt: Prompt): Prompt {
    replaceFile(this.folder.file('prompt.json'), JSON.stringify(prompt));
    this.prompt = prompt;
    return prompt;
  }

  /**
   * Removes the model's key from an entry, since a command may print it.
   * The model's calls and plan stay as written, because they are run.
   */
  private redact(draft: Draft): Draft {
    const json = JSON.stringify(draft);
    const secrets = keysOf(this.settings);
    if (draft.type === 'plan' || !secrets.some((key) => json.includes(JSON.stringify(key).slice(1, -1)))) return draft;
    const clean = JSON.parse(json, (_name, value) => (typeof value === 'string' ? withoutKeys(value, secrets) : value));
    return draft.type === 'turn' ? { ...clean, reply: { ...clean.reply, calls: draft.reply.calls } } : clean;
  }
}
