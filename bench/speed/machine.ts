import { Machine } from '../../test/support/machine.js';

/** On a new machine, which is cleared away afterwards. */
export async function withMachine<Value>(use: (machine: Machine) => Promise<Value>): Promise<Value> {
  const machine = new Machine();
  try {
    return await use(machine);
  } finally {
    await machine.dispose();
  }
}
