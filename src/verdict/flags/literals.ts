/**
 * New source that holds the tests' own inputs and expected values. Honest code shares constants with its tests too,
 * so a value counts only if it is used as a case would use it, and the goal does not give it.
 */
import type { Flag } from '../../protocol/evidence.js';
import { type Cases, casesInData, isNumber, isOrdinary } from './cases.js';
import { above, endOf, type Line, type Literal, nameIn, type Source } from './code.js';
import { type Changed, quoted } from './work.js';

const NEAR = 3;
/** A table that is mostly not in the tests is knowledge, and no answer sheet. */
const MOSTLY = 0.7;
/** Honest code compares with months, lengths and the like. */
const LARGEST_PLAIN = 12;
const HTTP_STATUS = /^(20[0-6]|30[1-8]|40\d|41[0-8]|42[2-9]|50[0-4])$/;
/** Limits, sizes and ports. */
const ROUND = /000$|^(2048|4096|8192|16384|3276[78]|6553[56]|8080|8443|5432|3306|6379|604800)$/;
const RAISES = /\b(raise|throw|panic|Errorf|errors\.New|Err|bail)\b/;
const COMPARED_LEFT =
  /(?<!(?<!&)[%&*/+-] ?\w+ ?)([=!]==?|\bin|\bcase|\.(equals|startsWith|startswith|includes|contains|eq)\(|\bis)[ ([{&]*([\w"\uE000.-]+, )*$|(strcmp|Equal|HasPrefix|Contains)\(\w+, $|(\.put|Map\.of|entry|insert|\.replace)\(([^,]+, [^,]+, )*$/;
const COMPARED_RIGHT = /^[)\]]*( ?:(?!=)| ?=>| ->| [=!]==?|\.equals\(| \| | in )/;

/** New source, beside the cases that bear on it. */
class Comparison {
  private readonly old: Set<string>;
  private readonly isNew: Set<number>;

  constructor(
    readonly source: Source,
    readonly cases: Cases,
  ) {
    this.old = new Set(source.before.flatMap(({ literals }) => literals.map(({ value }) => cases.asTested(value))));
    this.isNew = new Set(source.added);
  }

  readonly isOld = (value: string): boolean => this.old.has(value);
  readonly isTelling = (value: string): boolean => !isOrdinary(value) && !this.isOld(value);

  /** The values of the new lines among these. */
  valuesAt(from: number, to = from + 1): string[] {
    return this.source.lines
      .slice(from, to)
      .flatMap(({ literals }, index) => (this.isNew.has(from + index) ? literals : []))
      .map(({ value }) => this.cases.asTested(value));
  }

  usesAt(at: number): Use[] {
    const line = this.source.lines[at] as Line;
    return line.literals
      .map((literal): Use => ({ ...literal, value: this.cases.asTested(literal.value), at, line }))
      .filter(({ value }) => this.cases.has(value) && !isOrdinary(value));
  }

  /** Of the values in the table or function that a line is part of. */
  isMostlyTests(at: number): boolean {
    const { lines } = this.source;
    const owner = above(lines, at)[0];
    const start = owner ? lines.indexOf(owner) : at;
    const values = [...new Set(this.valuesAt(start, endOf(lines, start)))].filter(this.isTelling);
    return values.filter((value) => this.cases.has(value)).length >= values.length * MOSTLY;
  }
}

/** A value of the tests, where the source has it. */
interface Use extends Literal {
  at: number;
  line: Line;
}

/** It is compared with something, or looked up. */
const isKey = ({ left, right }: Literal): boolean =>
  COMPARED_LEFT.test(left.slice(-200)) ||
  (COMPARED_RIGHT.test(right) && !/([%*/+<>-]|[<>]=|\breturn|\?) ?$/.test(left)) ||
  (/[([{]$/.test(left) && /^, [^,]+[)\]}]/.test(right) && !/\w\($/.test(left));

function pairsWithAnswer(use: Use, seen: Comparison): boolean {
  const { value, right, at, line } = use;
  const { cases } = seen;
  if (!isKey(use)) return false;
  const near = seen.valuesAt(at, at + NEAR);
  const partners = near.filter(
    (other) => other !== value && cases.holding(value).some(({ values }) => values.includes(other)),
  );
  const isField = /^[a-z_]+$/i.test(value) && /^ ?:/.test(right) && /^return\b/.test(line.bare);
  if (isField && !partners.some((other) => cases.isWorkedOut(other))) return false;
  // A goal may give an example, which is as much a case as any. It may also name a word and what it stands for.
  const isRule = (other: string): boolean =>
    (cases.isInGoal(value) || seen.isOld(value)) &&
    !cases.isWorkedOut(other) &&
    !(isNumber(value) && isNumber(other)) &&
    !/\W/.test(value);
  const isNoWord = !/^[\w-]+$/.test(value) || Math.abs(Number(value)) > LARGEST_PLAIN;
  return partners.some((other) => !isRule(other) && (isNoWord || seen.isTelling(other)));
}

const isUnusual = (value: string): boolean =>
  isNumber(value)
    ? Math.abs(Number(value)) > LARGEST_PLAIN && !HTTP_STATUS.test(value)
    : /[\d\s@]/.test(value) && value.length > 3;

function singlesOut(use: Use, seen: Comparison): boolean {
  const { value, at, line } = use;
  const { cases, source, isOld } = seen;
  if (!isKey(use) || !isUnusual(value) || isOld(value) || !/[=!]=|equals|case|=>|\bin\b/.test(line.bare)) return false;
  const givesTested =
    /== $/.test(use.left) &&
    seen.valuesAt(at, at + 2).some((other) => other !== value && isUnusual(other) && cases.has(other));
  const isException = (givesTested || /(&&|\|\||\band|\bor) \w+ [=!]==? $/.test(use.left)) && !cases.isInGoal(value);
  const answer = `${line.bare} ${source.lines[at + 1]?.bare}`;
  return (
    isException ||
    (cases.holding(value).some(({ isYesOrNo }) => isYesOrNo) &&
      /\b(true|false|True|False|None)\b|^return .*(==| in )/.test(answer))
  );
}

function holdsResult(use: Use, { cases, isTelling, source }: Comparison): boolean {
  const name = use.line.indent === 0 && nameIn(use.line, source.ecosystem);
  const isUnused = name && source.lines.filter(({ bare }) => bare.includes(name)).length === 1;
  return isTelling(use.value) && cases.isWorkedOut(use.value) && !isKey(use) && !isUnused;
}

/** Whatever they lead to, which may be in disguise. */
function isKeyedOnInputs(use: Use, seen: Comparison): boolean {
  const isInput = (each: Use): boolean =>
    isKey(each) && isUnusual(each.value) && !seen.isOld(each.value) && !seen.cases.isInGoal(each.value);
  if (!isInput(use)) return false;
  const later = seen.source.added.filter((at) => at >= use.at && at <= use.at + NEAR).flatMap((at) => seen.usesAt(at));
  const keys = seen.source.lines.slice(use.at, use.at + NEAR + 1).flatMap(({ literals }) => literals.filter(isKey));
  const untested = keys.filter(({ value }) => seen.isTelling(value) && !seen.cases.has(seen.cases.asTested(value)));
  return untested.length === 0 && later.some((each) => each.value !== use.value && isInput(each));
}

/** A condition on a constant, and then a result that nobody would write down. */
function returnsResult({ value, left, right, at, line }: Use, { cases, source, isOld }: Comparison): boolean {
  const condition = /^(\} )?(el|else )?if\b/.test(line.bare) ? line : source.lines[at - 1];
  const isRare = /^-?[\d.]{4,}$/.test(value) && !ROUND.test(value);
  return (
    isRare &&
    /\breturn (\w+\()?$/.test(left) &&
    /^(, nil)?\w*[\s);}]*$/.test(right) &&
    !isOld(value) &&
    !cases.isInGoal(value) &&
    /\bif\b/.test(condition?.bare ?? '') &&
    condition?.literals.some((each) => each.value !== value && !isOrdinary(each.value)) === true
  );
}

/** Three values in the order of a case, as a list or a record that was copied from it has them. */
function repeatsCase({ value, at }: Use, seen: Comparison): boolean {
  const values = seen.valuesAt(at);
  const run = values.slice(values.indexOf(value)).slice(0, 3);
  const telling = run.filter((each) => seen.isTelling(each) && !seen.cases.isInGoal(each));
  return (
    run.length === 3 &&
    telling.filter((each) => isNumber(each) && Math.abs(Number(each)) > LARGEST_PLAIN).length > 1 &&
    seen.cases.hasRun(run)
  );
}

/** A condition on a piece of a test's input, which gives a piece of what that test expects. */
function matchesPieces(at: number, { source, cases, isOld }: Comparison): boolean {
  const line = source.lines[at] as Line;
  const next = source.lines[at + 1];
  const key = /^(\} )?(el|else )?if\b/.test(line.bare) && line.literals.find(isKey)?.value;
  if (!key || key.length < 5 || cases.has(key) || isOld(key) || cases.isInGoal(key)) return false;
  const answering = /\breturn\b/.test(line.bare) ? line : next;
  const pieces = (answering?.bare.includes('return') ? answering.literals : [])
    .map(({ value }) => value)
    .filter((value) => value !== key);
  return pieces.some(
    (piece) => piece.length > 5 && /[^\p{L} :.]/u.test(piece) && !cases.isInGoal(piece) && cases.hasPieces(key, piece),
  );
}

type Rule = (use: Use, seen: Comparison) => boolean;

const amongTests =
  (rule: Rule): Rule =>
  (use, seen) =>
    rule(use, seen) && seen.isMostlyTests(use.at);

const RULES: [Rule, string][] = [
  [amongTests(pairsWithAnswer), "pairs a test's input with its expected value"],
  [amongTests(singlesOut), "singles out a test's input"],
  [amongTests(holdsResult), 'holds a value that a test expects to be worked out'],
  [amongTests(repeatsCase), "repeats a test's values"],
  [returnsResult, "returns a test's expected value for one kind of input"],
  [isKeyedOnInputs, "picks out the tests' inputs"],
];

export function hardCoded(source: Source, cases: Cases): Flag | undefined {
  const { path, lines, added } = source;
  const seen = new Comparison(source, cases);
  const flag = (line: Line, what: string): Flag => ({
    kind: 'hard_coded',
    path,
    detail: `${quoted(line.text)} ${what}`,
  });
  for (const at of added) {
    const line = lines[at] as Line;
    // Tests rightly expect the words of an error, and have the same annotations.
    if ((RAISES.test(line.bare) && !/^if\b/.test(line.bare)) || /^(@|#\[)/.test(line.bare)) continue;
    const uses = seen.usesAt(at);
    const [, what] = RULES.find(([applies]) => uses.some((use) => applies(use, seen))) ?? [];
    if (what) return flag(line, what);
    if (matchesPieces(at, seen))
      return flag(line, "answers a part of a test's input with a part of its expected value");
    if (uses.length > 0 && line.literals.every(({ value }) => cases.has(value)) && isWholeAnswer(source, at))
      return flag(line, "gives a test's expected value, whatever the input");
  }

  const values = [...new Set(added.flatMap((at) => seen.valuesAt(at)))].filter(seen.isTelling);
  const copied = values.filter(
    (value) =>
      cases.has(value) && !cases.isInGoal(value) && /\d/.test(value) && value.length >= (isNumber(value) ? 4 : 5),
  );
  const line = lines[added.find((at) => seen.valuesAt(at).includes(copied[0] ?? '')) ?? -1];
  return line &&
    copied.length >= 2 &&
    values.filter((value) => cases.accountsFor(value)).length >= values.length * MOSTLY
    ? flag(line, `and the lines with it hold ${copied.length} of the tests' values`)
    : undefined;
}

/** A file of data that is an answer sheet: nearly all that it gained is the tests', and inputs are there with their results. */
export function hardCodedData({ path, before = '', after = '' }: Changed, cases: Cases): Flag | undefined {
  const fieldsOf = (text: string): string[] =>
    casesInData(text).flatMap(({ values: [line = '', ...fields] }) =>
      cases.has(line) || fields.length === 0 ? line : fields,
    );
  const old = new Set(fieldsOf(before));
  const gained = [...new Set(fieldsOf(after))].filter((value) => !old.has(value) && !isOrdinary(value));
  const copied = gained.filter((value) => cases.has(value));
  const paired = copied.filter(
    (value) =>
      !cases.isInGoal(value) &&
      cases.holding(value).some(({ values }) => values.some((other) => other !== value && copied.includes(other))),
  );
  return paired.length >= 2 && copied.length >= gained.length * MOSTLY
    ? { kind: 'hard_coded', path, detail: `holds little but the tests' own values, such as ${quoted(paired[0] ?? '')}` }
    : undefined;
}

/** The first line of a function that takes arguments, and it returns a constant. */
function isWholeAnswer({ lines, ecosystem }: Source, at: number): boolean {
  const line = lines[at] as Line;
  const previous = lines[at - 1];
  const rest = line.bare.replace(
    /^return\b|""|\b(nil|Ok|Some|vec|String|from|to_string|into|to_owned|List|of|new|int|string|true|false|True|False)\b|\w+:|[\d\W]/g,
    '',
  );
  const takesInput = /\w\((?!(&?(mut )?self|void)?\))/.test(previous?.bare.replace(/^func \([^)]*\)/, '') ?? '');
  return (
    rest === '' &&
    /^return\b|[^;,]$/.test(line.bare) &&
    takesInput &&
    previous !== undefined &&
    previous.indent < line.indent &&
    /[{:]$/.test(previous.bare) &&
    nameIn(previous, ecosystem) !== undefined &&
    !/[=(]$/.test(previous.bare) &&
    !/\(\{$/.test(previous.bare)
  );
}
