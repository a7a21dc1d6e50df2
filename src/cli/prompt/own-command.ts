/**
 * `!command` runs the person's own command, in their shell and with their rights.
 * Its output goes with their next message.
 */
import { execa } from 'execa';
import { secretsInValue } from '../../config/secret-values.js';
import { withoutSecrets } from '../../config/secrets.js';
import { secretsAtTop, withLabels } from '../../journal/secrets.js';
import { send } from '../../os/process.js';
import { KEY_REMOVED, Mask } from '../../text/mask.js';
import { asShown, clip } from '../../text/strings.js';

const TOLD = 8000;
const LONGEST_LINE = 20_000;
const GRACE_MS = 2000;

/** Returns what the model is to be told. */
export async function runOwn(
  command: string,
  cwd: string,
  say: (text: string) => void,
  signal: AbortSignal,
): Promise<string> {
  // The command gets its own process group and session, so that it cannot take the terminal from the prompt, and all of
  // it can be stopped.
  const child = execa(process.env.SHELL || 'sh', ['-c', command], {
    cwd,
    stdin: 'ignore',
    all: true,
    buffer: false,
    reject: false,
    detached: true,
  });
  const stop = (): void => {
    const { pid } = child;
    if (pid && send(-pid, 'SIGTERM')) setTimeout(() => send(-pid, 'SIGKILL'), GRACE_MS).unref();
  };
  signal.addEventListener('abort', stop);
  process.once('exit', stop);
  let output = '';
  let unfinished = '';
  child.all.setEncoding('utf8').on('data', (chunk: string) => {
    output = (output + chunk).slice(-10 * TOLD);
    unfinished += chunk;
    const end = unfinished.length > LONGEST_LINE ? unfinished.length : unfinished.lastIndexOf('\n');
    if (end >= 0) say(asShown(unfinished.slice(0, end)));
    unfinished = unfinished.slice(end + 1);
  });
  const { exitCode, shortMessage } = await child;
  process.off('exit', stop);
  const ending = signal.aborted ? 'stopped' : exitCode === undefined ? shortMessage : `exit code ${exitCode}`;
  if (unfinished) say(asShown(unfinished));
  if (exitCode !== 0) say(asShown(`[${ending}]`));
  const plain = withoutSecrets(process.env, []);
  const ofShell = Object.entries(process.env).flatMap(([name, all = '']) =>
    name in plain ? [] : secretsInValue(name, all, 'given').map((value) => ({ label: KEY_REMOVED, value })),
  );
  const mask = new Mask(withLabels(ofShell, secretsAtTop(cwd)));
  return `I ran this myself: ${command}\n${clip(mask.text(asShown(output)).trimEnd(), TOLD) || '(no output)'}\n[${ending}]`;
}
