/**
 * Cuts the power under a task, again and again. The home and the workspaces are on a loop device. A cut copies its
 * image with no sync, kills every process, and mounts the copy, so whatever had not reached the device is gone.
 */
import fs from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { execa, execaSync } from 'execa';
import { syncFolder } from '../../src/os/files.js';
import { send } from '../../src/os/process.js';
import { eventually, kill, Machine, type TestTask } from './machine.js';
import { random } from './random.js';
import { bash, call, plan, type Request } from './scripted-model.js';

const FILES_A_STEP = 4;
const STEPS = 2;

export function canCutPower() {
  const found = ['mkfs.ext4 -V', 'losetup --find'].map((command) =>
    execaSync('sh', ['-c', command], { reject: false }),
  );
  return process.getuid?.() === 0 && found.every(({ failed }) => !failed);
}

const upTo = (last: number) => Array.from({ length: last }, (_, index) => index + 1);
const isByTool = (file: number) => file % FILES_A_STEP === 2;

/** It makes one file a turn. Told of a power cut, it makes again those of its commands that are wrong. */
function script(ledger: string) {
  return ({ raw }: Request) => {
    const made = new Set(raw.match(/file-\d+/g)).size;
    if (raw.lastIndexOf('power cut') > raw.lastIndexOf(': repair')) {
      const files = upTo(made).filter((file) => !isByTool(file));
      return bash(`: repair; for n in ${files.join(' ')}; do grep -qsx $n file-$n || echo $n > file-$n; done`);
    }
    if (!raw.includes('The plan is now')) return plan(...upTo(STEPS).map((step) => `Part ${step}`));
    const step = made / FILES_A_STEP;
    if (Number.isInteger(step) && step > 0 && !raw.includes(`Step ${step} is ticked`))
      return call('finish_step', { step });
    if (step === STEPS) return 'Done.';
    const next = made + 1;
    if (isByTool(next)) return call('write', { path: `file-${next}`, content: `${next}\n` });
    return bash(`echo $PWD/${next} >> ${ledger}; echo ${next} > file-${next}; sleep 0.0${next}`);
  };
}

class Disk {
  readonly mounted: string;
  private readonly image: string;

  constructor(folder: string) {
    this.mounted = join(folder, 'disk');
    this.image = join(folder, 'image');
    fs.mkdirSync(this.mounted);
    execaSync('mkfs.ext4', ['-q', '-E', 'lazy_itable_init=0', this.image, '300M']);
    this.mount();
  }

  /** The kernel may still be writing, and only a copy of one moment is what a cut would leave. */
  async copy() {
    for (let before = -1, after = 0; before !== after; after = fs.statSync(this.image).mtimeMs) {
      await sleep(20);
      before = fs.statSync(this.image).mtimeMs;
      await execa('cp', ['--sparse=always', this.image, `${this.image}.cut`]);
    }
  }

  async mountTheCopy() {
    await this.unmount();
    fs.renameSync(`${this.image}.cut`, this.image);
    this.mount();
  }

  unmount() {
    return eventually(() => !execaSync('umount', [this.mounted], { reject: false }).failed, 'the disk to be free');
  }

  private mount() {
    execaSync('mount', ['-o', 'loop', this.image, this.mounted]);
  }
}

const lacks = (task: TestTask, files: number) => upTo(files).some((file) => task.read(`file-${file}`) !== `${file}\n`);
const hasSucceeded = (task: TestTask) => task.entries('result').at(-1)?.stoppedBy === 'success';

export async function powerCuts({ seed, cuts, api = process.env.TEST_API, log = (_line: string) => {} }) {
  const next = random(seed);
  const outside = fs.realpathSync(fs.mkdtempSync(join(tmpdir(), 'dogged-cuts-')));
  // Off the disk, so that it remembers every start.
  const ledger = join(outside, 'ledger');
  fs.writeFileSync(ledger, '');
  const disk = new Disk(outside);
  const machine = new Machine({ DOGGED_API: api }, disk.mounted);
  const tasks: TestTask[] = [];
  const wrong = { ticks: new Set<TestTask>(), successes: new Set<TestTask>() };
  let cutsThatLostFiles = 0;

  async function goOn() {
    const last = tasks.at(-1);
    if (last && last.entries('result').length === 0) return void (await machine.cli(['up']));
    const task = await machine.task(script(ledger));
    syncFolder(disk.mounted);
    tasks.push(task);
    // The check cannot notice a loss, so a success rests on dogged alone.
    await task.start(['--check', 'true', '--no-precheck', '--allow-write', ledger]);
  }

  async function cut(task: TestTask) {
    const stopped = new Set<number>();
    for (
      let more = machine.processes();
      more.length > 0;
      more = machine.processes().filter(({ pid }) => !stopped.has(pid))
    )
      for (const { pid } of more) {
        send(pid, 'SIGSTOP');
        stopped.add(pid);
      }
    const files = () => `${upTo(FILES_A_STEP * STEPS).map((file) => task.read(`file-${file}`))}`;
    const before = files();
    await disk.copy();
    await kill(...stopped);
    await disk.mountTheCopy();
    cutsThatLostFiles += Number(files() !== before);
    if (lacks(task, task.entries('tick').length * FILES_A_STEP)) wrong.ticks.add(task);
    if (hasSucceeded(task) && lacks(task, FILES_A_STEP * STEPS)) wrong.successes.add(task);
  }

  try {
    for (let done = 1; done <= cuts; done++) {
      await goOn();
      const task = tasks.at(-1) as TestTask;
      const requests = task.model.requests.length + 1 + next.below(9);
      const isDue = () => task.model.requests.length >= requests || task.entries('result').length > 0;
      await eventually(isDue, 'the task to go on').catch(() => log(`${task.id} did not go on`));
      await sleep(next.below(120));
      await cut(task);
      if (done % 10 === 0) log(`${done} cuts, ${tasks.length} tasks`);
    }
    await machine.cli(['up']);
    await eventually(() => tasks.every((task) => task.entries('result').length > 0)).catch(() => {});
    for (const task of tasks) if (hasSucceeded(task) && lacks(task, FILES_A_STEP * STEPS)) wrong.successes.add(task);
    const starts = fs.readFileSync(ledger, 'utf8').split('\n').filter(Boolean);
    const faults = {
      startedTwice: starts.length - new Set(starts).size,
      stuck: tasks.filter((task) => !hasSucceeded(task)).length,
      ticksWithoutFiles: wrong.ticks.size,
      successesWithoutFiles: wrong.successes.size,
    };
    return { seed, cuts, cutsThatLostFiles, tasks: tasks.length, commands: starts.length, faults };
  } finally {
    await machine.cli(['down']);
    await machine.tidy().catch(() => {});
    await disk.unmount();
    fs.rmSync(outside, { recursive: true });
  }
}
