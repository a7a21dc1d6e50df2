import * as z from 'zod';
import { isSubTask } from '../../config/task-kind.js';
import { endingOf, hold, loadSettings, readInbox, unread } from '../../journal/steering.js';
import { hasThread } from '../../journal/thread.js';
import { keys } from '../../protocol/keys.js';
import { defineTool } from '../tool.js';

export const askUser = defineTool({
  kind: 'alone',
  name: 'ask_user',
  description: 'Ask the person a question, and wait for the answer.',
  schema: z.object({ question: z.string().trim().min(1).max(10_000) }),
  harmless: true,
  // A task with a thread is asked there. A sub-task tells its parent instead, by giving up.
  offered: (settings) =>
    settings.ask || (settings.github !== undefined && (!isSubTask(settings) || settings.role === 'split')),
  subject: ({ question }) => question,
  async run({ question }, { task, key }) {
    if (endingOf(task)) return { status: 'cancelled', output: 'The task was stopped before the person answered.' };
    if (!task.settings.ask && !hasThread(task))
      return {
        status: 'error',
        output: 'Nobody can be asked until the pull request is open. Decide yourself, and say so in your answer.',
      };
    const askedKey = `${key}.asked`;
    const asked = task.journal.has(askedKey);
    const messages = unread(task);
    const answer = asked && messages.find((message) => message.type === 'message');
    if (answer) {
      // The answer may come with a new key, so the settings are reloaded to keep that out of the journal too.
      await loadSettings(task);
      // It is journaled under the message's name, so that it is not read again as a message.
      await task.record({
        type: 'answer',
        key: keys.message(answer.name),
        action: key,
        text: answer.text,
        images: answer.images,
      });
    }
    const answered = task.journal.last('answer');
    if (answered?.action === key) {
      unread(task);
      return { status: 'success', output: `The person answered: ${answered.text}`, images: answered.images };
    }
    await readInbox(task, messages);
    if (task.state.messageTurn === task.state.turn) {
      return {
        status: 'success',
        output: 'The person has written. Read their message, and ask again if you still need to.',
      };
    }
    return hold(task, { reason: 'question', message: question }, asked ? undefined : askedKey);
  },
});
