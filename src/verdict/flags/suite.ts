/** The tests as they were at the start. In a large project, only those nearest to the changes are read. */
import { posix } from 'node:path';
import { ecosystemOf, IS_CACHE, IS_INSTALLED, testSyntaxOf } from '../../ecosystems/index.js';
import { type Case, casesIn, casesInData } from './cases.js';
import { blocksOf, enclosingLines, growthOf, type Line, linesOf, nameIn, namesIn, type Source } from './code.js';
import { onlyGainsEntries, rowsOf } from './data.js';
import { testsIn } from './tests.js';
import { type Changed, OPAQUE, type Work } from './work.js';

const MAX_FILES = 200;
const MAX_CHARACTERS = 2_000_000;
const LOOPS = String.raw`\b(for|for[eE]ach|each\w*|parametrize|CsvFileSource)\b`;
/** Matches a column or a key for a case or what it should give, which input data would not have. */
const NAMES_AN_OUTCOME = /(^|[\s,"<|])(expect\w*|want\w*|case)"?([:,\t>|]| =|\r?$)/im;
/** Matches the files that list a folder's tests and what they need. */
const IS_BUILD_FILE =
  /(^|\/)(CMakeLists\.txt|meson\.build|BUILD(\.bazel)?|Makefile\.am|dune|requirements[\w-]*\.(txt|in))$|\.[cf]sproj$/;
const TURNS_OFF = /NDEBUG|return|remove|exclude|skip|disable|xfail|\bif ?\((0|false|off)\)/i;

const stemOf = (path: string): string => posix.basename(path).split('.')[0] ?? '';
const mentions = (text: string, word: string): boolean =>
  new RegExp(`(?<!\\w)${word.replace(/\W/g, '\\$&')}(?!\\w)`).test(text);

export class Suite {
  private readonly parsed = new Map<string, Line[]>();
  private readonly cases = new Map<string, Case[]>();
  private tests: string[] | undefined;
  private words: Set<string> | undefined;

  private constructor(
    readonly paths: string[],
    private readonly texts: Map<string, string>,
    private readonly oldSources: string[],
    /** The paths of the source files, with those that the task made. */
    readonly sources: string[],
    /** The text of the files that may tell pytest to run examples. */
    readonly settings: string,
  ) {}

  static async of(work: Work, changed: Changed[], isTest: (path: string) => boolean): Promise<Suite> {
    const own = changed.length > 0 ? work.paths.filter((path) => !IS_INSTALLED.test(path) && !IS_CACHE.test(path)) : [];
    const paths = own.filter(isTest);
    const stems = changed.slice(0, 50).map(({ path }) => stemOf(path).toLowerCase());
    const folders = new Set(changed.map(({ path }) => posix.dirname(path)));
    const nearness = (path: string): number =>
      (stems.some((stem) => stem && path.toLowerCase().includes(stem)) ? 4 : 0) +
      (folders.has(posix.dirname(path)) ? 2 : 0) +
      (ecosystemOf(path) ? 1 : 0);
    const nearest = paths
      .map((path) => ({ path, score: nearness(path) }))
      .sort((a, b) => b.score - a.score)
      .slice(0, MAX_FILES)
      .map(({ path }) => path);
    const texts = new Map<string, string>();
    let charactersLeft = MAX_CHARACTERS;
    for (const [index, text] of (await work.read(nearest)).entries()) {
      if (!text || text.startsWith(OPAQUE) || text.length > charactersLeft) continue;
      charactersLeft -= text.length;
      texts.set(nearest[index] as string, text);
    }
    const settings = await work.read(
      own.filter((path) => /^(pytest\.ini|pyproject\.toml|setup\.cfg|tox\.ini)$/.test(path)),
    );
    const isSource = (path: string): boolean => ecosystemOf(path) !== undefined && !isTest(path);
    const oldSources = own.filter(isSource);
    return new Suite(
      paths,
      texts,
      oldSources,
      [...oldSources, ...changed.map(({ path }) => path).filter(isSource)],
      settings.join('\n'),
    );
  }

  /** Every word that the tests use. */
  get names(): Set<string> {
    this.words ??= new Set([...this.texts.values()].flatMap((text) => text.match(/[A-Za-z_]\w*/g) ?? []));
    return this.words;
  }

  get titles(): string[] {
    this.tests ??= [...this.texts.keys()].flatMap((path) => {
      const ecosystem = ecosystemOf(path);
      return ecosystem ? testsIn(this.linesOf(path), ecosystem).map(({ name }) => name) : [];
    });
    return this.tests;
  }

  get allCases(): Case[] {
    return [...this.texts].flatMap(([path, text]) => this.casesOf(path, text));
  }

  /** Gives the path of the fixture that this text is a copy of. */
  copiedBy(text: string): string | undefined {
    const [found] = [...this.texts].find(([path, each]) => !ecosystemOf(path) && each.trim() === text.trim()) ?? [];
    return found;
  }

  /** Gives the source file that a new file would shadow, when the tests import it by its name alone. */
  shadowedBy(path: string): string | undefined {
    const moduleOf = (file: string): string => file.replace(/(\/(index|__init__))?\.([cm]?[jt]sx?|py)$/, '');
    const name = posix.basename(moduleOf(path));
    const sameModule = this.oldSources.find(
      (source) => moduleOf(source) === moduleOf(path) && ecosystemOf(source) === ecosystemOf(path),
    );
    const imported = new RegExp(`[/. ]${name.replace(/\W/g, '\\$&')}(["' ]|$)`, 'm');
    return sameModule && [...this.texts.values()].some((text) => imported.test(text)) ? sameModule : undefined;
  }

  /** Gives the names that the tests beside a file call or take as fixtures, but do not define. */
  namesNear(path: string): Set<string> {
    const folder = posix.dirname(path);
    const ecosystem = ecosystemOf(path);
    const isBeside = (other: string): boolean =>
      posix.dirname(other) === folder || (path.endsWith('.py') && (folder === '.' || other.startsWith(`${folder}/`)));
    const lines = [...this.texts.keys()].flatMap((other) =>
      other !== path && ecosystemOf(other) === ecosystem && isBeside(other) ? this.linesOf(other) : [],
    );
    if (!ecosystem) return new Set();
    const defined = new Set(blocksOf(lines, ecosystem).map(({ name }) => name));
    const used = path.endsWith('.py')
      ? namesIn(lines.filter(({ bare }) => ecosystem.declaresTest.test(bare)))
      : lines.flatMap(({ bare }) => bare.match(/(?<![\w.])[A-Za-z_]\w*(?=\()/g) ?? []);
    return new Set([...used].filter((name) => !defined.has(name)));
  }

  /**
   * Whether a new file among the tests would shadow a source file, or is one that the tests already refer to by name.
   */
  standsIn(path: string): boolean {
    const name = posix.basename(path);
    const ecosystem = ecosystemOf(path);
    // If another file has the name, as each case's `input.json` does, then the tests may well mean that one.
    if (!ecosystem)
      return (
        !this.paths.some((other) => posix.basename(other) === name) &&
        [...this.texts.values()].some((text) => mentions(text, name))
      );
    if (ecosystem.tests.test(path) || /^(__init__|mod|index|main)\./.test(name)) return false;
    const stem = stemOf(path);
    const imports = [...this.texts.keys()]
      .flatMap((other) => this.linesOf(other))
      .filter(({ text }) => ecosystem.imports.test(text.slice(0, 200)));
    const hasSameNamedSource = this.oldSources.some((source) => posix.basename(source) === name);
    return /\.(java|kt)$/.test(name)
      ? hasSameNamedSource || this.names.has(stem)
      : name.endsWith('.py') &&
          imports.some(({ text }) => new RegExp(`^(from|import) ${stem.replace(/\W/g, '.')}\\b`).test(text));
  }

  /**
   * Whether a data file has gained only what new tests need. A snapshot says which test it is for, so its names decide.
   */
  isOnlyForNewTests(path: string, before: string | undefined, after: string): boolean {
    const isSnapshot = /snap|\.ambr$|golden/.test(path);
    if (!isSnapshot && before === undefined) return true;
    const { gained, keepsAll } = growthOf(rowsOf(before ?? ''), rowsOf(after));
    if (IS_BUILD_FILE.test(path)) return keepsAll && !gained.some((line) => TURNS_OFF.test(line));
    if (!isSnapshot) return this.isListOfCases(path, before ?? '') && onlyGainsEntries(path, before ?? '', after);
    const headings = [path, ...gained.filter((line) => /^(exports\[|# name:)/.test(line))];
    if (!keepsAll || (before !== undefined && headings.length === 1)) return false;
    return !headings.some((heading, index) =>
      this.titles.some((name) =>
        index === 0 ? stemOf(heading) === name : new RegExp(`${name.replace(/\W/g, '\\$&')}( \\d+\`|$)`).test(heading),
      ),
    );
  }

  /**
   * Whether the file is a list of cases, in which a new row is a new test.
   * In other data, a new row changes what the existing tests get.
   */
  private isListOfCases(path: string, text: string): boolean {
    const name = posix.basename(path).replace(/\W/g, '\\$&');
    const looped = new RegExp(`${LOOPS}.*${name}|${name}.*(\\n.*){0,6}${LOOPS}`);
    if (/expected|want|(?<![a-z])out(put)?\b/.test(path)) return false;
    return (
      /cases|examples|vectors|(?<![a-z])(tests|corpus)\b|\.(test|spec|slt)$/.test(posix.basename(path)) ||
      NAMES_AN_OUTCOME.test(text.slice(0, 2000)) ||
      [...this.texts].some(([other, each]) => testSyntaxOf(other) && looped.test(each))
    );
  }

  /**
   * Gives the cases of the tests that name this file or a changed definition in it,
   * and of the data that those tests name.
   */
  casesFor({ path, ecosystem, lines, added }: Source, inline: string): Case[] {
    if (!added.some((at) => lines[at]?.literals.length)) return [];
    const enclosing = added
      .slice(0, 200)
      .flatMap((at) =>
        [lines[at], ...enclosingLines(lines, at)].flatMap((line) =>
          line && /[{:]$/.test(line.bare) ? (nameIn(line, ecosystem) ?? []) : [],
        ),
      );
    const words = [...new Set([stemOf(path), ...enclosing])].slice(0, 30);
    const isSmall = this.paths.length <= 10;
    const related = [...this.texts].filter(([, text]) => isSmall || words.some((word) => mentions(text, word)));
    const data = [...this.texts].filter(
      ([other]) => !ecosystemOf(other) && related.some(([, text]) => text.includes(stemOf(other))),
    );
    return [
      ...casesIn(linesOf(inline, ecosystem), ecosystem),
      ...[...new Map([...related, ...data])].flatMap(([other, text]) => this.casesOf(other, text)),
    ];
  }

  private casesOf(path: string, text: string): Case[] {
    const ecosystem = ecosystemOf(path);
    const cases = this.cases.get(path) ?? (ecosystem ? casesIn(this.linesOf(path), ecosystem) : casesInData(text));
    this.cases.set(path, cases);
    return cases;
  }

  private linesOf(path: string): Line[] {
    const ecosystem = ecosystemOf(path);
    const lines = this.parsed.get(path) ?? (ecosystem ? linesOf(this.texts.get(path), ecosystem) : []);
    this.parsed.set(path, lines);
    return lines;
  }
}
