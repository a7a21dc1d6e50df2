/** The section of a report that says how well the work is proved. */
import { oneLine, someOf } from '../../text/strings.js';
import type { Report } from '../report.js';
import { evidenceRows, type Row } from '../words/evidence.js';
import { losses } from '../words/format.js';
import { type Block, code, list, type Point } from './blocks.js';

const SHOWN_HOSTS = 20;
const FIRST = ['Proof', 'Flag'];

const pointOf = ([name, text, isDoubt]: Row): Point => ({
  text: name ? `${name}: ${text}` : `Finding: ${text.slice(2)}`,
  isDoubt,
});

export const checksRun = ({ evidence }: Report): Point[] =>
  evidenceRows({ evidence })
    .filter(([name]) => name === 'Check')
    .map(pointOf);

/** The grade and the flags come first. */
export function whetherToTrust(report: Report): Block[] {
  const { evidence, flags, proof, warnings, hosts } = report;
  const some = (names: string[]): string => someOf(names.map(code), SHOWN_HOSTS);
  const unrun = evidence.checks.filter(({ before, after }) => !before && !after);
  const rows = evidenceRows({ evidence, flags, proof });
  const isUnchecked = evidence.checks.length === 0 && !report.items && !evidence.holdout;
  return list([
    ...rows.filter(([name]) => FIRST.includes(name)).map(pointOf),
    isUnchecked && {
      text: `There is no check, so nothing ${report.metric ? 'but the metric ' : proof ? 'but the review ' : ''}confirms the work.`,
      isDoubt: true,
    },
    ...unrun.map(({ command }) => `Check: ${code(command)} has not run`),
    ...rows.filter(([name]) => !FIRST.includes(name)).map(pointOf),
    hosts.reached.length > 0 && `Hosts reached: ${some(hosts.reached)}`,
    hosts.refused.length > 0 && { text: `Hosts refused: ${some(hosts.refused)}`, isDoubt: true },
    ...[losses(report) ?? [], ...warnings]
      .flat()
      .map((text) => ({ text: `Warning: ${oneLine(text, 300)}`, isDoubt: true })),
  ]);
}
