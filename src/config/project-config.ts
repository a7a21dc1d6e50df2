/**
 * A project's `.dogged/config.yaml` says how its work is checked and set up. Anyone may have written the project, so
 * the file can grant nothing: no host, path, variable or model.
 */
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { UsageError } from '../protocol/errors.js';
import { projectFolders, readWithin } from './project.js';
import { SETTINGS } from './settings.js';
import { configFileIn, whole } from './text-file.js';
import { whyUnseen } from './unseen.js';
import { command, listOf, texts, version } from './values.js';

const MAX_BYTES = 64 * 1024;
const ONLY = "a project's file takes only check, setup, protect and copy";

const ProjectConfig = z
  .strictObject(
    {
      version,
      check: listOf(command).refine(
        (checks) => checks.length <= SETTINGS.checks.most,
        `the limit is ${SETTINGS.checks.most} checks`,
      ),
      /** The items of a list are the lines of one script. */
      setup: listOf(command).transform((lines) => lines.join('\n')),
      protect: texts,
      copy: texts,
    },
    { error: ({ code }) => (code === 'unrecognized_keys' ? ONLY : undefined) },
  )
  .partial();
export type ProjectConfig = z.infer<typeof ProjectConfig> & { path: string };

/**
 * Reads the workspace's own file. The commands and patterns of one in a folder above would mean something else here,
 * so the person is only told of that. `home` is dogged's home.
 */
export async function readProjectConfig(
  workspace: string,
  home: string,
  tell: (line: string) => void,
): Promise<ProjectConfig | undefined> {
  const folders = projectFolders(workspace);
  const path = folders.flatMap((folder) => configFileIn(join(folder, '.dogged')) ?? []).at(-1);
  if (!path) return undefined;
  const folder = dirname(dirname(path));
  if (folder !== workspace) {
    tell(`${path} is not used, since it is for tasks whose workspace is ${folder}.`);
    return undefined;
  }
  const text = whole(readWithin(path, MAX_BYTES, folders[0]), path, MAX_BYTES);
  // To go on without the file would let a task switch off the checks of every later one.
  const unseen = whyUnseen(home, path);
  if (unseen) throw new UsageError(`${unseen}\nTo start without it, give --no-project-config.`);
  const { parseYaml } = await import('./yaml.js');
  return { ...parseYaml(text, path, ProjectConfig), path };
}
