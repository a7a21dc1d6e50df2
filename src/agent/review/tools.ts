/** These are the reviewer's tools. None changes the workspace, and nobody is asked to approve a call. */
import { basename, relative, resolve } from 'node:path';
import * as z from 'zod';
import type { TaskSettings } from '../../config/task-settings.js';
import { isWithin, realOrFuture } from '../../os/paths.js';
import type { ToolCall } from '../../protocol/conversation.js';
import { messageOf, ToolError } from '../../protocol/errors.js';
import type { Looked } from '../../protocol/journal.js';
import { matches } from '../../text/shell.js';
import { shellWord } from '../../text/strings.js';
import { refusalOf, whyAsk } from '../../tools/consent.js';
import { read, readText } from '../../tools/files/read.js';
import { isOffered } from '../../tools/registry.js';
import { bash } from '../../tools/shell/bash.js';
import type { Tool } from '../../tools/tool.js';
import { callWith, Toolbox } from '../../tools/toolbox.js';
import type { Toolkit } from '../../tools/toolkit.js';
import { changedFiles, textBeforeWork, WHY_LEFT_OUT } from './changes.js';
import { factsOf, sectionInWords } from './facts.js';
import { numberedFrom, pageOfLines, pageOfOutput } from './pages.js';
import type { Part } from './parts.js';
import { canKeepApart, runCommand } from './shell.js';
import { pieceInWords, pieceOf } from './split.js';
import { verdict } from './verdict.js';

const SEARCH = { lines: 200, columns: 300, timeoutS: 60 };
const UNSEARCHED = ['.git', '.dogged', 'node_modules', 'target', '.venv', 'venv'];
const DEFAULT_LINES = 2000;

export interface LookContext {
  tools: Toolkit;
  part: Part;
  key: string;
  /** The result may take about this much. */
  bytes: number;
  signal: AbortSignal;
}

interface Look<Arguments = unknown> extends Pick<Tool<Arguments>, 'name' | 'description' | 'schema'> {
  offered?(settings: TaskSettings, part: Part): boolean;
  look(args: Arguments, context: LookContext): Promise<Looked>;
}

const defineLook = <Arguments>(look: Look<Arguments>): Look<Arguments> => look;

/** The person's rules for the task's tool hold for the reviewer's tool of the same name. */
function checkConsent({ task }: Toolkit, tool: Tool, args: unknown): void {
  const call = callWith(tool, args);
  const asked = whyAsk(task, call);
  const refusal =
    refusalOf(task, call) ??
    (asked && `Not run: it needs approval, because ${asked.why}, and nobody approves a reviewer's calls.`);
  if (refusal) throw new ToolError(refusal);
}

const isAlwaysAsked = ({ approval }: TaskSettings, name: string): boolean =>
  approval.patterns.some((pattern) => matches(pattern, name));

const mayRead = (settings: TaskSettings): boolean =>
  settings.approval.mode !== 'always' && !isAlwaysAsked(settings, read.name);

function inWorkspace({ task }: Toolkit, path: string): string {
  const { workspace, policy } = task.settings;
  const { shownAt, path: top } = policy.checkout ?? {};
  const given = resolve(workspace, path);
  // Commands know a checkout's files by the paths of the folder that it was made from.
  const isAsShown = shownAt && top && isWithin(shownAt, given) && !isWithin(top, given);
  return relative(workspace, isAsShown ? resolve(top, relative(shownAt, given)) : given);
}

const readFile = defineLook({
  name: read.name,
  description: 'Read a text file of the workspace as numbered lines.',
  schema: z.object({
    path: z.string(),
    offset: z.int().min(0).optional().describe('First line, from 1'),
    limit: z.int().min(1).optional().describe(`Lines, default ${DEFAULT_LINES}`),
    old: z.boolean().optional().describe('The file as it was before the work'),
  }),
  offered: mayRead,
  async look({ old, ...args }, { tools, bytes, signal }) {
    checkConsent(tools, read, args);
    const before = old ? await textBeforeWork(tools, inWorkspace(tools, args.path)) : undefined;
    const lines =
      before === undefined
        ? await readText(tools.workspace, args, signal)
        : numberedFrom(before, args.offset || 1, args.limit ?? DEFAULT_LINES);
    return { output: pageOfLines(lines, bytes) };
  },
});

const offset = z.int().min(0).optional().describe('First byte, from 0');

