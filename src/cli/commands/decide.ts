import { connect } from '../connect.js';
import type { ViewFlags } from '../flags.js';
import { tell } from '../output.js';
import { interruption } from '../signals.js';
import { watch } from '../watch.js';

const deciding =
  (approved: boolean) =>
  async (id: string, words: string[], flags: ViewFlags & { reason?: string; follow?: boolean }): Promise<number> => {
    const task = await connect().find(id);
    const { seq } = await task.status();
    const asked = await task.decide({ approved, reason: flags.reason ?? (words.join(' ') || undefined) });
    tell(`${approved ? 'Approved' : 'Denied'}: ${asked.slice(asked.indexOf('\n') + 1)}`);
    return flags.follow || flags.json
      ? watch(task, { ...flags, owned: false, interrupt: interruption(), after: seq })
      : 0;
  };

export const approve = deciding(true);
export const deny = deciding(false);
