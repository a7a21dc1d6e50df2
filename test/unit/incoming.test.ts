import { execFileSync } from 'node:child_process';
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { incomingCommits } from '../../src/workspace/track/incoming.js';
import { placeIn } from '../support/place.js';

const SECOND = 1_700_000_000;

test("a commit that the person made in the second in which the task began is not the task's", async () => {
  const base = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'dogged-incoming-')));
  onTestFinished(() => fs.rmSync(base, { recursive: true }));
  const cwd = join(base, 'work');
  fs.mkdirSync(cwd);
  const env = { PATH: process.env.PATH, HOME: base, GIT_COMMITTER_DATE: `${SECOND} +0000` };
  const git = (words: string) =>
    execFileSync('git', `-c user.name=P -c user.email=p@example.com ${words}`.split(' '), { cwd, env })
      .toString()
      .trim();
  for (const words of ['init -q -b main', 'commit -q --allow-empty -m Start', 'switch -qc upstream']) git(words);
  for (const words of ['commit -q --allow-empty -m Theirs', 'switch -q main']) git(words);
  const start = git('rev-parse main');
  const theirs = git('rev-parse upstream');
  git('merge -q upstream');

  const began = SECOND * 1000 + 500;
  const history = { began, ran: [[began, began + 100]], known: [start], theirs: [theirs] };
  expect(await incomingCommits(placeIn(base, cwd), history)).toEqual([{ commit: theirs, since: start }]);
});
