/** This module answers a question about a task. It runs in the asker's own process, so the task is not affected. */
import { QUESTION_SYSTEM, questionWithRecord } from '../agent/question.js';
import { checkedMessage } from '../config/task-options.js';
import type { TaskFolder } from '../journal/folder.js';
import { learnedAbout } from '../journal/learned.js';
import { readTail } from '../journal/read.js';
import { maskOf } from '../journal/secrets.js';
import type { TaskStatus } from '../journal/status.js';
import { complete } from '../model/complete.js';
import { BYTES_PER_TOKEN } from '../model/meter.js';
import { readRecord } from '../os/files.js';
import type { Usage } from '../protocol/conversation.js';
import { DoggedError, UsageError } from '../protocol/errors.js';
import { Prompt } from '../protocol/prompt.js';
import { workingWindow } from '../protocol/window.js';
import type { Link } from './link.js';
import { withServer } from './probe.js';

/** `usage` is an estimate if the provider reported none. It does not count towards the task's usage. */
export interface Answer {
  answer: string;
  model: string;
  usage?: Usage;
}

interface Asked {
  folder: TaskFolder;
  link: Link;
  status: TaskStatus;
  signal?: AbortSignal;
}

export async function answerOf(given: string, asked: Asked): Promise<Answer> {
  const question = checkedMessage(given);
  const { folder, link, status, signal = new AbortController().signal } = asked;
  const prompt = Prompt.safeParse(readRecord(folder.file('prompt.json'))).data;
  if (!prompt) throw new UsageError(`Task ${folder.id} has had no turn yet. See: dogged status ${folder.id}`);
  const settings = await link.supplied(folder.settings(), ['models']);
  const mask = maskOf(folder, settings, link.env);
  const { state, lines } = readTail(folder.journal, ({ contextFrom }) => contextFrom);
  const entries = lines.flatMap(({ entry }) => (entry && entry.seq >= state.contextFrom ? entry : []));

  const failures: string[] = [];
  for (const model of [settings, ...(settings.fallback ? [settings.fallback] : [])]) {
    const learned = learnedAbout(model, { state, settings });
    const outcome = await withServer(link, model, signal, (endpoint, served = Infinity) => {
      const window = Math.min(workingWindow(model, learned), served);
      const text = mask.text(questionWithRecord(question, entries, prompt, status, window));
      const request = { system: QUESTION_SYSTEM, messages: [{ role: 'user' as const, text }], tools: [] };
      return complete({
        ...request,
        endpoint,
        quirks: {},
        session: { folder: folder.path },
        promptTokens: Math.ceil(text.length / BYTES_PER_TOKEN),
        signal,
      });
    });
    const answer = 'reply' in outcome && mask.text(outcome.reply.text.trim());
    if (answer) return { answer, model: model.endpoint.model, usage: outcome.usage };
    failures.push('failure' in outcome ? outcome.failure.message : `${model.endpoint.model} gave an empty reply.`);
  }
  throw new DoggedError(`The question was not answered. ${failures.join(' ')}`);
}
