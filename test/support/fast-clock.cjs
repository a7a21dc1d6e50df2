// Loaded into a worker, this skips its waits between looks at GitHub. Whenever a look says how long to sleep, the worker's
// clock jumps that far, and the workflow's timer is set to a millisecond. The file says how far to go, and how far it has gone.
const fs = require('node:fs');

const file = process.env.FAST_CLOCK;
const { now } = Date;
const { stringify } = JSON;
let skippedMs = 0;

Date.now = () => now() + skippedMs;
JSON.stringify = (outcome, ...rest) => {
  // The outcome is also written out to mask it, and only its writing for Temporal counts.
  const nextMs = outcome?.value?.nextMs && /toPayload/.test(new Error().stack) && outcome.value.nextMs;
  const isSkipping = nextMs && fs.existsSync(`${file}.until`) && skippedMs < Number(fs.readFileSync(`${file}.until`));
  if (!isSkipping) return stringify(outcome, ...rest);
  skippedMs += nextMs;
  fs.writeFileSync(`${file}.new`, `${skippedMs}`);
  fs.renameSync(`${file}.new`, file);
  return stringify({ ...outcome, value: { nextMs: 1 } }, ...rest);
};
