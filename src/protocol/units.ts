/** Reads numbers with their units, and converts between units. These are pure functions. */

export interface Quantity {
  value: number;
  unit?: string;
}

interface Unit {
  /** Only units of one dimension can be converted. */
  dimension: string;
  scale: number;
}

/** A bare K, M or G is read as `du -h` means it. */
const UNITS: [dimension: string, scale: number, spellings: string][] = [
  ['time', 1e-3, 'ps'],
  ['time', 1, 'ns nsec nsecs nanos nanosecond nanoseconds'],
  ['time', 1e3, 'us µs μs usec usecs µsec μsec micros microsecond microseconds'],
  ['time', 1e6, 'ms msec msecs millis millisecond milliseconds'],
  ['time', 1e9, 's sec secs second seconds'],
  ['time', 60e9, 'm min mins minute minutes'],
  ['time', 3600e9, 'h hr hrs hour hours'],
  ['size', 1, 'B byte bytes'],
  ['size', 1e3, 'kB KB kb'],
  ['size', 1e6, 'MB mb'],
  ['size', 1e9, 'GB gb'],
  ['size', 1e12, 'TB tb'],
  ['size', 2 ** 10, 'KiB kiB kbytes K k'],
  ['size', 2 ** 20, 'MiB M'],
  ['size', 2 ** 30, 'GiB G'],
  ['size', 2 ** 40, 'TiB T'],
  ['share', 1, '%'],
];
const BY_SPELLING = new Map<string, Unit>(
  UNITS.flatMap(([dimension, scale, spellings]) => spellings.split(' ').map((name) => [name, { dimension, scale }])),
);
const MULTIPLES: Record<string, number> = { k: 1e3, K: 1e3, M: 1e6, G: 1e9 };

/** Commas may separate the thousands, but not in a list such as `a,1,200`. */
const NUMBER = /[-+−]?(?:(?<!\S,)\d{1,3}(?:,\d{3}){1,8}(?!,?\d)|\d+(?:_\d{3})*|(?=\.\d))(?:\.\d+)?(?:e[-+]?\d+)?/iy;
const CLOCK = /(?:(\d{1,3}):)?(\d{1,4}):([0-5]\d(?:\.\d+)?)(?![\d:])/y;
const COMPOUND = /(?:(\d{1,4}) ?h ?)?(?:(\d{1,4}) ?m(?:in)? ?)?(?:(\d{1,2}(?:[.,]\d+)?) ?s(?:ec)?)?(?<! )(?!\w)/y;
const RATE = /[ \u00a0]{0,2}((?:[kKMG] )?[A-Za-zµμ]{1,20}\/[A-Za-zµμ]{1,20})(?![\w/=])/y;
/** In `max 9 min 3`, the word names the next number. */
const SIMPLE = /(?! +min[ :]+[\d.-])[ \u00a0]{0,2}(%|[A-Za-zµμ]{1,12}(?![\w=]|[-.][A-Za-z]))/y;

function matchAt(pattern: RegExp, text: string, at: number): RegExpExecArray | null {
  pattern.lastIndex = at;
  return pattern.exec(text);
}

const withoutDust = (value: number): number => Number(value.toPrecision(15));

/** Any other word in a rate names the things that are counted, as in `ops/s`, `Kops/s` and `1.2M rows/s`. */
function countedThings(word: string): Unit {
  const [, multiple = '', things = word] = /^([kKMG])(?: |(?=(?:op|elem|req|it|item|tok)s?$))(.+)/.exec(word) ?? [];
  return { dimension: `each ${things.replace(/s$/, '')}`, scale: MULTIPLES[multiple] ?? 1 };
}

function unitOf(spelling: string): Unit | undefined {
  const [above = '', below] = spelling.split('/');
  if (below === undefined) return BY_SPELLING.get(above);
  if (!BY_SPELLING.has(above) && !BY_SPELLING.has(below)) return undefined;
  const top = BY_SPELLING.get(above) ?? countedThings(above);
  const bottom = BY_SPELLING.get(below) ?? countedThings(below);
  return { dimension: `${top.dimension}/${bottom.dimension}`, scale: top.scale / bottom.scale };
}

export const isUnit = (spelling: string): boolean => unitOf(spelling) !== undefined;

/** Reads a duration in several parts, such as `1m2.5s` or `0:01.25`, in seconds. */
function durationAt(text: string, at: number): (Quantity & { end: number }) | undefined {
  const [written = '', ...parts] = matchAt(CLOCK, text, at) ?? matchAt(COMPOUND, text, at) ?? [];
  if (parts.filter(Boolean).length < 2) return undefined;
  const seconds = parts.reduce((sum, part = '0') => sum * 60 + Number(part.replace(',', '.')), 0);
  return { value: withoutDust(seconds), unit: 's', end: at + written.length };
}

/** Reads the quantity that begins at an offset of the text, and says where it ends. */
export function quantityAt(text: string, at: number): (Quantity & { end: number }) | undefined {
  const digits = matchAt(NUMBER, text, at)?.[0];
  if (!digits) return undefined;
  const duration = durationAt(text, at);
  if (duration) return duration;
  const value = Number(digits.replace(/[,_]/g, '').replace('−', '-'));
  return { value, ...unitAt(text, at + digits.length) };
}

/** Reads the unit that follows a number, if there is one, and says where it ends. */
export function unitAt(text: string, at: number): { unit?: string; end: number } {
  for (const pattern of [RATE, SIMPLE]) {
    const [written = '', unit = ''] = matchAt(pattern, text, at) ?? [];
    if (isUnit(unit)) return { unit, end: at + written.length };
  }
  return { end: at };
}

/** Reads text that is one finite quantity and nothing else, such as `200ms`, `1.5 s`, `-3` or `90%`. */
export function parseQuantity(text: string): Quantity | undefined {
  const written = text.trim();
  const { end, ...quantity } = quantityAt(written, 0) ?? { value: Number.NaN, end: 0 };
  return end === written.length && Number.isFinite(quantity.value) ? quantity : undefined;
}

/** Converts a quantity, if that can be done. One with no unit is taken to be in `unit` already. */
export function inUnit(quantity: Quantity, unit: string | undefined): number | undefined {
  if (quantity.unit === undefined || quantity.unit === unit) return quantity.value;
  const from = unitOf(quantity.unit);
  const to = unitOf(unit ?? '');
  if (!from || !to) return undefined;
  // A target of `200ns` is a fair way to speak of `ns/op`.
  const isConvertible = from.dimension === to.dimension || to.dimension.startsWith(`${from.dimension}/each `);
  return isConvertible ? withoutDust((quantity.value * from.scale) / to.scale) : undefined;
}
