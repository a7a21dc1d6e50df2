/** `npm run bench -- [PART...] [--agents NAME,...] [--repeats 3] [--turns N] [--items 300] [--out FOLDER]` */

import { mkdirSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { findPrograms } from '../../test/support/global-setup.js';
import { chosen, readArguments, refuse, wholeNumber } from '../arguments.js';
import { backlogJobs, longBacklog } from './backlog.js';
import { bill } from './bill.js';
import { checkouts } from './checkouts.js';
import { commands } from './commands.js';
import { asleep, crowd } from './crowd.js';
import { heartbeats } from './heartbeats.js';
import { long } from './long.js';
import { memory } from './memory.js';
import { network } from './network.js';
import { AGENTS } from './peers.js';
import { proof } from './proof.js';
import { ratchet } from './ratchet.js';
import { recovery } from './recovery.js';
import { snapshots } from './snapshots.js';
import { turns } from './turns.js';

const { values, positionals } = readArguments(['agents', 'repeats', 'turns', 'items', 'out']);
const agents = chosen(values.agents?.split(','), AGENTS).map(([, agent]) => agent);
const repeats = wholeNumber(values, 'repeats') ?? 3;
const turnCount = wholeNumber(values, 'turns');
const items = wholeNumber(values, 'items') ?? 300;
if (items < 10 || items > 1000) refuse('--items is from 10 to 1000.');
const out = values.out ?? 'bench/results';
const parts = chosen(positionals.length > 0 ? positionals : undefined, {
  bill: () => bill(agents, turnCount ? [turnCount] : [30, 100, 500]),
  turns: () => turns(agents, repeats, turnCount ?? 30),
  long: () => long(turnCount ?? 10_000),
  commands,
  crowd,
  asleep,
  recovery,
  heartbeats,
  memory,
  proof: () => proof(repeats),
  network: () => network(repeats),
  ratchet,
  snapshots,
  checkouts: () => checkouts(repeats),
  jobs: backlogJobs,
  backlog: () => longBacklog(items),
});
if (turnCount && parts.some(([name]) => name === 'long') && (turnCount < 1200 || turnCount % 5 !== 0))
  refuse('For `long`, --turns is a multiple of 5, from 1200.');

await findPrograms();
mkdirSync(out, { recursive: true });
console.log(`${cpus().length} × ${cpus()[0]?.model}, Node ${process.versions.node}. The model is scripted.`);
for (const [name, measure] of parts) {
  const report = await measure();
  writeFileSync(join(out, `${name}.md`), `${report}\n`);
  console.log(`\n## ${name}\n\n${report}`);
}
