/**
 * `npm run chaos -- [--kills 300] [--seed N] [--api chat|responses|messages]`.
 * `-- --rounds 200` is for a ratchet, and as root `-- --cuts 50` for power cuts.
 */
import { parseArgs } from 'node:util';
import { chaos } from '../test/support/chaos.js';
import { findPrograms } from '../test/support/global-setup.js';
import { powerCuts } from '../test/support/power-cuts.js';
import { ratchet } from '../test/support/ratchet.js';

const { values } = parseArgs({
  options: {
    kills: { type: 'string', default: '300' },
    cuts: { type: 'string' },
    rounds: { type: 'string' },
    seed: { type: 'string' },
    api: { type: 'string' },
  },
});
const kills = Number(values.rounds ?? values.cuts ?? values.kills);
const seed = Number(values.seed ?? Date.now() % 100_000);
if (!Number.isInteger(kills) || kills < 1 || !Number.isInteger(seed)) {
  console.error('--kills, --rounds, --cuts and --seed take whole numbers.');
  process.exit(2);
}

await findPrograms();
console.error(
  `${kills} ${values.rounds ? 'rounds' : values.cuts ? 'power cuts' : 'kills'}, seed ${seed}, with a scripted model on ${values.api ?? (values.rounds || values.cuts ? 'chat' : 'all three APIs')}`,
);
const options = { seed, api: values.api, log: console.error };
const report = values.rounds
  ? await ratchet({ ...options, rounds: kills })
  : await (values.cuts ? powerCuts({ ...options, cuts: kills }) : chaos({ ...options, kills }));
console.log(JSON.stringify(report, null, 2));
process.exitCode = Object.values(report.faults).some(Boolean) ? 1 : 0;
