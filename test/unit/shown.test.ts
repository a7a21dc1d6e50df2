import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { namedFiles } from '../../src/agent/named-files.js';
import { detailsOf, summaryOf } from '../../src/protocol/markdown.js';
import { Workspace } from '../../src/tools/files/workspace.js';

test('the first message shows the small files that the goal names, and no other', async () => {
  const folder = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'dogged-named-')));
  onTestFinished(() => fs.rmSync(folder, { recursive: true }));
  const root = join(folder, 'work');
  fs.mkdirSync(join(root, 'src'), { recursive: true });
  const files = {
    'src/größe.py': '\ufeffa\r\nb\r\n',
    'b.txt': 'b',
    'big.txt': 'x'.repeat(2001),
    'logo.png': '\0',
    'secrets.yaml': 's',
    'prod.env': 's',
    '.npmrc.old': 's',
    '../out.txt': 's',
  };
  for (const [name, content] of Object.entries(files)) fs.writeFileSync(join(root, name), content);
  fs.symlinkSync(join(folder, 'out.txt'), join(root, 'link.txt'));
  const shown = (goal: string, window = 60_000) =>
    namedFiles(goal, window, (path) => new Workspace(root).openToRead(path));

  expect(
    await shown(`Fix \`./src/größe.py\`, then (b.txt). See ${Object.keys(files).join(' ')} link.txt gone.txt`),
  ).toEqual(['<file path="src/größe.py">\na\nb\n</file>', '<file path="b.txt">\nb\n</file>']);
  fs.writeFileSync(join(root, 'b.txt'), 'x'.repeat(1000));
  expect([(await shown('b.txt')).length, (await shown('b.txt', 4000)).length]).toEqual([1, 0]);
});

test("a goal and a plan stay text in the UI, and within Temporal's limits", () => {
  expect(summaryOf({ goal: '1. ![x](http://a/b) <img>\n# `y`' })).toBe(
    '1\\. \\!\\[x\\](http://a/b) \\<img\\> \\# \\`y\\`',
  );
  const goal = '日*"'.repeat(5000);
  const plan = Array.from({ length: 100 }, () => ({ title: goal.slice(0, 200), check: goal }));
  const sizeOf = (text: string) => Buffer.byteLength(JSON.stringify(text));
  expect(sizeOf(summaryOf({ goal }))).toBeLessThan(400);
  expect(sizeOf(detailsOf({ goal }, plan))).toBeLessThan(20_000);
  expect(detailsOf({ goal }, plan)).toContain('\n100. ⬜');
});
