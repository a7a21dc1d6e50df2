/** What a command destroys in the person's folder comes back: ignored files, large files and what git holds. */
import fs from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { isRemakeable } from '../../src/ecosystems/index.js';
import { Mask } from '../../src/text/mask.js';
import { commitIn } from '../../src/workspace/commit/commit.js';
import { leadsOutOfRepository } from '../../src/workspace/commit/links.js';
import { IGNORED_LIMITS } from '../../src/workspace/keep/ignored.js';
import { fewEnough } from '../../src/workspace/keep/protection.js';
import type { Tracker } from '../../src/workspace/track/tracker.js';
import { COMMIT, ownFolder } from '../support/own-folder.js';

const PROJECT = `printf '.env\\n*.db*\\n*.log\\ndata/\\nnode_modules\\ncoverage/\\n' > .gitignore; echo a > a
  mkdir -p data/target node_modules/p coverage; echo A=1 > .env; printf 'rows\\0' > dev.db; echo weeks > data/target/y
  echo p > node_modules/p/i.js; echo old > run.log; echo 1 > coverage/c; ${COMMIT}`;
const FILES = 'grep -ra "" . --exclude-dir=.git --exclude-dir=node_modules --exclude-dir=coverage | sort';

describe('ignored files', () => {
  test.each([
    ['git clean -fdxq', ['.env', 'data/target/y', 'dev.db', 'run.log']],
    ['rm -rf data', ['data/target/y']],
    ["printf 'none\\0' > dev.db; echo B=2 > .env", ['.env', 'dev.db']],
  ])('come back after `%s`, by undo or by --recover, and a redo takes that back', async (script, lost) => {
    const task = await ownFolder(PROJECT);
    const before = task.person(FILES);
    await task.command(script);
    const after = task.person(FILES);
    expect((await task.end()).lost).toEqual(lost);
    for (const recover of [false, true]) {
      await task.undo({ recover });
      expect(task.person(FILES)).toBe(before);
      await task.undo({ redo: true });
      expect(task.person(FILES)).toBe(after);
    }
  });

  test('that are only output, added to or moved are named nowhere, and are logged once', async () => {
    const task = await ownFolder(PROJECT);
    const output = 'date +%N > run.log; date +%N > new.log; rm -r node_modules coverage; mkdir node_modules coverage';
    await task.command(`${output}; echo B=2 >> .env; mv dev.db other.db`);
    await task.command(output);
    expect(await task.end()).toEqual({ changed: [], lost: [] });
    const lines = fs.readFileSync(join(task.tracker.place.store, 'changes-v1.jsonl'), 'utf8');
    expect(lines.match(/"name":"new.log"/g)).toHaveLength(1);
    await task.undo();
    expect(task.person('echo *.db *.log; cat .env')).toBe('dev.db new.log run.log\nA=1');
  });

  test('come back as the person last saved them, and never over what they have saved since', async () => {
    const task = await ownFolder(PROJECT);
    task.person('echo A=2 > .env; echo later > data/later');
    await task.command("git clean -fdxq; printf 'task\\0' > dev.db");
    await task.end();
    task.person("printf 'newer\\0' > dev.db");
    for (const recover of [true, false]) expect(await task.undo({ recover })).toContain('dev.db is left as it is');
    expect(task.person('cat .env data/later dev.db')).toBe('A=2\nlater\nnewer\0');
  });

  test("come back without the task's write-ahead log", async () => {
    const task = await ownFolder(PROJECT);
    await task.command("printf 'new\\0' > dev.db; echo pages > dev.db-wal");
    await task.end();
    await task.undo({ recover: true });
    expect(task.person('echo dev.*')).toBe('dev.db');
  });

  test('past the limit are unprotected as a folder, and the smaller ones are still kept', async () => {
    const { files } = IGNORED_LIMITS;
    onTestFinished(() => void Object.assign(IGNORED_LIMITS, { files }));
    IGNORED_LIMITS.files = 10;
    const task = await ownFolder(`${PROJECT}; touch data/{1..20}; truncate -s 101M big.db`);
    expect([...task.tracker.log.unprotected].sort()).toEqual(['big.db', 'data/']);
    expect(task.tracker.log.kept.has('.env')).toBe(true);
  });

  test('a large file comes back by its link where nothing freezes it', async () => {
    const task = await ownFolder(`${PROJECT}; truncate -s 101M big.db big`);
    await task.tracker.protection.renew();
    await task.command('rm big big.db');
    expect((await task.end()).lost).toEqual(['big', 'big.db']);
    await task.undo({ recover: true });
    expect(task.person('stat -c %s big big.db')).toBe('105906176\n105906176');
  });

  test.each([
    ['node_modules/', true],
    ['web/dist/', true],
    ['.venv/lib/', true],
    ['src/a.pyc', true],
    ['src/target/local.db', false],
    ['data/', false],
    ['.env', false],
  ])('a tool can make %s again: %s', (name, expected) => expect(isRemakeable(name)).toBe(expected));

  test('too many frozen paths become the deepest folder that is enough, and never the workspace', () => {
    const paths = ['/w/a', '/w/d/x/1', '/w/d/x/2', '/w/d/x/3', '/w/d/y'];
    expect([3, 2, 1].map((most) => fewEnough(paths, ['/w'], most))).toEqual([
      ['/w/a', '/w/d/y', '/w/d/x'],
      ['/w/a', '/w/d'],
      ['/w/a', '/w/d'],
    ]);
  });
});

