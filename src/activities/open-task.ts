/** A task as the worker holds it: its journal, its settings, and the effects that are under way. */

import { setMaxListeners } from 'node:events';
import { dirname, join } from 'node:path';
import { Todo } from '../agent/todo.js';
import { Commands } from '../exec/commands.js';
import { MARK, markOf } from '../exec/family.js';
import type { TaskFolder } from '../journal/folder.js';
import { Journal } from '../journal/journal.js';
import { History } from '../model/history.js';
import { failpoint } from '../os/failpoint.js';
import { readRecord, replaceFile } from '../os/files.js';
import { fingerprint } from '../os/hash.js';
import { isWithin } from '../os/paths.js';
import type { Draft, EntryOf, TaskState } from '../protocol/journal.js';
import { keys } from '../protocol/keys.js';
import { Prompt } from '../protocol/prompt.js';
import { keysOf, type TaskSettings } from '../protocol/task.js';
import { withoutKeys } from '../text/strings.js';
import { Workspace } from '../tools/files/workspace.js';
import { McpServers } from '../tools/mcp/servers.js';
import { Shell } from '../tools/shell/shell.js';
import type { Host } from './host.js';

export const CLOSING = 'close';

export class OpenTask {
  readonly journal: Journal;
  readonly commands: Commands;
  readonly todo: Todo;
  settings: TaskSettings;
  /** What this worker has seen of the endpoint. A restart forgets it, and at worst allows a few more tries. */
  readonly endpoint = { heard: false, garbled: 0 };
  readonly history = new History();
  readonly mcp: McpServers;
  storedPrompt: Prompt | undefined;
  private closing = new AbortController();
  private readonly underWay = new Map<string, Promise<unknown>>();

  constructor(
    readonly folder: TaskFolder,
    readonly host: Host,
  ) {
    this.settings = folder.settings();
    this.journal = new Journal(folder.journal);
    this.commands = new Commands(folder.path);
    // Marked like the task's commands, so that they end with it even if the worker that started them has died.
    this.mcp = new McpServers(() => ({
      servers: this.settings.mcp,
      env: { ...this.settings.env, [MARK]: markOf(folder.path, 'mcp') },
    }));
    this.todo = new Todo(this.settings);
    this.storedPrompt = Prompt.safeParse(readRecord(folder.file('prompt.json'))).data;
    for (const offset of this.journal.damaged) {
      this.warn(`The journal's line at byte ${offset} is damaged and was skipped. The rest is kept.`);
    }
  }

  get state(): TaskState {
    return this.journal.state;
  }

  /** The task that the person started. */
  get rootId(): string {
    return this.settings.ancestors[0] ?? this.settings.id;
  }

  /** Aborted when the task closes, and only then. */
  get signal(): AbortSignal {
    setMaxListeners(0, this.closing.signal);
    return this.closing.signal;
  }

  /** The worker is outside the sandbox, so its file tools apply the same policy themselves. */
  get workspace(): Workspace {
    const { workspace, policy } = this.settings;
    const confined = policy.mode !== 'off';
    return new Workspace(workspace, {
      readOnly: policy.mode === 'read-only',
      allowRead: [...policy.allowRead, ...this.skillFolders],
      allowWrite: policy.allowWrite,
      hidden: [...policy.own, ...(confined ? policy.secret : [])],
      frozen: confined ? [join(workspace, '.dogged')] : [],
      freezeGit: confined,
    });
  }

  get shell(): Shell {
    return new Shell(this.commands, this.workspace, this.settings, {
      readable: this.skillFolders,
      warn: (message) => this.warn(message),
    });
  }

  /** Never one that is dogged's whole config folder, as it would be for a SKILL.md that is linked from there. */
  private get skillFolders(): string[] {
    const { own, secret } = this.settings.policy;
    const folders = this.storedPrompt?.skills.map(({ path }) => dirname(path)) ?? [];
    return folders.filter((folder) => ![...own, ...secret].some((hidden) => isWithin(folder, hidden)));
  }

  turn(turn: number): EntryOf<'turn'> | undefined {
    return this.journal.get('turn', keys.turn(turn));
  }

  /** The latest turn still has calls to answer, or an answer to judge. */
  get isMidTurn(): boolean {
    return (this.state.unanswered > 0 || this.state.answering) && this.turn(this.state.turn) !== undefined;
  }

  /** Attempts at one effect that overlap, as after a time-out, share one promise. */
  once<Value>(key: string, effect: () => Promise<Value>): Promise<Value> {
    let running = this.underWay.get(key) as Promise<Value> | undefined;
    if (!running) {
      running = effect().finally(() => this.underWay.delete(key));
      this.underWay.set(key, running);
    }
    return running;
  }

  async whenClosed(): Promise<void> {
    await Promise.allSettled([this.underWay.get(CLOSING)]);
  }

  /** For `close`: aborts all else that is under way, and waits for it to end. */
  async abortEffects(): Promise<void> {
    this.closing.abort();
    await Promise.allSettled([...this.underWay].flatMap(([key, running]) => (key === CLOSING ? [] : [running])));
    this.closing = new AbortController();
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
    await Promise.all([this.journal.sync(), planSeq !== this.state.planSeq && this.todo.show(this.state.plan)]);
    failpoint(`after-${point}`);
  }

  /** Each warning is given once, unless so much has happened since that it has left the window. */
  warn(message: string): void {
    const key = `warning.${fingerprint(message)}`;
    if (!this.journal.has(key)) this.note({ type: 'warning', key, message });
  }

  storePrompt(prompt: Prompt): Prompt {
    replaceFile(this.folder.file('prompt.json'), JSON.stringify(prompt));
    this.storedPrompt = prompt;
    return prompt;
  }

  /** A file that a command prints may hold the key. The model's calls and plan are what is run, so they stay as written. */
  private redact(draft: Draft): Draft {
    const [json, secrets] = [JSON.stringify(draft), keysOf(this.settings)];
    if (draft.type === 'plan' || !secrets.some((key) => json.includes(JSON.stringify(key).slice(1, -1)))) return draft;
    const clean = JSON.parse(json, (_name, value) => (typeof value === 'string' ? withoutKeys(value, secrets) : value));
    return draft.type === 'turn' ? { ...clean, reply: { ...clean.reply, calls: draft.reply.calls } } : clean;
  }
}
