/** `npm run bench -- [PART...] [--agents NAME,...] [--repeats 3] [--turns 10000] [--items 300] [--out FOLDER]` */

import { mkdirSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import { join } from 'node:path';
import { findPrograms } from '../../test/support/global-setup.js';
import { chosen, readArguments, refuse, wholeNumber } from '../arguments.js';
import { AGENTS } from './agents.js';
import { backlogJobs, longBacklog } from './backlog.js';
import { bill } from './bill.js';
import { checkouts } from './checkouts.js';
import { commands } from './commands.js';
import { asleep, crowd } from './crowd.js';
import { heartbeats } from './heartbeats.js';
import { long } from './long.js';
import { memory } from './memory.js';
import { network } from './network.js';
import { proof } from './proof.js';
import { ratchet } from './ratchet.js';
import { recovery } from './recovery.js';
import { snapshots } from './snapshots.js';
import { paced, turns } from './turns.js';

const { values, positionals } = readArguments(['agents', 'repeats', 'turns', 'items', 'out']);
const agents = chosen(values.agents?.split(','), AGENTS).map(([, agent]) => agent);
const repeats = wholeNumber(values, 'repeats') ?? 3;
const longTurns = wholeNumber(values, 'turns') ?? 10_000;
if (longTurns < 1200 || longTurns % 5 !== 0) refuse('--turns is a multiple of 5, from 1200.');
const items = wholeNumber(values, 'items') ?? 300;
if (items < 10 || items > 1000) refuse('--items is from 10 to 1000.');
const out = values.out ?? 'bench/results';
const parts = chosen(positionals.length > 0 ? positionals : undefined, {
  bill,
  turns: () => turns(agents, repeats, out),
  paced: () => paced(values.agents ? agents : [AGENTS.default, AGENTS.dogged, AGENTS.bare, AGENTS.dbos], repeats),
  long: () => long(longTurns),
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

await findPrograms();
mkdirSync(out, { recursive: true });
console.log(`${cpus().length} × ${cpus()[0]?.model}, Node ${process.versions.node}. The model is scripted.`);
for (const [name, measure] of parts) {
  const report = await measure();
  writeFileSync(join(out, `${name}.md`), `${report}\n`);
  console.log(`\n## ${name}\n\n${report}`);
}
