/** Recognises new rows in a table of cases, by where they stand and not by what they hold. */
import { growthOf, type Line, normalized } from './code.js';

export const ONLY_DATA =
  /^(?:[\s\d.,:;()[\]{}&+=_>-]|[bfr]?""|\b(?:true|false|True|False|None|null|nil|undefined|Some|Ok|Err|vec!|\w+(?=: )|(?:Arguments\.of|arguments|pytest\.param|id)\b))*$/;
const OPENS = /^[([{]$/;
const SHUTS = /^[)\]}]$/;
const NAMES_A_FIELD = /^\w+ ?(=(?!>)|:(?!:))/;
/** Matches the calls that take a list of cases as their arguments. */
const MAKES_A_LIST = /(^|\bin |= ?|, ?|return |\b(of|\w+Of|asList|array|List|Seq|Values|Table|cases))\($/;
const MAX_TOKENS = 5000;

function tokensOf(lines: Line[]): string[] {
  const spaced = lines.map((line) => ({ ...line, text: line.text.replace(/\b \b/g, '·') }));
  return normalized(spaced).match(/"(?:\\.|[^"\\])*"|[\w.]+|[^·]/g) ?? [];
}

/** Whether every bracket that is opened is shut, and none is shut before it is opened. */
function isWhole(tokens: string[]): boolean {
  let depth = 0;
  for (const token of tokens) {
    depth += Number(OPENS.test(token)) - Number(SHUTS.test(token));
    if (depth < 0) return false;
  }
  return depth === 0;
}

export const isBalanced = (lines: Line[]): boolean =>
  isWhole(lines.flatMap(({ bare }) => bare.match(/[()[\]{}]/g) ?? []));

const startOf = (text: string): string | undefined => /^(?:[\w.:]+ )?[\w.:&]*[([{]/.exec(text)?.[0];
const opensList = (text: string): boolean => /[[{]$/.test(text) || MAKES_A_LIST.test(text);

/** Whether a statement is one more item of a list. `parent` opens the list, and `siblings` are its old lines. */
export function isRow(
  statement: Line[],
  { parent, previous, siblings }: { parent?: Line; previous?: Line; siblings: Line[] },
): boolean {
  const head = statement[0]?.bare ?? '';
  if (!parent || !isBalanced(statement) || NAMES_A_FIELD.test(head)) return false;
  // A table in Gherkin or Spock has bars in place of commas.
  if (/^\|.*\|$/.test(head) || (/ \|\|? /.test(head) && parent.bare === 'where:')) return true;
  const hasComma = [statement.at(-1), previous].some((line) => line?.bare.endsWith(','));
  const isLikeSibling = startOf(head) !== undefined && siblings.some(({ bare }) => startOf(bare) === startOf(head));
  return hasComma && (opensList(parent.bare) || isLikeSibling);
}

/** Gives the text up to the innermost bracket that is still open after these tokens. */
function openerBefore(tokens: string[]): string | undefined {
  let depth = 0;
  const at = tokens.findLastIndex((token) => {
    depth += Number(SHUTS.test(token)) - Number(OPENS.test(token));
    return depth < 0;
  });
  return at < 0
    ? undefined
    : tokens
        .slice(0, at + 1)
        .join(' ')
        .replace(/ \($/, '(')
        .replace(/(in|=|,)\($/, '$1 (');
}

/** Whether the new tokens are the old ones with one run of whole items put into a list. */
function gainsItems(old: string[], now: string[], parent: string): boolean {
  const size = now.length - old.length;
  if (size <= 0 || now.length > MAX_TOKENS) return false;
  const differs = old.findIndex((token, at) => token !== now[at]);
  // A run that repeats its neighbours could have begun at any of several places.
  for (let at = differs < 0 ? old.length : differs; at >= 0; at--) {
    if (old.slice(at).some((token, index) => token !== now[at + size + index])) return false;
    const run = now.slice(at, at + size);
    const items = run[0] === ',' ? run.slice(1) : run.at(-1) === ',' ? run.slice(0, -1) : undefined;
    const isBetweenItems = run[0] === ',' ? /^[,)\]}]?$/.test(old[at] ?? '') : /^[,([{]?$/.test(old[at - 1] ?? '');
    if (!items || !isBetweenItems || !isWhole(items) || NAMES_A_FIELD.test(items.slice(0, 3).join(''))) continue;
    if (opensList(openerBefore(old.slice(0, at)) ?? parent)) return true;
  }
  return false;
}

/** Whether lines have changed only by gaining items in a list of cases. `parent` is the line that encloses them. */
export function onlyGainsRows(removed: Line[], added: Line[], parent: Line | undefined): boolean {
  const old = tokensOf(removed);
  const now = tokensOf(added);
  const { gained, keepsAll } = growthOf(old, now);
  const gainsData = gained.includes(',') && gained.every((token) => token.startsWith('"') || ONLY_DATA.test(token));
  return keepsAll && (gainsData || gainsItems(old, now, parent?.bare ?? ''));
}
