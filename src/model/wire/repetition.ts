/** Notices a model that has fallen into saying the same thing for ever. */
const WINDOW = 4096;
const LONGEST_PERIOD = WINDOW / 4;
const CHECK_EVERY = 256;

/** Whether the text is one passage, repeated at least four times. */
function isPeriodic(text: string): boolean {
  const period = text.indexOf(text.slice(0, -LONGEST_PERIOD), 1);
  return text.length >= WINDOW && period > 0 && text.endsWith(text.slice(0, -period));
}

/** Repetition alone is no fault, since data can look like that. Repetition that goes on and on is. */
export class RepetitionWatch {
  readonly #patienceMs: number;
  #tail = '';
  #unchecked = 0;
  #since: number | undefined;

  constructor(patienceMs: number) {
    this.#patienceMs = patienceMs;
  }

  /** Returns whether the stream has now repeated itself for too long. */
  add(text: string, now: number): boolean {
    this.#tail += text;
    this.#unchecked += text.length;
    if (this.#unchecked >= CHECK_EVERY) {
      this.#unchecked = 0;
      this.#tail = this.#tail.slice(-WINDOW);
      this.#since = isPeriodic(this.#tail) ? (this.#since ?? now) : undefined;
    }
    return this.#since !== undefined && now - this.#since >= this.#patienceMs;
  }
}
