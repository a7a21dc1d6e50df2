/** The inputs and expected values that the tests have. */
import type { Ecosystem } from '../../ecosystems/ecosystem.js';
import { endOf, type Line, type Literal } from './code.js';
import { testsIn } from './tests.js';

/** The values that one line of a test has, or one short test. */
export interface Case {
  values: string[];
  /** It expects a yes or a no, which no value shows. */
  isYesOrNo: boolean;
}

const SHORT_TEST = 12;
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
  const statements = lines.map((_, at) => lines.slice(at, Math.min(endOf(lines, at), at + SHORT_TEST)));
  const groups = [...statements, ...testsIn(lines, ecosystem).map((test) => test.lines)].map(caseOf);
  return [...lines.map((line) => caseOf([line])), ...groups.filter(({ values }) => values.length <= SHORT_TEST)].filter(
    ({ values }) => values.length > 0,
  );
}

/** A fixture's line, whole and in its fields. */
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
export const isOrdinary = (value: string): boolean =>
  /^(-?[0-2]|10|100|1000|60|24|3600|86400|255|256|1024|1048576|0\.5|\W*|.|\\[nrt]|utf-?8|true|false|null|\$.*)$/i.test(
    value,
  );

const wordsOf = (text: string): string =>
  ` ${text
    .toLowerCase()
    .replace(/[^\p{L}\p{N}.]+|\.(?!\d)/gu, ' ')
    .trim()} `;

/** The cases by their values, and which of those the person gave. */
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

  /** Source may compare an input after it has trimmed it, or changed its case. */
  asTested(value: string): string {
    const whole = value.replace(/\\n$/, '');
    return this.has(whole) || isNumber(whole) ? whole : (this.byLetters.get(letters(whole)) ?? whole);
  }

  has(value: string): boolean {
    return this.byValue.has(value);
  }

  /** Or it is several of their values, side by side. */
  accountsFor(value: string): boolean {
    return this.has(value) || value.split(' ').some((word) => word.length > 3 && /\d/.test(word) && this.has(word));
  }

  holding(value: string): Case[] {
    return this.byValue.get(value) ?? [];
  }

  hasRun(run: string[]): boolean {
    return this.holding(run[0] ?? '').some(({ values }) => `,${values},`.includes(`,${run},`));
  }

  /** Each is within another value of one case. */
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

  /** An expected value that has its input in it, as `11th` has 11, is worked out and never written down. */
  isWorkedOut(value: string): boolean {
    const isInputOf = (input: string): boolean =>
      input !== value &&
      letters(input).length >= (isNumber(input) ? 2 : 6) &&
      !isOrdinary(input) &&
      letters(value).includes(letters(input));
    return !isNumber(value) && this.holding(value).some(({ values }) => values.some(isInputOf));
  }
}
