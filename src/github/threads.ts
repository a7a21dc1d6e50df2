/** Reads the issues that a task is to work on, and sorts their comments by who wrote them. */
import { UsageError } from '../protocol/errors.js';
import { type Comment, GitHubError, type Issue, isInsider, unless } from '../protocol/github.js';
import { oneLine, someOf } from '../text/strings.js';
import type { GitHub } from './index.js';
import type { Thread } from './issue-text.js';
import { isSameName } from './place.js';

export const MOST_ISSUES = 200;
/** Each person costs a request, and a popular issue has hundreds. Those whom GitHub calls insiders are always looked up. */
const MOST_OUTSIDERS = 100;

const isOfDogged = ({ body }: Comment): boolean => body.startsWith('<!-- dogged ');

export class Threads {
  /** This has the id of the last comment that was listed, for each issue. */
  readonly lastComments: Record<number, number> = {};
  private readonly rights = new Map<string, Promise<boolean>>();
  private outsiders = 0;
  private isToldOfRights = false;

  constructor(
    private readonly github: GitHub,
    private readonly repository: string,
    private readonly tell: (line: string) => void,
  ) {}

  /** Refuses a number that is not that of an open issue of this repository. */
  async numbered(number: number): Promise<Issue> {
    const issue = await this.github.issue(number).catch((error) => {
      if (!(error instanceof GitHubError && error.kind === 'missing')) throw error;
      const why = error.status === 410 ? 'It was deleted, or issues are turned off there.' : 'Check the number.';
      throw new UsageError(`${this.repository} has no issue #${number}. ${why}`);
    });
    const [, home = this.repository] = /([^/]+\/[^/]+)\/issues\/\d+$/.exec(issue.url) ?? [];
    if (issue.isPull) throw new UsageError(`#${number} is a pull request. --issue takes an issue.`);
    if (!isSameName(home, this.repository)) throw new UsageError(`Issue #${number} has moved to ${issue.url}.`);
    if (issue.state === 'closed') throw new UsageError(`Issue #${number} is closed. To work on it, reopen it.`);
    if (issue.isLocked) this.tell(`Issue #${number} is locked, so only collaborators can write in its thread.`);
    return issue;
  }

  async labelled(labels: string[]): Promise<Issue[]> {
    const all = await this.github.issuesLabelled(labels, MOST_ISSUES);
    if (all.length > MOST_ISSUES)
      throw new UsageError(
        `More than ${MOST_ISSUES} open issues have ${labelsInWords(labels)}, which is the limit. Give another --label too, to narrow them.`,
      );
    const verdicts = await Promise.all(all.map((issue) => this.isVouchedFor(issue, labels)));
    const others = all.filter((_, index) => !verdicts[index]).map(({ number }) => `#${number}`);
    if (others.length > 0)
      this.tell(
        `Left out, since nobody with write access wrote them, or labelled them as they now stand: ${someOf(others, 10)}. To take one, give it with --issue.`,
      );
    return all.filter((_, index) => verdicts[index]);
  }

  async of(issue: Issue): Promise<Thread> {
    const listed = issue.comments === 0 ? [] : await this.github.comments(issue.number);
    this.lastComments[issue.number] = listed.at(-1)?.id ?? 0;
    const newestFirst = listed.toReversed();
    const verdicts = await Promise.all(newestFirst.map((comment) => this.isByWriter(comment)));
    const ofWriters = new Set(newestFirst.filter((_, index) => verdicts[index]));
    const comments = listed.filter((comment) => !isOfDogged(comment));
    return {
      issue,
      isByWriter: await this.canWrite(issue.author.login),
      heeded: comments.filter((comment) => ofWriters.has(comment) && !comment.isHidden),
      others: comments.filter((comment) => !ofWriters.has(comment)),
    };
  }

  /**
   * An issue form can put a label on anyone's issue, and its author can change it later.
   * So someone with write access must have written it, or labelled it after its last change.
   */
  private async isVouchedFor({ author, number, updatedAt }: Issue, labels: string[]): Promise<boolean> {
    if (await this.canWrite(author.login)) return true;
    const { labelled, renamed } = await this.github.historyOf(number, labels);
    const times = await Promise.all(labelled.map(async ({ login, at }) => ((await this.canWrite(login)) ? at : 0)));
    const vouchedAt = Math.max(0, ...times);
    if (vouchedAt === 0) return false;
    if (renamed && renamed.at > vouchedAt && !(await this.canWrite(renamed.login))) return false;
    return updatedAt <= vouchedAt || ((await this.github.editedAt(number)) ?? Infinity) <= vouchedAt;
  }

  private async isByWriter({ author: { login }, association }: Comment): Promise<boolean> {
    const isNewOutsider = !this.rights.has(login) && !isInsider(association);
    return isNewOutsider && ++this.outsiders > MOST_OUTSIDERS ? false : this.canWrite(login);
  }

  /** GitHub tells who may write only to those who may. Anyone else's token has to take everybody for a stranger. */
  private canWrite(login: string): Promise<boolean> {
    const lookUp = async (): Promise<boolean> => {
      const canWrite = await this.github.canWrite(login).catch(unless('forbidden'));
      if (canWrite !== undefined || this.isToldOfRights) return canWrite === true;
      this.isToldOfRights = true;
      this.tell(`Warning: the token may not see who has write access to ${this.repository}, so no comment is heeded.`);
      return false;
    };
    const known = this.rights.get(login) ?? lookUp();
    this.rights.set(login, known);
    return known;
  }
}

export function labelsInWords(labels: string[]): string {
  return `the label${labels.length > 1 ? 's' : ''} ${labels.map((label) => `"${oneLine(label, 60)}"`).join(' and ')}`;
}
