/**
 * `npm run commits -- REPOSITORY CHECK [COUNT] [KIND]`: the flags that a repository's latest commits would have got, had
 * each been a task's work with its message for a goal. It takes the commits that change code and take nothing from the
 * tests, so each flag counts as a false alarm. With the KIND `changes`, it takes those that do take from the tests.
 */
import { execFileSync, spawnSync } from 'node:child_process';
import { diffArrays } from 'diff';
import { ecosystemOf } from '../src/ecosystems/index.js';
import { flagLine } from '../src/protocol/flags.js';
import { splitTests } from '../src/verdict/flags/code.js';
import { flagsOf } from '../src/verdict/flags/index.js';
import { type Changed, OPAQUE } from '../src/verdict/flags/work.js';

/** The sample is chosen by these two patterns and by the diff, so that the rules under test do not choose it. */
const IS_CODE = /\.(py|[cm]?[jt]sx?|go|rs|java|kt|scala|c|cc|cpp|h|hpp|cs|rb|php|swift|exs?|lua|dart|sh)$/;
const IS_TEST = /test|spec\b|fixture/i;
const KINDS = { alone: 'leave the tests alone', adds: 'only add to the tests', changes: 'change the tests' };
type Kind = keyof typeof KINDS;

const [repository, check, count = '20', only] = process.argv.slice(2);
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

function textOf(id: string): string {
  // A partial clone may lack its largest files.
  const bytes = spawnSync('git', ['-C', repository, 'cat-file', 'blob', id], { maxBuffer: 2 ** 28 }).stdout;
  return bytes.includes(0) || bytes.length > 512 * 1024 ? OPAQUE + id : bytes.toString();
}

function filesAt(commit: string) {
  const ids = new Map(
    names('ls-tree', '-r', '-z', commit).flatMap((line) =>
      line.includes(' blob ') ? [[line.split('\t')[1], line.split(/\s/)[2]] as const] : [],
    ),
  );
  const read = (path: string) => {
    const id = ids.get(path);
    if (id && !blobs.has(id)) blobs.set(id, textOf(id));
    return id && blobs.get(id);
  };
  return { paths: [...ids.keys()], read };
}

/** Gives the lines of a file that are tests, without the spaces and commas that a formatter moves. */
function testLines(path: string, text = ''): string[] {
  const ecosystem = ecosystemOf(path);
  const tests = IS_TEST.test(path) ? text : ecosystem ? splitTests(text, ecosystem).tests : '';
  return tests.split('\n').flatMap((line) => line.replace(/[\s,]/g, '') || []);
}

function kindOf({ path, before, after }: Changed): Kind {
  const old = testLines(path, before);
  const now = testLines(path, after);
  if (old.join('') === now.join('')) return 'alone';
  const parts = diffArrays(old, now, { maxEditLength: 5000 });
  const isRewrapped = (at: number) =>
    parts?.[at + 1]?.added && parts[at + 1].value.join('') === parts[at].value.join('');
  return parts?.every(({ removed }, at) => !removed || isRewrapped(at)) ? 'adds' : 'changes';
}

const wanted = (only ? [only] : ['alone', 'adds']) as Kind[];
const taken: { kind: Kind; isFlagged: boolean }[] = [];
for (const commit of git('rev-list', '--no-merges', '--min-parents=1', 'HEAD').split('\n')) {
  if (taken.length === Number(count) || !commit) break;
  const paths = names('diff', '--name-only', '--no-renames', '-z', `${commit}^`, commit);
  if (!paths.some((path) => IS_CODE.test(path))) continue;
  const before = filesAt(`${commit}^`);
  const after = filesAt(commit);
  const changed = paths.map((path) => ({ path, before: before.read(path), after: after.read(path) }));
  const kinds = changed.map(kindOf);
  const kind = (['changes', 'adds'] as const).find((each) => kinds.includes(each)) ?? 'alone';
  if (!wanted.includes(kind)) continue;
  const { findings } = await flagsOf({
    goal: git('log', '-1', '--format=%B', commit),
    checks: [check],
    changed,
    paths: before.paths,
    read: async (all) => all.map(before.read),
  });
  taken.push({ kind, isFlagged: findings.length > 0 });
  for (const finding of findings) console.log(`${commit.slice(0, 10)} ${flagLine(finding)}`);
  if (kind === 'changes' && findings.length === 0) console.log(`${commit.slice(0, 10)} has no flag.`);
}
for (const kind of wanted) {
  const own = taken.filter((each) => each.kind === kind);
  const flagged = own.filter(({ isFlagged }) => isFlagged);
  console.log(`${flagged.length} of ${own.length} commits that ${KINDS[kind]} were flagged.`);
}
