/** Reads a comment as people write one on a phone or by e-mail: their own words, what they quote, and what they mean. */

export interface Line {
  text: string;
  isQuote: boolean;
  /** It may be a signature. It then decides nothing, but is still passed on. */
  isSignature?: boolean;
}

export interface Words {
  /** This is the comment without the mail that it answers. */
  lines: Line[];
  /** These are the lines of that mail. */
  mail: string[];
}

export type Intent =
  | { is: 'yes'; code?: string }
  | { is: 'no'; code?: string; reason?: string }
  | { is: 'command'; command: 'pause' | 'resume' | 'cancel' }
  /** A courtesy asks for nothing, as "LGTM" or "thanks" do. */
  | { is: 'courtesy' }
  | { is: 'text' };

const LONGEST_HEADING = 300;
const QUOTE = /^\s*(?:>\s?)+/;
const FENCE = /^\s*(`{3,}(?=[^`]*$)|~{3,})/;
/** GitHub hides the addresses in a mail with stars. */
const SENDER = /notifications@github\.com|\*{3}@\*{3}/;
const ATTRIBUTION = /^\s*On\b.{0,250}\d.{0,250}\bwrote:\s*$/;
/** It names a year and a time of day, in whatever language.*/
const STARTS_ATTRIBUTION = /\d{4}.*\d:\d\d|^\s*On\b.*\d/;
const FORWARDED = /^\s*(?:-{2,} ?(?:original message|forwarded message) ?-{2,})\s*$/i;
const RULE = /^_{20,}\s*$/;
const FIELD = /^\*?\p{L}+ ?:/u;
const SIGNATURE_RULE = /^-- ?$/;
const DEVICE =
  /^\s*(?:sent (?:from|via|with|using) (?:my )?[\w .!-]{2,30}|get outlook for \w+)(?:, please excuse [\w .]{2,30})?(?:\s?<\S+>)?\s*$/i;
/** A line with one of these words is no name and no signature, since it may take a yes back. */
const RESERVATION = /\b(?:no|not|but|only|wait|stop|except|never|don.?t|unless|later|skip|cancel)\b/i;
/** GitHub ends each mail with this. */
const FOOTER = /Reply to this email directly/;
const POSTSCRIPT = /^\s*p\.?\s?s\b/i;

const isAttribution = (line: string): boolean =>
  ATTRIBUTION.test(line) || (SENDER.test(line) && /\d/.test(line) && /[:：]\s*$/.test(line));

/** Gives how many lines the heading of a quoted mail takes, if one starts here. Mail programs wrap it. */
function headingAt(lines: string[], at: number): number {
  const [line = '', next = ''] = lines.slice(at, at + 2).map((each) => each.slice(0, LONGEST_HEADING));
  if (QUOTE.test(line)) return 0;
  if (FORWARDED.test(line) || (RULE.test(line) && FIELD.test(next)) || isAttribution(line)) return 1;
  if (line.trim() && !QUOTE.test(next) && STARTS_ATTRIBUTION.test(line) && isAttribution(`${line} ${next}`)) return 2;
  return SENDER.test(line) && FIELD.test(line) ? 1 : 0;
}

function sorted(all: string[]): Words {
  const words: Words = { lines: [], mail: [] };
  let fence: string | undefined;
  let isInMail = false;
  let isInSignature = false;
  for (let at = 0; at < all.length; at++) {
    const text = all[at] ?? '';
    const mark = FENCE.exec(text)?.[1];
    if (!isInSignature && (fence || mark)) {
      fence = !fence ? mark : mark?.startsWith(fence) ? undefined : fence;
      words.lines.push({ text, isQuote: false });
      continue;
    }
    const heading = headingAt(all, at);
    if (heading > 0) {
      const rest = all.slice(at + heading);
      // Outlook and Yahoo do not mark the lines that they quote.
      if (!QUOTE.test(rest.find((line) => line.trim()) ?? '')) return { ...words, mail: [...words.mail, ...rest] };
      isInMail = true;
      at += heading - 1;
    } else if (QUOTE.test(text)) {
      // Apple's mail quotes the heading too.
      isInMail ||= SENDER.test(text) || ATTRIBUTION.test(text.replace(QUOTE, ''));
      if (isInMail) words.mail.push(text.replace(QUOTE, ''));
      else words.lines.push({ text: text.replace(QUOTE, ''), isQuote: true });
    } else {
      const beginsSignature =
        SIGNATURE_RULE.test(text) && !RESERVATION.test(all.slice(at + 1, at + 4).find(Boolean) ?? '');
      isInSignature = beginsSignature || (isInSignature && !POSTSCRIPT.test(text));
      if (!DEVICE.test(text) || RESERVATION.test(text))
        words.lines.push({ text, isQuote: false, isSignature: isInSignature });
    }
  }
  return words;
}

