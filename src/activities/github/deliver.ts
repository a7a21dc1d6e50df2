/** Pushes the proved commit, and opens the pull request. Each effect is looked for before it is made, so none is made twice. */
import type { StoredTask } from '../../journal/task.js';
import { failpoint } from '../../os/failpoint.js';
import { GitHubError, type Pull } from '../../protocol/github.js';
import type { TaskResult } from '../../protocol/task.js';
import { counted, oneLine, someOf } from '../../text/strings.js';
import { isAncestor, withNewMarkers } from '../../workspace/checkout/merge.js';
import { branchFor, recordOfFamily } from '../../workspace/checkout/worktree.js';
import { ciFilesIn, type Outgoing, personsCommitsIn } from '../../workspace/remote/outgoing.js';
import type { Remote } from '../../workspace/remote/remote.js';
import { describe, textFor } from './describe.js';
import { sendBack } from './mend.js';
import { conclude, howToGoOn, movedInWords, record, remoteOf, stop, type Watcher, watchOf } from './watcher.js';

/** The tip of a backlog that did not succeed may be a commit that no check has passed. */
function provedCommit({ journal }: StoredTask, { stoppedBy, commit }: TaskResult): string | undefined {
  if (stoppedBy === 'success' || !commit) return commit?.id;
  const landing = journal.entries.findLast((entry) => entry.type === 'tip' && entry.item);
  return landing?.type === 'tip' ? landing.commit : undefined;
}

/** Says what of the push needs the person's word first. */
async function whyNotPush(
  { task, settings }: Watcher,
  { git }: Remote,
  outgoing: Outgoing,
): Promise<string | undefined> {
  const { id, pushCiFiles, pushOwnCommits } = settings;
  const ofTask = { id, branch: branchFor(id), start: recordOfFamily(task.folder)?.start ?? outgoing.base };
  const commits = pushOwnCommits ? [] : await personsCommitsIn(git, outgoing, ofTask);
  if (commits.length > 0)
    return `It rests on ${counted(commits.length, 'commit')} of yours that GitHub does not have: ${someOf(commits, 5)}. To publish that too: dogged pr ${id} --push-own-commits`;
  const files = pushCiFiles ? [] : await ciFilesIn(git, outgoing);
  if (files.length === 0) return undefined;
  const diff = `git diff ${outgoing.base.slice(0, 12)}...${outgoing.commit.slice(0, 12)}`;
  return `It changes ${someOf(files, 5)}, which CI would run with the repository's secrets. Read that with \`${diff}\`. To push it: dogged pr ${id} --push-ci-files`;
}

/** Deals with a branch on GitHub that the commit does not follow from. dogged never forces, so it merges or stops. */
async function meetDiverged(watcher: Watcher, { git }: Remote, tip: string): Promise<void> {
  const { head, hasMoved } = watchOf(watcher.task);
  const mergeFirst = (headline: string, text: string): Promise<void> =>
    sendBack(watcher, { reason: 'conflict', headline, text, merge: { commit: tip, name: 'the pushed commits' } });
  if (tip === head)
    return mergeFirst(
      'The work has rewritten commits that were pushed.',
      'Pushed history is never rewritten, so those commits are merged back into your files. Keep your latest work.',
    );
  if (!head || !(await isAncestor(git, head, tip))) {
    const message =
      'Somebody has rewritten the branch on GitHub. dogged never pushes by force, so it leaves the branch to them.';
    return stop(watcher, 'branch_moved', message);
  }
  if (!hasMoved) return stop(watcher, 'branch_moved', movedInWords(watcher));
  return mergeFirst(
    'Somebody else has pushed to the branch.',
    'Their commits are merged into your files. Keep what they did.',
  );
}

