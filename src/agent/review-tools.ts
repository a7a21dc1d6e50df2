/** These are the reviewer's tools. None of them changes anything. */
import * as z from 'zod';
import type { ToolCall } from '../protocol/conversation.js';
import { messageOf, ToolError } from '../protocol/errors.js';
import { shellWord } from '../text/strings.js';
import { read, readText } from '../tools/files/read.js';
import type { Tool } from '../tools/tool.js';
import { Toolbox } from '../tools/toolbox.js';
import type { Toolkit } from '../tools/toolkit.js';

const SEARCH = { lines: 200, timeoutS: 60 };

export const Verdict = z.object({
  accept: z.boolean().describe('Whether the whole goal is met'),
  findings: z.array(z.string()).default([]).describe('What is wrong or missing, if anything'),
});
const Search = z.object({
  pattern: z.string().min(1).describe('An extended regular expression'),
  path: z.string().optional(),
});

/** A toolbox parses calls to these tools like any others, but `look` runs them. */
const described = (name: string, description: string, schema: z.ZodType): Tool => ({
  name,
  description,
  schema,
  kind: 'read',
  subject: () => '',
  run: () => Promise.reject(new Error(`${name} is the reviewer's`)),
});

const VERDICT = described('verdict', 'Accept or refuse the work. This ends the review.', Verdict);
const LOOKS = [
  described('read', 'Read a text file of the workspace as numbered lines.', read.schema),
  described('search', "Find the lines of the workspace's files that match a pattern.", Search),
];

/** If reads need approval, the reviewer gets only `verdict`, since nobody is asked to approve its calls. */
export function reviewersToolbox({ task }: Toolkit): Toolbox {
  const { mode, patterns } = task.settings.approval;
  return new Toolbox(mode === 'always' || patterns.includes('read') ? [VERDICT] : [...LOOKS, VERDICT]);
}

export async function look(tools: Toolkit, call: ToolCall, key: string, signal: AbortSignal): Promise<string> {
  const asked = reviewersToolbox(tools).read(call, false);
  if ('problem' in asked) return asked.problem;
  try {
    if (asked.name === 'read') return await readText(tools.workspace, read.schema.parse(asked.args), signal);
    const { pattern, path = '.' } = Search.parse(asked.args);
    const skipped = '--exclude-dir={.git,.dogged,node_modules,target,.venv,venv} --exclude=".env*"';
    const bash = `grep -rnIE ${skipped} -e ${shellWord(pattern)} -- ${shellWord(path)} | head -n ${SEARCH.lines} | cut -c -300`;
    return (await tools.shell.run(key, { bash }, { timeoutS: SEARCH.timeoutS })).output;
  } catch (error) {
    if (error instanceof ToolError) return messageOf(error);
    throw error;
  }
}
