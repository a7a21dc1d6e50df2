/** Formats a report as a pull request. It is for a reviewer, so it has no command to run and no list of files. */
import { itemIdOf } from '../../protocol/github.js';
import type { ItemRow } from '../../protocol/items.js';
import { hasLanded } from '../../protocol/tally.js';
import { MAX_BODY } from '../../text/markdown/index.js';
import { inert } from '../../text/markdown/inert.js';
import { counted, oneLine } from '../../text/strings.js';
import { MAX_SUBJECT, subjectOf } from '../../text/subject.js';
import type { Report } from '../report.js';
import { itemStateName } from '../words/items.js';
import { whatLanded } from './backlog.js';
import { list, prose, quoted, type Section } from './blocks.js';
import { headlineMarkdown, markdownWithin } from './markdown.js';
import { costInFull, headlineOf, roundsInWords, whatWasAsked, whatWasDone } from './sections.js';
import { whetherToTrust } from './trust.js';

/** This much of GitHub's limit is left for a marker. */
const RESERVED = 1000;
const SHOWN_LEFT = 20;

export interface PullRequestText {
  title: string;
  body: string;
}

/** A backlog of issues closes those whose items landed. One that was split from an issue closes it only if all did. */
function closingLines({ items = [] }: Report, issues: number[]): string[] {
  const states = new Map(items.map((item) => [item.id, hasLanded(item)]));
  const hasItemsOfIssues = issues.some((issue) => states.has(itemIdOf(issue)));
  const isDone = (issue: number): boolean =>
    hasItemsOfIssues ? !!states.get(itemIdOf(issue)) : items.every(hasLanded);
  return issues.filter(isDone).map((issue) => `Closes #${issue}`);
}

/** A backlog's own goal is its title only if it says something, and all of it was done. */
function titleOfBacklog({ title }: Report, items: ItemRow[]): string {
  const [first, ...others] = items.filter(hasLanded).map((item) => item.title ?? subjectOf(item.goal));
  const saysWhat = !title.startsWith('Work through ') && items.every(hasLanded);
  if (!first || (saysWhat && others.length > 0)) return title;
  const more = others.length > 0 ? `, and ${counted(others.length, 'more change')}` : '';
  return subjectOf(first, MAX_SUBJECT - more.length) + more;
}

function workOfBacklog(report: Report, items: ItemRow[]): Section[] {
  const left = items
    .filter((item) => !hasLanded(item))
    .map((item) => `${quoted(item.id)} (${itemStateName(item)}): ${oneLine(item.goal, 120)}`);
  return [
    { title: 'What landed', blocks: whatLanded(items, true) },
    { title: 'What did not land', blocks: list(left, SHOWN_LEFT) },
    {
      title: "The repository's template",
      blocks: report.template ? whatWasDone(report, 'See "What landed", above.') : [],
    },
  ];
}

export function asPullRequest(report: Report, issues: number[]): PullRequestText {
  const { id, items, goal, title } = report;
  const closing = closingLines(report, issues);
  const headline = headlineMarkdown(report);
  const top = [headlineOf(report).isDoubt ? `> [!WARNING]\n> ${headline}` : headline, closing.join('\n')];
  const isAskedElsewhere = issues.length > 0 || goal.trim().replace(/\.$/, '') === title;
  const sections: Section[] = [
    // The names of hosts may be private, and a backlog's grade is in its headline.
    {
      title: 'Whether to trust it',
      blocks: whetherToTrust({
        ...report,
        hosts: { reached: [], refused: [] },
        proof: items ? undefined : report.proof,
      }),
    },
    ...(items
      ? workOfBacklog(report, items)
      : [{ title: 'What changed', blocks: [...whatWasDone(report), ...roundsInWords(report)] }]),
    { title: 'What was asked', blocks: isAskedElsewhere || items ? [] : whatWasAsked({ goal, messages: [] }) },
    { title: 'What it cost', blocks: prose('text', `${costInFull(report)} This is dogged's task ${quoted(id)}.`) },
  ].filter(({ blocks }) => blocks.length > 0);
  return {
    title: inert(items ? titleOfBacklog(report, items) : title),
    body: markdownWithin(top.filter(Boolean).join('\n\n'), sections, MAX_BODY - RESERVED),
  };
}
