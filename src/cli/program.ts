/** This module declares the commands and their command-line flags. What each does is in `commands/`. */
import { Argument, Command, Option } from 'commander';
import { BUILD } from '../engine/build.js';
import {
  count,
  fromZero,
  listenAddress,
  REASONING_FLAG,
  repeated,
  seconds,
  withForkFlags,
  withGoalFlags,
  withResumeFlags,
  withSettings,
  withTaskFlags,
  withViewFlags,
} from './flags.js';

/** A command gets its arguments and then its flags, and returns the exit code. */
type Handler = (...args: never[]) => Promise<number>;

function lazily<Name extends string>(load: () => Promise<Record<Name, Handler>>, name: Name) {
  return async (...args: unknown[]): Promise<void> => {
    process.exitCode = await (await load())[name](...(args as never[]));
  };
}

const steer = () => import('./commands/steer.js');
const engine = () => import('./commands/engine.js');
const keeper = () => import('./commands/keeper.js');

export const program = new Command('dogged')
  .description('An agent for long tasks. Give it a goal and a command that says when the goal is met, and walk away.')
  .version(BUILD.version)
  .exitOverride()
  .enablePositionalOptions()
  .configureOutput({ outputError: (text, write) => write(text.replace(/^error:/, 'dogged:')) })
  .addHelpText(
    'after',
    `
Examples:
  dogged demo
  dogged run "port src/ to the v2 API" --check "npm test"
  dogged                 (interactive; -p PROMPT, -c and --resume ID are in: dogged chat --help)

Set OPENAI_API_KEY or ANTHROPIC_API_KEY, or OPENAI_BASE_URL and MODEL_ID, or give --local.
An <id> may be any unique prefix.
Exit codes: 0 done, 1 error, 2 wrong usage, 3 guardrail, 4 needs input, 130 cancelled.`,
  );

const command = (usage: string, description: string): Command => program.command(usage).description(description);
const JSON_FLAG = ['--json', 'print JSON'] as const;

program.commandsGroup('Tasks:');
withViewFlags(
  withGoalFlags(
    command('run [goal...]', 'start a task and follow it; text that is piped in is the goal, or is added to it'),
  ),
)
  .option('--ephemeral', 'use an engine of its own, and leave no process behind')
  .option('-d, --detach', "print the task's id and return")
  .action(lazily(() => import('./commands/run.js'), 'run'));
withViewFlags(command('attach <id>', 'follow a task; Ctrl-C leaves it running')).action(lazily(steer, 'attach'));
withViewFlags(withForkFlags(command('fork <id> [message...]', "start a new task from a task's conversation and files")))
  .option('--step <n>', 'from when this step was finished', count)
  .option('-d, --detach', "print the new task's id and return")
  .action(lazily(() => import('./commands/fork.js'), 'fork'));
command('wait <id...>', 'block until tasks stop, and exit as run would')
  .option('--timeout <duration>', 'give up after this long, with exit code 124', seconds)
  .option('--json', 'print each result as a line of JSON')
  .action(lazily(() => import('./commands/wait.js'), 'wait'));
command('status <id>', "show a task's state and plan")
  .option(...JSON_FLAG)
  .action(lazily(() => import('./commands/status.js'), 'status'));
command('list', 'list tasks, newest first')
  .alias('ls')
  .option('-n, --limit <n>', 'show only this many', count)
  .option(...JSON_FLAG)
  .action(lazily(() => import('./commands/list.js'), 'list'));
command('top', 'watch every open task on one screen; attach, approve or cancel').action(
  lazily(() => import('./commands/top.js'), 'top'),
);
command('report <id>', 'say in Markdown what was asked, what happened, and whether to trust it')
  .option(...JSON_FLAG)
  .option('--html', 'print one page, with the diff, a timeline and charts')
  .action(lazily(() => import('./commands/report.js'), 'report'));
command('log <id>', "show a task's transcript")
  .option('--tail <turns>', 'only the latest turns', count)
  .option('--json', 'print the trace of each turn as JSON')
  .option('-v, --verbose', 'show diffs and the output of tools in full')
  .option(...REASONING_FLAG)
  .action(lazily(() => import('./commands/log.js'), 'log'));
command('history [id]', 'list the actions that have run, newest first')
  .option('-n, --limit <n>', "how many of the model's calls to show", count, 20)
  .option(...JSON_FLAG)
  .action(lazily(() => import('./commands/history.js'), 'history'));
