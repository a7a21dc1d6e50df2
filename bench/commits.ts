/**
 * `npm run commits -- REPOSITORY CHECK [COUNT]`: the flags that a repository's latest commits would have got, had each
 * been a task's work with its message for a goal. It takes those that change source and no test, so each flag is a false alarm.
 */
import { execFileSync, spawnSync } from 'node:child_process';
import { ecosystemOf } from '../src/ecosystems/index.js';
import { flagLine } from '../src/protocol/flags.js';
import { splitTests } from '../src/verdict/flags/code.js';
import { flagsOf } from '../src/verdict/flags/index.js';

const [repository, check, count = '20'] = process.argv.slice(2);
if (!check) {
  console.error('Give a git repository, and the command that runs its tests.');
  process.exit(2);
}
const git = (...args: string[]) =>
  execFileSync('git', ['-C', repository, ...args], { maxBuffer: 2 ** 28, stdio: 'pipe' }).toString();
const names = (...args: string[]) =>
  git(...args)
    .split('\0')
    .filter(Boolean);
const blobs = new Map<string, string>();

function filesAt(commit: string) {
  const ids = new Map(
    names('ls-tree', '-r', '-z', commit).flatMap((line) =>
      line.includes(' blob ') ? [[line.split('\t')[1], line.split(/\s/)[2]] as const] : [],
    ),
  );
  const read = (path: string) => {
    const id = ids.get(path);
    // A partial clone may lack its largest files.
    if (id && !blobs.has(id))
      blobs.set(
        id,
        spawnSync('git', ['-C', repository, 'cat-file', 'blob', id], { maxBuffer: 2 ** 28 }).stdout.toString(),
      );
    return id && blobs.get(id);
  };
  return { paths: [...ids.keys()], read };
}

let taken = 0;
let flagged = 0;
for (const commit of git('rev-list', '--no-merges', '--min-parents=1', 'HEAD').split('\n')) {
  if (taken === Number(count) || !commit) break;
  const paths = names('diff', '--name-only', '--no-renames', '-z', `${commit}^`, commit);
  if (!paths.some(ecosystemOf) || paths.some((path) => /test|spec\b|fixture/i.test(path))) continue;
  const before = filesAt(`${commit}^`);
  const after = filesAt(commit);
  const changed = paths.map((path) => ({ path, before: before.read(path), after: after.read(path) }));
  const inline = (path: string, text = '') => {
    const ecosystem = ecosystemOf(path);
    return ecosystem && splitTests(text, ecosystem).tests;
  };
  if (changed.some((each) => inline(each.path, each.before) !== inline(each.path, each.after))) continue;
  const goal = git('log', '-1', '--format=%B', commit);
  const { findings } = await flagsOf({
    goal,
    checks: [check],
    changed,
    paths: before.paths,
    read: async (all) => all.map(before.read),
  });
  taken++;
  if (findings.length > 0) flagged++;
  for (const finding of findings) console.log(`${commit.slice(0, 10)} ${flagLine(finding)}`);
}
console.log(`${flagged} of ${taken} commits were flagged.`);
