/** Plans a task that uses GitHub: one issue becomes its goal, and several become its backlog. */

import { itemsOf, paragraphs } from '../config/backlog/items.js';
import { writeBacklog } from '../config/backlog/stored.js';
import { parseOptions, type StartOptions, TaskOptions } from '../config/task-options.js';
import { type Thread, threadText, titleOf } from '../github/issue-text.js';
import { isSameName, type Place, parseIssue } from '../github/place.js';
import { labelsInWords, Threads } from '../github/threads.js';
import { UsageError } from '../protocol/errors.js';
import { itemIdOf, webUrlOf } from '../protocol/github.js';
import { oneLine, someOf } from '../text/strings.js';
import { checkOptions, type Planned, withList } from './backlog.js';
import { connectTo, placeIn, whyNoPull } from './github.js';
import type { Link } from './link.js';
import { findWorkspace } from './settings.js';

const CHARACTERS_OF_ONE = 30_000;
const CHARACTERS_OF_ALL = 3_000_000;

type Wanted = ReturnType<typeof parseIssue>;

function checkCombination(options: TaskOptions, flag: string | undefined, isList: boolean): void {
  const withComma = options.labels?.find((label) => label.includes(','));
  if (withComma)
    throw new UsageError(`--label ${oneLine(withComma, 100)}: give one label to each --label, with no comma.`);
  if (options.pr && options.worktree === false) throw new UsageError('--pr needs a worktree, for its branch.');
  if (!flag) return;
  if (options.backlog !== undefined) throw new UsageError(`Give --backlog or ${flag}, not both.`);
  if (options.action) throw new UsageError(`An action has no goal, so it cannot go with ${flag}.`);
  if (isList && options.split) throw new UsageError(`--split takes one goal, so it cannot go with ${flag}.`);
  if (isList) checkOptions(options, flag);
}

/** This comes before any request, so that a link to another host never leads the token there. */
function checkHost({ host, number }: Wanted, { apiUrl }: Place): void {
  const own = new URL(webUrlOf(apiUrl)).host;
  if (host && host !== own)
    throw new UsageError(
      `The link to issue #${number} is on ${host}, and this task's GitHub is ${own}. For another GitHub, set GITHUB_API_URL and its token.`,
    );
}

function checkRepository({ repository, number }: Wanted, names: string[]): void {
  if (repository && !names.some((name) => isSameName(name, repository)))
    throw new UsageError(
      `Issue #${number} is of ${repository}, and this task is for ${names.at(-1)}. Run it in a clone of that, or set GITHUB_REPOSITORY=${repository}.`,
    );
}

export async function withGitHub(link: Link, given: StartOptions, signal?: AbortSignal): Promise<Planned> {
  const goal = given.goal?.trim() ?? '';
  const checked = parseOptions(TaskOptions, { ...given, goal: goal || 'none' });
  const wanted = (checked.issues ?? []).map(parseIssue);
  const numbers = [...new Set(wanted.map(({ number }) => number))];
  const labels = (checked.labels ?? []).map((label) => label.trim());
  const isList = labels.length > 0 || numbers.length > 1;
  const flag = labels.length > 0 ? '--label' : isList ? 'more than one --issue' : numbers[0] ? '--issue' : undefined;
  checkCombination(checked, flag, isList);
  const tell = (line: string): void => link.progress(line);
  const placed = { ...given, worktree: given.pr || isList || given.worktree };
  // The options have only the person's own words, since hosts are granted by them.
  const named = numbers.map((number) => `#${number}`);
  const subject = [labels.length > 0 && `with ${labelsInWords(labels)}`, someOf(named, 10)]
    .filter(Boolean)
    .join(' and ');
  const title = goal || `Resolve ${isList ? 'the issues' : 'issue'} ${subject}`;
  const planned = isList
    ? { options: { ...placed, goal: title } }
    : await withList(flag ? { ...placed, goal: title } : placed, tell);

  const shell = { env: link.env, workspace: findWorkspace(given.workspace ?? '.'), signal };
  const place = await placeIn(shell, wanted.find(({ repository }) => repository)?.repository);
  for (const each of wanted) checkHost(each, place);
  const connection = await connectTo(place, shell);
  const { repository } = connection.settings;
  for (const each of wanted) checkRepository(each, [place.repository, repository]);
  const fault = given.pr && whyNoPull(connection);
  if (fault) throw new UsageError(fault);
  const github = { ...connection.settings, pr: given.pr };
  if (!flag) return { ...planned, github };

  const at = connection.github.now();
  const reader = new Threads(connection.github, repository, tell);
  const chosen = await Promise.all(numbers.map((number) => reader.numbered(number)));
  const ofLabels = labels.length > 0 ? await reader.labelled(labels) : [];
  const issues = [...chosen, ...ofLabels.filter(({ number }) => !numbers.includes(number))];
  const threads = await Promise.all(issues.map((issue) => reader.of(issue)));
  const read = {
    ...github,
    issues: issues.map(({ number }) => number),
    readUpTo: { comments: reader.lastComments, at },
  };
  const goalOf = (thread: Thread): string => {
    const { text, notes } = threadText(thread, Math.min(CHARACTERS_OF_ONE, CHARACTERS_OF_ALL / threads.length));
    tell([`Issue: ${titleOf(thread.issue)}`, ...notes].join('\n  '));
    return paragraphs(titleOf(thread.issue), text);
  };
  if (!isList) return { ...planned, github: read, goal: paragraphs(goal, ...threads.map(goalOf)) };
  if (threads.length === 0)
    return {
      ...planned,
      github,
      nothingToDo: `${repository} has no open issue to take with ${labelsInWords(labels)}.`,
    };
  const entries = threads.map((each) => ({
    id: itemIdOf(each.issue.number),
    goal: goalOf(each),
    place: each.issue.url,
  }));
  const list = { goal: goal || undefined, items: itemsOf(entries) };
  return { ...planned, github: read, list: { ...list, isData: true, write: (folder) => writeBacklog(folder, list) } };
}