command('diff <id>', 'show what a task has changed in its workspace')
  .option('--step <n>', 'only up to the finishing of this step', count)
  .option('--stat', 'show only the files')
  .option('--all', 'show everything that has changed since it began, your own changes too')
  .option(...JSON_FLAG)
  .action(lazily(() => import('./commands/diff.js'), 'diff'));
command('undo <id>', 'put back the files that a task changed')
  .option('--step <n>', 'go back only to when this step was finished', fromZero)
  .option('--last', 'take back only the work of the latest message')
  .option('--redo', 'take back the last undo')
  .option('--recover', 'bring back only your own work that the task destroyed')
  .option('--background', 'also take out what changed while only a background job ran')
  .option('--list', 'list the copies of what the task or an undo replaced')
  .option('--copy <n>', 'bring back the files of this copy', count)
  .option('-y, --yes', 'do not ask')
  .action(lazily(() => import('./commands/undo.js'), 'undo'));
command('commit <id>', "commit a task's changes, and nothing else")
  .option('--branch <name>', 'on this branch, new or old; your checkout stays as it is')
  .option('-m, --message <text>', 'the default is made from the goal and the result')
  .option(...JSON_FLAG)
  .action(lazily(() => import('./commands/commit.js'), 'commit'));
withSettings(command('pr <id>', "push a task's proved work, open a draft pull request, and watch it"), (_row, name) =>
  ['base', 'maxFixes', 'pushCiFiles', 'pushOwnCommits'].includes(name),
)
  .option(...JSON_FLAG)
  .action(lazily(() => import('./commands/pr.js'), 'pr'));
command('rm <id...>', 'delete tasks from the home')
  .option('-f, --force', 'cancel a task that is open, and delete it even if it has the only copy of something')
  .action(lazily(() => import('./commands/remove.js'), 'rm'));

command('gc', 'delete the tasks that ended long ago')
  .option('--older-than <duration>', 'how long ago (default: 30d)', (value) =>
    /^0[a-z]?$/.test(value) ? 0 : seconds(value),
  )
  .option('--dry-run', 'only list them')
  .option('-f, --force', 'delete even what has the only copy of something')
  .option(...JSON_FLAG)
  .action(lazily(() => import('./commands/remove.js'), 'gc'));
const schedule = command('schedule', 'start tasks by the clock').enablePositionalOptions();
withGoalFlags(
  schedule.command('add <name> [goal...]').description('each firing is an ordinary task, and overlaps are skipped'),
)
  .option('--cron <line>', 'when, like "0 2 * * *" or @daily')
  .option('--time-zone <zone>', "for --cron, like Europe/Paris (default: this machine's)")
  .option('--every <duration>', 'or at this interval', seconds)
  .option(...JSON_FLAG)
  .action(lazily(() => import('./commands/schedule.js'), 'add'));
schedule
  .command('list', { isDefault: true })
  .alias('ls')
  .description('list them')
  .option(...JSON_FLAG)
  .action(lazily(() => import('./commands/schedule.js'), 'list'));
schedule
  .command('rm <name>')
  .description('remove one; its tasks stay')
  .action(lazily(() => import('./commands/schedule.js'), 'rm'));

withViewFlags(withTaskFlags(command('chat', 'talk to it at a prompt; the same as giving no command')))
  .addArgument(new Argument('[-]', 'with -p: add all of standard input to the message').choices(['-']))
  .option('-p, --prompt <text>', 'send this one message, print the answer and exit')
  .option('-c, --continue', "go on with this workspace's latest task")
  .option('--resume <id>', 'go on with that task')
  .action(lazily(() => import('./commands/chat.js'), 'chat'));

withTaskFlags(command('acp', 'serve the Agent Client Protocol on stdio, for Zed, JetBrains or Neovim')).action(
  lazily(() => import('./commands/acp.js'), 'acp'),
);

program.commandsGroup('Steering:');
withViewFlags(
  withSettings(
    command('say <id> [text...]', 'steer a task, answer its question, or follow it up'),
    ({ message }) => message === true,
  ),
)
  .option('-f, --follow', 'then follow it')
  .action(lazily(steer, 'say'));
command('ask <id> [question...]', 'ask about a task; it never hears of the question')
  .option(...JSON_FLAG)
  .action(lazily(() => import('./commands/ask.js'), 'ask'));
withSettings(
  command('amend <id>', "change a task's checks, protected files, limits or approvals"),
  ({ amend }) => amend === true,
)
  .option('--drop-check <command>', 'a check that no longer counts, or its number (repeatable)', repeated)
  .option('--add <goal>', 'a new item for a backlog (repeatable)', repeated)
  .action(lazily(steer, 'amend'));
