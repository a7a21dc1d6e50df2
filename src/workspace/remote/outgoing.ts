/** Finds what a push would publish that needs the person's word. Git runs in the person's repository. */
import { type Git, linesOf, orNothing } from '../checkout/git.js';
import { changedBetween } from '../checkout/merge.js';

/** A CI service does what these files say as soon as they are pushed, with the repository's secrets. */
const CI_FILE =
  /^(\.github\/(workflows|actions)\/|\.(circleci|buildkite|semaphore|woodpecker|azure-pipelines)\/|(\.(travis|drone|cirrus|woodpecker|gitlab-ci|appveyor)|appveyor|azure-pipelines[\w-]*|cloudbuild|buildspec)\.ya?ml$|Jenkinsfile)/;

export const isCiFile = (path: string): boolean => CI_FILE.test(path);

export interface Outgoing {
  commit: string;
  /** These commits are on GitHub already: the tip of the base, and that of the branch if it has one. */
  base: string;
  pushed?: string;
}

/** Lists the files of CI that the work has changed, unless they are just as the branch has them already. */
export async function ciFilesIn(git: Git, { commit, base, pushed }: Outgoing): Promise<string[]> {
  const from = (await orNothing(git(['merge-base', base, commit]))) ?? base;
  const changed = (await changedBetween(git, from, commit)).filter(isCiFile);
  const isNew = pushed && changed.length > 0 ? await changedBetween(git, pushed, commit) : changed;
  return changed.filter((path) => isNew.includes(path));
}

/** Gives the tips of the person's branches, and each commit to which they have moved the task's. */
async function personsTips(git: Git, branch: string): Promise<string[]> {
  const branches = linesOf(await git(['for-each-ref', '--format=%(objectname) %(refname)', 'refs/heads']));
  const moves = await orNothing(
    git(['log', '-g', '--no-show-signature', '--format=%H %gs', `refs/heads/${branch}`, '--']),
  );
  const theirs = [...branches, ...linesOf(moves ?? '')].filter(
    (line) => !/^\w+ (refs\/heads\/dogged\/|dogged: )/.test(line),
  );
  return theirs.map((line) => line.slice(0, line.indexOf(' ')));
}

/** Lists the person's own commits that GitHub lacks. The task began from their commit `start`. */
export async function personsCommitsIn(
  git: Git,
  { commit, base, pushed = base }: Outgoing,
  { id, branch, start }: { id: string; branch: string; start: string },
): Promise<string[]> {
  const format = '--format=%h %(trailers:key=Dogged-Task,valueonly,separator=%x20)';
  const listed = async (known: string[]): Promise<string[]> => {
    const range = [commit, ...known.map((each) => `^${each}`), ''].join('\n');
    return linesOf(await git(['log', '--no-show-signature', '--ignore-missing', '--stdin', format], range));
  };
  const all = await listed([base, pushed]);
  const onlyTheTasks = new Set(await listed([base, pushed, start, ...(await personsTips(git, branch))]));
  return all.flatMap((line) => {
    const [short = '', task = ''] = line.split(' ');
    // The person may have merged the task's work into a branch of theirs.
    return onlyTheTasks.has(line) || task === id || task.startsWith(`${id}.`) ? [] : short;
  });
}
