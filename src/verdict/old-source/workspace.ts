/** Reads from the snapshots what the old source is made of. */
import { join, posix } from 'node:path';
import { escapePath, glob } from 'tinyglobby';
import { IN_TEST_FOLDER, IS_CACHE, IS_FIXTURE, IS_INSTALLED, testSyntaxOf } from '../../ecosystems/index.js';
import { BUILT_COPIES, FINDS_TESTS } from '../../ecosystems/test-runs.js';
import { lstatOrNothing } from '../../os/files.js';
import { covers, type Stretch } from '../../os/stretches.js';
import { decodeText } from '../../text/decode.js';
import { applyEdits, ofTask } from '../../workspace/changes/edits.js';
import { asName, isExternal, isFolder, textOf } from '../../workspace/place.js';
import { isUncopied, partsOf } from '../../workspace/store/version.js';
import type { Tracker } from '../../workspace/track/tracker.js';
import type { Alteration } from '../clean-room.js';
import { calledBy } from '../flags/called.js';
import type { Reverted } from './sources.js';
import { type ChangedFile, changedFixtures, stemOf, type TaskTests, testsOf } from './tests.js';

const MAX_TEXT_BYTES = 512 * 1024;
const MAX_OTHER_TESTS = 300;
const MAX_BUILD_DEPTH = 8;

async function textsNow({ log, objects }: Tracker, paths: string[]): Promise<(string | undefined)[]> {
  const versions = paths.map((path) => {
    const version = log.versionOf(asName(path));
    return version && !isUncopied(version) && partsOf(version).size <= MAX_TEXT_BYTES ? version : null;
  });
  const contents = await objects.contents(...versions);
  return contents.map((bytes, at) => (versions[at] ? decodeText(bytes) : undefined));
}

/** Gives the paths of the test files that the task left alone. */
export function otherTestsIn({ log }: Tracker, files: ChangedFile[]): string[] {
  const changed = new Set(files.map(({ path }) => path));
  const isTest = (path: string): boolean =>
    testSyntaxOf(path)?.tests.test(path) ||
    (!!testSyntaxOf(path) && IN_TEST_FOLDER.test(path) && !IS_FIXTURE.test(path));
  return [...log.files.keys()]
    .filter((name) => !isFolder(name) && !isExternal(name) && !IS_INSTALLED.test(name))
    .map(textOf)
    .filter((path) => !changed.has(path) && isTest(path));
}

/** The other tests are read only if a fixture has changed, and in a large project only the nearest of them. */
export async function readTests(tracker: Tracker, files: ChangedFile[], otherTests: string[]): Promise<TaskTests> {
  const [fixture] = changedFixtures(files);
  if (fixture === undefined) return testsOf(files);
  const distance = (path: string): number => posix.relative(`/${fixture}`, `/${path}`).split('/').length;
  const paths = otherTests.toSorted((a, b) => distance(a) - distance(b)).slice(0, MAX_OTHER_TESTS);
  const texts = await textsNow(tracker, paths);
  return testsOf(
    files,
    paths.map((path, at) => ({ path, text: texts[at] ?? '' })),
  );
}

/** Gives the simple commands that each check reaches, and the text of those and of the settings that find tests. */
export async function readChecks(tracker: Tracker, checks: string[]): Promise<{ called: string[][]; running: string }> {
  const read = async (path: string): Promise<string | undefined> => (await textsNow(tracker, [path]))[0];
  const called: string[][] = [];
  for (const check of checks) called.push((await calledBy([check], read, [])).commands);
  return { called, running: [...called.flat(), ...(await textsNow(tracker, FINDS_TESTS))].join('\n') };
}

/** Gives the changes that put the files back, or nothing if one has no copy. The person's own edits stay. */
export async function alterationsFor({ log, objects }: Tracker, files: Reverted[]): Promise<Alteration[] | undefined> {
  const differences = new Map((await ofTask(log, objects)).map((each) => [textOf(each.name), each]));
  const versions: (string | null)[] = [];
  for (const { path } of files) {
    const { name = '', from = null, to = null } = differences.get(path) ?? {};
    const merged = await applyEdits(objects, log.versionOf(name), [{ from: to, to: from }], true);
    versions.push(merged.clashed ? from : merged.version);
  }
  if (versions.some(isUncopied)) return undefined;
  const contents = await objects.contents(...versions);
  return files.flatMap(({ path, text }, at): Alteration[] => {
    const version = versions[at];
    if (text !== undefined) return [{ path, content: Buffer.from(text) }];
    const file = version ? { path, content: contents[at], mode: partsOf(version).mode } : { path };
    // Python trusts a compiled file if its source has the same size and was written in the same second.
    return path.endsWith('.py') ? [file, { path: posix.join(posix.dirname(path), '__pycache__') }] : [file];
  });
}

export interface Built {
  /** The ignored files that were built from new sources. A build seldom removes what it no longer makes. */
  ofNewSources: string[];
  /** The task itself built or installed a changed source, so the checks may load that copy and never the old source. */
  mayBeStale: boolean;
}

export async function builtFrom({ place, log }: Tracker, sources: ChangedFile[], checkRuns: Stretch[]): Promise<Built> {
  const folders = [...log.ignored]
    .map(textOf)
    .filter((name) => isFolder(name) && !IS_CACHE.test(name) && !name.includes('node_modules/'));
  const sourceByName = new Map<string, ChangedFile>(
    sources.flatMap((file) =>
      BUILT_COPIES.flatMap(({ source, endings }) =>
        source.test(file.path) ? endings.map((ending) => [`${stemOf(file.path)}.${ending}`, file] as const) : [],
      ),
    ),
  );
  const built: Built = { ofNewSources: [], mayBeStale: false };
  if (folders.length === 0 || sourceByName.size === 0) return built;
  const endings = [...new Set([...sourceByName.keys()].map((name) => posix.extname(name)))];
  const found = await glob(
    folders.flatMap((folder) => endings.map((ending) => `${escapePath(folder)}**/*${ending}`)),
    { cwd: place.workspace, dot: true, deep: MAX_BUILD_DEPTH, followSymbolicLinks: false, ignore: ['**/node_modules'] },
  );
  for (const path of found) {
    const source = sourceByName.get(`${stemOf(path)}${posix.extname(path)}`);
    const writtenAt = (source && lstatOrNothing(join(place.workspace, path))?.ctimeMs) ?? 0;
    if (!source || writtenAt < (log.start?.at ?? Infinity)) continue;
    if (source.before === undefined && !IS_INSTALLED.test(path)) built.ofNewSources.push(path);
    else built.mayBeStale ||= !covers(checkRuns, writtenAt);
  }
  return built;
}