const diff = defineLook({
  name: 'diff',
  description: "Get one changed file's patch, a page at a time.",
  schema: z.object({ path: z.string(), offset }),
  async look({ path, offset: from = 0 }, { tools, bytes }) {
    const names = [path, inWorkspace(tools, path)];
    const file = (await changedFiles(tools)).find((each) => names.includes(each.path));
    if (!file) return { output: `The work did not change a file named ${path}.` };
    if (file.leftOut === 'secret' || file.leftOut === 'uncopied')
      return { output: `The patch of ${path} is not shown: ${WHY_LEFT_OUT[file.leftOut]}.` };
    if (from >= file.bytes.length) return { output: `The patch of ${path} has only ${file.bytes.length} bytes.` };
    const shown = pieceOf(file, from, bytes);
    return { output: pieceInWords(file, shown), shown };
  },
});

const facts = defineLook({
  name: 'facts',
  description: 'Get all that you were told above the diff, with nothing left out, a page at a time.',
  schema: z.object({ offset }),
  offered: (_settings, { brief }) => brief.isAbridged,
  async look({ offset: from = 0 }, { tools, bytes }) {
    const sections = factsOf(tools, await changedFiles(tools));
    const all = Buffer.from(sections.map(sectionInWords).join('\n\n'));
    const { to, size } = pieceOf({ path: '', bytes: all }, from, bytes);
    return { output: `${all.toString('utf8', from, to)}\n[${to < size ? `Continue with offset=${to}.` : 'The end.'}]` };
  },
});

const search = defineLook({
  name: 'search',
  description: `Find the lines of the workspace's files that match a pattern. Each is cut at ${SEARCH.columns} characters.`,
  schema: z.object({
    pattern: z.string().min(1).describe('An extended regular expression'),
    path: z.string().optional(),
  }),
  // A search would show the lines of a file that a rule keeps from `read`.
  offered: (settings) => mayRead(settings) && !settings.approval.patterns.some((each) => each.startsWith('read:')),
  async look({ pattern, path }, { tools, key, bytes }) {
    const { workspace, policy } = tools.task.settings;
    // With the sandbox off, only these two rules keep a held-out folder from the search.
    const hidden = policy.own.filter((own) => isWithin(workspace, own));
    const real = realOrFuture(resolve(workspace, inWorkspace(tools, path || '.')));
    if (!isWithin(workspace, real) || hidden.some((own) => isWithin(own, real)))
      throw new ToolError(`${path} is not a part of the workspace.`);
    const skipped = [...UNSEARCHED, ...hidden.map((own) => basename(own))].map((name) => `--exclude-dir=${name}`);
    const grep = [
      'grep',
      '-rnIHE',
      ...skipped,
      '--exclude=.env*',
      '-e',
      pattern,
      '--',
      relative(workspace, real) || '.',
    ];
    const advice = 'Narrow the pattern or the path for the rest.';
    const first = `awk 'NR > ${SEARCH.lines} { print "[There are more. ${advice}]"; exit } 1'`;
    const script = `${grep.map(shellWord).join(' ')} | cut -c -${SEARCH.columns} | ${first}`;
    const { output } = await tools.shell.run(key, { bash: script }, { timeoutS: SEARCH.timeoutS });
    return { output: pageOfOutput(output, bytes, advice) };
  },
});

const command = defineLook({
  name: bash.name,
  description:
    'Run a command in your own copy of the workspace, with no stdin. Try the work there. The copy lasts until your verdict, and is then thrown away.',
  schema: z.object({ command: z.string().min(1) }),
  offered(settings) {
    const { approval, allowed = [] } = settings;
    const isAnyAllowed = approval.mode === 'never' || allowed.some((kind) => kind.startsWith(`${bash.name}:`));
    return isAnyAllowed && !isAlwaysAsked(settings, bash.name) && isOffered(bash, settings) && canKeepApart(settings);
  },
  async look(args, { tools, part, key, bytes, signal }) {
    checkConsent(tools, bash, args);
    const output = await runCommand({ tools, part, key, signal }, args.command);
    return {
      output: pageOfOutput(output, bytes, 'For all of it, send the output to a file, and print that in parts.'),
    };
  },
});

const LOOKS: Look[] = [readFile, diff, facts, search, command];

/** The toolbox only parses the calls. `look` runs them. */
export function toolboxOf(settings: TaskSettings, part: Part): Toolbox {
  const offered = LOOKS.filter((each) => each.offered?.(settings, part) ?? true);
  const described = offered.map(({ name, description, schema }): Tool => ({ ...verdict, name, description, schema }));
  return new Toolbox([...described, verdict]);
}

export async function look(call: ToolCall, context: LookContext): Promise<Looked> {
  const asked = toolboxOf(context.tools.task.settings, context.part).read(call, false);
  if ('problem' in asked) return { output: asked.problem };
  try {
    return (await LOOKS.find(({ name }) => name === asked.name)?.look(asked.args, context)) ?? { output: 'Not run.' };
  } catch (error) {
    if (error instanceof ToolError) return { output: messageOf(error) };
    throw error;
  }
}
