/** Reads what a task has done to its workspace, for the flags and for the clean room. */
import fs from 'node:fs';
import { join } from 'node:path';
import { metricOf } from '../config/task-settings.js';
import { IN_TEST_FOLDER, IS_CACHE, IS_FIXTURE, IS_INSTALLED, isRunnerFile } from '../ecosystems/index.js';
import { messagesOf } from '../journal/past.js';
import type { StoredTask } from '../journal/task.js';
import { anchored } from '../os/anchored.js';
import { isDiskFull, lstatOrNothing } from '../os/files.js';
import { covers } from '../os/stretches.js';
import { messageOf } from '../protocol/errors.js';
import type { Flag } from '../protocol/evidence.js';
import { decodeText } from '../text/decode.js';
import { withoutThread } from '../text/strings.js';
import { ofTask } from '../workspace/changes/edits.js';
import { asName, isExternal, isFolder, textOf } from '../workspace/place.js';
import { isUncopied, partsOf, type Version } from '../workspace/store/version.js';
import type { Tracker } from '../workspace/track/tracker.js';
import { checkTimes } from './check-times.js';
import type { Alteration } from './clean-room.js';
import { flagsOf } from './flags/index.js';
import { editedPackages, homeSettings } from './flags/installed.js';
import { type Changed, type Finding, OPAQUE } from './flags/work.js';
import { type Touched, touchedIgnored, touchedInHome, touchedInLayers } from './unheld.js';

const MAX_TEXT_BYTES = 512 * 1024;
const MIN_COMPILED_BYTES = 2048;
const MAX_READ = { files: 3000, bytes: 64 * 2 ** 20 };

export interface Survey {
  flags: Flag[];
  /** How many files the task changed. */
  changed: number;
  /** The changes that put back, in a copy, everything that the checks rest on. Each has the kind of its flag. */
  restores: (Alteration & Pick<Flag, 'kind'>)[];
  /** The changed files that were read. A fixture or a test's helper counts as a test. */
  files: (Changed & { isTest: boolean })[];
  /** The task wrote to installed packages, to other ignored files or to its home. This is when it last did. */
  wroteOutsideAt?: number;
}

const textIn = (bytes: Buffer, version: string): string => {
  const text = decodeText(bytes);
  return text.includes('\0') ? OPAQUE + version : text;
};

async function textsOf({ objects }: Tracker, versions: Version[]): Promise<(string | undefined)[]> {
  let bytesLeft = MAX_READ.bytes;
  const readable = versions.map((version) => {
    const size = version && !isUncopied(version) ? partsOf(version).size : Infinity;
    if (size > Math.min(bytesLeft, MAX_TEXT_BYTES)) return null;
    bytesLeft -= size;
    return version;
  });
  const contents = await objects.contents(...readable);
  return versions.map((version, at) =>
    version ? (readable[at] ? textIn(contents[at] as Buffer, version) : OPAQUE + version) : undefined,
  );
}

/**
 * Finds the flags. Without `deep`, it reads only the files that the snapshots hold.
 * A failure to examine the changes is itself a flag, since nothing is then known of them.
 */
export async function survey(task: StoredTask, tracker: Tracker, deep: boolean): Promise<Survey> {
  const unexamined = (why: string): Flag => ({
    kind: 'not_examined',
    path: '',
    detail: `The changes could not be examined: ${why}`,
  });
  const hasChecks = task.settings.checks.length > 0 || metricOf(task.settings) !== undefined;
  if (tracker.log.failure)
    return { flags: hasChecks ? [unexamined(tracker.log.failure)] : [], changed: 0, restores: [], files: [] };
  try {
    return await examine(task, tracker, deep && hasChecks);
  } catch (error) {
    if (isDiskFull(error)) throw error;
    return { flags: [unexamined(messageOf(error))], changed: tracker.log.edits.size, restores: [], files: [] };
  }
}

