import type { Change } from '../../client.js';
import { someOf } from '../../text/strings.js';
import { connect } from '../connect.js';
import { patchLines } from '../diffs.js';
import { json, painter, print, tell } from '../output.js';

const NAMED = 20;
const MARKS = {
  shared: 'Shared, since you changed them too',
  yours: 'Changed by you, not by the task',
  skipped: 'Changed, but with no copy to show',
} as const;

export function marksOf(files: Change[]): string[] {
  return Object.entries(MARKS).flatMap(([mark, words]) => {
    const paths = files.filter((file) => mark in file).map(({ path }) => path);
    return paths.length > 0 ? [`${words}: ${someOf(paths, NAMED)}`] : [];
  });
}

export async function diff(
  id: string,
  flags: { step?: number; stat?: boolean; all?: boolean; json?: boolean },
): Promise<number> {
  const forPerson = process.stdout.isTTY || flags.json;
  const format = flags.stat ? ['--stat'] : ['--patch', ...(forPerson ? [] : ['--binary'])];
  const { files, patch, notes } = await (await connect().find(id)).diff({ step: flags.step, all: flags.all, format });
  if (flags.json) await print(json({ files, patch: patch.toString(), notes }, 2));
  else if (files.length === 0)
    tell(
      flags.all ? 'No file has changed.' : 'No file was changed by the task. To see your own changes too, give --all.',
    );
  else if (forPerson) await print(patchLines(patch, painter(process.stdout)).join('\n'));
  // When the output is piped, it is the exact patch, which `git apply` accepts.
  else process.stdout.write(patch);
  if (!flags.json) for (const line of [...marksOf(files), ...(notes ?? [])]) tell(line);
  return 0;
}
