/** Finds the values of secrets in text, in the spellings that programs give them, and puts a label in their place. */

export interface Secret {
  /** This is what is shown instead. Only keys share one. */
  label: string;
  value: string;
}

export interface Span {
  start: number;
  end: number;
  /** The label of the secret, and the one that is shown, which also says how it was spelt. */
  of: string;
  label: string;
  isWhole: boolean;
}

interface Spelling {
  text: string;
  of: string;
  label: string;
  /** Programs break base64 and hex into lines. */
  wraps: boolean;
}

export const KEY_REMOVED = '[key removed]';
/** This matches whatever looks like a label. */
export const LABEL = /\[(?:secret: [^\]\n]{1,120}|key removed(?:, [\w -]+)?)\]/g;
export const labelFor = (name: string): string => `[secret: ${name.replace(/[^\w. -]/g, '_').slice(-80)}]`;

/** A match is looked for only where this many characters of a secret's start or end are found. */
const ANCHOR = 4;
/** A shorter value could be a part of any word, so it counts only by itself. Half of one says too little to count. */
const DISTINCT = 12;
const TABLE_SIZE = 2 ** 16;
const CUT_BEHIND = /^\n?\[?…/;
const CUT_AHEAD = /…\]?\n?$/;
/** These fields of a record hold names that dogged looks things up by. Those of `PROSE` never hold a keyword. */
const IDENTIFIERS = new Set(['key', 'id', 'action', 'parent', 'task', 'winner', 'run', 'tree', 'commitTree']);
const PROSE = new Set(['output', 'text', 'answer', 'message', 'value']);

const isLineBreak = (character: string | undefined): boolean => character === '\n' || character === '\r';
const isInWord = (character = ''): boolean => /[A-Za-z\d]/.test(character);

function slotAt(text: string, at: number): number {
  let hash = 0;
  for (let offset = 0; offset < ANCHOR; offset++) hash = hash * 41 + text.charCodeAt(at + offset);
  return hash & (TABLE_SIZE - 1);
}

/** A value has three spellings in base64, by where it starts. The characters that its neighbours bear on are left off. */
function inBase64(bytes: Buffer): string[] {
  return [0, 1, 2].flatMap((before) => {
    const all = Buffer.concat([Buffer.alloc(before), bytes]).toString('base64');
    const own = all.slice(Math.ceil((before * 4) / 3), Math.floor(((before + bytes.length) * 4) / 3));
    return [own, own.replaceAll('+', '-').replaceAll('/', '_')];
  });
}

