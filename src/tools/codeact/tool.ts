/** CodeAct's only tool. It runs the block, and then each helper function that the block called, as a child action. */

import * as z from 'zod';
import { isSmallModel } from '../../config/model-size.js';
import { DEFAULT_TIMEOUT_S } from '../../protocol/actions.js';
import type { Image } from '../../protocol/conversation.js';
import { isHalt } from '../../protocol/halt.js';
import { clip } from '../../text/strings.js';
import { CALLS_MARK } from '../shell/python-loader.js';
import type { Tool } from '../tool.js';
import type { Toolbox } from '../toolbox.js';
import { helpersOf } from './blocks.js';

const MAX_OUTPUT = 60_000;
const Calls = z.array(z.tuple([z.string(), z.unknown()]));

function splitCalls(output: string): { rest: string; calls: z.infer<typeof Calls> } {
  const start = output.lastIndexOf(`\n${CALLS_MARK}`);
  const end = output.indexOf('\n', start + 1);
  try {
    const calls = Calls.parse(JSON.parse(output.slice(start + 1 + CALLS_MARK.length, end)));
    return { rest: (output.slice(0, start).replace(/\n$/, '') || '(no output)') + output.slice(end), calls };
  } catch {
    // The block was killed, or exited before the loader could print its calls.
    return { rest: output, calls: [] };
  }
}

export function codeBlock(helpers: Toolbox): Tool<{ code: string; more: boolean }> {
  const signatures = Object.entries(helpersOf(helpers.specs)).map(([name, helper]) => [name, helper.slice(0, 2)]);
  const env = { DOGGED_HELPERS: JSON.stringify(Object.fromEntries(signatures)) };
  return {
    name: 'python',
    description: 'A block of Python.',
    schema: z.object({ code: z.string(), more: z.boolean() }),
    kind: 'command',
    subject: ({ code }) => code,
    async run({ code, more }, { task, key, shell, child }) {
      const timeoutS = Number(/^\s*#\s*timeout_s\s*[:=]\s*([\d.]+)/.exec(code)?.[1]) || DEFAULT_TIMEOUT_S;
      const ran = await shell.run(key, { python: code }, { timeoutS, env, role: 'block' });
      const { rest, calls } = ran.exitCode === null ? { rest: ran.output, calls: [] } : splitCalls(ran.output);
      const parts = [rest];
      const images: Image[] = [];
      let { status } = ran;
      for (const [index, [name, args]] of calls.entries()) {
        const done = await child(index + 1, helpers.read({ id: '', name, arguments: JSON.stringify(args) }, false));
        if (isHalt(done)) return done;
        parts.push(`${name}() said:\n${done.output}`);
        images.push(...(done.images ?? []));
        if (done.status === 'success') continue;
        status = done.status;
        if (index + 1 < calls.length) parts.push('The calls after it were not run.');
        break;
      }
      if (more) parts.push('Only the first block was run. Write one block in a reply.');
      // If there is no output, a small model assumes that nothing happened, and runs the block again.
      const isSilent = status === 'success' && calls.length === 0 && rest.startsWith('(no output)');
      if (isSilent && isSmallModel(task.settings.endpoint))
        parts.push('The block ran without error. Go on to what is next, or if the goal is met, answer with no block.');
      const patient = calls.some(([name]) => name === 'wait') || /\bsleep\(/.test(code);
      return { status, output: clip(parts.join('\n'), MAX_OUTPUT), patient, ...(images.length > 0 && { images }) };
    },
  };
}
