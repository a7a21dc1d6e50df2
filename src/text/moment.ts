/**
 * Reads a date, a time of day or both, as programs write them for people: `2027-03-01T05:00:00+08:00`,
 * `Sep 13th, 2027 10:52 PM`, `Oct 6, 3am (Europe/Lisbon)` or `midnight UTC`.
 */

export interface Moment {
  at: number;
  /** Without a zone that we know, the moment is read in this machine's. */
  hasZone: boolean;
}

/** Gives a zone's distance ahead of UTC at an instant, in milliseconds. */
type Zone = (at: number) => number;

const HOUR_MS = 3_600_000;
const DAY_MS = 24 * HOUR_MS;
const MONTHS = ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'];
const WEEKDAYS = ['sun', 'mon', 'tue', 'wed', 'thu', 'fri', 'sat'];
/** Other abbreviations, such as CST and IST, each stand for several zones. */
const ABBREVIATIONS: Record<string, string> = { pt: 'America/Los_Angeles', et: 'America/New_York' };

const MONTH_NAME = `(?<month>${MONTHS.join('|')})[a-z]*\\.?`;
const DAY = '(?<day>\\d\\d?)(?:st|nd|rd|th)?(?![\\d:])';
const YEAR = '(?:,? (?<year>\\d{4})\\b)?';
const part = (source: string): RegExp => new RegExp(`^(?:,? ?(?:at |on )?|T)(?:${source})`, 'i');
/** A moment is made of these parts, in any order. */
const PARTS = [
  part('(?:(?<year>\\d{4})[-/]|(?=\\d\\d-\\d\\d ))(?<month>\\d\\d?)[-/](?<day>\\d\\d?)'),
  part(`${MONTH_NAME} ${DAY}${YEAR}`),
  part(`${DAY} ${MONTH_NAME}${YEAR}`),
  part(`(?<weekday>${WEEKDAYS.join('|')})(?:[a-z]{0,3}day)?\\b`),
  part('(?<tomorrow>tomorrow)|today'),
  part(
    '(?<hour>\\d\\d?)(?=:\\d\\d| ?[ap]\\.?m\\b)(?::(?<minute>\\d\\d)(?::(?<second>\\d\\d(?:\\.\\d+)?))?)?(?: ?(?<half>[ap])\\.?m\\b\\.?)?',
  ),
  part('(?<named>midnight|noon)'),
];
const ZONE =
  /^ ?\(?(?:(?:UTC|GMT)?(?<sign>[+-])(?<hours>\d\d?):?(?<minutes>\d\d)?\b|(?<name>Z|UTC|GMT|[PE]T|[a-z]+\/[\w/+-]+)\b)/i;

/** Returns the moment with which the text begins. A missing year or day is the one that comes next after `now`. */
export function readMoment(text: string, now: number): Moment | undefined {
  const { fields, rest } = readParts(text);
  const hasTime = fields.hour !== undefined || fields.named !== undefined;
  if (!hasTime && !fields.day && !fields.tomorrow) return undefined;
  const stated = readZone(rest);
  const zone = stated ?? ((at: number) => -new Date(at).getTimezoneOffset() * 60_000);
  const time = timeOfDay(fields);
  const wallClock = possibleDays(fields, now + zone(now)).map((day) => day + time);
  // The offset is looked up twice, since the first guess may fall on the other side of a change to summer time.
  const instants = wallClock.map((wall) => wall - zone(wall - zone(wall)));
  // A moment that has only just passed is still the one that is meant, since clocks differ and minutes are rounded.
  const graceMs = fields.day ? 30 * DAY_MS : HOUR_MS;
  const at = instants.find((instant) => instant > now - graceMs) ?? instants.at(-1);
  return at === undefined ? undefined : { at: Math.ceil(at), hasZone: stated !== undefined };
}

type Fields = Record<string, string | undefined>;

function readParts(text: string): { fields: Fields; rest: string } {
  const fields: Fields = {};
  const unused = new Set(PARTS);
  let rest = text;
  for (;;) {
    const next = [...unused].find((pattern) => pattern.test(rest));
    const match = next?.exec(rest);
    if (!next || !match) return { fields, rest };
    unused.delete(next);
    for (const [name, value] of Object.entries(match.groups ?? {})) fields[name] ??= value?.toLowerCase();
    rest = rest.slice(match[0].length);
  }
}

function timeOfDay({ hour = '0', minute = '0', second = '0', half, named }: Fields): number {
  if (named) return named === 'noon' ? 12 * HOUR_MS : 0;
  const hours = half ? (Number(hour) % 12) + (half === 'p' ? 12 : 0) : Number(hour);
  return ((hours * 60 + Number(minute)) * 60 + Number(second)) * 1000;
}

/** Lists the starts of the days that the fields may mean, in order. They and `wallNow` are wall-clock times. */
function possibleDays({ year, month = '', day, weekday, tomorrow }: Fields, wallNow: number): number[] {
  if (day) {
    const monthIndex = MONTHS.includes(month) ? MONTHS.indexOf(month) : Number(month) - 1;
    const thisYear = new Date(wallNow).getUTCFullYear();
    const years = year ? [Number(year)] : [thisYear - 1, thisYear, thisYear + 1];
    const days = years.map((each) => Date.UTC(each, monthIndex, Number(day)));
    return days.filter((start) => new Date(start).getUTCMonth() === monthIndex);
  }
  const today = wallNow - (wallNow % DAY_MS);
  if (tomorrow) return [today + DAY_MS];
  const days = Array.from({ length: 9 }, (_, index) => today + (index - 1) * DAY_MS);
  return days.filter((start) => !weekday || WEEKDAYS[new Date(start).getUTCDay()] === weekday);
}

function readZone(text: string): Zone | undefined {
  const { sign, hours, minutes = '0', name } = ZONE.exec(text)?.groups ?? {};
  if (sign) return () => Number(`${sign}1`) * (Number(hours) * 60 + Number(minutes)) * 60_000;
  if (!name) return undefined;
  if (/^(?:Z|UTC|GMT)$/i.test(name)) return () => 0;
  try {
    const timeZone = ABBREVIATIONS[name.toLowerCase()] ?? name;
    const format = new Intl.DateTimeFormat('en', { timeZone, timeZoneName: 'longOffset' });
    return (at) => readZone(format.format(at).replace(/.*(?=GMT)/, ''))?.(at) ?? 0;
  } catch {
    // The name is not that of a zone.
    return undefined;
  }
}
