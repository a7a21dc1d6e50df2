import { homedir } from 'node:os';
import { readSkills } from '../agent/skills.js';
import { configFolder, type Env, type Home } from '../config/paths.js';
import type { Skill } from '../protocol/prompt.js';

export const skillsIn = (workspace: string, env: Env, home: Home, warn: (warning: string) => void): Skill[] =>
  readSkills(workspace, configFolder(env), {
    warn,
    userHome: env.HOME ?? homedir(),
    home: (home.lasting ?? home).path,
  });
