import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { findWorkspace } from '../../client/settings.js';
import { homePath, openHome } from '../../config/paths.js';
import { modelKeysIn, withoutSecrets } from '../../config/secrets.js';
import { DoggedError, messageOf, rootCause, UsageError } from '../../protocol/errors.js';
import { routeIn } from '../../protocol/route.js';
import { oneLine, someOf } from '../../text/strings.js';
import { mcpServers } from '../../tools/mcp/config.js';
import { logIn } from '../../tools/mcp/login.js';
import { loginFile, removeLogin } from '../../tools/mcp/oauth.js';
import { tell } from '../output.js';

/** Opens the login page. The promise resolves only if the person pastes an address. */
function visit(url: URL): Promise<string> {
  tell(
    `Open this page to log in:\n${url.href}\nIf the browser is on another machine, paste here the address that it ends at.`,
  );
  const opener = process.env.BROWSER || (process.stderr.isTTY && (process.platform === 'darwin' ? 'open' : 'xdg-open'));
  if (opener)
    spawn(opener, [url.href], { stdio: 'ignore', detached: true })
      .on('error', () => {})
      .unref();
  return new Promise((resolve) =>
    createInterface({ input: process.stdin }).on('line', (line) => URL.canParse(line.trim()) && resolve(line.trim())),
  );
}

export async function mcpLogin(
  action: 'login' | 'logout',
  name: string | undefined,
  flags: { cwd?: string },
): Promise<number> {
  const { env } = process;
  const home = openHome(homePath(env));
  const keys = modelKeysIn(env);
  const all = await mcpServers(
    findWorkspace(flags.cwd ?? '.'),
    home,
    withoutSecrets(env, keys, Object.keys(env)),
    tell,
  );
  const remote = all.flatMap(({ name, transport }) => (transport.type === 'stdio' ? [] : { name, transport }));
  const server = remote.find((each) => (name === undefined ? remote.length === 1 : each.name === name));
  if (!server) {
    const names = someOf(
      remote.map((each) => each.name),
      20,
    );
    throw new UsageError(
      names
        ? `Name one of the MCP servers that have a url: ${names}.`
        : 'No MCP server here has a url, so none has a login. See: dogged mcp',
    );
  }
  const shown = oneLine(server.name, 64);
  if (action === 'logout') {
    tell(
      removeLogin(loginFile(home.path, server.transport.url))
        ? `Logged out of ${shown}.`
        : `There was no login to ${shown}.`,
    );
    return 0;
  }
  try {
    await logIn(server.transport, home.path, routeIn(env), { visit });
  } catch (error) {
    const why = oneLine(messageOf(rootCause(error)), 300).replace(/\.$/, '');
    const cure = /client registration/i.test(why) ? ' Give its entry "oauth": { "clientId": "…" }.' : '';
    throw new DoggedError(`Could not log in to ${shown}: ${why}.${cure}`);
  } finally {
    process.stdin.destroy();
  }
  tell(`Logged in to ${shown}. Tasks use the login from their next start or resume.`);
  return 0;
}
