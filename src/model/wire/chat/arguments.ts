/** Joins the fragments of one call's arguments. A server may send either the next piece or everything so far. */
import { isFields, parseJson } from '../../../text/json.js';

export class ArgumentText {
  #text = '';
  #depth = 0;
  #inString = false;
  #escaped = false;
  /** This is the last character outside strings that is not white space. */
  #last = '';
  /** This holds the latest fragment if it could be either a nested object or a fresh copy of everything so far. */
  #possibleRestart = '';
  #cumulative = false;

  get length(): number {
    return this.#text.length;
  }

  /** An object was begun and has not ended. */
  get open(): boolean {
    return this.#depth > 0;
  }

  get closed(): boolean {
    return this.#depth <= 0 && this.#last === '}';
  }

  add(fragment: string): void {
    if (fragment === '') return;
    const repeats = (earlier: string) =>
      fragment.length >= earlier.length && earlier.startsWith('{') && fragment.startsWith(earlier);
    const restates = repeats(this.#text);
    const couldNest = !this.#cumulative && !this.#inString && ':[,'.includes(this.#last);
    const confirmsRestart = repeats(this.#possibleRestart) && fragment !== this.#possibleRestart;
    if ((restates && !couldNest) || confirmsRestart) {
      this.#cumulative = true;
      this.#restart(fragment);
      return;
    }
    this.#possibleRestart = restates ? fragment : '';
    this.#append(fragment);
  }

  /** Returns the arguments. Call it once no more fragments will come, since it decides what an ambiguous one meant. */
  end(): string {
    if (this.open && this.#possibleRestart && parseJson(this.#possibleRestart) !== undefined)
      this.#restart(this.#possibleRestart);
    return this.#text;
  }

  #restart(text: string): void {
    this.#text = '';
    this.#possibleRestart = '';
    this.#last = '';
    this.#inString = false;
    this.#escaped = false;
    this.#depth = 0;
    this.#append(text);
  }

  #append(fragment: string): void {
    this.#text += fragment;
    for (const char of fragment) {
      if (this.#inString) {
        this.#inString = this.#escaped || char !== '"';
        this.#escaped = !this.#escaped && char === '\\';
      } else if (char > ' ') {
        this.#last = char;
        this.#inString = char === '"';
        if (char === '{') this.#depth++;
        if (char === '}') this.#depth--;
      }
    }
  }
}

/** Undoes what a server's encoder did to whole arguments: a second layer of quotes, or `null` for none. */
export function unwrapArguments(text: string): string {
  if (text.startsWith('{')) return text;
  const value = parseJson(text);
  if (value === null) return '{}';
  return typeof value === 'string' && isFields(parseJson(value)) ? value : text;
}
