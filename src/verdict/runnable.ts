/** Tells a check that cannot run from one that runs and fails. */
import type { CheckResult } from '../protocol/task.js';
import { oneLine } from '../text/strings.js';

const CANNOT_RUN = [
  /^\S*sh(: (line )?\d+)?: .*: (command not found|not found|No such file or directory|Permission denied)$/,
  /^bash: -c: line \d+: (syntax error|unexpected EOF).*/,
  /^\S*python[\d.]*: (No module named|can't open file).*/,
  /^ERROR: (file or directory not found|usage:).*|^\S+: error: unrecognized arguments.*/,
  /(Missing script:|Could not read package\.json|Command "\S+" not found|Couldn't find a script named|could not determine executable).*/,
  /^make(\[\d+\])?: (\*\*\* (No rule to make target [^,]*$|No targets specified)|\S+: (No such file|Command not found)).*/,
  /^error: (no such (sub)?command|could not find `Cargo\.toml`).*/,
  /^(go \S+: unknown command|go: (cannot find main module|go\.mod file not found)|pattern \S+: directory prefix).*/,
  /(Unknown lifecycle phase|there is no POM in this directory|Task '\S+' not found in).*/,
  /^Could not find '.*'$|^node: bad option.*/,
].map((pattern) => new RegExp(pattern, 'm'));

export function whyCannotRun({ passed, exitCode, output }: CheckResult): string | undefined {
  const lines = output.replace(/^(.{300}).+$/gm, '$1');
  const complaint = CANNOT_RUN.map((pattern) => pattern.exec(lines)?.[0]).find(Boolean);
  // A check that passes can still hide a missing program, as the first command of a pipeline does.
  if (passed) return complaint?.endsWith('not found') ? oneLine(complaint, 200) : undefined;
  if (complaint) return oneLine(complaint, 200);
  return exitCode === 126 || exitCode === 127 ? `it exits with ${exitCode}` : undefined;
}
