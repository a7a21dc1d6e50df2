/** Reads numbers as people type them, in a flag or in a file. Each function gives NaN for text that could be misread. */

const MULTIPLES: Record<string, number> = { k: 1e3, m: 1e6 };

/** A comma is read where it can mean only one thing. So `0,5` and `1,000.50` are numbers, and `1,250` is not. */
export function numberIn(written: string): number {
  const text = written.trim().replace(/(?<=\d)_(?=\d)/g, '');
  if (/^[1-9]\d{0,2}(,\d{3})+(\.\d+|,\d{3})$/.test(text)) return Number(text.replaceAll(',', ''));
  if (/^[-+]?[1-9]\d{0,2},\d{3}$/.test(text)) return Number.NaN;
  return /^[-+]?(\d+([.,]\d+)?|\d+\.|\.\d+)(e[-+]?\d+)?$/i.test(text) ? Number(text.replace(',', '.')) : Number.NaN;
}

/** A whole number has no decimals, so any mark before three digits separates its thousands. `200k` and `1.5M` count too. */
export function countIn(written: string): number {
  const text = written.trim();
  if (/^[1-9]\d{0,2}([,.'’\s])\d{3}(\1\d{3})*$/.test(text)) return Number(text.replace(/\D/g, ''));
  const [, digits = text, multiple = ''] = /^(.*\d) ?([km])$/i.exec(text) ?? [];
  return Number((numberIn(digits) * (MULTIPLES[multiple.toLowerCase()] ?? 1)).toPrecision(15));
}

export const dollarsIn = (written: string): number => numberIn(written.replace(/^\s*\$|(\$|usd)\s*$/i, ''));
