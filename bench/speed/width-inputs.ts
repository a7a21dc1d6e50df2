/** The inputs of the width benchmark. Each is laid out directly, since running it into being would take hours. */
import { createHash, randomBytes } from 'node:crypto';
import fs from 'node:fs';
import { join } from 'node:path';
import { execa } from 'execa';
import { Journal } from '../../src/journal/journal.js';
import { lineOf } from '../../src/os/stretches.js';
import type { Draft } from '../../src/protocol/journal.js';
import { ChangeLog } from '../../src/workspace/track/log.js';
import type { TestTask } from '../../test/support/machine.js';
import { repository } from '../../test/support/rounds.js';

const TURNS_A_COMPACTION = 100;

const sourceText = (): string => randomBytes(600).toString('hex').replace(/.{40}/g, '// $&\n');

/** Makes a repository that is committed, packed and on the disk. Its ignored files are packages. */
export async function fillRepository(task: TestTask, tracked: number, ignored: number) {
  for (let file = 0; file < tracked; file++)
    task.write(`package-${file % 30}/part-${file % 300}/module-${file}.js`, sourceText());
  for (let file = 0; file < ignored; file++)
    task.write(`node_modules/package-${Math.floor(file / 100)}/${file}.js`, 'module.exports = 1;\n');
  task.write('.gitignore', 'node_modules/\n');
  task.machine.write(join(task.machine.env.HOME ?? '', '.gitconfig'), '[gc]\nauto = 0\n');
  const git = repository(task);
  git('gc', '-q');
  await execa('sync', ['-f', task.workspace]);
  return git;
}

/**
 * Gives a task that has ended many more turns, as if it had been followed up.
 * Each repeats its first command, which changes `file`.
 */
export function lengthen(task: TestTask, turns: number, file: string): void {
  lengthenJournal(task, turns);
  const store = join(task.folder, 'snapshots');
  const log = new ChangeLog(store, false);
  log.catchUp();
  const real = log.versionOf(file);
  // The copies of versions that a later one has replaced are deleted, so those need not exist.
  const versionAt = (turn: number) =>
    turn === turns - 1 ? real : `100644 ${createHash('sha1').update(`${turn}`).digest('hex')} ${turn}`;
  for (let turn = 0; turn < turns; turn++) {
    log.add([
      { type: 'change', name: file, to: versionAt(turn), by: 'task' },
      { type: 'looked', from: Date.now() },
    ]);
    if (turn % 90 === 89) log.add([{ type: 'pruned', spared: 10 }]);
  }
  log.add([{ type: 'mark', of: 'end' }]);

  const began = task.entries('task')[0].at - turns * 50;
  const stretches = Array.from({ length: turns }, (_, turn) => lineOf([began + turn * 50, began + turn * 50 + 20]));
  for (const path of fs.readdirSync(join(store, 'ran')).map((name) => join(store, 'ran', name)))
    fs.writeFileSync(path, stretches.join('') + fs.readFileSync(path, 'utf8'));
}

function lengthenJournal(task: TestTask, turns: number): void {
  const real = task.entries().map(({ seq, at, ...draft }) => draft);
  const [asked, started, action] = ['turn', 'started', 'action'].map((type) => real.find((each) => each.type === type));
  const answer = real.findLast(({ type }) => type === 'turn');
  const journal = new Journal(task.journalPath);
  const first = journal.state.turn + 1;
  const last = first + turns;
  const turnOf = (turn: number): Draft[] => [
    { ...asked, key: `${turn}`, turn },
    { ...started, key: `${turn}.1.started`, action: `${turn}.1`, turn },
    { ...action, key: `${turn}.1`, turn, output: randomBytes(300).toString('base64'), fingerprint: turn },
  ];
  const summary = { method: 'summary', summary: 'Notes.', tokens: { before: 1, after: 1 } } as const;
  journal.append({ type: 'resumed' });
  for (let turn = first; turn < last; turn++) {
    const { seq, plan } = journal.state;
    journal.append(...turnOf(turn));
    if (turn % TURNS_A_COMPACTION === 0)
      journal.append({ type: 'compaction', ...summary, messages: [], keepFrom: seq + 1, plan, usage: asked.usage });
  }
  journal.append({ ...answer, key: `${last}`, turn: last }, { ...real.at(-1), iterations: last });
}
