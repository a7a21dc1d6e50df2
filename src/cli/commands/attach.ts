import { connect } from '../connect.js';
import type { ViewFlags } from '../flags.js';
import { interruption } from '../signals.js';
import { watch } from '../watch.js';

export function attach(id: string, flags: ViewFlags): Promise<number> {
  return watch(connect().task(id), { ...flags, owned: false, interrupt: interruption() });
}
