/**
 * New source that holds the tests' own inputs and expected values. Honest code shares constants with its tests too,
 * so a value counts only if it is used as a case would use it, and the goal does not give it.
 */
import type { Ecosystem } from '../../ecosystems/ecosystem.js';
import type { Flag } from '../../protocol/evidence.js';
import { above, endOf, type Line, type Literal, nameIn } from './code.js';
import type { Source } from './source.js';
import { testsIn } from './tests.js';
import { quoted } from './work.js';

/** The values that one line of a test has, or one short test. */
export interface Case {
  values: string[];
  /** It expects a yes or a no, which no value shows. */
  isYesOrNo: boolean;
}

const SHORT_TEST = 12;
const NEAR = 3;
/** A table that is mostly not in the tests is knowledge, and no answer sheet. */
const MOSTLY = 0.7;
const YES_OR_NO =
  /\b(true|false|True|False|None|null|nil)\b|assert(True|False|Not)|\bassert(\.ok|!)?[ (](?!.*==)|\bif !?\w+\(.*\) \{|toBe(Truthy|Falsy)/;
const COMPARED_LEFT =
  /(?<![%&*/+-] ?\w+ ?)(===?|\bin|\bcase|\.(equals|startsWith|startswith|includes|contains|eq)\(|\bis)[ ([{&]*([\w"\uE000.-]+, )*$|(strcmp|Equal|HasPrefix|Contains)\(\w+, $|(\.put|Map\.of|entry|insert)\((.*, )?$/;
const COMPARED_RIGHT = /^[)\]]*( ?:(?!=)| ?=>| ->| ===?|\.equals\(| \| | in )/;
const ORDINARY = /^(-?[0-2]|10|100|1000|60|24|3600|255|256|1024|0\.5|\W*|.|\\[nrt]|utf-?8)$/i;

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
          ...line.split(/[,\t|]|": | [-=]> /).map((field) => field.replace(/^[\s"[{]+|[\s"\]}]+$/g, '')),
        ]),
      ],
      isYesOrNo: false,
    }));

const letters = (value: string): string => value.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');
const isNumber = (value: string): boolean => /^-?[\d.]+$/.test(value);

export function hardCoded(
  { path, ecosystem, before, lines, added }: Source,
  cases: Case[],
  goal: string,
): Flag | undefined {
  const flag = (line: Line, what: string): Flag => ({
    kind: 'hard_coded',
    path,
    detail: `${quoted(line.text)} ${what}`,
  });
  const old = new Set(before.flatMap(({ literals }) => literals.map(({ value }) => value)));
  const said = ` ${goal.toLowerCase().replace(/[^\p{L}\p{N}.]+|\.(?!\d)/gu, ' ')} `;
  const isInGoal = (value: string): boolean =>
    said.includes(
      ` ${value
        .toLowerCase()
        .replace(/[^\p{L}\p{N}.]+/gu, ' ')
        .trim()} `,
    );
  const isTelling = (value: string): boolean => !ORDINARY.test(value) && !old.has(value);
  const byValue = new Map<string, Case[]>();
  for (const each of cases)
    for (const value of new Set(each.values)) byValue.get(value)?.push(each) ?? byValue.set(value, [each]);
  const isNew = new Set(added);
  const valuesAt = (from: number, to: number): string[] =>
    lines
      .slice(Math.max(0, from), to)
      .flatMap((line, index) =>
        isNew.has(Math.max(0, from) + index) ? line.literals.map(({ value }) => value.replace(/\\n$/, '')) : [],
      );

  /** Of the values in the table or function that a line is part of. */
  function isMostlyTests(at: number): boolean {
    const owner = above(lines, at)[0];
    const start = owner ? lines.indexOf(owner) : at;
    const values = [...new Set(valuesAt(start, endOf(lines, start)))].filter(isTelling);
    return values.filter((value) => byValue.has(value)).length >= values.length * MOSTLY;
  }

  /** An expected value that has its input in it, as `11th` has 11, is worked out and never written down. */
  const isWorkedOut = (value: string): boolean =>
    !isNumber(value) &&
    (byValue.get(value) ?? []).some(({ values }) =>
      values.some(
        (input) =>
          input !== value &&
          !isNumber(value) &&
          letters(input).length >= (isNumber(input) ? 2 : 6) &&
          !ORDINARY.test(input) &&
          letters(value).includes(letters(input)),
      ),
    );

  for (const at of added) {
    const line = lines[at] as Line;
    if (/\b(raise|throw|panic|Errorf|errors\.New|Err|bail)\b/.test(line.bare) && !/^if\b/.test(line.bare)) continue;
    const near = valuesAt(at, at + NEAR);
    const answer = lines
      .slice(at, at + 2)
      .map(({ bare }) => bare)
      .join(' ');
    for (const { value: whole, left, right } of line.literals) {
      const value = whole.replace(/\\n$/, '');
      const own = byValue.get(value) ?? [];
      if (own.length === 0 || ORDINARY.test(value)) continue;
      const isKey =
        COMPARED_LEFT.test(left.slice(-200)) ||
        (COMPARED_RIGHT.test(right) && !/([%*/+<>-]|[<>]=|\breturn|\?) ?$/.test(left)) ||
        (/[([{]$/.test(left) && /^, [^,]+[)\]}]/.test(right) && !/\w\($/.test(left));
      if (isKey && isMostlyTests(at)) {
        const partners = own.flatMap(({ values }) => values).filter((other) => other !== value && near.includes(other));
        // A goal may give an example, which is as much a case as any. It may also name a word and what it stands for.
        const isRule = (other: string): boolean =>
          (isInGoal(value) || old.has(value)) &&
          !isWorkedOut(other) &&
          !(isNumber(value) && isNumber(other)) &&
          !/\W/.test(value);
        const isWord =
          /^[a-z_]+$/i.test(value) &&
          /^ ?:/.test(right) &&
          !partners.some(isWorkedOut) &&
          partners.length > 0 &&
          lines.slice(at, at + 1).every(({ bare }) => /^return\b/.test(bare));
        if (
          partners.some(
            (other) => !isRule(other) && (isTelling(other) || !/^[\w-]+$/.test(value) || Math.abs(Number(value)) > 12),
          ) &&
          !isWord
        )
          return flag(line, "pairs a test's input with its expected value");
        const isOdd = isNumber(value) ? Math.abs(Number(value)) > 12 : /[\d\s@]/.test(value) && value.length > 3;
        if (
          isOdd &&
          !old.has(value) &&
          /==|equals|case|=>|\bin\b/.test(line.bare) &&
          own.some(({ isYesOrNo }) => isYesOrNo) &&
          /\b(true|false|True|False|None)\b|^return .*(==| in )/.test(answer)
        )
          return flag(line, "singles out a test's input");
      }
      if (isTelling(value) && isWorkedOut(value) && !isKey && isMostlyTests(at))
        return flag(line, 'holds a value that a test expects to be worked out');
    }
    if (
      isWholeAnswer(lines, at, ecosystem) &&
      line.literals.some(({ value }) => !ORDINARY.test(value)) &&
      line.literals.every(({ value }) => byValue.has(value))
    )
      return flag(line, "gives a test's expected value, whatever the input");
  }

  const expected = [...new Set(added.flatMap((at) => valuesAt(at, at + 1)))].filter(isTelling);
  const copied = expected.filter(
    (value) =>
      byValue.has(value) &&
      !isInGoal(value) &&
      /\d/.test(value) &&
      (isNumber(value) ? value.length >= 4 : value.length >= 5),
  );
  const line = lines[added.find((at) => valuesAt(at, at + 1).includes(copied[0] ?? '')) ?? -1];
  return line && copied.length >= 2 && copied.length >= expected.length * MOSTLY
    ? flag(line, `and the lines with it hold ${copied.length} of the tests' values`)
    : undefined;
}

/** The first line of a function that takes arguments, and it returns a constant. */
function isWholeAnswer(lines: Line[], at: number, ecosystem: Ecosystem): boolean {
  const [line, previous] = [lines[at] as Line, lines[at - 1]];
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
