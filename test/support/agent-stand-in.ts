/** Installs the stand-ins for both agents on a test's machine. */
import fs from 'node:fs';
import { join } from 'node:path';
import { jsonLines, type Machine, ROOT } from './machine.js';

interface Setup {
  /** This is the scripted model's URL. */
  url?: string;
  hasPlan?: boolean;
  version?: string;
  ownTools?: string[];
}

export function standIns({ folder, env }: Machine, setup: Setup, ofCodex: Setup = {}) {
  const home = env.HOME as string;
  const bin = fs.mkdtempSync(join(folder, 'agents-'));
  const both = { hasPlan: true, ...setup };
  fs.writeFileSync(join(home, 'stand-in.json'), JSON.stringify({ claude: both, codex: { ...both, ...ofCodex } }));
  for (const name of ['claude', 'codex'])
    fs.symlinkSync(join(ROOT, 'test/support/agent-stand-in.mjs'), join(bin, name));
  const starts = join(home, 'starts.jsonl');
  fs.writeFileSync(starts, '');
  return {
    bin,
    home,
    env: { DOGGED_CLAUDE_BIN: join(bin, 'claude'), DOGGED_CODEX_BIN: join(bin, 'codex') },
    /** Each start of a stand-in, with its pid, arguments, environment and prompt. */
    starts: () => jsonLines(fs.readFileSync(starts, 'utf8')),
  };
}
