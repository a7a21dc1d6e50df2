/** Refuses obvious accidents. It is no sandbox: a command that means to get past it can. */
import { normalize } from 'node:path';
import { isMeantBy } from '../../text/command-pattern.js';
import { matches, type SimpleCommand, simpleCommands } from '../../text/shell.js';

const DISK = /^\/dev\/((sd|hd|vd|xvd)[a-z]|nvme\d|mmcblk|r?disk|mapper\/|md\d|dm-|loop\d|k?mem$|port$)/;
const SYSTEM_OR_HOME = /^(\/|~|\$HOME|\$\{HOME\}|\/(home|root|usr|etc|var|bin|lib|boot))\/?\*?$/;
const HALTS = ['shutdown', 'reboot', 'halt', 'poweroff'];

function accident({ words: [program = '', ...args], writes }: SimpleCommand): string | undefined {
  if (['sudo', 'doas', ...HALTS].includes(program)) return program;
  if (program === 'systemctl' && args.some((arg) => HALTS.includes(arg))) return 'shutdown';
  const recursive = args.some((arg) => /^(-[a-z]*r|--recursive)/i.test(arg));
  if (program === 'rm' && recursive && args.some((arg) => SYSTEM_OR_HOME.test(normalize(arg))))
    return 'removing the system or the home folder';
  const written = [
    ...writes,
    ...(program === 'dd' ? args.flatMap((arg) => (arg.startsWith('of=') ? [arg.slice(3)] : [])) : []),
    ...(/^(mkfs|wipefs$|shred$|tee$|blkdiscard$)/.test(program) ? args : program === 'cp' ? args.slice(-1) : []),
  ];
  return written.some((path) => DISK.test(normalize(path))) ? 'writing to a device' : undefined;
}

/** Says why a command is refused, if it is. `deny` adds patterns to the list, and `allow` makes exceptions to it. */
export function denial(script: string, { deny, allow }: { deny: string[]; allow: string[] }): string | undefined {
  // An exception is matched as it is written, since one that matched too much would let a command through.
  const commands = simpleCommands(script).filter(
    ({ words }) => !allow.some((pattern) => matches(pattern, words.join(' '))),
  );
  const rule = commands.map(accident).find(Boolean) ?? deny.find((pattern) => isMeantBy(pattern, commands));
  return (
    rule &&
    `Not run: the deny list refuses this command (${rule}). Find another way. The person can change the list with allow_commands in their config file.`
  );
}
