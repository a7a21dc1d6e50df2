/** Decides what a comment by someone with write access means, given what waits. */
import { awaitsApproval } from './marker.js';
import type { Request } from './state.js';
import { type Intent, letters, ownText, wordsOf } from './words.js';

/** For this long after one approval follows another, a bare yes may be a late answer to the first. */
export const LATE_MS = 600_000;
/** A shorter line of a quotation could be from anywhere. */
const SHORTEST_QUOTE = 4;

export interface Said {
  /** GitHub numbers comments in the order in which they are written. */
  id: number;
  at: number;
  author: string;
  intent: Intent;
  quoted: string[];
}

export interface Situation {
  /** These requests can be answered where the comment is. */
  requests: Request[];
  /** These are the other comments of the thread. They are needed only for a yes, a no or a quotation. */
  comments: { id: number; body: string }[];
  /** The last thing that the task asked for was an approval, and that has ended. */
  isAfterApproval: boolean;
}

/** Each of these says why a comment decided nothing. */
export type Doubt = 'not_plain' | 'early' | 'unclear' | 'cut' | 'none_waits';

export type Meaning =
  | { is: 'decision'; request: Request; approved: boolean; reason?: string }
  /** `request` is the one that it answers, if that is clear. */
  | { is: 'message'; request?: Request; doubt?: Doubt }
  | { is: 'nothing'; doubt?: Doubt };

/** A comment is not meant for a request if it quotes what some other comment says, and the request does not. */
function fitting({ quoted }: Said, { requests, comments }: Situation): Request[] {
  const lines = quoted.map(letters).filter((line) => line.length >= SHORTEST_QUOTE);
  if (lines.length === 0) return requests;
  const texts = new Map(comments.map(({ id, body }) => [id, letters(ownText(wordsOf(body)))]));
  const known = lines.filter((line) => [...texts.values()].some((text) => text.includes(line)));
  const posts = new Map(comments.map(({ id, body }) => [id, letters(body)]));
  return requests.filter(({ posted }) => known.every((line) => posts.get(posted?.id ?? 0)?.includes(line)));
}

/** Gives another task's approvals that wait in the same thread, as requests that only a quotation can rule out. */
function rivalsIn({ requests, comments }: Situation): Request[] {
  const isOurs = (id: number): boolean => requests.some(({ posted }) => posted?.id === id);
  return comments
    .filter(({ id, body }) => awaitsApproval(body) && !isOurs(id))
    .map(({ id }) => ({
      key: '',
      kind: 'approval',
      task: '',
      content: '',
      code: '',
      place: 0,
      posted: { id, at: 0, by: '' },
    }));
}

function doubtAbout(request: Request, { id, at, author, intent, quoted }: Said): Doubt | undefined {
  const { posted, follows, code, isCut } = request;
  if (!posted || id < posted.id) return 'early';
  if (intent.is !== 'yes') return undefined;
  if (isCut) return 'cut';
  const isNamed = intent.code === code || quoted.some((line) => line.includes(`request ${code}`));
  const mayBeLate = follows !== undefined && follows.by !== author && at - posted.at < LATE_MS;
  return mayBeLate && !isNamed ? 'unclear' : undefined;
}

const onlyOf = <Item>(items: Item[]): Item | undefined => (items.length === 1 ? items[0] : undefined);

const isApproval = ({ kind }: Request): boolean => kind === 'approval';

function ofYesOrNo(said: Said, intent: Extract<Intent, { is: 'yes' | 'no' }>, situation: Situation): Meaning {
  const { requests, isAfterApproval } = situation;
  const reason = intent.is === 'no' ? intent.reason : undefined;
  const undecided = (doubt?: Doubt): Meaning => ({ is: reason ? 'message' : 'nothing', doubt });
  const rivals = rivalsIn(situation);
  const all = [...requests, ...rivals];
  const meant = intent.code
    ? requests.filter(({ code }) => code === intent.code)
    : fitting(said, { ...situation, requests: all });

  const isForAnother = rivals.length > 0 && meant.every((each) => rivals.includes(each));
  if (isForAnother) return intent.code ? { is: 'nothing' } : undecided();
  if (meant.length > 0 && !meant.some(isApproval)) return { is: 'message', request: onlyOf(meant) };
  if (!requests.some(isApproval))
    return isAfterApproval && requests.length === 0 ? undecided(reason ? undefined : 'none_waits') : { is: 'message' };
  const request = onlyOf(meant);
  if (!request) return undecided('unclear');
  const doubt = doubtAbout(request, said);
  return doubt ? undecided(doubt) : { is: 'decision', request, approved: intent.is === 'yes', reason };
}

export function meaningOf(said: Said, situation: Situation): Meaning {
  const { intent } = said;
  if (intent.is === 'yes' || intent.is === 'no') return ofYesOrNo(said, intent, situation);
  const meant = fitting(said, situation);
  const asking = meant.filter((request) => !isApproval(request));
  if (asking.length > 0) return { is: 'message', request: onlyOf(asking) };
  const doubt = meant.some(isApproval) ? 'not_plain' : undefined;
  return { is: intent.is === 'courtesy' ? 'nothing' : 'message', doubt };
}
