/**
 * One seeded sequence in which a person and a task work in one folder, with undos, redos and kills between.
 * Each line that anyone writes is unique, so it can be followed. It throws if a promise is broken.
 */
import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { StretchRecorder, TICK_MS } from '../../src/os/stretches.js';
import { ToolError, UsageError } from '../../src/protocol/errors.js';
import { edit } from '../../src/tools/files/edit.js';
import { read } from '../../src/tools/files/read.js';
import { Workspace } from '../../src/tools/files/workspace.js';
import { write } from '../../src/tools/files/write.js';
import { copiesIn } from '../../src/workspace/changes/copies.js';
import { undoIn } from '../../src/workspace/changes/undo.js';
import { FileChanges } from '../../src/workspace/file-changes.js';
import { stretchesFolder } from '../../src/workspace/track/authorship.js';
import { Tracker } from '../../src/workspace/track/tracker.js';
import { placeIn } from './place.js';
import { random } from './random.js';

/** A name may be a file at one moment and a folder at the next. */
const PLAIN = ['a', 'b', 'c', 'd', 'd/x', 'd/y', 'a/z', 'e/f/g', 'é'];
const IGNORED = ['k.log', 'd/k.log', 'out/k'];
const isIgnored = (name: string) => name.endsWith('.log') || name.startsWith('out/');
const BRANCHES = ['wip', 'topic/x'];
/** Each of these destroys something, or nothing if git refuses it. */
const DESTRUCTIVE = [
  'git clean -fdxq',
  'git clean -fdXq',
  'git reset -q --hard',
  'git stash clear',
  'git stash drop',
  'git branch -D wip',
  'git branch -f topic/x HEAD',
  'git branch -D wip topic/x; git reflog expire --expire=now --all; git gc -q --prune=now',
  'rm -rf .git',
  'rm -rf .git; git init -q',
];
const STEPS = 18;
const KILLED = new Error('killed');

/** By path: a file's mode and text, or a link's target. */
function filesIn(root: string, folder = ''): Record<string, string> {
  const entries = fs.readdirSync(join(root, folder), { withFileTypes: true }).flatMap((entry) => {
    const name = join(folder, entry.name);
    const path = join(root, folder, entry.name);
    if (entry.name === '.git') return [];
    if (entry.isDirectory()) return Object.entries(filesIn(root, name));
    const text = entry.isFile() ? fs.readFileSync(path, 'utf8') : fs.readlinkSync(path);
    return [[name, `${fs.lstatSync(path).mode} ${text}`]];
  });
  return Object.fromEntries(entries);
}

const linesIn = (files: Record<string, string>, who: string) =>
  new Set(
    Object.values(files)
      .join(' ')
      .match(new RegExp(`${who}-\\d+`, 'g')),
  );
const differing = (a: Record<string, string>, b: Record<string, string>) =>
  Object.keys({ ...a, ...b }).filter((name) => a[name] !== b[name]);

