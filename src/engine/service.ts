/** A user service that starts the keeper at boot: a systemd unit, or a launchd agent on macOS. */
import fs from 'node:fs';
import { homedir, userInfo } from 'node:os';
import { dirname, join } from 'node:path';
import { execa } from 'execa';
import { configFolder, type Env, type Home } from '../config/paths.js';
import { DoggedError, messageOf } from '../protocol/errors.js';
import { oneLine } from '../text/strings.js';
import { CLI_MAIN } from './build.js';
import { logOf } from './spawn.js';

interface Service {
  path: string;
  content: string;
  enable: string[][];
  disable: string[][];
}

/**
 * The variables that the engine itself needs. Each task stores its own environment, so no key goes into the service.
 */
const SERVICE_VARIABLES = ['PATH', 'XDG_CONFIG_HOME', 'XDG_CACHE_HOME', 'NODE_EXTRA_CA_CERTS'];

const unitWord = (text: string): string => JSON.stringify(text).replaceAll('%', '%%');
const plistString = (text: string): string =>
  `<string>${text.replace(/[&<>]/g, (char) => `&#${char.charCodeAt(0)};`)}</string>`;

export function serviceFor(home: Home, env: Env, platform: NodeJS.Platform = process.platform): Service {
  const argv = [process.execPath, CLI_MAIN, 'keeper', '--boot'];
  const variables = Object.entries({
    ...Object.fromEntries(SERVICE_VARIABLES.map((name) => [name, env[name]])),
    DOGGED_HOME: home.path,
  }).flatMap(([name, value]): [string, string][] => (value ? [[name, value]] : []));
  if (platform === 'darwin') {
    const label = `dogged.${home.id}`;
    const path = join(env.HOME || homedir(), 'Library/LaunchAgents', `${label}.plist`);
    const content = `<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0">
<dict>
  <key>Label</key>${plistString(label)}
  <key>ProgramArguments</key><array>${argv.map(plistString).join('')}</array>
  <key>EnvironmentVariables</key><dict>${variables.map(([name, value]) => `<key>${name}</key>${plistString(value)}`).join('')}</dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <key>AbandonProcessGroup</key><true/>
  <key>StandardErrorPath</key>${plistString(logOf(home, 'keeper'))}
</dict>
</plist>
`;
    // No command is needed, since launchd loads whatever is in that folder at each login.
    return { path, content, enable: [], disable: [] };
  }
  const unit = `dogged-${home.id}.service`;
  const content = `[Unit]
Description=dogged: go on with open tasks

[Service]
ExecStart=${argv.map((word) => unitWord(word).replaceAll('$', '$$$$')).join(' ')}
${variables.map(([name, value]) => `Environment=${unitWord(`${name}=${value}`)}`).join('\n')}
Restart=on-failure
# A task's commands must outlive the keeper.
KillMode=process

[Install]
WantedBy=default.target
`;
  const systemctl = ['systemctl', '--user'];
  return {
    path: join(dirname(configFolder(env)), 'systemd/user', unit),
    content,
    enable: [
      [...systemctl, 'daemon-reload'],
      [...systemctl, 'enable', unit],
    ],
    disable: [[...systemctl, 'disable', unit]],
  };
}

/** Gives what went wrong, if anything did. */
async function runAll(commands: string[][], env: Env): Promise<string | undefined> {
  for (const [program = '', ...args] of commands) {
    const { failed, stderr, shortMessage } = await execa(program, args, { env, reject: false, timeout: 20_000 });
    if (failed) return oneLine(stderr || shortMessage || '', 200);
  }
  return undefined;
}

/** Returns what to tell the person. */
export async function installService(home: Home, env: Env): Promise<string[]> {
  const { path, content, enable } = serviceFor(home, env);
  try {
    fs.mkdirSync(dirname(path), { recursive: true });
    fs.writeFileSync(path, content);
  } catch (error) {
    throw new DoggedError(`Cannot write ${path}: ${messageOf(error)}`);
  }
  const failure = await runAll(enable, env);
  const byHand = enable.map((command) => command.join(' ')).join(' && ');
  if (failure)
    return [`Wrote ${path}`, `It is not enabled yet (${failure}). Where systemd runs, enable it with: ${byHand}`];
  const linger =
    process.platform === 'linux'
      ? [`To have that happen at boot, before you log in: loginctl enable-linger ${userInfo().username}`]
      : [];
  return [`Wrote ${path}`, 'After a reboot, open tasks go on when you log in.', ...linger];
}

export async function uninstallService(home: Home, env: Env): Promise<string[]> {
  const { path, disable } = serviceFor(home, env);
  if (!fs.existsSync(path)) return ['No service is installed for this home.'];
  await runAll(disable, env);
  fs.rmSync(path);
  return [`Removed ${path}`];
}
