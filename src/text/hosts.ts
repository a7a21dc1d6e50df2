/** Reads and matches hosts, which are written `NAME[:PORT]`, and finds them in what a person wrote. */

export interface Host {
  name: string;
  /** With no port, every port is meant. */
  port?: number | undefined;
}

/** All the names of a machine's own loopback are written as this one. */
export const LOOPBACK = 'localhost';
const LOOPBACK_NAMES = /^(127\.0\.0\.1|0\.0\.0\.0|\[::1?\]|.*\.localhost)$/;

const WEB = [80, 443];
/** These are the usual ports of services, by a URL's scheme. */
export const SERVICE_PORTS: Record<string, number> = {
  postgres: 5432,
  postgresql: 5432,
  mysql: 3306,
  mariadb: 3306,
  redis: 6379,
  rediss: 6379,
  mongodb: 27017,
  amqp: 5672,
  amqps: 5671,
};
const OTHER_PORTS: Record<string, number> = { ssh: 22, git: 9418 };

export const written = ({ name, port }: Host): string => (port === undefined ? name : `${name}:${port}`);

/** An address has many spellings, so the name is put as a URL would have it. */
export function parseHost(text: string): Host | undefined {
  const [, wildcard = '', given = '', digits] =
    /^(\*\.)?(\[[\da-f:.]+\]|[\p{L}\p{N}_][\p{L}\p{N}_.-]{0,252})(?::(\d{1,5}))?$/iu.exec(text) ?? [];
  const port = digits === undefined ? undefined : Number(digits);
  if (!URL.canParse(`http://${given}`) || port === 0 || (port ?? 0) > 65_535) return undefined;
  const name = new URL(`http://${given}`).hostname.replace(/\.$/, '');
  return { name: wildcard + (LOOPBACK_NAMES.test(name) ? LOOPBACK : name), port };
}

/** Gives the entries of a list that cover this name. */
export function entriesFor(list: string[], name: string): Host[] {
  return list.flatMap((entry) => {
    const host = entry === '*' ? { name } : parseHost(entry);
    const covers = host?.name === name || (host?.name.startsWith('*.') && name.endsWith(host.name.slice(1)));
    return host && covers ? host : [];
  });
}

/** A host with no port is listed if any of its ports is. */
export const isListed = (list: string[], { name, port }: Host): boolean =>
  entriesFor(list, name).some((entry) => entry.port === undefined || port === undefined || entry.port === port);

function onPorts(text: string, usual: number[]): string[] {
  const host = parseHost(text);
  return host ? (host.port ? [host.port] : usual).map((port) => written({ name: host.name, port })) : [];
}

const URL_START = /\b([a-z][a-z\d+]{1,20})\\?:\/\/(?:[^\s/@"'<>]{1,500}@)?(\[[\da-f:.]+\]|\w[\w.-]*)(:\d+)?/gi;
/** This is how git writes a remote that it reaches over SSH. */
const SCP_STYLE = /(?<![\w/:.-])[\w.-]{1,64}@([a-z\d][\w.-]*):(?=[\w~/.-]*[a-z])/gi;

export function hostsOfUrls(text: string): string[] {
  const urls = [...text.matchAll(URL_START)].flatMap(([, scheme = '', name, port = '']) => {
    const parts = scheme.toLowerCase().split('+').reverse();
    const usual = parts.map((part) => (/^(http|ws)s?$/.test(part) ? WEB : (SERVICE_PORTS[part] ?? OTHER_PORTS[part])));
    return onPorts(`${name}${port}`, [usual.find(Boolean) ?? []].flat());
  });
  return [...urls, ...[...text.matchAll(SCP_STYLE)].flatMap(([, name = '']) => onPorts(name, [22]))];
}

/** A bare name counts only with one of these endings, since `setup.py` and `README.md` are valid names of hosts too. */
const ENDINGS = 'com|org|net|io|dev|app|ai|co|edu|gov|cloud|uk|de|fr|eu|internal|corp|lan|test|example|invalid';
const NAME = `(?:[a-z\\d-]{1,63}\\.){1,8}(?:${ENDINGS})|\\d{1,3}(?:\\.\\d{1,3}){3}|\\[[\\da-f:]+\\]|localhost`;
const BARE = new RegExp(`(?<![\\w./@-])(${NAME})(:\\d+)?(?![\\w(@-]|\\.\\w)`, 'gi');
const PORT = /(?:(?:\b|_|PG)port[ =:]+|(?<!\S)-p ?|(?<!\S):)(\d{2,5})(?![\w-]|\.\d)/gi;
/** Programs such as `nc` take the port as the next word, and bash as the next folder. */
const NAME_THEN_PORT = new RegExp(`(?:(?<![\\w./@-])|/dev/tcp/)(${NAME})(?:["']?, ?|[ /])(\\d{2,5})\\b`, 'gi');

/** A port that stands alone belongs to each bare name on its line, or else to this machine. */
function hostsOfLine(line: string): string[] {
  const ports = [...line.matchAll(PORT)].map(([, port]) => Number(port));
  const bare = [...line.matchAll(BARE)];
  const portless = bare.filter(([, , port]) => !port);
  const isOwn = (name: string): boolean => parseHost(name)?.name === LOOPBACK;
  return [
    ...bare.flatMap(([text, name = '']) => onPorts(text, isOwn(name) ? ports : [...WEB, ...ports])),
    ...(portless.length === 0 ? ports.flatMap((port) => onPorts(`${LOOPBACK}:${port}`, [])) : []),
    ...[...line.matchAll(NAME_THEN_PORT)].flatMap(([, name, port]) => onPorts(`${name}:${port}`, [])),
  ];
}

/**
 * The prompt adds the output of a `!command` to a message, an editor adds files, and a pipe adds its text. Anyone may have
 * written those, so each is taken to run to the last line that could end it.
 */
const ATTACHED = /^I ran this myself: .*\n\[[^\n]*\]$|^<file path=.*<\/file>$|^<stdin>$.*^<\/stdin>$/gms;

/** Finds the hosts and ports in a person's own words, or in a command. */
export function hostsIn(...texts: (string | undefined)[]): string[] {
  const text = texts.map((each) => each?.replace(ATTACHED, '')).join('\n');
  return [...new Set([...hostsOfUrls(text), ...text.split('\n').flatMap(hostsOfLine)])];
}