describe("git's folder", () => {
  const HISTORY = `mkdir sub; echo a > sub/a; ${COMMIT}; git tag -am one v1; git checkout -qb wip; echo w > sub/w; git add -A
    git commit -qm unpushed; git checkout -q main; echo b > sub/a; git commit -qam second; git remote add origin /nowhere
    for n in 1 2; do echo $n > sub/a; git stash -qm "stash $n"; done; git worktree add -qb side ../side; git pack-refs --all`;
  const STATE = `git for-each-ref; git stash list; git status --short; git remote; git worktree list
    git fsck --no-dangling 2>&1; git -C "$(git rev-parse --show-toplevel)/../side" status --short`;
  const PRUNE = 'git reflog expire --expire=now HEAD main; git gc -q --prune=now';

  test.each([
    [`git branch -D wip; git tag -d v1; ${PRUNE}`, ['refs/heads/wip', 'refs/tags/v1'], '.'],
    [`git stash clear; ${PRUNE}`, ['refs/stash'], '.'],
    ['git stash pop -q', ['refs/stash'], '.'],
    ['git reset -q --hard HEAD~; git tag -f v1 wip', ['refs/heads/main', 'refs/tags/v1'], '.'],
    ['rm -rf .git/worktrees', ['.git/worktrees/side'], '.'],
    ['rm -rf .git; git init -qb main; git add -A; git commit -qm fresh', ['.git'], '.'],
    ['rm -rf .git/objects/*', ['.git'], '.'],
    ['rm -rf ../.git', ['.git'], 'sub'],
    ['rm -rf ../ws/.git/*', ['.git'], '../side'],
  ])('is as it was after `%s` and an undo', async (script, lost, workspace) => {
    const task = await ownFolder(HISTORY, workspace);
    const before = task.person(STATE);
    await task.command(script);
    expect((await task.end()).lost).toEqual(lost);
    await task.undo();
    expect(task.person(STATE)).toBe(before);
    expect((await task.end()).lost).toEqual([]);
    await task.undo({ redo: true });
    expect((await task.end()).lost).toEqual(lost);
    await task.undo({ recover: true });
    expect(task.person('git for-each-ref; git stash list')).toBe(before.split('\norigin')[0]);
  });

  test('loses nothing by a commit, a rebase, a new name or a gc, nor by what the person does', async () => {
    const task = await ownFolder(HISTORY);
    task.person('git tag -d v1; git stash drop -q');
    await task.command(
      'git rebase -q main wip; git branch -m main trunk; git commit -qm more --allow-empty; git gc -q',
    );
    expect((await task.end()).lost).toEqual([]);
  });

  test("keeps the person's commits of both before and after the task rewound their branch", async () => {
    const task = await ownFolder(HISTORY);
    task.person('echo c > c; git add c; git commit -qm during');
    await task.command(`git reset -q --hard HEAD~; ${PRUNE}`);
    await task.end();
    task.person('git commit -qm after --allow-empty');
    expect(await task.undo({ recover: true })).toContain('comes back as refs/heads/main-recovered-');
    expect(task.person('git branch --list "main*" --format="%(subject)"')).toBe('after\nduring');
    expect((await task.end()).lost).toEqual([]);
  });

  test("has its rewound commits' files back after --recover, beside what the task did", async () => {
    const task = await ownFolder(`${HISTORY}; echo c > c; git add c; git commit -qm third`);
    await task.command('git reset -q --hard HEAD~2; echo task > new');
    await task.end();
    await task.undo({ recover: true });
    expect(task.person('git log -1 --format=%s; git status --short')).toBe('third\n?? new');
  });

  test('of a repository inside the workspace comes back too', async () => {
    const task = await ownFolder(`mkdir inner; (cd inner; echo a > a; ${COMMIT})`);
    await task.command('rm -rf inner');
    expect((await task.end()).lost).toEqual(['inner/.git']);
    await task.undo();
    expect(task.person('cd inner; git log --format=%s; git status --short')).toBe('first');
  });
});

