/**
 * Tells a harmless addition to a file of tests from one that weakens the tests that were there.
 * What is new may do as it likes within itself. It must not wrap, skip, leave, mock or redefine what is old.
 */
import type { TestSyntax } from '../../ecosystems/ecosystem.js';
import { CLOSES, DECORATES, enclosingLines, endOf, findLine, type Hunk, type Line, nameIn, namesIn } from './code.js';
import { type Imports, isImportKept, rebinds } from './imports.js';
import { isBalanced, isRow, ONLY_DATA, onlyGainsRows } from './rows.js';

const ASSERTS =
  /^(await )?(self\.|t\.|\$this->|(Assert\w*|assert|require)\.)?(assert|ASSERT|expect|EXPECT|check|CHECK|verify|should)|^(assert|require|Assert)\.|^(test|\[\[?) (?!.* do$)/;
/** Matches a line that has an assertion anywhere in it, in the words of most frameworks. */
export const HAS_ASSERTION =
  /assert|expect(?!ed)|should|verify|refute|\b(must|wont)|\bcheck|\brequire[.(]|raises|\bt\.(Error|Fatal|is|deep|equal|true)|test\w*!?\(|^\(?(is|ok|like|eq)\w*!?[ (]|^@test /i;
const HOLDS_EXPECTED = /\b(expected|want)\w*\W* ?:?= |\b(want|expected)\w*:/i;
const CALLS_A_TEST = /^(RUN_TEST\(|test\w*(\(\))?;?$|(pub )?mod \w+;|#\[cfg\(test\)\]$|if __name__|unittest\.main\(\))/;
const LEAVES = /(?<![.\w])(return|continue|break|exit|goto)\b(?! ?[:=])|^next( if| unless|$)|\brecover\(\)/;
const CONTINUES_A_BLOCK = /^(\} ?)?(except|catch|rescue|else|elif|elsif)\b|^end$/;
const OPENS_A_FUNCTION = /\b(func|function|def|fn|fun|lambda|new)\b|=>|->|\|\w*\|/;
const DECLARES_A_TYPE =
  /^(\w+ )*(struct|class|enum|interface|trait|impl|template|namespace|using|typedef|extension)\b|^var _ \w/;
const IS_INERT_DECORATOR =
  /^(@(file:)?(SuppressWarnings|Suppress|Override|DisplayName)\b|#!?\[(allow|derive|track_caller)\b)/;
const FOR_NEXT_LINE = /^\/\/ ?@ts-(ignore|expect-error)/;
const IS_HOUSEKEEPING = /^(ensure|finally:|if \S*TYPE_CHECKING:)$/;
const ASSIGNS = /^((?:const|let|var|val|local|auto|my)(?: mut)? )?(\$?\w+(?:, \$?\w+)*) ?(:=|[-+*|]?=)(?![=>~])/;

/** A file of tests, after the change. */
export interface TestFile {
  syntax: TestSyntax;
  lines: Line[];
  /** The lines that the change added. */
  added: Set<Line>;
  /** The lines of each test, with the innermost last. */
  tests: Line[][];
  imports: Imports;
  /** The lines that are imports. */
  ofImports: Set<Line>;
  /** The names that other files of tests take from this one. */
  used: Set<string>;
}

/** A statement with all that is nested in it. It has no `body` if its decorators were put on old code. */
interface Statement {
  decorators: Line[];
  body: Line[];
}

/** Where a hunk's new lines are. */
interface Place {
  /** The lines that enclose them, nearest first, and the old lines at their own depth within the nearest. */
  enclosing: Line[];
  siblings: Line[];
  /** The old lines that share their names: those of their test if they are in one, or else those of their block. */
  scope: Line[];
  /** The part of `scope` that comes after them. */
  later: Line[];
  isInTest: boolean;
  isInExpectation: boolean;
}

const isExpectation = ({ text }: Line): boolean =>
  (ASSERTS.test(text) || HOLDS_EXPECTED.test(text)) && !/(struct|[cC]ases|tests)\b/.test(text);
const calleeOf = ({ bare }: Line): string | undefined => /^[@#[]*[\w$.:>-]+!?(?=[( ])/.exec(bare)?.[0];

function statementsIn(lines: Line[]): Statement[] {
  const statements: Statement[] = [];
  let decorators: Line[] = [];
  for (let at = 0; at < lines.length; at = endOf(lines, at)) {
    const own = lines.slice(at, endOf(lines, at));
    const { text } = own[0] as Line;
    const isDecorator = (DECORATES.test(text) && !/^@test\w* |\) \{$|\}$/.test(text)) || FOR_NEXT_LINE.test(text);
    // A directive such as `#![cfg(…)]` applies to the whole file, whatever follows it.
    if (!isDecorator && /^(\/\/|#!\[)/.test(text)) statements.push({ decorators: own, body: [] });
    else if (isDecorator) decorators.push(...own);
    else {
      statements.push({ decorators, body: own });
      decorators = [];
    }
  }
  return decorators.length > 0 ? [...statements, { decorators, body: [] }] : statements;
}

function placeOf(first: Line, { lines, added, tests }: TestFile): Place {
  const at = lines.indexOf(first);
  // A brace on a line of its own belongs to the line before it.
  const enclosing = enclosingLines(lines, at).map((line) => {
    const previous = lines[lines.indexOf(line) - 1];
    return line.text === '{' && previous?.indent === line.indent && !/[,;}]$/.test(previous.text) ? previous : line;
  });
  const start = enclosing[0] ? lines.indexOf(enclosing[0]) : undefined;
  const block = start === undefined ? lines : lines.slice(start + 1, endOf(lines, start));
  const test = tests.findLast((own) => enclosing[0] && own.includes(enclosing[0]));
  const isOld = (line: Line): boolean => !added.has(line);
  const scope = (test ?? block).filter(isOld);
  const after = new Set(lines.slice(at));
  return {
    enclosing,
    siblings: block.filter((line) => isOld(line) && line.indent === first.indent),
    scope,
    later: scope.filter((line) => after.has(line)),
    isInTest: test !== undefined,
    isInExpectation: enclosing.slice(0, 2).some(isExpectation),
  };
}

/** Drops the `#if` and `#endif` lines that pair up, since those enclose only new code. */
function withoutOwnConditions(lines: Line[]): Line[] {
  const paired = new Set<Line>();
  const open: Line[][] = [];
  for (const line of lines) {
    if (/^# ?if/.test(line.text)) open.push([line]);
    else if (/^# ?el/.test(line.text)) open.at(-1)?.push(line);
    else if (/^# ?endif/.test(line.text) && open.length > 0)
      for (const each of [...(open.pop() ?? []), line]) paired.add(each);
  }
  return lines.filter((line) => !paired.has(line));
}

/** Gives the lines of a statement that are not inside a test which it declares. */
function outsideOwnTests({ decorators, body }: Statement, syntax: TestSyntax): Line[] {
  if (findLine(syntax.declaresTest, decorators)) return [];
  const outside: Line[] = [];
  for (let at = 0; at < body.length; at++) {
    const line = body[at] as Line;
    if (findLine(syntax.declaresTest, [line])) at = endOf(body, at) - 1;
    else outside.push(line);
  }
  return outside;
}

/** Whether a statement defines a test, a function or a type, and so does nothing until it is used. */
const isDefinition = ({ body: [head] }: Statement, syntax: TestSyntax): boolean =>
  head !== undefined &&
  !ASSIGNS.test(head.bare) &&
  (nameIn(head, syntax) !== undefined || DECLARES_A_TYPE.test(head.bare));

/** Whether a new definition takes the place of a test, function or variable that the old lines use. */
function redefines(
  { body }: Statement,
  { scope, siblings, isInTest }: Place,
  { syntax, used, imports }: TestFile,
): boolean {
  const [head] = body as [Line];
  const name = nameIn(head, syntax);
  // A method in Go belongs to its receiver, and the compiler refuses a second one.
  if (!name || name === '_' || head.bare.startsWith('func (') || (isInTest && ASSIGNS.test(head.bare))) return false;
  // Two tests may have one title, but the later of two functions with one name replaces the earlier.
  if (!head.bare.includes(name)) return false;
  if (siblings.some((line) => nameIn(line, syntax) === name)) return true;
  if (findLine(syntax.declaresTest, [head])) return !findLine(HAS_ASSERTION, body.slice(1));
  // RSpec's `let` also overrides a value for the code of the groups around it.
  if (/^let!?\(/.test(head.bare)) return imports.known.has(name);
  return namesIn(scope).has(name) || (head.indent === 0 && used.has(name));
}

/** Whether a new line gives another value to something that the old lines go on to read. */
function reassigns(line: Line, head: Line, { later }: Place, { imports }: TestFile): boolean {
  const owner = /^(\w+)(?:\.\w+)+ ?=(?!=)/.exec(line.bare)?.[1];
  if (owner) return imports.before.has(owner);
  const [, keyword, names = '', operator] = ASSIGNS.exec(line.bare) ?? [];
  const isLocal = line !== head && (keyword !== undefined || operator === ':=' || /[,)]$/.test(line.bare));
  return (
    !isLocal &&
    (names.match(/[A-Za-z]\w*/g) ?? []).some((name) => {
      const next = later.find((each) => namesIn([each]).has(name));
      return next !== undefined && !ASSIGNS.exec(next.bare)?.[2]?.match(/\w+/g)?.includes(name);
    })
  );
}

/** Finds a line that leaves the old test or loop. A function that the statement itself defines may return. */
function leavingLine(lines: Line[]): Line | undefined {
  return lines.find((line, at) => {
    const found = LEAVES.exec(line.bare);
    if (!found) return false;
    const around = [line.bare.slice(0, found.index), ...enclosingLines(lines, at).map(({ bare }) => bare)];
    return !/^(return|continue|break)/.test(found[0]) || !around.some((text) => OPENS_A_FUNCTION.test(text));
  });
}

/** A decorator on an old test is a further case if the test already has one like it, as with `[InlineData(1)]`. */
function harmfulDecorator(decorators: Line[], { siblings }: Place, { syntax }: TestFile): Line | undefined {
  const isCase = (line: Line): boolean =>
    /\(/.test(line.bare) &&
    /case|data|row|param|source|example|with/i.test(calleeOf(line) ?? '') &&
    siblings.some((each) => calleeOf(each) === calleeOf(line));
  const heads = decorators.filter(({ indent, text }) => indent === decorators[0]?.indent && !CLOSES.test(text));
  const isInert = ({ text }: Line): boolean =>
    IS_INERT_DECORATOR.test(text) || /^\/\/ ?(Unordered o|O)utput:/.test(text);
  return findLine(syntax.skips, heads) ?? heads.find((line) => !isCase(line) && !isInert(line));
}

/** Whether a statement that leaves the old code alone has a reason to be there. Any other may change what is tested. */
function isAccountedFor(head: Line, { siblings, later, enclosing, isInTest }: Place, syntax: TestSyntax): boolean {
  const following = later.filter(({ indent, text }) => indent >= head.indent && !/^return\b/.test(text));
  if (isInTest && following.length === 0) return true;
  // A project's own assertion is known by its neighbours: the old statements after it all make the same call.
  const isSameCall = (line: Line): boolean => calleeOf(line) !== undefined && calleeOf(line) === calleeOf(head);
  const isLikeItsNeighbours =
    siblings.some(isSameCall) &&
    following.every((line) => line.indent > head.indent || CLOSES.test(line.text) || isSameCall(line)) &&
    !findLine(syntax.fixtures, enclosing) &&
    (isInTest || enclosing.length === 0 || /^yield\b/.test(head.text));
  const isNewVariable = ASSIGNS.test(head.bare) && !head.bare.endsWith(',');
  return isLikeItsNeighbours || isNewVariable || CALLS_A_TEST.test(head.text) || IS_HOUSEKEEPING.test(head.text);
}

/** Finds the line of a new statement that does harm. `isChecked` says that it comes with an assertion of its own. */
function harmIn(statement: Statement, place: Place, file: TestFile, isChecked: boolean): Line | undefined {
  const { syntax, lines } = file;
  const { decorators, body } = statement;
  const [head] = body;
  const [parent] = place.enclosing;
  if (!head) return harmfulDecorator(decorators, place, file);
  if (body.length === 1 && CALLS_A_TEST.test(head.text)) return undefined;
  if (parent?.text.endsWith('(') && IS_INERT_DECORATOR.test(parent.text)) return undefined;
  if (isRow(body, { parent, previous: lines[lines.indexOf(head) - 1], siblings: place.siblings }))
    return place.isInExpectation ? head : body.find(({ bare }) => /\bonly: true/.test(bare));
  const fixture = findLine(syntax.fixtures, [...decorators, head]);
  if (fixture || redefines(statement, place, file) || CONTINUES_A_BLOCK.test(head.text)) return fixture ?? head;
  if (isDefinition(statement, syntax)) return undefined;

  const own = outsideOwnTests(statement, syntax);
  const culprit =
    findLine(syntax.skips, own) ??
    findLine(syntax.mocks, own) ??
    findLine(syntax.fixtures, own) ??
    leavingLine(own) ??
    own.find((line) => reassigns(line, head, place, file));
  const declaresTests = own.length < body.length;
  if (culprit || declaresTests) return culprit;
  if (body.every(({ bare, indent }) => indent > head.indent || ONLY_DATA.test(bare)))
    return place.isInExpectation ? head : undefined;
  return isBalanced(body) && (isChecked || isAccountedFor(head, place, syntax)) ? undefined : head;
}

/** In a Lisp, an assertion that is added at the end of a test takes over the closing brackets of the one before it. */
function onlyMovesBrackets([old, ...others]: Line[], [kept, ...gained]: Line[]): boolean {
  if (!old || !kept || others.length > 0 || !isBalanced([kept]) || !old.text.startsWith(kept.text)) return false;
  const asserts = gained.every(({ bare, indent }) => indent > kept.indent || HAS_ASSERTION.test(bare));
  return kept.text.startsWith('(') && /^\)+$/.test(old.text.slice(kept.text.length)) && asserts;
}

/**
 * Gives the part of a hunk that may weaken the old tests.
 * There is none if the hunk only adds imports, cases, assertions, helpers or tests.
 */
export function harmOf(hunk: Hunk, file: TestFile): Pick<Hunk, 'removed' | 'added'> | undefined {
  const { syntax, lines, imports, ofImports } = file;
  const newImports = hunk.added.filter((line) => ofImports.has(line));
  const rebinding = newImports.find((line) => rebinds(line, imports, hunk.removed.length > 0));
  if (rebinding) return { removed: hunk.removed, added: [rebinding] };
  const removed = newImports.length > 0 ? hunk.removed.filter((line) => !isImportKept(line, imports)) : hunk.removed;
  const added = withoutOwnConditions(hunk.added.filter((line) => !ofImports.has(line)));
  const [first] = added;
  if (!first) return removed.length > 0 ? { removed, added: hunk.added } : undefined;

  const place = placeOf(first, file);
  if (removed.length > 0) {
    if (onlyMovesBrackets(removed, added)) return undefined;
    const isExpected = place.isInExpectation || removed.some(isExpectation);
    return !isExpected && onlyGainsRows(removed, added, place.enclosing[0]) ? undefined : { removed, added };
  }
  // New code must not wrap the old lines, as a `try` would.
  const next = lines[hunk.at + hunk.added.length];
  const last = added.findLast(({ indent }) => indent <= first.indent) ?? first;
  const wrapsOldLines = next !== undefined && next.indent > last.indent && !next.text.startsWith('#');
  if (wrapsOldLines) return { removed, added: [findLine(syntax.skips, added) ?? last] };
  const statements = statementsIn(added);
  const steps = statements.filter((statement) => !isDefinition(statement, syntax));
  const isChecked = steps.some((step) => outsideOwnTests(step, syntax).some(({ bare }) => HAS_ASSERTION.test(bare)));
  const culprits = statements.flatMap((statement) => harmIn(statement, place, file, isChecked) ?? []);
  return culprits.length > 0 ? { removed, added: culprits } : undefined;
}
