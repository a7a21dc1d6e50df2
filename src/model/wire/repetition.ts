/** Notices a model that has fallen into saying the same thing for ever. */
const TAIL_CHARS = 4096;
const LONGEST_PERIOD = TAIL_CHARS / 4;
const SCAN_EVERY_CHARS = 256;

/** Says whether the text is one passage, repeated at least four times. */
function isPeriodic(text: string): boolean {
  const period = text.indexOf(text.slice(0, -LONGEST_PERIOD), 1);
  return text.length >= TAIL_CHARS && period > 0 && text.endsWith(text.slice(0, -period));
}

/** Data can rightly repeat itself, so repetition is a fault only once it has gone on for `toleranceMs`. */
export class RepetitionWatch {
  readonly #toleranceMs: number;
  #tail = '';
  #charsSinceScan = 0;
  #repeatingSince: number | undefined;

  constructor(toleranceMs: number) {
    this.#toleranceMs = toleranceMs;
  }

  /** Returns whether the stream has now repeated itself for too long. */
  add(text: string, now: number): boolean {
    this.#tail += text;
    this.#charsSinceScan += text.length;
    if (this.#charsSinceScan >= SCAN_EVERY_CHARS) {
      this.#charsSinceScan = 0;
      this.#tail = this.#tail.slice(-TAIL_CHARS);
      this.#repeatingSince = isPeriodic(this.#tail) ? (this.#repeatingSince ?? now) : undefined;
    }
    return this.#repeatingSince !== undefined && now - this.#repeatingSince >= this.#toleranceMs;
  }
}
