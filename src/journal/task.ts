/** A task's folder, opened by its one writer: the journal, with the settings and the prompt that go with it. */
import type { TaskSettings } from '../config/task-settings.js';
import { failpoint } from '../os/failpoint.js';
import { isDiskFull, readRecord, replaceFile } from '../os/files.js';
import { fingerprint } from '../os/hash.js';
import type { Draft, EntryOf } from '../protocol/journal.js';
import { keys } from '../protocol/keys.js';
import { Prompt } from '../protocol/prompt.js';
import type { TaskState } from '../protocol/state.js';
import type { Step } from '../protocol/task.js';
import { Mask } from '../text/mask.js';
import type { TaskFolder } from './folder.js';
import { Journal } from './journal.js';
import { type FoundSecrets, readFoundSecrets, saveFoundSecrets, secretsOfShell, withLabels } from './secrets.js';

export class StoredTask {
  readonly journal: Journal;
  /** The settings change only in `reloadSettings`, so that they stay the same during a piece of work. */
  settings: TaskSettings;
  private settingsStamp: string;
  prompt: Prompt | undefined;
  foundSecrets: FoundSecrets;
  private savedSecrets: FoundSecrets | undefined;
  private masking?: { settings: TaskSettings; of: FoundSecrets; mask: Mask };

  constructor(
    readonly folder: TaskFolder,
    private readonly onPlan: (plan: Step[]) => Promise<void>,
  ) {
    this.settingsStamp = folder.settingsStamp();
    this.settings = folder.settings();
    this.foundSecrets = readFoundSecrets(folder);
    this.journal = new Journal(folder.journal);
    this.prompt = Prompt.safeParse(readRecord(folder.file('prompt.json'))).data;
    for (const offset of this.journal.damaged) {
      this.warn(`The journal's line at byte ${offset} is damaged and was skipped. The rest is kept.`);
    }
  }

  get state(): TaskState {
    return this.journal.state;
  }

  get mask(): Mask {
    const { settings, foundSecrets: of } = this;
    if (this.masking?.settings !== settings || this.masking.of !== of)
      this.masking = { settings, of, mask: new Mask(withLabels(secretsOfShell(settings), of.found)) };
    return this.masking.mask;
  }

  /** An ended task stores no value. On a full disk they are masked all the same, and stored at a later call. */
  learnSecrets(secrets: FoundSecrets): void {
    this.foundSecrets = secrets;
    if (this.state.result || this.savedSecrets === secrets) return;
    try {
      saveFoundSecrets(this.folder, secrets, false);
      this.savedSecrets = secrets;
    } catch (error) {
      if (!isDiskFull(error)) throw error;
    }
  }

  forgetFoundSecrets(): void {
    saveFoundSecrets(this.folder, this.foundSecrets, true);
    this.savedSecrets = undefined;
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

  storePrompt(given: Prompt): Prompt {
    const prompt = { ...given, system: this.mask.text(given.system), opening: this.mask.text(given.opening) };
    replaceFile(this.folder.file('prompt.json'), JSON.stringify(prompt));
    this.prompt = prompt;
    return prompt;
  }

  /**
   * Masks the secrets in an entry. All that leaves a task is made from its journal, so this is the one place that must.
   * The model's calls and checks stay as written, because they are run, and so does reasoning that is signed.
   */
  private redact(draft: Draft): Draft {
    const { mask } = this;
    if (draft.type === 'plan')
      return { ...draft, steps: draft.steps.map((step) => ({ ...step, title: mask.text(step.title) })) };
    if (draft.type !== 'turn') return mask.record(draft);
    const { text, extra } = draft.reply;
    const isSigned = /"\w*signature":/i.test(JSON.stringify(extra ?? {}));
    return { ...draft, reply: { ...draft.reply, text: mask.text(text), extra: isSigned ? extra : mask.record(extra) } };
  }
}
