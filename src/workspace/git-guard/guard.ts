/**
 * Keeps a sandboxed command from leaving anything in git's folders that would run code when the person next uses git.
 * Git replaces its config by renaming, so a read-only one would break `git remote add`. Instead the files are watched,
 * and a change that could run a program is undone:
 * at once, after each command, and once more when the sandbox has ended.
 */
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { lstatOrNothing, readRecord, removeFile, replaceFile } from '../../os/files.js';
import { isWithin, realOrNothing } from '../../os/paths.js';
import type { Confinement } from '../../protocol/sandbox.js';
import { mended } from './config.js';

const LONGEST_FILE = 1024 * 1024;
const REPORTED = 20;

/** What each guarded file held before any command ran, in base64. It is stored, so that a crash loses none of it. */
interface Baseline {
  version: 1;
  place: Pick<Confinement, 'workspace' | 'git' | 'allowWrite'>;
  files: Record<string, string>;
}

function namesIn(folder: string): string[] {
  try {
    return realOrNothing(folder) === folder ? fs.readdirSync(folder) : [];
  } catch {
    return [];
  }
}

/** A link stands for itself, and is never followed. */
function contentOf(path: string): Buffer | undefined {
  const stats = lstatOrNothing(path);
  if (stats?.isSymbolicLink()) return Buffer.from(`\0link ${fs.readlinkSync(path)}`);
  if (!stats || stats.isDirectory()) return undefined;
  if (!stats.isFile() || stats.size > LONGEST_FILE) return Buffer.from(`\0other ${stats.size}`);
  const fd = fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK);
  try {
    return fs.readFileSync(fd);
  } finally {
    fs.closeSync(fd);
  }
}

/**
 * The files of a git folder that say what to run, or where to look for that; and those of its
 * worktrees and submodules.
 */
function guardedIn(folder: string, depth = 0): string[] {
  const names = depth < 8 ? namesIn(folder) : [];
  const below = (name: string): string[] =>
    names.includes(name) ? namesIn(join(folder, name)).map((each) => join(folder, name, each)) : [];
  // A submodule's name may hold slashes, so a folder with no HEAD is only on the way to one.
  if (depth > 0 && !names.includes('HEAD')) return names.flatMap((name) => guardedIn(join(folder, name), depth + 1));
  return [
    ...['config', 'config.worktree', 'commondir', 'hooks', 'modules', 'worktrees']
      .filter((name) => names.includes(name))
      .map((name) => join(folder, name)),
    ...below('hooks').filter((path) => !path.endsWith('.sample')),
    ...[...below('worktrees'), ...below('modules')].flatMap((path) => [path, ...guardedIn(path, depth + 1)]),
  ];
}

/** The `.git` of each repository that the index names, since `git status` runs git in those too. */
function embeddedIn(root: string): string[] {
  try {
    const options = {
      cwd: root,
      env: { PATH: process.env.PATH },
      stdio: 'pipe',
      maxBuffer: 2 ** 28,
      timeout: 20_000,
    } as const;
    const index = execFileSync('git', ['-c', 'core.fsmonitor=false', 'ls-files', '--stage', '-z'], options).toString();
    return [...index.matchAll(/(?:^|\0)160000 \S+ \d\t([^\0]+)/g)].map(([, path = '']) => join(root, path, '.git'));
  } catch {
    return [];
  }
}

export class GitGuard {
  private readonly record: string;
  private baseline: Baseline | undefined;
  private embedded: string[] = [];
  private readonly seen = new Map<string, string>();
  private report: string[] = [];

  constructor(
    private readonly place: Baseline['place'],
    taskFolder: string,
  ) {
    this.record = join(taskFolder, 'git-guard.json');
  }

  /** The last look, for when no command is left, even if the supervisor that began the watch has died. */
  static finish(taskFolder: string): void {
    const baseline = readRecord<Baseline>(join(taskFolder, 'git-guard.json'));
    if (!baseline) return;
    const guard = new GitGuard(baseline.place, taskFolder);
    guard.baseline = baseline;
    guard.sweep();
    guard.findEmbedded();
    guard.sweep();
    removeFile(guard.record);
  }

  begin(): void {
    this.baseline ??= readRecord<Baseline>(this.record);
    this.sweep();
    this.findEmbedded();
    if (this.baseline) return;
    const files = this.paths().flatMap((path) => {
      const content = contentOf(path);
      return content ? [[path, content.toString('base64')]] : [];
    });
    const { workspace, git, allowWrite } = this.place;
    this.baseline = { version: 1, place: { workspace, git, allowWrite }, files: Object.fromEntries(files) };
    replaceFile(this.record, JSON.stringify(this.baseline));
  }