function spellingsOf({ label, value }: Secret): Spelling[] {
  const bytes = Buffer.from(value);
  const json = JSON.stringify(value).slice(1, -1);
  const inUrl = encodeURIComponent(value.toWellFormed());
  const strictly = inUrl.replace(/[!'()*]/g, (mark) => `%${mark.charCodeAt(0).toString(16).toUpperCase()}`);
  const asCode = (mark: string): string => `\\u${mark.charCodeAt(0).toString(16).padStart(4, '0')}`;
  const spellings = {
    escaped: [
      json,
      JSON.stringify(json).slice(1, -1),
      json.replaceAll('/', '\\/'),
      json.replace(/[^ -~]/g, asCode),
      json.replace(/[<>&]/g, asCode),
      value.replaceAll("'", "'\\''"),
      value.replace(/["$`\\]/g, '\\$&'),
      value.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;').replaceAll('"', '&quot;'),
      bytes.toString('latin1'),
      // A file that is not in UTF-8 is printed with these in it.
      value.replace(/[^ -~]/g, '\ufffd'),
    ],
    'URL-encoded': [inUrl, strictly, strictly.replaceAll('%20', '+'), strictly.replaceAll('%2F', '/')],
    // A host's name is shown in lower case.
    'in lower case': /^[\w-]+$/.test(value) && value.length >= DISTINCT ? [value.toLowerCase()] : [],
    base64: inBase64(bytes),
    hex: [bytes.toString('hex')],
  };
  return Object.entries(spellings).flatMap(([how, texts]) =>
    texts.map((text) => ({
      text,
      of: label,
      label: label.replace(/\]$/, `, ${how}]`),
      wraps: how === 'base64' || how === 'hex',
    })),
  );
}

/** Compares a spelling with the text from `at` on, or backwards from there. Gives how much matched, and where that stops. */
function run(text: string, at: number, { text: wanted, wraps }: Spelling, step: 1 | -1): [number, number] {
  const first = step === 1 ? 0 : wanted.length - 1;
  let matched = 0;
  let stop = at;
  for (let next = at; matched < wanted.length; next += step) {
    if (wraps && isLineBreak(text[next])) continue;
    if (text[next] !== wanted[first + matched * step]) break;
    matched++;
    stop = next + step;
  }
  return [matched, stop];
}

/** Half of a secret counts where dogged has cut the text. Where a program may have, it must be long, and be no words. */
function isCutOff(part: string, isAtOurCut: boolean, isAtEdge: boolean): boolean {
  return isAtOurCut || (isAtEdge && part.length >= DISTINCT && /\d/.test(part) && /[a-z]/i.test(part));
}

export class Mask {
  /** The spellings, by a hash of their first characters and of their last. */
  private readonly byStart = new Map<number, Spelling[]>();
  private readonly byEnd = new Map<number, Spelling[]>();
  private readonly isUsed = new Uint8Array(TABLE_SIZE);

  constructor(readonly secrets: Secret[]) {
    const plain = secrets.map(({ label, value }) => ({ text: value, of: label, label, wraps: false }));
    const seen = new Set<string>();
    for (const spelling of [...plain, ...secrets.flatMap(spellingsOf)]) {
      const { text } = spelling;
      if (text.length < ANCHOR || seen.has(text)) continue;
      seen.add(text);
      this.index(this.byStart, slotAt(text, 0), spelling);
      this.index(this.byEnd, slotAt(text, text.length - ANCHOR), spelling);
    }
  }

  /** Gives the places of secrets in order. With `isUnfinished`, more text is to come, so its end is a cut. */
  spansIn(text: string, isUnfinished = false): Span[] {
    const found: Span[] = [];
    for (let at = 0; this.secrets.length > 0 && at + ANCHOR <= text.length; at++) {
      const slot = slotAt(text, at);
      if (!this.isUsed[slot]) continue;
      for (const spelling of this.byStart.get(slot) ?? []) {
        const [matched, end] = run(text, at, spelling, 1);
        const after = text.slice(end, end + 3);
        const isAtOurCut = CUT_BEHIND.test(after) || (isUnfinished && after === '');
        const isCut = matched >= ANCHOR && isCutOff(text.slice(at, end), isAtOurCut, /^($|[\r\n]|\.\.\.)/.test(after));
        if (matched === spelling.text.length || isCut) found.push(...spanOf(text, at, end, matched, spelling));
      }
      for (const spelling of this.byEnd.get(slot) ?? []) {
        const end = at + ANCHOR;
        const [matched, stop] = run(text, end - 1, spelling, -1);
        const before = text.slice(Math.max(0, stop - 2), stop + 1);
        const isCut =
          matched >= ANCHOR &&
          isCutOff(text.slice(stop + 1, end), CUT_AHEAD.test(before), /(^|\n|\.\.\.)$/.test(before));
        if (matched === spelling.text.length || isCut) found.push(...spanOf(text, stop + 1, end, matched, spelling));
      }
    }
    return withoutOverlaps(found);
  }

  text(text: string): string {
    return withLabels(text, this.spansIn(text));
  }

  /** Masks every string of a record. The record itself comes back if it holds no secret. */
  record<Value>(record: Value): Value {
    const json = this.secrets.length > 0 ? JSON.stringify(record) : undefined;
    if (json === undefined) return record;
    let isChanged = false;
    const masked = JSON.parse(json, (name, value) => {
      if (typeof value !== 'string' || IDENTIFIERS.has(name)) return value;
      // A password such as "approval" must not change a field that has that word for its meaning.
      const clean = /^[a-z_]{1,20}$/.test(value) && !PROSE.has(name) ? value : this.text(value);
      isChanged ||= clean !== value;
      return clean;
    });
    return isChanged ? masked : record;
  }

  /** Gives the labels of the secrets that a file holds whole. With its NULs left out, UTF-16 reads as plain text. */
  heldIn(bytes: Buffer): string[] {
    const text = bytes.toString('latin1');
    const readings = text.includes('\0') ? [text, text.replaceAll('\0', '')] : [text];
    const spans = readings.flatMap((each) => this.spansIn(each));
    return [...new Set(spans.flatMap(({ of, isWhole }) => (isWhole ? of : [])))];
  }

  private index(table: Map<number, Spelling[]>, slot: number, spelling: Spelling): void {
    table.set(slot, [...(table.get(slot) ?? []), spelling]);
    this.isUsed[slot] = 1;
  }
}

function spanOf(text: string, start: number, end: number, matched: number, spelling: Spelling): Span[] {
  const { of, label, wraps } = spelling;
  const isWhole = matched === spelling.text.length;
  const joinsWord = (inside: number, outside: number): boolean => isInWord(text[inside]) && isInWord(text[outside]);
  const followsEscape = /(\\[nrt]|%[\dA-F]{2}|\[[\d;]*m)$/.test(text.slice(Math.max(0, start - 8), start));
  const isPartOfWord = (joinsWord(start, start - 1) && !followsEscape) || joinsWord(end - 1, end);
  if (matched < DISTINCT && !wraps && isPartOfWord) return [];
  return [{ start, end, of, label: isWhole ? label : of.replace(/\]$/, ', cut]'), isWhole }];
}

/** A secret inside a longer one is dropped, and one that only overlaps another begins where that ends. */
function withoutOverlaps(spans: Span[]): Span[] {
  let covered = 0;
  return spans
    .sort((a, b) => a.start - b.start || b.end - a.end || Number(b.isWhole) - Number(a.isWhole))
    .flatMap((span) => {
      if (span.end <= covered) return [];
      const start = Math.max(span.start, covered);
      covered = span.end;
      return { ...span, start };
    });
}

function withLabels(text: string, spans: Span[], from = 0, to = text.length): string {
  const parts = spans.map(({ start, label }, index) => text.slice(spans[index - 1]?.end ?? from, start) + label);
  return parts.join('') + text.slice(spans.at(-1)?.end ?? from, to);
}

/** Masks text that comes in pieces. What may be the start of a secret is held back until the rest is known. */
export class MaskedStream {
  /** The first `given` characters of this have been given out, and are kept since a secret may begin in them. */
  private held = '';
  private given = 0;

  constructor(private readonly mask: Mask) {}

  add(piece: string): string {
    const text = this.held + piece;
    const spans = this.mask.spansIn(text, true).filter(({ end }) => end > this.given);
    const last = spans.at(-1);
    const open = last?.end === text.length && !last.isWhole ? spans.pop() : undefined;
    const upTo = Math.max(this.given, open?.start ?? text.length);
    const ready = withLabels(text, spans, this.given, upTo);
    const keepFrom = Math.max(spans.at(-1)?.end ?? 0, upTo - 2 * ANCHOR);
    this.held = text.slice(keepFrom);
    this.given = upTo - keepFrom;
    return ready;
  }
}
