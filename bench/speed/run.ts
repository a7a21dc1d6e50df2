/** `npm run bench -- [PART...] [--agents NAME,...] [--repeats 3] [--turns N] [--out FOLDER]` */

import { mkdirSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { findPrograms } from '../../test/support/global-setup.js';
import { chosen, readArguments, refuse, wholeNumber } from '../arguments.js';
import { bill } from './bill.js';
import { asleep, crowd } from './crowd.js';
import { jobs } from './jobs.js';
import { long } from './long.js';
import { memory } from './memory.js';
import { AGENTS } from './peers.js';
import { ratchet } from './ratchet.js';
import { recovery } from './recovery.js';
import { turns } from './turns.js';
import { width } from './width.js';

/** These set dogged beside other agents, and are run if no part is named. */
const USUAL_PARTS = ['turns', 'bill'];

const { values, positionals } = readArguments(['agents', 'repeats', 'turns', 'out']);
const agents = chosen(values.agents?.split(','), AGENTS).map(([, agent]) => agent);
const repeats = wholeNumber(values, 'repeats') ?? 3;
const turnCount = wholeNumber(values, 'turns');
const out = values.out ?? 'bench/results';
const parts = chosen(positionals.length > 0 ? positionals : USUAL_PARTS, {
  turns: () => turns(agents, repeats, turnCount ?? 30),
  bill: () => bill(agents, turnCount ? [turnCount] : [30, 100, 500]),
  long: () => long(turnCount ?? 2000),
  width,
  crowd,
  asleep,
  jobs,
  recovery,
  memory,
  ratchet,
});
if (turnCount && positionals.includes('long') && (turnCount < 1200 || turnCount % 5 !== 0))
  refuse('For `long`, --turns is a multiple of 5, from 1200.');

await findPrograms();
mkdirSync(out, { recursive: true });
console.log(`${cpus().length} × ${cpus()[0]?.model}, Node ${process.versions.node}. The model is scripted.`);
for (const [name, measure] of parts) {
  const report = await measure();
  writeFileSync(join(out, `${name}.md`), `${report}\n`);
  console.log(`\n## ${name}\n\n${report}`);
}
