/** `npm run chaos -- [--kills 300] [--seed N] [--api chat|responses|messages]` */
import { parseArgs } from 'node:util';
import { chaos } from '../test/support/chaos.js';
import { findPrograms } from '../test/support/global-setup.js';

const { values } = parseArgs({
  options: {
    kills: { type: 'string', default: '300' },
    seed: { type: 'string' },
    api: { type: 'string', default: 'chat' },
  },
});
const [kills, seed] = [Number(values.kills), Number(values.seed ?? Date.now() % 100_000)];
if (!Number.isInteger(kills) || kills < 1 || !Number.isInteger(seed)) {
  console.error('--kills and --seed take whole numbers.');
  process.exit(2);
}

await findPrograms();
console.error(`${kills} kills, seed ${seed}, with a scripted model on the ${values.api} API`);
const report = await chaos({ seed, kills, api: values.api, log: console.error });
console.log(JSON.stringify(report, null, 2));
process.exitCode = Object.values(report.faults).some(Boolean) ? 1 : 0;
