/**
 * Counts what each turn has used. The agent reports each of its model's requests, but a call may be given out before
 * its report has come. That turn is billed an estimate, which is then taken off the next report.
 */
import type { Usage } from '../../protocol/conversation.js';
import { addUsage, NO_USAGE } from '../../protocol/usage.js';
import type { Bill } from '../meter.js';

const less = (from: Usage, taken: Usage): Usage => {
  const inputTokens = Math.max(0, from.inputTokens - taken.inputTokens);
  const outputTokens = Math.max(0, from.outputTokens - taken.outputTokens);
  return { ...from, inputTokens, outputTokens, cachedTokens: Math.min(from.cachedTokens, inputTokens) };
};

export class Tally {
  private reports: Usage[] = [];
  private advanced = NO_USAGE;

  get hasReports(): boolean {
    return this.reports.length > 0;
  }

  report(usage: Usage): void {
    if (usage.inputTokens + usage.outputTokens > 0) this.reports.push(usage);
  }

  /** A bill counts as estimated unless it is that of exactly one request, since it is taken for the prompt's size too. */
  bill(estimate: Usage): Bill {
    const { advanced } = this;
    const reports = this.reports.splice(0);
    if (reports.length === 0) {
      this.advanced = addUsage(advanced, estimate);
      return { usage: estimate, estimated: true };
    }
    const reported = reports.reduce(addUsage);
    this.advanced = less(advanced, reported);
    const isExact = reports.length === 1 && advanced.inputTokens === 0;
    return { usage: less(reported, advanced), estimated: isExact ? undefined : true };
  }
}