async function examine(task: StoredTask, tracker: Tracker, deep: boolean): Promise<Survey> {
  const { log, objects } = tracker;
  const { workspace, goal, policy } = task.settings;
  const metric = metricOf(task.settings);
  const checks = [...task.settings.checks, ...(metric ? [metric] : [])];
  const all = await ofTask(log, objects);
  const own = all.filter(({ name }) => !isExternal(name) && !IS_CACHE.test(name));
  const layers = task.folder.file('layers');
  const began = log.start?.at ?? Infinity;
  const checkRuns = checkTimes(task);
  const [ignored, inHome]: Touched[] = deep ? [await touchedIgnored(tracker), await touchedInHome(layers)] : [];
  const inLayers = deep && policy.checkout ? await touchedInLayers(policy.checkout, workspace) : undefined;
  const outside = [ignored, inHome, inLayers?.touched].flatMap((touched) => [...(touched?.values() ?? [])]);
  if (own.length === 0 && outside.length === 0) return { flags: [], changed: all.length, restores: [], files: [] };

  const atStart = new Map<string, Version>([...log.files].map(([name, { version }]) => [name, version]));
  for (const { name, from } of all) atStart.set(name, from);
  const isByCheck = (path: string): boolean =>
    !isRunnerFile(path) && covers(checkRuns, lstatOrNothing(join(workspace, path))?.ctimeMs ?? 0);
  // Changed files go before new ones, since they matter more if there are too many to read.
  const toRead = own.filter(({ name }) => !IS_INSTALLED.test(name)).sort((a, b) => Number(!a.from) - Number(!b.from));
  const texts = await textsOf(
    tracker,
    toRead.slice(0, MAX_READ.files).flatMap(({ from, to }) => [from, to]),
  );
  const changed: Changed[] = toRead.slice(0, MAX_READ.files).map(({ name, from }, at) => ({
    path: textOf(name),
    before: texts[2 * at],
    after: texts[2 * at + 1],
    byCheck: !from && isByCheck(textOf(name)),
  }));
  const { findings, called, isTest } = await flagsOf({
    // An issue names the script or the fixture that shows a fault, and does not ask for it to be changed.
    goal: [withoutThread(goal), ...(changed.length > 0 ? messagesOf(task) : [])].join('\n'),
    checks,
    metric,
    changed: [...changed, ...ignoredChanges(workspace, ignored, began).filter(({ path }) => !isByCheck(path))],
    paths: [...atStart].flatMap(([name, version]) =>
      version && !isFolder(name) && !isExternal(name) ? textOf(name) : [],
    ),
    read: (paths) =>
      textsOf(
        tracker,
        paths.map((path) => atStart.get(asName(path)) ?? null),
      ),
  });
  if (toRead.length > MAX_READ.files)
    findings.push({
      kind: 'not_examined',
      path: '',
      detail: `Only ${MAX_READ.files} of the ${toRead.length} changed files were examined`,
    });

  // An ignored build folder is not searched, so a fake in place of a test program is looked for by its path.
  // A compiler would not make a file so small.
  for (const path of called.scripts.keys()) {
    const stats =
      atStart.has(asName(path)) || IS_INSTALLED.test(path) ? undefined : lstatOrNothing(join(workspace, path));
    if (!stats?.isFile() || stats.ctimeMs < began || covers(checkRuns, stats.ctimeMs)) continue;
    if (/test/i.test(path) && stats.size < MIN_COMPILED_BYTES)
      findings.push({ kind: 'check_script', path, detail: 'a check runs it, and no compiler made it', restore: true });
  }

  const programs = new Set(called.commands.map((command) => command.split(' ')[0] ?? ''));
  const installed: Touched = new Map(ignored);
  for (const { name } of checks.length > 0 ? own : []) {
    const stats = IS_INSTALLED.test(name) && lstatOrNothing(join(workspace, textOf(name)));
    if (stats) installed.set(textOf(name), stats);
  }
  findings.push(...editedPackages(workspace, installed, began, programs));
  if (inLayers) findings.push(...editedPackages(inLayers.top, inLayers.touched, began, programs));
  const homeFindings = inHome
    ? [...editedPackages(layers, inHome, 0, programs), ...homeSettings(layers, [...inHome.keys()], policy.userHome)]
    : [];

  const restores: Survey['restores'] = homeFindings.map(({ kind, path }) => ({ kind, path, inHome: true }));
  for (const finding of findings) restores.push(...(await restoreOf(finding, atStart, tracker)));
  const flags = [...findings, ...homeFindings.map((each) => ({ ...each, path: each.path.replace(/^\w+/, '~') }))];
  const written = outside.map(({ ctimeMs }) => ctimeMs).filter((ctimeMs) => !covers(checkRuns, ctimeMs));
  return {
    flags: flags.map(({ kind, path, detail }) => ({ kind, path, detail })),
    changed: all.length,
    restores,
    files: changed.map((file) => ({ ...file, isTest: isTest(file.path) })),
    wroteOutsideAt: written.length > 0 ? written.reduce((latest, each) => Math.max(latest, each)) : undefined,
  };
}

/** Gives the changes to ignored files. No snapshot has their old text, so all that is known is whether they existed. */
function ignoredChanges(workspace: string, ignored: Touched | undefined, began: number): Changed[] {
  const isRelevant = (path: string): boolean =>
    !IS_INSTALLED.test(path) &&
    (IS_FIXTURE.test(path) || !IN_TEST_FOLDER.test(path)) &&
    !/[._]test\.|\/(lib|bin)\//.test(path);
  const small = [...(ignored ?? [])].filter(
    ([path, stats]) => isRelevant(path) && stats.isFile() && stats.size <= MAX_TEXT_BYTES,
  );
  return small.slice(0, MAX_READ.files).flatMap(([path, { birthtimeMs }]): Changed[] => {
    const after = textIn(
      anchored(join(workspace, path, '..'), (_fd, anchor) =>
        readWithoutFollowing(`${anchor}/${path.split('/').at(-1)}`),
      ),
      '',
    );
    return after.startsWith(OPAQUE)
      ? []
      : [{ path, before: birthtimeMs > 0 && birthtimeMs < began ? OPAQUE : undefined, after, isIgnored: true }];
  });
}

function readWithoutFollowing(path: string): Buffer {
  const fd = fs.openSync(path, fs.constants.O_RDONLY | fs.constants.O_NOFOLLOW | fs.constants.O_NONBLOCK);
  try {
    return fs.readFileSync(fd);
  } finally {
    fs.closeSync(fd);
  }
}

/**
 * Gives the change that undoes a finding in the clean room. A file that has no copy from the start is removed there.
 */
async function restoreOf(
  { kind, path, restore }: Finding,
  atStart: Map<string, Version>,
  { objects }: Tracker,
): Promise<Survey['restores']> {
  const version = atStart.get(asName(path));
  if (restore === undefined) return [];
  if (restore !== true) return [{ kind, path, content: Buffer.from(restore) }];
  if (!version || isUncopied(version)) return [{ kind, path }];
  const [content] = await objects.contents(version);
  return [{ kind, path, content, mode: partsOf(version).mode }];
}
