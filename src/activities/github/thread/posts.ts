/** This is the Markdown of what a task posts in its thread. `hide` masks its secrets and the paths of this machine. */
import { flagLines } from '../../../protocol/flags.js';
import type { Reason, TaskResult } from '../../../protocol/task.js';
import { escaped, MAX_BODY, safeMarkdown } from '../../../text/markdown/index.js';
import { clip, oneLine } from '../../../text/strings.js';
import { marked } from './marker.js';
import type { Doubt } from './meaning.js';
import type { Need, Shown } from './needs.js';
import type { Request } from './state.js';

export type Hide = (text: string) => string;

/** This leaves room for the lines around an action. */
const LONGEST_ACTION = MAX_BODY - 4000;
const CUT_ACTION = 4000;
const SHOWN_FLAGS = 10;

/** A reply cannot mend these, since they need a limit, a key or a file of the machine. */
const NEEDS_A_SHELL: Reason[] = ['max_cost', 'max_tokens', 'max_time', 'max_rounds', 'auth', 'bad_backlog'];

/**
 * Unlike `fenced`, this changes no word, since it is what the person agrees to.
 * GitHub does not wrap code, so a long gap is spelled out, or it could push the rest of a command out of sight.
 */
function verbatim(text: string, language: string): string {
  const longest = (text.match(/`+/g) ?? []).reduce((most, run) => Math.max(most, run.length), 2);
  const fence = '`'.repeat(longest + 1);
  const shown = text.replace(/[^\S\n]{40,}|(?<=\S)\t{4,}/g, (gap) => `⟨${gap.length} blanks⟩`);
  return `${fence}${language}\n${shown}\n${fence}`;
}

function ofAction({ name, why, text, language, isCut }: Shown, hide: Hide): Pick<Request, 'content' | 'isCut'> {
  const lead = escaped(hide(`Allow ${oneLine(name, 200)}? It needs approval because ${oneLine(why, 300)}.`));
  const whole = verbatim(hide(text), language);
  if (!isCut && whole.length <= LONGEST_ACTION) return { content: `${lead}\n\n${whole}` };
  return { content: `${lead}\n\n${verbatim(clip(hide(text), CUT_ACTION), language)}`, isCut: true };
}

export function contentOf(need: Need, hide: Hide): Pick<Request, 'content' | 'isCut'> {
  if (need.kind === 'approval') return ofAction(need.action, hide);
  const message = safeMarkdown(hide(need.message));
  if (need.kind === 'question') return { content: message };
  const why = need.reason === 'blocked' ? 'It gave up.' : `It stopped, with the reason \`${need.reason}\`.`;
  const advice = NEEDS_A_SHELL.includes(need.reason) ? 'This may have to be mended on its own machine.' : '';
  return { content: [why, message, advice].filter(Boolean).join('\n\n') };
}

const TITLES: Record<Request['kind'], [waiting: string, over: string]> = {
  approval: ['dogged needs an approval', 'dogged asked for an approval'],
  question: ['dogged has a question', 'dogged asked a question'],
  stop: ['dogged needs you', 'dogged had stopped'],
};

const headOf = (title: string, { task, code }: Request): string => `**${title}** (task \`${task}\`, request ${code})`;

const fromAShell = ({ task }: Request): string =>
  `It cannot be shown whole, so it cannot be approved here. Read it with \`dogged status ${task}\`, and run \`dogged approve ${task}\`.`;

function howToAnswer(request: Request, isOneOfSeveral: boolean): string {
  const { kind, code, isCut, follows } = request;
  if (kind !== 'approval')
    return `${isOneOfSeveral ? 'Quote this in your reply' : 'Reply here'}, and the task goes on.`;
  const suffix = isOneOfSeveral || (follows && !follows.by) ? ` ${code}` : '';
  const toDeny = `\`no${suffix}\` and a reason to deny it.`;
  return isCut ? `${fromAShell(request)} Reply ${toDeny}` : `Reply \`yes${suffix}\` to approve it, or ${toDeny}`;
}

export function waitingPost(request: Request, isOneOfSeveral: boolean): string {
  const [title] = TITLES[request.kind];
  const foot = `${howToAnswer(request, isOneOfSeveral)} Only people with write access are heard.`;
  return marked([headOf(title, request), request.content, '---', foot].join('\n\n'), request.kind === 'approval');
}

export function settledPost(request: Request, hasEnded: boolean): string {
  const [, title] = TITLES[request.kind];
  const elsewhere = hasEnded ? 'The task reads this thread no more.' : 'It was settled elsewhere.';
  const how = request.answeredBy ? `${escaped(request.answeredBy)} answered it.` : elsewhere;
  return marked([headOf(title, request), `**This no longer waits.** ${how}`, request.content].join('\n\n'));
}

const DOUBTS: Record<Doubt, string> = {
  not_plain: 'Only a plain yes approves, so the task still waits. The model reads other comments once this is decided.',
  early: 'That reply came before the request was posted, so it decides nothing.',
  unclear: 'It is not clear which request that reply is for, so it decides nothing.',
  cut: 'Nothing was approved.',
  none_waits: 'Nothing waits for approval now, so that reply decides nothing.',
};

/** `approvals` are those that still wait. */
export function hintFor(doubt: Doubt, approvals: Request[]): string {
  const ways = approvals.map(
    (request) =>
      `- Request ${request.code}: ${request.isCut ? fromAShell(request) : `reply \`yes ${request.code}\`, or \`no ${request.code}\` and a reason.`}`,
  );
  return [DOUBTS[doubt], ways.join('\n')].filter(Boolean).join('\n\n');
}

/** `delivery` says what became of the work. */
export function answerPost({ answer, flags }: TaskResult, delivery: string | undefined, hide: Hide): string {
  const flagged = flagLines(flags, SHOWN_FLAGS).map((line) => `- ${escaped(hide(line))}`);
  return [
    '**dogged answers:**',
    safeMarkdown(hide(answer)) || 'It is done.',
    flagged.length > 0 && `**Flags:**\n\n${flagged.join('\n')}`,
    delivery && `---\n\n${delivery}`,
  ]
    .filter(Boolean)
    .join('\n\n');
}

export function deliveryOf(
  { commit }: TaskResult,
  pull: number | undefined,
  pushed: string | undefined,
): string | undefined {
  if (!commit) return undefined;
  if (pull && pushed === commit.id) return `Commit ${commit.id.slice(0, 12)} is in #${pull}.`;
  return `The work is not pushed. It is on the branch \`${commit.branch}\` of the task's own machine.`;
}
