import { findWorkspace } from '../../client/settings.js';
import { homePath, openHome } from '../../config/paths.js';
import { messageOf, UsageError } from '../../protocol/errors.js';
import { oneLine, printable } from '../../text/strings.js';
import { mcpFiles, setTrust } from '../../tools/mcp/config.js';
import { parseMcpFile } from '../../tools/mcp/file.js';
import { print, tell } from '../output.js';

/** Lists the servers without starting any. Exits 1 if a file or an entry is broken. */
export async function mcp(
  action: string | undefined,
  name: string | undefined,
  flags: { cwd?: string },
): Promise<number> {
  if (action === 'login' || action === 'logout') return (await import('./mcp-login.js')).mcpLogin(action, name, flags);
  if (name !== undefined || (action !== undefined && !['list', 'trust', 'untrust'].includes(action)))
    throw new UsageError('Run "dogged mcp", alone or with: trust, untrust, login NAME or logout NAME.');
  const { env } = process;
  const home = openHome(homePath(env));
  const workspace = findWorkspace(flags.cwd ?? '.');
  let faults = 0;
  const warn = (message: string): void => {
    faults++;
    tell(`✗ ${message}`);
  };
  const changing = action === 'trust' || action === 'untrust';
  for (const file of changing ? mcpFiles(workspace, home, env, () => {}) : [])
    if (file.trust !== 'own') setTrust(home, file, action === 'trust');

  const files = mcpFiles(workspace, home, env, warn);
  for (const { path, content, trust } of files) {
    await print(
      `${printable(path)} (${{ own: 'yours', trusted: 'trusted', untrusted: 'not trusted; see: dogged mcp trust' }[trust]})`,
    );
    // Variables are shown as they are written, since their values may be secrets.
    const unexpanded = Object.fromEntries(
      Object.keys(env).map((name) => [name, /^https?:/.test(env[name] ?? '') ? `http://$${name}` : `$${name}`]),
    );
    try {
      for (const { name, transport } of parseMcpFile(content, path, { env: unexpanded, workspace }, warn)) {
        await print(
          `  ${oneLine(name, 64)}: ${printable(transport.type === 'stdio' ? [transport.command, ...transport.args].join(' ') : transport.url)}`,
        );
      }
    } catch (error) {
      warn(messageOf(error));
    }
  }
  if (files.length === 0) tell('There is no mcp.json here, or in your config folder.');
  return faults > 0 && !changing ? 1 : 0;
}
