/**
 * Lenient readers for JSON from outside.
 * A field of the wrong type counts as absent, and never makes the whole value fail.
 */
export type Fields = Record<string, unknown>;

export function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

export function asFields(value: unknown): Fields {
  return isFields(value) ? value : {};
}

export function asString(value: unknown): string {
  return typeof value === 'string' ? value : '';
}

export function asNumber(value: unknown): number | undefined {
  const number = typeof value === 'string' && value !== '' ? Number(value) : value;
  return typeof number === 'number' && Number.isFinite(number) && number >= 0 ? number : undefined;
}

/** A lone value counts as a list of one. */
export function asList(value: unknown): unknown[] {
  if (Array.isArray(value)) return value;
  return value === undefined || value === null ? [] : [value];
}

export function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}

export function isEmpty(value: unknown): boolean {
  if (typeof value === 'object' && value !== null) return Object.keys(value).length === 0;
  return value === undefined || value === null || value === '';
}

/** Merges `next` over `base`, at every depth. An empty value replaces nothing. */
export function overlay(base: Fields, next: Fields): Fields {
  const merged = { ...base };
  for (const [key, value] of Object.entries(next)) {
    if (isEmpty(value)) continue;
    const old = merged[key];
    merged[key] = isFields(old) && isFields(value) ? overlay(old, value) : value;
  }
  return merged;
}

/** Gives a copy with no lone surrogate in any string, since strict JSON parsers refuse those. */
export function wellFormed(value: unknown): unknown {
  if (typeof value === 'string') return value.toWellFormed();
  if (Array.isArray(value)) return value.map(wellFormed);
  if (!isFields(value)) return value;
  const copy: Fields = {};
  for (const key of Object.keys(value)) copy[key.toWellFormed()] = wellFormed(value[key]);
  return copy;
}
