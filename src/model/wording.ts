/** How providers say that a field is unwanted, or missing. */
export const UNSUPPORTED =
  /unsupported|(?:not|n't) (?:\w+ )?(?:support|permit|allow|accept|recogni|expect)|unknown|unrecogni|unexpected|extra[ _](?:forbidden|input|field)|additional propert/i;
export const REQUIRED = /passed back|missing|required|must (?:be (?:provided|present|included)|include|contain)/i;

/** A field that is also an everyday word, such as `user` or `stop`, counts only where it is set off as a name. */
export function mentionsField(text: string, field: string): boolean {
  const word = field.replace(/[^\w]/g, '.').replaceAll('_', '[_ ]?');
  const pattern = field.includes('_')
    ? `\\b${word}\\b`
    : `(?:['"\`.]|(?:param|parameter|argument|field|property|supplied)s?:? )${word}\\b|^${word}\\b`;
  return new RegExp(pattern, 'im').test(text);
}