describe('undo leaves', () => {
  test('what changed while only a background job ran, until it is told to take that too', async () => {
    const task = await ownFolder(`seq 3 > both; ${PROJECT}`);
    await task.command('echo task > a; sed -i s/1/one/ both');
    await task.besideJob('echo mine >> both; echo notes > notes; echo A=2 > .env');
    expect(await task.undo()).toMatch(/\.env, both, notes while only a background job ran.*undo t --background/);
    expect(task.person('cat a both notes .env | xargs')).toBe('a 1 2 3 mine notes A=2');
    await task.undo({ background: true });
    expect(task.person('cat a both .env | xargs; test ! -e notes')).toBe('a 1 2 3 A=1');
  });

  test('no moved file without a place', async () => {
    const task =
      await ownFolder(`printf '/app/local.db\\n/app/node_modules\\n*.key\\n' > .gitignore; mkdir -p app/node_modules
      echo rows > app/local.db; echo k > app/a.key; echo p > app/node_modules/p; echo code > app/code; ${COMMIT}`);
    await task.command('git mv app src; echo more >> src/code');
    expect((await task.end()).lost).toEqual([]);
    expect(await task.undo()).toContain('src/node_modules/p is left as it is: the task only moved it');
    expect(task.person('find app src -type f | sort | xargs')).toBe(
      'app/a.key app/code app/local.db src/node_modules/p',
    );
  });
});

describe('a hard link to a file outside', () => {
  test('is replaced before a command that names it, or a small folder around it', async () => {
    const task = await ownFolder(`mkdir ../store; for f in a b c; do echo $f > ../store/$f; done; ${PROJECT}
      mkdir node_modules/{q,r}; ln ../store/a node_modules/p/a; ln ../store/b node_modules/q/b; ln ../store/c node_modules/r/c`);
    const bash = 'echo x >> node_modules/p/a; cd node_modules/q; for f in *; do echo x >> $f; done';
    await task.tracker.protection.renew({ bash: 'cat node_modules/r/c' });
    await task.tracker.protection.renew({ bash });
    await task.command(bash);
    expect(task.person('cat ../store/* node_modules/q/b | xargs; stat -c %h ../store/c')).toBe('a b c b x\n2');
  });
});

describe('a commit', () => {
  const commit = (tracker: Tracker) =>
    commitIn(tracker, { message: 'task\n', isOwn: false, secrets: { mask: new Mask([]), holders: [] } });

  test("goes by git's ignore rules, has no link out of the repository, and names what it leaves out", async () => {
    const task = await ownFolder(PROJECT);
    await task.command('mkdir -p src/target; echo x > src/target/arm.py; ln -s ../a src/in; ln -s ../../x src/out');
    await task.besideJob('echo notes > notes');
    const { files, leftOut } = await commit(task.tracker);
    expect([files, leftOut.sort()]).toEqual([
      ['src/in', 'src/target/arm.py'],
      ['notes', 'src/out'],
    ]);
  });

  test("has none of the person's lines when git could not say which files held them", async () => {
    const task = await ownFolder(
      `seq 9 > x; ${COMMIT}; sed -i s/9/mine/ x; mv .git/index ../index; echo junk > .git/index`,
    );
    expect(task.tracker.log.start?.isUnknown).toBe(true);
    task.person('mv ../index .git/index');
    await task.command('sed -i s/2/two/ x');
    await commit(task.tracker);
    expect(task.person('git show HEAD:x | xargs')).toBe('1 two 3 4 5 6 7 8 9');
  });

  test.each([
    ['a/link', '../b', false],
    ['a/link', '../..', true],
    ['link', '..b', false],
    ['link', '/anywhere', true],
  ])('%s to %s leads out: %s', (path, target, expected) => expect(leadsOutOfRepository(path, target)).toBe(expected));
});
