import { connect } from '../connect.js';
import type { ViewFlags } from '../flags.js';
import { interruption } from '../signals.js';
import { watch } from '../watch.js';

export async function attach(id: string, flags: ViewFlags): Promise<number> {
  return watch(await connect().find(id), { ...flags, owned: false, interrupt: interruption() });
}
