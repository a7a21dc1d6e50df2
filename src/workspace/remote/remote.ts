/**
 * Runs git between the person's repository and GitHub. The remote is given by its address and not by its name, and each
 * ref is spelt out, so that no setting of the person's can add a ref, a tag or force. No hook runs, and nothing prompts.
 */
import type { Env } from '../../config/paths.js';
import { GitHubError, type GitHubFault } from '../../protocol/github.js';
import { oneLine } from '../../text/strings.js';
import { type Git, orNothing, personsGit } from '../checkout/git.js';

const LIMIT_MS = 3_600_000;
const SETTINGS = [
  'core.hooksPath=/dev/null',
  'core.fsmonitor=false',
  'gc.auto=0',
  'maintenance.auto=false',
  'push.pushOption=',
  'http.lowSpeedLimit=1',
  'http.lowSpeedTime=120',
  'lfs.locksverify=false',
];
/** The person's settings may turn the address into one for ssh, which would ask at the terminal for a passphrase. */
const UNATTENDED = { SSH_ASKPASS: 'false', SSH_ASKPASS_REQUIRE: 'force', GIT_TERMINAL_PROMPT: '0', LC_ALL: 'C' };
const NO_OTHER_REPOSITORY = { GIT_DIR: undefined, GIT_WORK_TREE: undefined, GIT_INDEX_FILE: undefined };
const PUSH = ['push', '--quiet', '--no-verify', '--no-follow-tags', '--no-signed', '--recurse-submodules=no'];
const FETCH = ['fetch', '--quiet', '--no-tags', '--no-prune', '--no-recurse-submodules', '--no-write-fetch-head'];

const FAULTS: [GitHubFault, RegExp][] = [
  ['refused', /\[(remote )?rejected\]|is not a git command|LFS upload (failed|missing)/],
  ['token', /Authentication failed|could not read (Username|Password)|error: 401|Authorization error/],
  ['forbidden', /error: 403|Permission .*denied|Host key verification failed/],
  ['missing', /[Rr]epository .*not found|does not appear to be a git repository/],
];

/** Classes what git said. Anything that is not known is taken for an outage, and so is tried again. */
export const faultOf = (said: string): GitHubFault => FAULTS.find(([, words]) => words.test(said))?.[0] ?? 'down';

export class Remote {
  /** This is git in the person's repository, without the token. */
  readonly git: Git;

  constructor(
    private readonly repository: string,
    private readonly env: Env,
    private readonly access: { url: string; env: Env },
    private readonly signal?: AbortSignal,
  ) {
    this.git = personsGit(repository, env);
  }

  /** Gives the commit that a branch has there, once that is in the person's repository too. No ref of theirs moves. */
  async fetch(branch: string): Promise<string | undefined> {
    const ref = `refs/heads/${branch}`;
    const listed = await this.run('fetch', ['ls-remote', '--', this.access.url, ref]);
    const [tip] = listed.split('\n').flatMap((line) => (line.endsWith(`\t${ref}`) ? line.split('\t') : []));
    const isWhole = ['rev-list', '--objects', '--quiet', '--missing=allow-promisor', `${tip}`, '--not', '--all'];
    if (tip && (await orNothing(this.git(isWhole))) === undefined)
      await this.run('fetch', [...FETCH, '--', this.access.url, tip]);
    return tip;
  }

  /** Throws unless a push would be let in. A token's own rights show in no other way. */
  async tryPush(commit: string, branch: string): Promise<void> {
    await this.run('push', [...PUSH, '--dry-run', '--', this.access.url, `${commit}:refs/heads/${branch}`]);
  }

  async push(commit: string, branch: string): Promise<void> {
    // Git LFS would upload from a hook, and hooks are off.
    const usesLfs = ['grep', '--quiet', '-e', 'filter=lfs', commit, '--', ':(top,glob)**/.gitattributes'];
    if ((await orNothing(this.git(usesLfs))) !== undefined)
      await this.run('lfs push', ['-c', `remote.dogged.url=${this.access.url}`, 'lfs', 'push', 'dogged', commit]);
    await this.run('push', [...PUSH, '--', this.access.url, `${commit}:refs/heads/${branch}`]);
  }

  private async run(what: string, args: string[]): Promise<string> {
    const { execa } = await import('execa');
    const ran = await execa('git', [...SETTINGS.flatMap((each) => ['-c', each]), '-C', this.repository, ...args], {
      env: { ...this.env, ...NO_OTHER_REPOSITORY, ...UNATTENDED, ...this.access.env },
      extendEnv: false,
      cwd: '/',
      stdin: 'ignore',
      reject: false,
      timeout: LIMIT_MS,
      cancelSignal: this.signal,
    });
    this.signal?.throwIfAborted();
    if (!ran.failed) return ran.stdout;
    const said = `${ran.stderr}\n${ran.stdout}`.replace(/^hint: .*/gm, '');
    throw new GitHubError(faultOf(said), `git ${what} failed: ${oneLine(said, 800) || 'it gave no answer'}`);
  }
}