class World {
  readonly base = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'dogged-mix-')));
  readonly root = join(this.base, 'ws');
  readonly story: string[] = [];
  readonly next: ReturnType<typeof random>;
  /** The person's lines that they have not removed themselves. */
  readonly theirs = new Set<string>();
  readonly touched = { person: new Set<string>(), task: new Set<string>() };
  /** Where the task's lines may outlast an undo: the person moved them there, or an undo named what it left. */
  readonly excused = new Set<string>();
  /** The commits that the person has put on a branch or in the stash. */
  readonly commits = new Set<string>();
  place!: ReturnType<typeof placeIn>;
  worker!: Tracker;
  private lines = 0;

  constructor(seed: number) {
    this.next = random(seed);
    fs.mkdirSync(this.root);
    fs.writeFileSync(join(this.base, '.gitconfig'), '[user]\nname = P\nemail = p@example.com\n');
  }

  get files() {
    return filesIn(this.root);
  }

  line(who: string) {
    return `${who}-${++this.lines}`;
  }

  /** Gives undefined if the script fails, as it may once the task has removed the repository. */
  shell(script: string) {
    const env = { PATH: process.env.PATH, HOME: this.base, GIT_CEILING_DIRECTORIES: this.base };
    const { status, stdout } = spawnSync('bash', ['-c', script], { cwd: this.root, env, encoding: 'utf8' });
    return status === 0 ? stdout.trim() : undefined;
  }

  /** The person commits a line on a branch, or stashes it. */
  putAway() {
    const where = this.next.pick([...BRANCHES, 'stash']);
    const line = this.line('put-away');
    this.story.push(`person: commit to ${where} (${line})`);
    const tree = `$(printf '100644 blob %s\\tf' $(echo ${line} | git hash-object -w --stdin) | git mktree)`;
    const [parents, store] =
      where === 'stash'
        ? [`-p HEAD -p $(git commit-tree -m index ${tree})`, 'git stash store $id']
        : [`-p $(git rev-parse -q --verify ${where} || echo HEAD)`, `git branch -f ${where} $id`];
    const id = this.shell(`id=$(git commit-tree -m ${line} ${parents} ${tree}) && ${store} && echo $id`);
    if (id) this.commits.add(id);
  }

  destroy() {
    const script = this.next.pick(DESTRUCTIVE);
    this.story.push(`task: ${script}`);
    const before = this.files;
    this.shell(script);
    this.noteChanges('task', before);
  }

  /** What a shell or an editor might do. One that the file system refuses does nothing. */
  scribble(who: 'person' | 'task') {
    const name = this.next.pick([...PLAIN, ...IGNORED]);
    const other = this.next.pick(PLAIN);
    const path = join(this.root, name);
    const line = this.line(who);
    const acts = {
      write: () => fs.writeFileSync(path, `${line}\n`),
      append: () => fs.appendFileSync(path, `${line}\n`),
      prepend: () => fs.writeFileSync(path, `${line}\n${fs.readFileSync(path)}`),
      remove: () => fs.rmSync(path, { recursive: true, force: true }),
      move: () => fs.renameSync(path, join(this.root, other)),
      link: () => fs.symlinkSync(`/nowhere/${line}`, path),
      chmod: () => fs.statSync(path).isFile() && fs.chmodSync(path, this.next.pick([0o600, 0o755])),
    };
    const act = this.next.pick([...Object.keys(acts), 'write', 'append', 'append']);
    this.story.push(`${who}: ${act} ${name} (${act === 'move' ? other : line})`);
    const before = this.files;
    try {
      fs.mkdirSync(dirname(path), { recursive: true });
      acts[act]();
    } catch {}
    const changed = this.noteChanges(who, before);
    if (who === 'person' && act === 'move') for (const each of changed) this.excused.add(each);
  }

  noteChanges(who: 'person' | 'task', before: Record<string, string>) {
    const after = this.files;
    for (const name of differing(before, after)) this.touched[who].add(name);
    if (who === 'person') {
      const was = linesIn(before, who);
      const is = linesIn(after, who);
      for (const line of was) if (!is.has(line)) this.theirs.delete(line);
      for (const line of is) this.theirs.add(line);
    }
    return differing(before, after);
  }

  look() {
    return this.worker.exclusively(() => this.worker.look());
  }

  /** With the worker `killed` meanwhile, only the files' times tell whose the changes were. */
  async command(killed: boolean) {
    await this.look();
    await sleep(TICK_MS + 2);
    const stopwatch = new StretchRecorder(join(stretchesFolder(this.place), 'commands'));
    stopwatch.begin();
    for (let count = 1 + this.next.below(3); count > 0; count--)
      if (this.place.repository && this.next.below(3) === 0) this.destroy();
      else this.scribble('task');
    stopwatch.end();
    await sleep(TICK_MS + 2);
    if (killed) {
      this.story.push('the worker is killed');
      this.worker = new Tracker(this.place);
      // The person saves a file of their own before anyone has looked.
      const now = this.files;
      fs.writeFileSync(join(this.root, this.line('notes')), `${this.line('person')}\n`);
      this.noteChanges('person', now);
    }
    await this.look();
  }

  async tool() {
    const path = this.next.pick([...PLAIN, ...IGNORED]);
    const line = this.line('task');
    const before = this.files;
    const old = /\w+-\d+/.exec(before[path] ?? '')?.[0] ?? 'none';
    const [tool, args] = this.next.pick([
      [read, { path }],
      [write, { path, content: `${line}\n` }],
      [edit, { path, old_string: `${old}\n`, new_string: `${line}\n` }],
    ]);
    const files = new FileChanges(this.worker, 't', 0);
    const isKilled = this.next.below(5) === 0;
    this.story.push(`task: ${tool.name} ${path} (${line})${isKilled ? ', and is killed' : ''}`);
    if (isKilled) {
      const change = files.change.bind(files);
      files.change = (real, what, act) => change(real, what, () => act().then(() => Promise.reject(KILLED)));
    }
    const task = { settings: { endpoint: { model: 'scripted' } } };
    const context = { workspace: new Workspace(this.root), files, scratch: join(this.base, 'scratch'), keys: [], task };
    await tool
      .run(args, { ...context, intend: async () => {}, signal: new AbortController().signal })
      .catch((error) => {
        if (error !== KILLED && !(error instanceof ToolError)) throw error;
      });
    this.noteChanges('task', before);
    if (!isKilled) return;
    this.worker = new Tracker(this.place);
    await this.look();
  }

  /** With `dieAt`, it is killed once it has moved that many files, before it has recorded the last. */
  async undo(wish: object, dieAt = Infinity) {
    this.story.push(`undo ${JSON.stringify(wish)}${dieAt < Infinity ? `, killed at ${dieAt}` : ''}`);
    const tracker = new Tracker(this.place);
    const before = this.files;
    const add = tracker.log.add.bind(tracker.log);
    let moves = 0;
    let begun = false;
    tracker.log.add = (lines) => {
      if (begun && ++moves >= dieAt) throw KILLED;
      begun ||= lines[0]?.type === 'undo';
      add(lines);
    };
    const left = (line: string) => this.excused.add(line.split(' ')[0]);
    const changes = await undoIn(tracker, { ...wish, note: left }, () => {}).catch((error) => {
      if (!(error instanceof UsageError || /killed/.test(error.message))) throw error;
    });
    for (const name of differing(before, this.files))
      assert(this.touched.task.has(name), `an undo changed ${name}, which the task never touched`);
    return changes;
  }

  async undoAndRedo(dieAt?: number, finishes = false) {
    const before = this.files;
    await this.undo({}, dieAt);
    if (finishes) await this.undo({});
    if (differing(before, this.files).length === 0) return;
    await this.undo({ redo: true });
    assert.deepEqual(this.files, before, 'a redo did not take back its undo');
  }

  async step(number: number) {
    const roll = this.next.below(20);
    if (roll < 2 && this.place.repository) this.putAway();
    else if (roll < 6) this.scribble('person');
    else if (roll < 10) await this.command(roll === 9);
    else if (roll < 14) await this.tool();
    else if (roll === 14 && this.place.repository) {
      this.story.push('person: commit and gc');
      this.shell(`git add -A && git commit -q --amend --allow-empty -m again &&
        git reflog expire --expire=now HEAD $(git symbolic-ref HEAD) && git prune --expire=now`);
    } else if (roll < 16) {
      this.story.push(`step ${number} is finished`);
      await this.look();
      this.worker.log.add([{ type: 'mark', of: number }]);
      this.worker.prune(0);
    } else if (roll === 16) await this.undo({ step: this.next.pick([0, ...this.worker.log.marks.keys()]) });
    else if (roll === 17) await this.undo({ redo: this.next.below(2) === 0 }, this.next.pick([1, 2, Infinity]));
    else if (roll === 18) await this.undo({ redo: true });
    else if (!this.hasUnfinishedUndo())
      await this.undoAndRedo(this.next.pick([1, 2, 3, Infinity]), this.next.below(2) === 0);
  }

  /** Running it again then finishes it, and a redo takes back both tries. */
  hasUnfinishedUndo() {
    this.worker.log.catchUp();
    return this.worker.log.lastUndo?.done === false;
  }

  async play() {
    fs.writeFileSync(join(this.root, '.gitignore'), '*.log\nout/\n');
    for (let count = 0; count < 6; count++) this.scribble('person');
    if (this.next.below(2) === 0) {
      assert.equal(this.shell('git init -q && git add -A && git commit -qm first'), '');
      for (let count = 0; count < 3; count++) this.putAway();
      this.scribble('person');
    }
    this.touched.person.clear();
    this.excused.clear();
    const start = this.files;
    this.place = placeIn(this.base, this.root);
    this.worker = new Tracker(this.place);
    await this.worker.exclusively(() => this.worker.start());
    this.story.push('the task begins');
    for (let number = 1; number <= STEPS; number++) await this.step(number);

    for (const name of this.excused) if (!this.touched.person.has(name)) this.excused.delete(name);
    await this.undo({});
    const end = this.files;
    // An ignored file that the task made is output, and stays.
    const isOutput = (name: string) => isIgnored(name) && (!(name in start) || this.touched.person.has(name));
    for (const name of differing(start, end).filter((each) => !this.excused.has(each) && !isOutput(each))) {
      assert(this.touched.person.has(name), `${name} is not as it was, and only the task touched it`);
      assert(!end[name]?.includes('task-'), `${name} still holds the task's work`);
    }
    const reachable = this.shell('git rev-list --objects --branches $(git stash list --format=%H)') ?? '';
    const lost = [...this.commits].filter((id) => !reachable.includes(id));
    assert.deepEqual(lost, [], "commits of the person's are on no branch and not in the stash");
    await this.reachAll();
  }

  async reachAll() {
    const wanted = new Set(this.theirs);
    const tick = () => linesIn(this.files, 'person').forEach((line) => void wanted.delete(line));
    tick();
    this.worker.log.catchUp();
    for (const { number, versions } of copiesIn(this.worker.log)) {
      if (wanted.size === 0) return;
      await this.undo({ copy: number });
      tick();
      // A person who is told that something is in the way moves it aside.
      const blocked = [...versions].filter(
        ([name, version]) => version && this.excused.has(name) && !(name in this.files),
      );
      for (const top of new Set(blocked.map(([name]) => name.split('/')[0])))
        fs.renameSync(join(this.root, top), join(this.root, this.line('aside')));
      if (blocked.length > 0) await this.undo({ copy: number });
      tick();
    }
    assert.deepEqual([...wanted], [], 'lines that the person wrote cannot be reached');
  }
}

export async function interleave(seed: number) {
  const world = new World(seed);
  try {
    await world.play();
  } catch (error) {
    throw new Error(`Seed ${seed}: ${error.message}\n${world.story.join('\n')}`, { cause: error });
  } finally {
    if (!process.env.KEEP_TEST_FOLDERS) fs.rmSync(world.base, { recursive: true });
  }
}
