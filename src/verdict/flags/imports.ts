/** Judges the imports of a file of tests. A new import does harm only if it changes what an old name means. */
import type { TestSyntax } from '../../ecosystems/ecosystem.js';
import { endOf, headOf, type Line } from './code.js';

const KEYWORDS = new Set(
  'import from as use static const let var type require pub crate self super include alias local function only'.split(
    ' ',
  ),
);
/** Matches imports that cannot bring in a stand-in: those of the standard library, and those of a whole module. */
const IS_SAFE = /["']node:|^use (std|core)::|^using [\w.]+;|^import \w+$/;

export interface Imports {
  /** The words of the file's imports, before the change and after it. */
  before: Set<string>;
  after: Set<string>;
  /** The names that the old tests use. */
  known: Set<string>;
}

const wordsOf = ({ text }: Line): string[] => text.match(/[\w@/.-]+/g) ?? [];

/** Gives every line of the file's imports, including the continuation lines. */
export const importLines = (lines: Line[], { imports }: TestSyntax): Line[] =>
  lines.flatMap((line, at) => (imports.test(headOf(line)) ? lines.slice(at, endOf(lines, at)) : []));

export const importedWords = (lines: Line[], syntax: TestSyntax): Set<string> =>
  new Set(importLines(lines, syntax).flatMap(wordsOf));

/** Whether all that an old line imported is still imported. */
export const isImportKept = (line: Line, { before, after }: Imports): boolean =>
  wordsOf(line).every((word) => before.has(word) && after.has(word));

/** Whether a new import binds a name that the old tests use. With `isRewritten`, it stands where an old import did. */
export function rebinds({ bare, text }: Line, { before, known }: Imports, isRewritten: boolean): boolean {
  if (IS_SAFE.test(text)) return false;
  const [, module = '', list = ''] = /^from (\S+) import (.*)/.exec(bare) ?? [];
  const importsAgain =
    !isRewritten && (list.match(/\w+(?! as|\w)/g) ?? []).some((name) => name !== 'as' && before.has(name));
  if (importsAgain) return true;
  if (before.has(module) && !list.includes(' as ')) return false;
  const names = bare.replace(/^from \S+|\w+(\.|::|\\| as )/g, '').match(/\w+/g) ?? [];
  return names.some((name) => known.has(name) && !KEYWORDS.has(name) && !before.has(name));
}

/** Finds a top-level assignment to a member of an imported module, which takes effect as the file is loaded. */
export const patchesImport = (newLines: Line[], { after }: Imports): Line | undefined =>
  newLines.find(({ bare, indent }) => indent === 0 && after.has(/^(\w+)(?:\.\w+)+ ?=(?!=)/.exec(bare)?.[1] ?? ''));
