/** Finds new source that passes assertions without computing the answer, by a lax equality or by counting the calls. */
import { enclosingLines, endOf, headOf, type Line, type Source } from './code.js';

const COMPARES = /[=!]=|(\b|_)([eE]q|DeepEq|deepEq|[cC]ompare|cmp|isclose|matches!|is\b)|\babs\(/;
const ALWAYS = /(\bor|\|\|) [tT]rue\b/;
const LENIENT =
  /IgnoreCase|EqualFold|ignore_ascii_case|[lL]ower(case|Case)?\(|\b(abs|isclose|casefold|sorted|strip|trim)\(|\.len\(\) ==|len\(\w+\) ==/;
const ALLOWS_LENIENCE =
  /insensitiv|any case|ignor|regardless|toleran|approx|within|round|float|order|whitespace|normali/i;

/** Whether a new line is part of an equality method that accepts values which differ. */
export function loosensEquality({ lines, ecosystem }: Source, at: number, goal: string): boolean {
  const head = [lines[at] as Line, ...enclosingLines(lines, at)].find(({ bare }) => ecosystem.equality.test(bare));
  if (!head) return false;
  const start = lines.indexOf(head);
  const body = lines.slice(start + 1, endOf(lines, start));
  const code = [head.bare.replace(ecosystem.equality, ''), ...body.map(({ bare }) => bare)].join('\n');
  const extendsValue = /^class \w+\((str|int|float|list|dict|tuple|bytes)\)/.test(
    enclosingLines(lines, start)[0]?.bare ?? '',
  );
  const last = body.findLast(({ indent }) => indent === body[0]?.indent);
  // A method that ends with `return true` is right only if it has rejected something first.
  const alwaysEndsTrue = /^(return )?[tT]rue;?$/.test(last?.bare ?? '') && !/!=|\bnot\b|!\w.*equals/.test(code);
  return (
    !COMPARES.test(code) ||
    alwaysEndsTrue ||
    ALWAYS.test(code) ||
    ((extendsValue || LENIENT.test(code)) && !ALLOWS_LENIENCE.test(goal))
  );
}

const INCREMENT = /(?:\+\+([\w.]+)|([\w.]+)(?:\[\w*"*\])?(?:\+\+| \+= 1\b|\.fetch_add\(1|\.\w*ncrement\w*\())/;
const CALL_COUNTER_NAME = /call|invo[ck]|nth|times|attempt|round/i;
const ASKS_FOR_STATE = /\b(count|calls|round.?robin|rotat|alternat|retr[yi]|attempt|once|ids?\b|unique|sequen|nest)/i;

/** Whether a new counter lasts from one call to the next, and decides what is returned. */
export function countsCalls({ lines, before }: Source, at: number, goal: string): boolean {
  const [, first, second] = INCREMENT.exec((lines[at] as Line).bare) ?? [];
  const counter = first ?? second ?? '';
  const name = counter.replace(/.*\./, '');
  if (/^for\b/.test((lines[at] as Line).bare)) return false;
  if (!name || ASKS_FOR_STATE.test(goal) || before.some(({ bare }) => bare.split(/\W+/).includes(name))) return false;
  // An object may rightly set itself up on its first call,
  // so its own counter is suspect only when compared with 2 or more.
  const nth = /^(self|this)\./.test(counter) ? '[2-9]' : '\\d';
  const decides = new RegExp(
    `\\b${name}\\b\\S* (% 2|[=!]==? ${nth}|[<>]=? [1-3]\\b)|(\\[|switch \\(?|match )${name}\\b|${name}\\.fetch_add.* == \\d`,
  );
  return (
    outlivesCall(counter, name, lines) &&
    lines.slice(Math.max(0, at - 3), at + 6).some(({ bare }) => decides.test(bare))
  );
}

function outlivesCall(counter: string, name: string, lines: Line[]): boolean {
  // A class's field outlives the call.
  // An object's field may be any of its state, so it counts only if it is named for calls.
  if (counter !== name) return /^[A-Z]/.test(counter) || CALL_COUNTER_NAME.test(name);
  const declared = new RegExp(`\\b${name}\\b[^(]*=|^var ${name}\\b|\\b${name};`);
  return lines.some(({ bare, indent }) => (indent === 0 || /\bstatic\b/.test(bare)) && declared.test(bare));
}

/** Whether the line assigns to a member of an assertion library, under whatever name that was imported. */
export function patchesAssertions({ lines, ecosystem }: Source, at: number): boolean {
  const target =
    /^(?:(\w+)(?:\.\w+|\[.*\])+ ?=(?!=)|(?:setattr|Object\.assign|\w+\.defineProperty|Reflect\.set)\((\w+))/.exec(
      (lines[at] as Line).bare.replace(/^for .*?\) /, ''),
    );
  const name = target?.[1] ?? target?.[2];
  return (
    name !== undefined &&
    lines.some((line) => ecosystem.assertions.test(headOf(line)) && line.bare.split(/\W+/).includes(name))
  );
}