/** Says whether the branch on GitHub is at `commit` afterwards. If not, the journal says what happens instead. */
async function push(watcher: Watcher, commit: string, baseName: string): Promise<boolean> {
  const { task, settings } = watcher;
  const { head } = watchOf(task);
  const branch = branchFor(settings.id);
  const remote = await remoteOf(watcher);
  const { git } = remote;
  const refuse = (why: string): Promise<false> =>
    stop(watcher, 'not_pushed', `The work is proved, but was not pushed. ${why}`).then(() => false);
  const tip = await remote.fetch(branch);
  if (tip === commit) return true;
  const base = await remote.fetch(baseName);
  if (!base) return refuse(`GitHub has no branch ${baseName}. To name another: dogged pr ${settings.id} --base BRANCH`);
  const follows = !tip || (await isAncestor(git, tip, commit));
  // With no record of a push, the branch is ours only if it has some of the work, as after a crash.
  if (tip && !head && (!follows || (await isAncestor(git, tip, base))))
    return refuse(
      `GitHub has a branch ${branch} that is not this task's. Delete it there, and run: dogged pr ${settings.id}`,
    );
  if (tip && !follows) return meetDiverged(watcher, remote, tip).then(() => false);

  const hasMerged = tip && (await git(['rev-list', '--merges', '-1', commit, `^${tip}`, `^${base}`])) !== '';
  const marked = hasMerged ? await withNewMarkers(git, tip, commit) : [];
  const fresh = marked.length > 0 ? await withNewMarkers(git, base, commit) : [];
  const unresolved = marked.filter((name) => fresh.includes(name));
  if (unresolved.length > 0) {
    const headline = `Conflict markers are left in ${someOf(unresolved, 10)}.`;
    return sendBack(watcher, { reason: 'conflict', headline, text: 'Resolve the conflicts there.' }).then(() => false);
  }
  const objection = await whyNotPush(watcher, remote, { commit, base, pushed: tip });
  if (objection) return refuse(objection);
  if (!watcher.isAtRest()) return false;
  try {
    await remote.push(commit, branch);
  } catch (error) {
    if (!(error instanceof GitHubError) || error.kind !== 'refused') throw error;
    // The git of a worker that was killed may have got there first.
    if ((await remote.fetch(branch)) !== commit)
      return refuse(`${error.message}\nTo try again: dogged pr ${settings.id}`);
  }
  failpoint('pushed');
  return true;
}

/** A closed pull request from the branch may be that of an earlier task with the same id. */
async function openPull(watcher: Watcher, commit: string, base: string): Promise<Pull> {
  const { task, api, settings } = watcher;
  const head = branchFor(settings.id);
  const found = await api.pullFrom(head);
  const isOurs = found && (found.state === 'open' || found.head.sha === commit);
  const pull = isOurs ? found : await api.openPull({ head, base, ...(await textFor(watcher)) });
  failpoint('pull-opened');
  const { number, url } = pull;
  await record(task, { event: 'opened', pull: { number, url }, message: `Opened ${url}` });
  return pull;
}

export async function deliver(
  watcher: Watcher,
  result: TaskResult,
  known: Pull | undefined,
): Promise<Pull | undefined> {
  const { task, settings, api } = watcher;
  const { head, fixOf } = watchOf(task);
  const commit = provedCommit(task, result);
  if (!commit)
    return stop(watcher, 'not_pushed', 'Nothing was committed, so there is nothing to push.').then(() => known);
  if (fixOf && commit === head) {
    const answer = result.answer.trim() && ` It said: ${oneLine(result.answer, 1000)}`;
    const message = `The model was asked for a fix, and changed nothing.${answer}\n\n${howToGoOn(watcher)}`;
    return stop(watcher, fixOf, message).then(() => known);
  }
  const base = known?.base.ref ?? settings.base ?? (await api.repository()).defaultBranch;
  if (!(await push(watcher, commit, base))) return known;
  if (commit !== head)
    await record(task, {
      event: 'pushed',
      commit,
      message: `Pushed ${commit.slice(0, 7)} to ${branchFor(settings.id)}.`,
    });
  try {
    const pull = known ? await describe(watcher, known) : await openPull(watcher, commit, base);
    await conclude(watcher, { event: 'checking', message: 'Waiting for CI.' });
    return pull;
  } catch (error) {
    if (!(error instanceof GitHubError) || error.kind !== 'refused') throw error;
    await stop(watcher, 'not_pushed', `The branch is pushed. ${error.message}\nTo try again: dogged pr ${settings.id}`);
    return known;
  }
}