  sweep(): void {
    for (const path of this.baseline ? this.paths() : []) {
      const stats = lstatOrNothing(path);
      const stamp = `${stats?.ino} ${stats?.size} ${stats?.ctimeMs}`;
      try {
        // A file can change twice within one tick of the clock that stamps it.
        if (this.seen.get(path) !== stamp) this.examine(path);
        if (Date.now() - (stats?.ctimeMs ?? 0) > 100) this.seen.set(path, stamp);
      } catch {
        // It changed as we looked, and the next sweep looks again.
      }
    }
  }

  /** What has been undone since the last report. */
  takeReport(): string[] {
    return [...new Set(this.report.splice(0))];
  }

  private findEmbedded(): void {
    const { workspace, git } = this.place;
    const root = git?.root ?? workspace;
    this.embedded = lstatOrNothing(join(root, '.git'))
      ? embeddedIn(root).filter((path) => isWithin(workspace, path) && realOrNothing(dirname(path)) === dirname(path))
      : [];
  }

  private paths(): string[] {
    const { workspace, git, allowWrite } = this.place;
    const roots = new Set([...(git ? [git.common] : []), join(workspace, '.git'), ...this.embedded]);
    // To grant a git folder, or a file in one, by name is to take it out of the watch.
    const granted = allowWrite.filter((path) => [...roots].some((root) => isWithin(root, path)));
    return [...roots]
      .flatMap((root) => [root, ...guardedIn(root)])
      .filter((path) => !granted.some((grant) => isWithin(grant, path)));
  }

  private examine(path: string): void {
    const stored = this.baseline?.files[path];
    const before = stored === undefined ? undefined : Buffer.from(stored, 'base64');
    const now = contentOf(path);
    if (!now || before?.equals(now)) return;
    const name = basename(path);
    if (name.startsWith('config') && now[0] !== 0) {
      const mend = mended(before ?? Buffer.alloc(0), now);
      if (mend) this.put(path, mend.text, mend.undone.join(', '));
    } else if (!this.isOrdinary(path, now.toString().trim())) this.put(path, before, path);
  }

  /** What `git worktree add` and `git submodule` write: pointers that stay within the guarded folder. */
  private isOrdinary(path: string, content: string): boolean {
    const { git, workspace } = this.place;
    if (basename(path) === 'commondir') return content === '../..' && basename(dirname(dirname(path))) === 'worktrees';
    const target = basename(path) === '.git' && /^gitdir: (.*)$/.exec(content)?.[1];
    return Boolean(
      target &&
        isWithin(
          join(git?.common ?? join(workspace, '.git'), 'modules'),
          realOrNothing(target.startsWith('/') ? target : join(dirname(path), target)) ?? '',
        ),
    );
  }

  /** The change may have been the person's own, so what is undone can be found again. */
  private keep(path: string): void {
    const log = join(dirname(this.record), 'git-undone.log');
    if ((lstatOrNothing(log)?.size ?? 0) < LONGEST_FILE)
      fs.appendFileSync(log, `# ${new Date().toISOString()} ${path}\n${contentOf(path)}\n`);
  }

  /** Works through the folder as it was opened, so that a link swapped in meanwhile leads nowhere. */
  private put(path: string, content: Buffer | undefined, what: string): void {
    const fd = fs.openSync(dirname(path), fs.constants.O_RDONLY | fs.constants.O_DIRECTORY);
    try {
      const folder = `/proc/self/fd/${fd}`;
      if (fs.readlinkSync(folder) !== dirname(path)) return;
      const [target, draft] = [join(folder, basename(path)), join(folder, `.dogged-${process.pid}-${Date.now()}`)];
      const link = content?.toString().startsWith('\0link ') ? content.toString().slice(6) : undefined;
      if (link) fs.symlinkSync(link, draft);
      else if (content)
        fs.writeFileSync(draft, content, { flag: 'wx', mode: basename(dirname(path)) === 'hooks' ? 0o755 : 0o644 });
      this.keep(path);
      if (content) fs.renameSync(draft, target);
      else fs.unlinkSync(target);
      if (this.report.length < REPORTED) this.report.push(what);
    } finally {
      fs.closeSync(fd);
    }
  }
}
