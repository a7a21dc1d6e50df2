/** A task in the person's folder, in this process and with no sandbox. Its commands are real shell. */
import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { onTestFinished } from 'vitest';
import { StretchRecorder, TICK_MS } from '../../src/os/stretches.js';
import { ofTask } from '../../src/workspace/changes/edits.js';
import { lostWorkIn } from '../../src/workspace/changes/lost-work.js';
import { type UndoOptions, undoIn } from '../../src/workspace/changes/undo.js';
import { jobStretchesFolder, stretchesFolder } from '../../src/workspace/track/authorship.js';
import { Tracker } from '../../src/workspace/track/tracker.js';
import { placeIn } from './place.js';

export const COMMIT = 'git init -qb main; git add -A; git commit -qm first';

/** The person runs `setUp` in a new folder, and the task then starts in `workspace`, which is relative to that. */
export async function ownFolder(setUp: string, workspace = '.') {
  const base = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'dogged-own-')));
  onTestFinished(() => fs.rmSync(base, { recursive: true, force: true }));
  fs.writeFileSync(join(base, '.gitconfig'), '[user]\nname = P\nemail = p@example.com\n');
  fs.mkdirSync(join(base, 'ws'));
  const shell = (script: string, cwd = join(base, 'ws', workspace)) =>
    execFileSync('bash', ['-ec', script], { cwd, env: { PATH: process.env.PATH, HOME: base }, stdio: 'pipe' })
      .toString()
      .trim();
  shell(setUp, join(base, 'ws'));
  // Files are stamped by a clock that ticks, and what happens within one tick cannot be put in order.
  const tick = () => sleep(2 * TICK_MS + 2);
  await tick();
  const place = placeIn(base, join(base, 'ws', workspace));
  const tracker = new Tracker(place);
  const look = () => tracker.exclusively(() => tracker.look());
  await tracker.exclusively(() => tracker.start());

  async function timed(script: string, ...files: string[]) {
    await look();
    await tick();
    const stopwatches = files.map((path) => new StretchRecorder(path));
    for (const stopwatch of stopwatches) stopwatch.begin();
    if (files.length > 1) await tick();
    shell(script);
    for (const stopwatch of stopwatches) stopwatch.end();
    await tick();
    await look();
  }
  const commands = join(stretchesFolder(place), 't.commands');

  return {
    base,
    tracker,
    look,
    person: shell,
    command: (script: string) => timed(script, commands),
    /** Runs the script while a background job is all that the task has running. */
    besideJob: (script: string) => timed(script, commands, join(jobStretchesFolder(place), 't')),
    /** Ends the task as the worker does, and gives what its result would name. */
    async end() {
      await look();
      tracker.log.add([{ type: 'mark', of: 'end' }]);
      const { losses, names } = await lostWorkIn(tracker);
      tracker.log.add([{ type: 'lost', losses }]);
      tracker.prune(0);
      const changed = await ofTask(tracker.log, tracker.objects);
      return { changed: changed.map(({ name }) => name), lost: names.sort() };
    },
    /** Gives the undo's notes. */
    async undo(options: UndoOptions = {}) {
      const notes: string[] = [];
      await undoIn(new Tracker(place), { ...options, note: (line) => notes.push(line) }, () => {});
      return notes.join('\n');
    },
  };
}