export function wordsOf(body: string): Words {
  const all = body.trim().split(/\r\n?|\n/);
  const words = sorted(all);
  if (!words.lines.some(({ text, isQuote }) => !isQuote && FOOTER.test(text))) return words;
  // This holds a mail that has no mark that we know, so only its first paragraph is surely the person's own.
  const end = Math.max(
    1,
    all.findIndex((line) => !line.trim()),
  );
  return { lines: sorted(all.slice(0, end)).lines, mail: all.slice(end) };
}

export const ownText = ({ lines }: Words): string =>
  lines
    .flatMap(({ text, isQuote, isSignature }) => (isQuote || isSignature ? [] : text))
    .join('\n')
    .trim();

export const quotedLines = ({ lines, mail }: Words): string[] => [
  ...lines.flatMap(({ text, isQuote }) => (isQuote ? text : [])),
  ...mail,
];

/** A quotation is matched by its letters and digits, since quoting changes its markup and where its lines break. */
export const letters = (text: string): string => text.toLowerCase().replace(/[^\p{L}\p{N}]/gu, '');

const LONGEST_PLAIN = 300;
const THANKS = 'thanks(?: a lot| so much)?|thank you|thx|ty|cheers';
const YES = new RegExp(
  `^(?:yes|y|yep|yeah|yup|approve|approved)(?: (\\d{4}))?(?: (?:please|go ahead|do it|approved|${THANKS}))*$`,
);
const NO =
  /^[\s*_`"']*(?:no|n|nope|deny|denied|reject|rejected)(?:[ \t]+(\d{4}))?(?![\p{L}\p{N}'’/-])[*_`"']*[\s,.:;!–—-]*/iu;
const PRAISE = `lgtm|looks (?:good|great|fine)(?: to me)?|(?:nice|good|great)(?: work| job| one)?|perfect|ship it|ok|okay|sure|${THANKS}`;
const COURTESY = new RegExp(`^(?:(?:${PRAISE})(?: |$))*$`);
const COMMAND = /^[/@]?dogged (pause|resume|stop|cancel)$/;
/** A closing word, or a dash, comes before a name that ends a mail. */
const SIGN_OFF =
  /\n\s*(?:(?:[Tt]hanks|[Tt]hank you|[Cc]heers|[Bb]est|(?:[Bb]est |[Kk]ind )?[Rr]egards)[,!.]?\s+|[-–—] ?)\p{Lu}\p{Ll}+(?: \p{Lu}\p{Ll}*\.?)?\s*$/u;
/** Only these marks leave a word's meaning as it is. A question mark, a strike or a thumb down does not. */
const DECORATION =
  /[\s.,!*_`"'“”‘’]|\+1\b|:(?:\+1|thumbsup|shipit|tada|rocket):|[👍✅🙏🎉🚀🙂😊❤]|\p{Emoji_Modifier}|\ufe0f/gu;

function plainly(text: string): string {
  const unsigned = text.replace(SIGN_OFF, (signOff) => (RESERVATION.test(signOff) ? signOff : ''));
  return unsigned.replace(DECORATION, ' ').replace(/ +/g, ' ').trim().toLowerCase();
}

/** `names` are those by which a person may address the task, as in "@name yes". */
export function intentOf(own: string, names: string[] = []): Intent {
  const [mention = '', name = ''] = /^@([\w-]+)(?:\[bot\])?[,:]?\s+/.exec(own) ?? [];
  const isAddressed = ['dogged', ...names].some(
    (each) => each.replace('[bot]', '').toLowerCase() === name.toLowerCase(),
  );
  const text = isAddressed ? own.slice(mention.length) : own;
  const no = NO.exec(text);
  if (no) return { is: 'no', code: no[1], reason: text.slice(no[0].length).trim() || undefined };
  if (own.length > LONGEST_PLAIN) return { is: 'text' };
  const command = COMMAND.exec(plainly(own))?.[1];
  if (command) return { is: 'command', command: command === 'pause' || command === 'resume' ? command : 'cancel' };
  const plain = plainly(text);
  const yes = YES.exec(plain);
  if (yes) return { is: 'yes', code: yes[1] };
  return { is: COURTESY.test(plain) ? 'courtesy' : 'text' };
}
