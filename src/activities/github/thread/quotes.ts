/** A person with write access may quote one without, so a quotation reaches the model only if its source may. */
import { visibleText } from '../../../github/visible.js';
import type { Comment, Pull } from '../../../protocol/github.js';
import { textOf } from './messages.js';
import type { OpenThread } from './open-thread.js';
import { letters, ownText, wordsOf } from './words.js';
import type { Writers } from './writers.js';

export class Quotes {
  private readonly lists = new Map<number, Promise<Comment[]>>();

  constructor(
    private readonly thread: OpenThread,
    private readonly pull: Pull | undefined,
    private readonly writers: Writers,
  ) {}

  /** Each list is fetched at most once in a look, and only if it is needed. */
  async commentsOn(...numbers: number[]): Promise<Comment[]> {
    const all: Comment[] = [];
    for (const number of new Set(numbers)) {
      const list = this.lists.get(number) ?? this.thread.github.comments(number);
      this.lists.set(number, list);
      all.push(...(await list));
    }
    return all;
  }

  async mayShow({ author, association }: Comment): Promise<boolean> {
    return (await this.thread.github.isOwn({ author })) || this.writers.has(author, association);
  }

  /** Gives what the model may read of a comment on `number`. It may also quote the review comments `beside` it. */
  async shown(body: string, number: number, beside: Comment[] = []): Promise<string> {
    const { lines } = wordsOf(body);
    const quotes = lines.flatMap(({ text, isQuote }) => (isQuote && letters(text)) || []);
    const vouching = [this.thread.task.settings.goal, this.pull?.body ?? ''].map(letters);
    for (const comment of quotes.length > 0 ? [...(await this.commentsOn(number)), ...beside] : []) {
      const own = letters(ownText(wordsOf(comment.body)));
      if (quotes.some((quote) => own.includes(quote)) && (await this.mayShow(comment))) vouching.push(own);
    }
    return visibleText(textOf(lines, (quote) => vouching.some((text) => text.includes(letters(quote)))));
  }
}
