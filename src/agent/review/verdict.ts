/** These pure functions read a verdict from a reply, and merge the verdicts of a review's parts. */
import * as z from 'zod';
import type { Reply } from '../../protocol/conversation.js';
import type { Review } from '../../protocol/evidence.js';
import { clip, counted, oneLine } from '../../text/strings.js';
import { defineTool } from '../../tools/tool.js';
import { Toolbox } from '../../tools/toolbox.js';

const FINDINGS = { most: 40, length: 1000 };
const CANNOT_TELL = 'The reviewer cannot tell whether the work is right.';

export type Outcome = Pick<Review, 'verdict' | 'findings' | 'why'>;

export const verdict = defineTool({
  name: 'verdict',
  description: 'Accept or refuse the work. This ends the review.',
  schema: z.object({
    accept: z.boolean().describe('Whether the whole goal is met'),
    findings: z.array(z.string()).default([]).describe('What is wrong or missing, if anything'),
    cannot_tell: z.boolean().optional().describe('True if you cannot decide. Say in findings what you would need'),
  }),
  kind: 'read',
  subject: () => '',
  run: () => Promise.reject(new Error('A verdict is read, and never run.')),
});

export const none = (why: string): Outcome => ({ verdict: 'none', findings: [], why: oneLine(why, 300) });

/** A model that cannot call tools may write its verdict out. */
export function verdictIn({ calls, text }: Reply): Outcome | undefined {
  const written = { id: '', name: verdict.name, arguments: text.slice(text.indexOf('{'), text.lastIndexOf('}') + 1) };
  const toolbox = new Toolbox([verdict]);
  const [given] = (calls.length > 0 ? calls : [written])
    .map((call) => toolbox.read(call, false))
    .flatMap((call) => ('args' in call ? verdict.schema.parse(call.args) : []));
  if (!given) return undefined;
  const findings = given.findings.map((each) => clip(each.trim(), FINDINGS.length)).filter(Boolean);
  if (given.cannot_tell) return { verdict: 'none', findings, why: CANNOT_TELL };
  if (given.accept) return { verdict: 'accepted', findings };
  const unexplained = clip(text.trim(), FINDINGS.length) || 'The goal is not met. No reason was given.';
  return { verdict: 'refused', findings: findings.length > 0 ? findings : [unexplained] };
}

/** The work is accepted only if every part accepts it. A remark that came with an acceptance is no reason to refuse. */
export function merged(outcomes: Outcome[]): Outcome {
  const refused = outcomes.filter((each) => each.verdict === 'refused');
  const undecided = outcomes.filter((each) => each.verdict === 'none');
  const objecting = [...refused, ...undecided];
  const all = [...new Set((objecting.length > 0 ? objecting : outcomes).flatMap((each) => each.findings))];
  const more = all.length - FINDINGS.most;
  const findings = more > 0 ? [...all.slice(0, FINDINGS.most), `And ${counted(more, 'more finding')}.`] : all;
  const [gravest = { verdict: 'accepted', why: undefined }] = objecting;
  return { verdict: gravest.verdict, findings, why: gravest.why };
}
