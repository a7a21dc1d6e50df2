/** The CLI in a real pseudo-terminal, whose output is drawn by a real terminal emulator. */
import { execFileSync, spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import xterm from '@xterm/headless';
import { CLI, eventually, type TestTask } from './machine.js';

const quoted = (word: string) => `'${word.replaceAll("'", `'\\''`)}'`;

export function inTerminal(task: TestTask, args: string[], { columns = 80, env = {} } = {}) {
  const emulator = new xterm.Terminal({ cols: columns, rows: 30, allowProposedApi: true });
  const ttyFile = `${task.machine.env.TMPDIR}/tty-${randomUUID()}`;
  const command = `stty cols ${columns} rows 30; tty > ${quoted(ttyFile)}; exec ${[process.execPath, CLI, ...args].map(quoted).join(' ')}`;
  const child = spawn('script', ['-qefc', command, '/dev/null'], {
    cwd: task.workspace,
    env: { ...task.machine.env, TERM: 'xterm-256color', SHELL: '/bin/sh', OPENAI_BASE_URL: task.model.url, ...env },
  });
  const terminal = {
    raw: '',
    exit: once(child, 'close').then(([code]) => code),
    type: (keys: string) => child.stdin.write(keys),
    resize(cols: number) {
      emulator.resize(cols, 30);
      execFileSync('stty', ['-F', readFileSync(ttyFile, 'utf8').trim(), 'cols', `${cols}`]);
    },
    /** The palette's number for the colour of the last place that shows `text`, or -1. */
    async colourOf(text: string) {
      const rows = (await terminal.screen()).split('\n');
      const row = rows.findLastIndex((each) => each.includes(text));
      return emulator.buffer.active.getLine(row)?.getCell(rows[row].indexOf(text))?.getFgColor();
    },
    async screen() {
      await new Promise<void>((drawn) => emulator.write('', drawn));
      const { active } = emulator.buffer;
      return Array.from({ length: active.length }, (_, row) => active.getLine(row)?.translateToString(true).trimEnd())
        .join('\n')
        .trimEnd();
    },
    async shows(pattern: RegExp) {
      await eventually(async () => pattern.test(await terminal.screen()), '', 30_000).catch(async () => {
        throw new Error(`The terminal never showed ${pattern}. It shows:\n${await terminal.screen()}`);
      });
    },
  };
  child.stdout.setEncoding('utf8').on('data', (text) => {
    terminal.raw += text;
    emulator.write(text);
  });
  return terminal;
}
