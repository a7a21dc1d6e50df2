/** Providers use these words to say that a field is unsupported, or that it is required. */
export const UNSUPPORTED =
  /unsupported|(?:not|n't) (?:\w+ )?(?:support|permit|allow|accept|recogni|expect)|unknown|unrecogni|unexpected|extra[ _](?:forbidden|input|field)|additional propert/i;
export const REQUIRED = /passed back|missing|required|must (?:be (?:provided|present|included)|include|contain)/i;

/** Says whether the text names the field. An everyday word such as `stop` counts only where it is set off as a name. */
export function mentionsField(text: string, field: string): boolean {
  const word = field.replace(/[^\w]/g, '.').replaceAll('_', '[_ ]?');
  const pattern = field.includes('_')
    ? `\\b${word}\\b`
    : `(?:['"\`.]|(?:param|parameter|argument|field|property|supplied)s?:? )${word}\\b|^${word}\\b`;
  return new RegExp(pattern, 'im').test(text);
}
