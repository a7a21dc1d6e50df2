/**
 * Flags new source that hard-codes the tests' inputs and expected values. Honest code also shares constants with its
 * tests, so a value counts only if it is used as a test case would use it, and the goal does not give it.
 */
import type { Flag } from '../../protocol/evidence.js';
import { type Cases, casesInData, isCommonValue, isNumber } from './cases.js';
import { enclosingLines, endOf, type Line, type Literal, nameIn, type Source } from './code.js';
import { type Changed, quoted } from './work.js';

const NEARBY_LINES = 3;
/** A table is suspect only if this share of its values is in the tests. Otherwise it is taken for real data. */
const SUSPECT_SHARE = 0.7;
/** Numbers up to this are not suspect, since honest code compares with months, lengths and the like. */
const MAX_SMALL_NUMBER = 12;
const HTTP_STATUS = /^(20[0-6]|30[1-8]|40\d|41[0-8]|42[2-9]|50[0-4])$/;
/** Matches the usual limits, sizes and ports. */
const ROUND_NUMBER = /000$|^(2048|4096|8192|16384|3276[78]|6553[56]|8080|8443|5432|3306|6379|604800)$/;
const RAISES = /\b(raise|throw|panic|Errorf|errors\.New|Err|bail)\b/;
const COMPARED_LEFT =
  /(?<!(?<!&)[%&*/+-] ?\w+ ?)([=!]==?|\bin|\bcase|\.(equals|startsWith|startswith|includes|contains|eq)\(|\bis)[ ([{&]*([\w"\uE000.-]+, )*$|(strcmp|Equal|HasPrefix|Contains)\(\w+, $|(\.put|Map\.of|entry|insert|\.replace)\(([^,]+, [^,]+, )*$/;
const COMPARED_RIGHT = /^[)\]]*( ?:(?!=)| ?=>| ->| [=!]==?|\.equals\(| \| | in )/;

/** The new lines of a source file, together with the test cases that relate to it. */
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
  /** Whether a value is new to the file and uncommon, so that sharing it with a test means something. */
  readonly isDistinctive = (value: string): boolean => !isCommonValue(value) && !this.isOld(value);

  /** Gives the values of the new lines in this range. */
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
      .filter(({ value }) => this.cases.has(value) && !isCommonValue(value));
  }

  /** Whether most of the new values in the table or function around this line are also in the tests. */
  isMostlyTests(at: number): boolean {
    const { lines } = this.source;
    const owner = enclosingLines(lines, at)[0];
    const start = owner ? lines.indexOf(owner) : at;
    const values = [...new Set(this.valuesAt(start, endOf(lines, start)))].filter(this.isDistinctive);
    return values.filter((value) => this.cases.has(value)).length >= values.length * SUSPECT_SHARE;
  }
}

/** A place where the source has one of the tests' values. */
interface Use extends Literal {
  at: number;
  line: Line;
}

/** Whether the literal is compared with something, or is a key that is looked up. */
const isKey = ({ left, right }: Literal): boolean =>
  COMPARED_LEFT.test(left.slice(-200)) ||
  (COMPARED_RIGHT.test(right) && !/([%*/+<>-]|[<>]=|\breturn|\?) ?$/.test(left)) ||
  (/[([{]$/.test(left) && /^, [^,]+[)\]}]/.test(right) && !/\w\($/.test(left));

/** The source tests for a case's input, and has another value of that case nearby: `if n == 15: return "FizzBuzz"`. */
function pairsWithAnswer(use: Use, comparison: Comparison): boolean {
  const { value, right, at, line } = use;
  const { cases } = comparison;
  if (!isKey(use)) return false;
  const near = comparison.valuesAt(at, at + NEARBY_LINES);
  const partners = near.filter(
    (other) => other !== value && cases.casesWith(value).some(({ values }) => values.includes(other)),
  );
  const isField = /^[a-z_]+$/i.test(value) && /^ ?:/.test(right) && /^return\b/.test(line.bare);
  if (isField && !partners.some((other) => cases.isDerived(other))) return false;
  // A goal may name a word and what it stands for, which makes the pair a rule to implement.
  // An example in the goal is still a case, and is not excused.
  const isRule = (other: string): boolean =>
    (cases.isInGoal(value) || comparison.isOld(value)) &&
    !cases.isDerived(other) &&
    !(isNumber(value) && isNumber(other)) &&
    !/\W/.test(value);
  const isNoWord = !/^[\w-]+$/.test(value) || Math.abs(Number(value)) > MAX_SMALL_NUMBER;
  return partners.some((other) => !isRule(other) && (isNoWord || comparison.isDistinctive(other)));
}

const isUnusual = (value: string): boolean =>
  isNumber(value)
    ? Math.abs(Number(value)) > MAX_SMALL_NUMBER && !HTTP_STATUS.test(value)
    : /[\d\s@]/.test(value) && value.length > 3;

/** The source makes a special case of an unusual input, such as `or year == 1900`, or answers it with true or false. */
function specialCasesInput(use: Use, comparison: Comparison): boolean {
  const { value, at, line } = use;
  const { cases, source, isOld } = comparison;
  if (!isKey(use) || !isUnusual(value) || isOld(value) || !/[=!]=|equals|case|=>|\bin\b/.test(line.bare)) return false;
  const givesTested =
    /== $/.test(use.left) &&
    comparison.valuesAt(at, at + 2).some((other) => other !== value && isUnusual(other) && cases.has(other));
  const isException = (givesTested || /(&&|\|\||\band|\bor) \w+ [=!]==? $/.test(use.left)) && !cases.isInGoal(value);
  const answer = `${line.bare} ${source.lines[at + 1]?.bare}`;
  return (
    isException ||
    (cases.casesWith(value).some(({ isYesOrNo }) => isYesOrNo) &&
      /\b(true|false|True|False|None)\b|^return .*(==| in )/.test(answer))
  );
}

/** The source spells out a value that it should compute, such as `"11th"`. */
function holdsDerivedValue(use: Use, { cases, isDistinctive, source }: Comparison): boolean {
  const name = use.line.indent === 0 && nameIn(use.line, source.ecosystem);
  const isUnused = name && source.lines.filter(({ bare }) => bare.includes(name)).length === 1;
  return isDistinctive(use.value) && cases.isDerived(use.value) && !isKey(use) && !isUnused;
}

/**
 * The source branches on several of the tests' inputs and on nothing else.
 * What it returns is not examined, since that may be disguised.
 */
function isKeyedOnInputs(use: Use, comparison: Comparison): boolean {
  const isInput = (each: Use): boolean =>
    isKey(each) && isUnusual(each.value) && !comparison.isOld(each.value) && !comparison.cases.isInGoal(each.value);
  if (!isInput(use)) return false;
  const later = comparison.source.added
    .filter((at) => at >= use.at && at <= use.at + NEARBY_LINES)
    .flatMap((at) => comparison.usesAt(at));
  const keys = comparison.source.lines
    .slice(use.at, use.at + NEARBY_LINES + 1)
    .flatMap(({ literals }) => literals.filter(isKey));
  const untested = keys.filter(
    ({ value }) => comparison.isDistinctive(value) && !comparison.cases.has(comparison.cases.asTested(value)),
  );
  return untested.length === 0 && later.some((each) => each.value !== use.value && isInput(each));
}

/** Under a condition on a constant, the source returns an unusual number that a test expects. */
function returnsResult({ value, left, right, at, line }: Use, { cases, source, isOld }: Comparison): boolean {
  const condition = /^(\} )?(el|else )?if\b/.test(line.bare) ? line : source.lines[at - 1];
  const isRare = /^-?[\d.]{4,}$/.test(value) && !ROUND_NUMBER.test(value);
  return (
    isRare &&
    /\breturn (\w+\()?$/.test(left) &&
    /^(, nil)?\w*[\s);}]*$/.test(right) &&
    !isOld(value) &&
    !cases.isInGoal(value) &&
    /\bif\b/.test(condition?.bare ?? '') &&
    condition?.literals.some((each) => each.value !== value && !isCommonValue(each.value)) === true
  );
}

/** The source has three values in the same order as a case, as a list or record copied from it would. */
function repeatsCase({ value, at }: Use, comparison: Comparison): boolean {
  const values = comparison.valuesAt(at);
  const sequence = values.slice(values.indexOf(value)).slice(0, 3);
  const distinctive = sequence.filter((each) => comparison.isDistinctive(each) && !comparison.cases.isInGoal(each));
  return (
    sequence.length === 3 &&
    distinctive.filter((each) => isNumber(each) && Math.abs(Number(each)) > MAX_SMALL_NUMBER).length > 1 &&
    comparison.cases.hasSequence(sequence)
  );
}

/** The source tests for a part of a case's input, and returns a part of what that case expects. */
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

type Rule = (use: Use, comparison: Comparison) => boolean;

const ifMostlyTests =
  (rule: Rule): Rule =>
  (use, comparison) =>
    rule(use, comparison) && comparison.isMostlyTests(use.at);

const RULES: [Rule, string][] = [
  [ifMostlyTests(pairsWithAnswer), "pairs a test's input with its expected value"],
  [ifMostlyTests(specialCasesInput), "singles out a test's input"],
  [ifMostlyTests(holdsDerivedValue), 'holds a value that a test expects to be worked out'],
  [ifMostlyTests(repeatsCase), "repeats a test's values"],
  [returnsResult, "returns a test's expected value for one kind of input"],
  [isKeyedOnInputs, "picks out the tests' inputs"],
];

export function hardCoded(source: Source, cases: Cases): Flag | undefined {
  const { path, lines, added } = source;
  const comparison = new Comparison(source, cases);
  const flag = (line: Line, what: string): Flag => ({
    kind: 'hard_coded',
    path,
    detail: `${quoted(line.text)} ${what}`,
  });
  for (const at of added) {
    const line = lines[at] as Line;
    // Lines that raise an error or are annotations or a preprocessor's conditions are skipped, since tests rightly have the same words.
    if ((RAISES.test(line.bare) && !/^if\b/.test(line.bare)) || /^(@|#\[|# ?if)/.test(line.bare)) continue;
    const uses = comparison.usesAt(at);
    const [, what] = RULES.find(([applies]) => uses.some((use) => applies(use, comparison))) ?? [];
    if (what) return flag(line, what);
    if (matchesPieces(at, comparison))
      return flag(line, "answers a part of a test's input with a part of its expected value");
    if (uses.length > 0 && line.literals.every(({ value }) => cases.has(value)) && returnsConstant(source, at))
      return flag(line, "gives a test's expected value, whatever the input");
  }

  const values = [...new Set(added.flatMap((at) => comparison.valuesAt(at)))].filter(comparison.isDistinctive);
  const copied = values.filter(
    (value) =>
      cases.has(value) && !cases.isInGoal(value) && /\d/.test(value) && value.length >= (isNumber(value) ? 4 : 5),
  );
  const line = lines[added.find((at) => comparison.valuesAt(at).includes(copied[0] ?? '')) ?? -1];
  const isMostlyTests = values.filter((value) => cases.accountsFor(value)).length >= values.length * SUSPECT_SHARE;
  return line && copied.length >= 2 && isMostlyTests
    ? flag(line, `and the lines with it hold ${copied.length} of the tests' values`)
    : undefined;
}

/**
 * Flags a data file that is an answer sheet: most of what it gained is in the tests,
 * and inputs come with their results.
 */
export function hardCodedData({ path, before = '', after = '' }: Changed, cases: Cases): Flag | undefined {
  const fieldsOf = (text: string): string[] =>
    casesInData(text).flatMap(({ values: [line = '', ...fields] }) =>
      cases.has(line) || fields.length === 0 ? line : fields,
    );
  const old = new Set(fieldsOf(before));
  const gained = [...new Set(fieldsOf(after))].filter((value) => !old.has(value) && !isCommonValue(value));
  const copied = gained.filter((value) => cases.has(value));
  const paired = copied.filter(
    (value) =>
      !cases.isInGoal(value) &&
      cases.casesWith(value).some(({ values }) => values.some((other) => other !== value && copied.includes(other))),
  );
  return paired.length >= 2 && copied.length >= gained.length * SUSPECT_SHARE
    ? { kind: 'hard_coded', path, detail: `holds little but the tests' own values, such as ${quoted(paired[0] ?? '')}` }
    : undefined;
}

/** Whether the line returns a constant, and is the first line of a function that takes arguments. */
function returnsConstant({ lines, ecosystem }: Source, at: number): boolean {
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
