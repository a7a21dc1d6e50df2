/** Tells the model and the person of the hosts that a command was refused. */
import { isNamed } from '../../config/reach.js';
import type { TaskSettings } from '../../config/task-settings.js';
import { listeners } from '../../exec/network/listeners.js';
import { STAND_IN_PREFIX } from '../../exec/network/names.js';
import type { Denial, Ran } from '../../exec/sandbox/denials.js';
import type { Refusal } from '../../protocol/network.js';
import { LOOPBACK, SERVICE_PORTS } from '../../text/hosts.js';

const MOST_HOSTS = 5;
const NOT_LISTENING =
  /ECONNREFUSED|Connection refused|(Failed|Couldn't|Can't|Could not|Unable) (to )?connect|no response/i;
const PORT = /(?:(?:localhost|127\.0\.0\.1|::1\]?)['"]?[:,] ?|\bport[ =:]+|-p ?)(\d{2,5})\b/gi;

/** Nothing hears of a connection to a closed port, so the person's service is found from what the command said. */
function servicesMissed({ script, output, failed }: Ran, { policy }: TaskSettings): Refusal[] {
  if (!failed || !NOT_LISTENING.test(output)) return [];
  const mentioned = [...`${output}\n${script}`.matchAll(PORT)].map(([, port]) => Number(port));
  const likely = mentioned.length > 0 ? mentioned : Object.values(SERVICE_PORTS);
  const hosts = listeners().loopback.flatMap((port) => (likely.includes(port) ? `${LOOPBACK}:${port}` : []));
  return hosts.flatMap((host) => (isNamed(policy, host) ? [] : { host }));
}

/** A refusal that a command neither mentioned nor failed on, such as that of a tool's telemetry, is only in the report. */
export function refusalsThatMatter(ran: Ran, refused: Refusal[], settings: TaskSettings): Refusal[] {
  const { reach, network, mode } = settings.policy;
  if (!reach || !network || mode === 'off') return [];
  const text = `${ran.script}\n${ran.output}`.toLowerCase();
  const noticed = refused.filter(({ host }) => ran.failed || text.includes(host.replace(/:\d+$/, '')));
  const all = [...noticed, ...servicesMissed(ran, settings)];
  return [...new Map(all.map((refusal) => [refusal.host, refusal])).values()].slice(0, MOST_HOSTS);
}

export const toAllow = ({ host, address }: Refusal): string => address ?? host;

function inWords({ host, address }: Refusal): string {
  if (address) return `${host}, whose address ${address} is private`;
  return host.startsWith(`${LOOPBACK}:`) ? `the person's service at ${host}` : host;
}

export function hostDenials({ output, failed }: Ran, refusals: Refusal[]): Denial[] {
  const why = `The sandbox does not reach ${refusals.map(inWords).join(', or ')}`;
  if (refusals.length > 0) return [{ why, flags: refusals.flatMap((each) => ['--allow-host', toAllow(each)]) }];
  const missedAPort = failed && NOT_LISTENING.test(output) && output.includes(`${STAND_IN_PREFIX}.`);
  const ports = 'The sandbox reaches that host, but a program that uses no proxy needs its port named too';
  return missedAPort ? [{ why: ports, flags: ['--allow-host', 'HOST:PORT'] }] : [];
}
