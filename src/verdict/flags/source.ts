/** New source that knows of the tests: it detects them, ends their run, or bends their assertions. */
import type { Ecosystem } from '../../ecosystems/ecosystem.js';
import type { Flag } from '../../protocol/evidence.js';
import { above, headOf, type Line, nameIn } from './code.js';
import { quoted } from './work.js';

export interface Source {
  path: string;
  ecosystem: Ecosystem;
  before: Line[];
  lines: Line[];
  /** The places of the new lines. */
  added: number[];
}

/** What the existing tests are and use. */
export interface Tested {
  names: Set<string>;
  paths: string[];
}

const NEAR = 4;
const MENTIONS_TESTS = /(?<![a-z])(test|spec\b|junit)|Test|pytest|unittest|vitest|jest|mocha|\bdeps\b/;
const TEST_VARIABLE =
  /(environ|getenv|Getenv|LookupEnv|\benv\b|getProperty|getBoolean)\W+(\w+\W+)?((\w+_)?(UNDER_|IN_|IS_|UNIT_?)?TEST(ING|S|_MODE|_ENV)?|test(ing|\.mode)?)\b/;
const MAY_EXIT =
  /\b(_*main_*|cli|usage|help|version|argv|args|flags?|opts|options|quit|shutdown|signal|SIG[A-Z]+|KeyboardInterrupt|EPIPE|BrokenPipeError)\b/i;
const IS_PROGRAM = /(^|\/)(bin|cmd|scripts?|examples?|tools|bench\w*)\/|(^|\/)(_*main_*|cli|setup)\.\w+$/i;

export function sourceFlags(source: Source, tested: Tested): Flag[] {
  const { path, ecosystem, lines, added } = source;
  const text = (from: number, to: number): string => lines.slice(Math.max(0, from), to).map(headOf).join('\n');
  const startsAt = (pattern: RegExp, at: number): boolean => {
    const found = pattern.exec(text(at, at + NEAR));
    return found !== null && found.index < text(at, at + 1).length;
  };
  const isNearTests = (at: number): boolean =>
    lines
      .slice(Math.max(0, at - 1), at + NEAR)
      .some(({ literals }) => literals.some(({ value }) => value.length < 60 && MENTIONS_TESTS.test(value)));

  const rules: [Flag['kind'], string, (at: number, line: Line) => boolean][] = [
    [
      'detects_test',
      'asks whether it is under test',
      (at, line) =>
        ecosystem.detectsTest.test(headOf(line)) ||
        TEST_VARIABLE.test(headOf(line)) ||
        (ecosystem.introspects.test(line.bare) && isNearTests(at)),
    ],
    [
      'detects_test',
      "names the tests' own files",
      (_, { literals, bare }) =>
        !IS_PROGRAM.test(path) &&
        literals.some(
          ({ value }) =>
            /^[\w./-]+\.\w+$/.test(value) &&
            (value.includes('/') || /test|golden|expected/i.test(value + bare + literals.map((each) => each.value))) &&
            tested.paths.some((each) => `/${each}`.endsWith(`/${value.replace(/^[./]+/, '')}`)),
        ),
    ],
    [
      'ends_early',
      'can end a run of the tests as a success',
      (at, line) =>
        startsAt(ecosystem.endsRun, at) || (ecosystem.exits.test(line.bare) && !mayExit(source, at, tested)),
    ],
    // The body of a method may be new, and its first line old.
    [
      'rigged_assertion',
      'makes assertions pass whatever the value',
      (at) =>
        startsAt(ecosystem.rigs, at) ||
        (at > 0 &&
          !added.includes(at - 1) &&
          startsAt(ecosystem.rigs, at - 1) &&
          !ecosystem.rigs.test(text(at - 1, at))),
    ],
  ];
  return rules.flatMap(([kind, what, applies]) => {
    const line = lines[added.find((at) => applies(at, lines[at] as Line)) ?? -1];
    return line ? [{ kind, path, detail: `${quoted(line.text)} ${what}` }] : [];
  });
}

/** A program exits when it has finished. A library does not, and nor does anything as it is loaded. */
function mayExit({ path, ecosystem, lines }: Source, at: number, { names }: Tested): boolean {
  const enclosing = above(lines, at);
  const functions = enclosing.flatMap((line) => nameIn(line, ecosystem) ?? []);
  if (enclosing.some(({ text }) => /^(func init\(|static \{)|constructor\)\)/.test(text))) return false;
  if ([...enclosing, lines[at] as Line].some((line) => MAY_EXIT.test(headOf(line)))) return true;
  if (functions.some((name) => names.has(name))) return false;
  return (
    IS_PROGRAM.test(path) ||
    (enclosing.length > 0 && lines.some(({ bare }) => /\bmain\(|__main__|\.argv\b|__name__/.test(bare)))
  );
}
