import { resolve } from 'node:path';
import { findWorkspace } from '../../client/settings.js';
import { homePath, openHome } from '../../config/paths.js';
import { projectFolders } from '../../config/project.js';
import { fingerprintOf, libraryFiles, trust as trustFile, whyUnseen } from '../../config/unseen.js';
import { UsageError } from '../../protocol/errors.js';
import { printable } from '../../text/strings.js';
import { print, tell } from '../output.js';

/** With no file, this lists those that are not trusted yet. */
export async function trust(files: string[], flags: { cwd?: string }): Promise<number> {
  const { path: home } = openHome(homePath(process.env));
  const workspace = findWorkspace(flags.cwd ?? '.');
  const paths = files.map((file) => resolve(workspace, file));
  const other = paths.find((path) => !fingerprintOf(path));
  if (other)
    throw new UsageError(
      `${printable(other)} is no action, SKILL.md or config.yaml in a .dogged folder. For an mcp.json: dogged mcp trust`,
    );
  for (const path of paths) {
    trustFile(home, path);
    tell(`Trusted ${printable(path)}, as it stands.`);
  }
  if (paths.length > 0) return 0;
  const waiting = projectFolders(workspace)
    .flatMap(libraryFiles)
    .flatMap((path) => whyUnseen(home, path) ?? []);
  for (const line of waiting) await print(line);
  if (waiting.length === 0) tell('No action, skill or config file here waits to be read.');
  return 0;
}