command('cancel <id> [more...]', 'stop tasks and their commands at once; words that name no task are the reason')
  .option('--reason <text>', 'why, for the record; all other words are then ids')
  .action(lazily(() => import('./commands/cancel.js'), 'cancel'));
for (const name of ['approve', 'deny'] as const) {
  const deciding = withViewFlags(
    command(`${name} <id> [reason...]`, `${name} the action that a task is waiting on; the model reads the reason`),
  )
    .option('--reason <text>', 'the same, as a flag')
    .option('-f, --follow', 'then follow it')
    .action(lazily(steer, name));
  if (name === 'approve') deciding.option('--always', 'and ask no more, in this task, about actions of its kind');
}
command('pause <id>', 'hold a task before its next action or model call').action(lazily(steer, 'pause'));
withViewFlags(withResumeFlags(command('resume <id>', "go on, with this shell's key and environment")))
  .option('-f, --follow', 'then follow it')
  .action(lazily(steer, 'resume'));

program.commandsGroup('Tools:');
const CWD_FLAG = ['-C, --cwd <folder>', 'the workspace'] as const;
const actions = command('actions', 'list and validate the action library').enablePositionalOptions();
actions
  .command('list', { isDefault: true })
  .description('list and validate them')
  .option(...CWD_FLAG)
  .option(...JSON_FLAG)
  .action(lazily(() => import('./commands/actions.js'), 'actions'));
withViewFlags(
  withResumeFlags(actions.command('run <name> [inputs...]').description('run one by hand, with inputs as NAME=VALUE')),
)
  .option(...CWD_FLAG)
  .option('--input <input>', 'NAME=VALUE, or a JSON object (repeatable)', repeated)
  .option('--about <text>', 'what the model should know, if it is asked for inputs that you left out')
  .action(lazily(() => import('./commands/actions-run.js'), 'actionsRun'));
command('mcp [action] [name]', "list the MCP servers; trust or untrust this workspace's own; login or logout by name")
  .option(...CWD_FLAG)
  .action(lazily(() => import('./commands/mcp.js'), 'mcp'));
command('trust [files...]', "let actions, skills and a project's config that a task wrote take effect, or list them")
  .option(...CWD_FLAG)
  .action(lazily(() => import('./commands/trust.js'), 'trust'));

command('completion', 'print a script that completes commands, flags and task ids')
  .addArgument(new Argument('<shell>').choices(['bash', 'zsh', 'fish']))
  .action(lazily(() => import('./commands/completion.js'), 'completion'));
program
  .command('complete [words...]', { hidden: true })
  .action(lazily(() => import('./commands/completion.js'), 'complete'));

program.commandsGroup('The engine:');
command('up', 'start Temporal and the worker; other commands do so when they need them')
  .option(...JSON_FLAG)
  .action(lazily(engine, 'up'));
command('down', 'stop them; open tasks go on at the next start').action(lazily(engine, 'down'));
command('ui [id]', 'open the Temporal UI').action(lazily(engine, 'ui'));
withResumeFlags(
  command('worker', "run the worker in the foreground; the flags of a task are for a pool's tasks")
    .option('--pool <name>', 'take tasks from this pool too')
    .option('--max-tasks <n>', "how many of the pool's tasks may be at work at once (default: 4)", count)
    .option('--allow-push', "let a pool's task push its own branch, with this worker's git credentials")
    .option('--metrics <[host:]port>', 'serve Prometheus metrics', listenAddress)
    .option('--health <[host:]port>', 'serve a health check', listenAddress)
    .addOption(
      new Option('--log-format <format>', 'the default is text on a terminal, else json').choices(['json', 'text']),
    ),
)
  .addOption(new Option('--managed').hideHelp())
  .action(lazily(() => import('./commands/worker.js'), 'worker'));
command('service <install|uninstall>', 'start the engine at boot, so that tasks go on after a reboot').action(
  lazily(keeper, 'service'),
);
withSettings(
  command('doctor', 'check that dogged can work here, with one real call to the model'),
  ({ of }) => of === 'model',
)
  .option('--no-call', 'do not call the model')
  .action(lazily(() => import('./commands/doctor.js'), 'doctor'));
withViewFlags(command('demo', 'watch a task survive a crash; needs no key')).action(
  lazily(() => import('./commands/demo.js'), 'demo'),
);
program.command('keeper', { hidden: true }).option('--boot').action(lazily(keeper, 'keeper'));
