/** Drives a task through the library, in this process, for tests that are not about the CLI. It spares a launch each time. */
import { Command } from 'commander';
import { resumeOptions, taskOptions, withTaskFlags } from '../../src/cli/flags.js';
import { EXIT } from '../../src/cli/output.js';
import { Dogged, type Task } from '../../src/client.js';
import { TestTask } from './machine.js';

const flagsIn = (words: string[]) =>
  withTaskFlags(new Command().exitOverride().configureOutput({ writeErr() {} }))
    .parse(words, { from: 'user' })
    .opts();

const asJson = (value: unknown) => JSON.parse(JSON.stringify(value));

/** So that an assertion about what is printed cannot pass for want of any printing. */
function unprinted<Value extends object>(value: Value) {
  const get = () => {
    throw new Error('The library prints nothing. Use task.viaCli.');
  };
  // On the prototype, where the report of a failed comparison does not look.
  return Object.setPrototypeOf(value, Object.create(Object.prototype, { stdout: { get }, stderr: { get } }));
}

async function untilResult(task: Task, after: number) {
  const events = [];
  for await (const event of task.events({ after, forever: true })) {
    if (event.type !== 'text') events.push(asJson(event));
    if (event.type === 'result') return unprinted({ ...events.at(-1), exitCode: EXIT[event.stoppedBy], events });
  }
}

export class LibraryTask extends TestTask {
  private dogged(env = {}) {
    return new Dogged({ env: { ...this.machine.env, OPENAI_BASE_URL: this.model.url, ...env } });
  }

  /** The same task, with each command run by the built CLI. */
  get viaCli(): TestTask {
    return Object.setPrototypeOf({ ...this }, TestTask.prototype);
  }

  private async begin(flags: string[], env = {}) {
    return this.dogged(env).start({
      ...(await taskOptions(flagsIn(['--cwd', this.workspace, ...flags]))),
      goal: this.goal,
      id: this.id,
    });
  }

  async run(flags: string[] = [], { env } = {}) {
    return untilResult(await this.begin(flags, env), 0);
  }

  async start(flags: string[] = [], { env } = {}) {
    await this.begin(flags, env);
  }

  async wait() {
    const { events, ...result } = await untilResult(this.dogged().task(this.id), Infinity);
    return unprinted(result);
  }

  async status() {
    const dogged = this.dogged();
    const status = asJson(dogged.task(this.id).status());
    await dogged.tend();
    return status;
  }

  async do(command: string, ...args: string[]) {
    const task = this.dogged().task(this.id);
    const hasFlags = args.some((arg) => arg.startsWith('-'));
    const prints = args.some((arg) => ['--json', '--follow', '-f'].includes(arg));
    if (command === 'resume' && !prints) await task.resume(resumeOptions(flagsIn(args)));
    else if (command === 'say' && !hasFlags) await task.say(args.join(' '));
    else return super.do(command, ...args);
    return unprinted({});
  }
}
