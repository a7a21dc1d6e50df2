/** A scripted night on a small shop: a dozen items, of which one conflicts, one changes a test and one gives up. */
import { byItem, listed } from './backlog.js';
import type { Machine } from './machine.js';
import { repository } from './rounds.js';
import { bash, call, type Reply } from './scripted-model.js';

const ITEMS: [id: string, goal: string, ...after: string[]][] = [
  ['money', 'Keep amounts in whole cents'],
  ['dates', 'Read due dates in UTC'],
  ['search', 'Ignore accents in search'],
  ['cart', 'Add up the cart in cents', 'money'],
  ['tax', 'Round tax once for each order', 'money'],
  ['coupons', 'Take coupons off in cents', 'money'],
  ['invoice', 'Print invoices from cents', 'cart', 'tax'],
  ['export', 'Export cents to CSV', 'invoice'],
  ['refunds', 'Convert past refunds', 'invoice'],
  ['ledger', 'Balance the ledger', 'refunds'],
  ['reminders', 'Remind on the due date', 'dates'],
  ['readme', 'Describe cents in the README'],
];
const MODULES = ITEMS.map(([id]) => id).filter((id) => id !== 'readme');

const testOf = (id: string, digits: number) =>
  `const assert = require('node:assert');\nconst { digits } = require('../src/${id}.js');\nrequire('node:test')('${id}', () => {\n  assert.equal(digits(), ${digits});\n});\n`;
const mend = (id: string, more = '') =>
  bash(`sed -i 's/slice(0)/slice(2)/' src/${id}.js\ncat > test/${id}.test.js <<'END'\n${testOf(id, 0)}END\n${more}`);
const read = (id: string) => call('read', { path: `src/${id}.js` });
/** Both of the items that do this start from the first commit, so the second to land has a conflict. */
const noting = (id: string) => [
  mend(id, `echo '- ${id}' >> CHANGES.md`),
  'Done, with a test.',
  bash("sed -i '/^[<=>]\\{7\\}/d' CHANGES.md"),
  'Kept both lines of CHANGES.md.',
];

export const SHOP_SCRIPTS: Record<string, (Reply | string)[]> = {
  ...Object.fromEntries(
    MODULES.map((id, at) => [id, [...Array(at % 3).fill(read(id)), mend(id), 'Done, with a test.']]),
  ),
  dates: noting('dates'),
  search: noting('search'),
  export: [mend('export'), 'Exports cents. The old test expected dollars.', 'The old test expected dollars.'],
  refunds: [
    read('refunds'),
    call('give_up', { reason: 'Past refunds hold half cents. Should they round up, or to even?' }),
  ],
  readme: [bash('echo "Amounts are whole cents." >> README.md'), 'Described.'],
};

export async function shop(machine: Machine, id: string, script = byItem(SHOP_SCRIPTS)) {
  machine.config('config.yaml', 'prices:\n  scripted: { input: 10, output: 50 }\n');
  const task = await machine.task(script, {
    ...Object.fromEntries(
      MODULES.map((id) => [`src/${id}.js`, "exports.digits = (cents = '00') => cents.slice(0).length;\n"]),
    ),
    'test/export.test.js': testOf('export', 2),
    'CHANGES.md': '# Changes\n',
    'README.md': '# Shop\n',
  });
  Object.assign(task, { id });
  task.goal = 'Move the shop to whole cents';
  repository(task);
  const items = ITEMS.map(([id, goal, ...after]) => ({ id, goal, after }));
  return { task, flags: [...listed(task, items), '--check', 'node --test', '--jobs', '3'] };
}
