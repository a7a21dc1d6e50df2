/**
 * Reads skills as the Agent Skills spec has them: a folder with a SKILL.md, whose front matter names and describes it.
 */
import { statSync } from 'node:fs';
import { basename, join } from 'node:path';
import { parse } from 'yaml';
import type { Reading } from '../config/instructions.js';
import { boundOf, projectFolders, readWithin } from '../config/project.js';
import { whyUnseen } from '../config/unseen.js';
import { listFolder } from '../os/files.js';
import { messageOf } from '../protocol/errors.js';
import type { Skill } from '../protocol/prompt.js';
import { oneLine } from '../text/strings.js';

const FRONT_MATTER_BYTES = 64 * 1024;
const MAX_DESCRIPTION = 1024;
const MAX_SKILLS = 200;
/** Where other agents keep skills, in a project and in the user's home. */
const SHARED_FOLDERS = ['.agents', '.claude'];

/** Reads `key: rest of line` and its indented lines, for front matter that is not quite YAML. */
function lenientField(frontMatter: string, key: string): string | undefined {
  const value = new RegExp(`^${key.replaceAll('-', '[-_]?')}[ \\t]*:(.*(?:\\n(?:[ \\t].*)?(?=\\n|$))*)`, 'im').exec(
    frontMatter,
  )?.[1];
  return value
    ?.trim()
    .replace(/^[>|][+-]?(?=\s)/, '')
    .replace(/^(["'])(.*)\1$/s, '$2');
}

export function parseSkill(text: string, folderName: string): Omit<Skill, 'path'> {
  const frontMatter = /^\s*---[ \t]*\n(.*?)\n(?:---|\.\.\.)[ \t]*(?:\n|$)/s.exec(text.replaceAll('\u00a0', ' '))?.[1];
  if (frontMatter === undefined) throw new Error('it does not start with front matter between --- lines');
  let fields: Record<string, unknown> = {};
  try {
    fields = parse(frontMatter, { schema: 'failsafe', logLevel: 'error' }) ?? {};
  } catch {
    // The YAML is invalid, most often for a colon in an unquoted description. The fields are then read leniently.
  }
  const field = (key: string): string => {
    const value = fields[key];
    const lenient = lenientField(frontMatter, key) ?? '';
    // YAML would end "Fixes issue #12" at the #.
    const isCut = typeof value === 'string' && lenient.startsWith(value) && /^\s*#\S/.test(lenient.slice(value.length));
    return typeof value === 'string' && !(isCut && key === 'description') ? value : lenient;
  };
  const description = oneLine(field('description'), MAX_DESCRIPTION);
  if (!description) throw new Error('its front matter has no description');
  const manual = /^\W*(true|yes|on|1)\b/i.test(field('disable-model-invocation'));
  return { name: oneLine(field('name'), 64) || folderName, description, ...(manual && { manual }) };
}

/** Of two skills with one name, the one nearer the workspace wins. */
export function readSkills(
  workspace: string,
  configFolder: string,
  { warn, hidden, userHome, home }: Reading,
): Skill[] {
  const project = projectFolders(workspace);
  const places = [
    ...project.toReversed().flatMap((folder) =>
      ['.dogged', ...SHARED_FOLDERS].map((name) => ({
        folder: join(folder, name),
        root: boundOf(folder, workspace, userHome),
      })),
    ),
    ...[configFolder, ...(userHome ? SHARED_FOLDERS.map((name) => join(userHome, name)) : [])].map((folder) => ({
      folder,
      root: undefined,
    })),
  ];
  const skills = new Map<string, Skill>();
  const attempt = (path: string, read: () => void): void => {
    try {
      read();
    } catch (error) {
      warn(`Skill ${path} skipped: ${messageOf(error)}`);
    }
  };
  for (const { folder, root } of places) {
    const parent = join(folder, 'skills');
    const here = new Set<string>();
    attempt(parent, () => {
      const skillFolders = listFolder(parent)
        .sort()
        .map((name) => join(parent, name));
      for (const skillFolder of skillFolders) {
        const isFolder = statSync(skillFolder, { throwIfNoEntry: false })?.isDirectory();
        const file = isFolder && listFolder(skillFolder).find((name) => name.toLowerCase() === 'skill.md');
        if (!isFolder && /(?<!readme)\.md$/i.test(skillFolder))
          warn(`Skill ${skillFolder} skipped: a skill is a folder, so move it to NAME/SKILL.md`);
        if (!file) continue;
        attempt(join(skillFolder, file), () => {
          const { text, real: path } = readWithin(join(skillFolder, file), FRONT_MATTER_BYTES, root, hidden);
          const unseen = home && root && whyUnseen(home, join(skillFolder, file));
          if (unseen) return warn(unseen);
          const skill = parseSkill(text, basename(skillFolder));
          if (here.has(skill.name) && skills.get(skill.name)?.path !== path)
            throw new Error(`another skill beside it is named ${skill.name} too`);
          here.add(skill.name);
          if (!skills.has(skill.name)) skills.set(skill.name, { ...skill, path });
        });
      }
    });
  }
  if (skills.size > MAX_SKILLS) warn(`There are ${skills.size} skills. Only the nearest ${MAX_SKILLS} are offered.`);
  return [...skills.values()].slice(0, MAX_SKILLS);
}
