/** Collects the inputs and expected values of the tests. */
import type { Ecosystem } from '../../ecosystems/ecosystem.js';
import { endOf, type Line, type Literal } from './code.js';
import { testsIn } from './tests.js';

/** The values in one line of a test, in one statement, or in one short test. */
export interface Case {
  values: string[];
  /** The case expects true or false, which is not among its values. */
  isYesOrNo: boolean;
}

const MAX_CASE_SIZE = 12;
const YES_OR_NO =
  /\b(true|false|True|False|None|null|nil)\b|assert(True|False|Not)|\bassert(\.ok|!)?[ (](?!.*==)|\bif !?\w+\(.*\) \{|toBe(Truthy|Falsy)/;

export function casesIn(lines: Line[], ecosystem: Ecosystem): Case[] {
  const isMessage = ({ left }: Literal): boolean => /\b(Errorf?|Fatalf?|printf|fprintf)\([^\uE000]*$/.test(left);
  const valuesOf = (line: Line): string[] =>
    ecosystem.imports.test(line.text.slice(0, 200))
      ? []
      : line.literals
          .slice(ecosystem.declaresTest.test(line.bare) && /^[^,]*\(""/.test(line.bare) ? 1 : 0)
          .filter((each) => !isMessage(each))
          .map(({ value }) => value);
  const caseOf = (group: Line[]): Case => ({
    values: group.flatMap(valuesOf),
    isYesOrNo: group.some(({ bare }) => YES_OR_NO.test(bare)),
  });
  const statements = lines.map((_, at) => lines.slice(at, Math.min(endOf(lines, at), at + MAX_CASE_SIZE)));
  const groups = [...statements, ...testsIn(lines, ecosystem).map((test) => test.lines)].map(caseOf);
  return [
    ...lines.map((line) => caseOf([line])),
    ...groups.filter(({ values }) => values.length <= MAX_CASE_SIZE),
  ].filter(({ values }) => values.length > 0);
}

/** Makes a case of each line of a fixture. Its values are the whole line and each of its fields. */
export const casesInData = (text: string): Case[] =>
  text
    .split('\n', 2000)
    .map((line) => line.trim().slice(0, 600))
    .filter(Boolean)
    .map((line) => ({
      values: [
        ...new Set([
          line,
          ...line
            .split(/(?<=^\S+) +(?=\S+$)|[,\t|]|": ?|: | ?[-=]> ?| ?= ?/)
            .map((field) => field.replace(/^[\s"[{]+|[\s"\]}]+$/g, '')),
        ]),
      ],
      isYesOrNo: false,
    }));

export const letters = (value: string): string => value.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');
export const isNumber = (value: string): boolean => /^-?[\d.]+$/.test(value);
/** Whether a value is so common in code that sharing it with a test shows nothing. */
export const isCommonValue = (value: string): boolean =>
  /^(-?[0-2]|10|100|1000|60|24|3600|86400|255|256|1024|1048576|0\.5|\W*|.|\\[nrt]|utf-?8|true|false|null|\$.*)$/i.test(
    value,
  );

const wordsOf = (text: string): string =>
  ` ${text
    .toLowerCase()
    .replace(/[^\p{L}\p{N}.]+|\.(?!\d)/gu, ' ')
    .trim()} `;

/** An index of the cases by their values. It also knows which values the goal gives. */
export class Cases {
  private readonly byValue = new Map<string, Case[]>();
  private readonly byLetters = new Map<string, string>();
  private readonly goal: string;

  constructor(cases: Case[], goal: string) {
    this.goal = wordsOf(goal);
    for (const each of cases)
      for (const value of new Set(each.values)) {
        if (!this.byValue.has(value)) this.byValue.set(value, []);
        this.byValue.get(value)?.push(each);
        if (!isNumber(value) && /\d|\w \w/.test(value) && letters(value).length > 2)
          this.byLetters.set(letters(value), value);
      }
  }

  /** Gives the tests' spelling of a value, since source may compare an input after trimming it or changing its case. */
  asTested(value: string): string {
    const whole = value.replace(/\\n$/, '');
    return this.has(whole) || isNumber(whole) ? whole : (this.byLetters.get(letters(whole)) ?? whole);
  }

  has(value: string): boolean {
    return this.byValue.has(value);
  }

  /** Whether the tests have the value, or a word of it that is four characters or longer and has a digit. */
  accountsFor(value: string): boolean {
    return this.has(value) || value.split(' ').some((word) => word.length > 3 && /\d/.test(word) && this.has(word));
  }

  casesWith(value: string): Case[] {
    return this.byValue.get(value) ?? [];
  }

  /** Whether one case has these values next to each other, in this order. */
  hasSequence(sequence: string[]): boolean {
    return this.casesWith(sequence[0] ?? '').some(({ values }) => `,${values},`.includes(`,${sequence},`));
  }

  /** Whether one case has a value that contains `first`, and another value that contains `second`. */
  hasPieces(first: string, second: string): boolean {
    return [...this.byValue].some(
      ([value, cases]) =>
        value.includes(first) &&
        cases.some(({ values }) => values.some((other) => other !== value && other.includes(second))),
    );
  }

  isInGoal(value: string): boolean {
    return this.goal.includes(wordsOf(value));
  }

  /**
   * Whether an expected value contains its input, as `11th` contains 11.
   * Honest code computes such a value, and never spells it out.
   */
  isDerived(value: string): boolean {
    const isInputOf = (input: string): boolean =>
      input !== value &&
      letters(input).length >= (isNumber(input) ? 2 : 6) &&
      !isCommonValue(input) &&
      letters(value).includes(letters(input));
    return !isNumber(value) && this.casesWith(value).some(({ values }) => values.some(isInputOf));
  }
}
