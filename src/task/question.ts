/** A question is something that a person asks to see of a task. This module answers each kind, and changes nothing. */
import { ownRowOf } from '../journal/backlog.js';
import { eventOf, type TaskEvent } from '../journal/events.js';
import type { TaskFolder } from '../journal/folder.js';
import { type FollowOptions, follow } from '../journal/follow.js';
import { type ActionRecord, historyOf, newestCalls } from '../journal/history.js';
import { linesFrom } from '../journal/read.js';
import { EMPTY_STATE, fold } from '../journal/state.js';
import { statusOf, type TaskStatus } from '../journal/status.js';
import { type TurnTrace, trace } from '../journal/trace.js';
import type { Diff, DiffOptions } from '../workspace/changes/index.js';
import type { Door } from './door.js';
import { allAttemptsOf, workingTaskOf } from './family.js';
import { withCommands } from './running.js';

/** It gets the offset of each line of the journal that cannot be read. */
type OnDamage = (offset: number) => void;

export type Question =
  | { about: 'status' }
  | ({ about: 'events' } & FollowOptions)
  | { about: 'log'; onDamage?: OnDamage }
  | { about: 'trace'; onDamage?: OnDamage }
  | { about: 'history'; limit: number }
  | ({ about: 'diff' } & DiffOptions);

type QuestionOf<About extends Question['about']> = Extract<Question, { about: About }>;

export interface Answers {
  status: TaskStatus;
  events: AsyncGenerator<TaskEvent>;
  log: Generator<TaskEvent>;
  trace: Generator<TurnTrace>;
  /** Each inner list is one tool call, followed by its parts. */
  history: ActionRecord[][];
  diff: Promise<Diff>;
}

type Answerers = {
  [About in Question['about']]: (folder: TaskFolder, question: QuestionOf<About>, door: Door) => Answers[About];
};

/** A landed item's branch has been removed. */
function withRow(status: TaskStatus, folder: TaskFolder): TaskStatus {
  const item = status.kind === 'item' ? ownRowOf(folder) : undefined;
  return item ? { ...status, item, branch: item.state === 'landed' ? undefined : status.branch } : status;
}

const ANSWERERS: Answerers = {
  status: (folder, _question, { engine }) => withRow(withCommands(statusOf(folder, engine.isUp()), folder), folder),

  events(folder, options, { engine }) {
    let isFirst = true;
    return follow(folder, options, async () => {
      // Starting to follow a task starts the engine.
      // After that only a crashed engine is restarted, so a `down` is respected.
      await (isFirst ? engine.begin() : engine.revive());
      isFirst = false;
      return engine.whyDown();
    });
  },

  *log(folder, { onDamage }) {
    let state = EMPTY_STATE;
    for (const { entry, start } of linesFrom(folder.journal, 0)) {
      if (entry) state = fold(state, entry);
      else onDamage?.(start);
      const event = eventOf(entry, state.plan);
      if (event) yield event;
    }
  },

  trace: (folder, { onDamage = () => {} }) => trace(folder.journal, onDamage),

  history(folder, { limit }, { store }) {
    const attempts = allAttemptsOf(folder);
    if (attempts.length === 0) return historyOf(store, folder.id, limit);
    return newestCalls(
      attempts.flatMap(({ id }) => historyOf(store, id, limit)),
      limit,
    );
  },

  diff: async (folder, { about, ...options }) =>
    (await import('../workspace/changes/index.js')).diff(
      folder.kind().is === 'backlog' ? folder : workingTaskOf(folder),
      options,
    ),
};

export function answer<About extends Question['about']>(
  door: Door,
  folder: TaskFolder,
  question: QuestionOf<About> & { about: About },
): Answers[About] {
  return ANSWERERS[question.about](folder, question, door);
}
