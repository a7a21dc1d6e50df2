/**
 * This module guesses whether the sandbox caused a command's error, and which command-line flags would let it through.
 */
import fs from 'node:fs';
import { basename, dirname, join, resolve } from 'node:path';
import { siblingsOf } from '../../config/siblings.js';
import { lstatOrNothing } from '../../os/files.js';
import { isWithin, realOrFuture, rebased } from '../../os/paths.js';
import type { Confinement } from '../../protocol/sandbox.js';
import { clip } from '../../text/strings.js';
import { backendOf, viewOf } from './backends.js';
import { touchesCache } from './home.js';
import { type Rule, ruleFor } from './rules.js';

export type Ran = { script: string; output: string; failed: boolean };
/** With no `flags`, nothing can allow it. */
export type Denial = { why: string; flags?: string[] };

const OFFLINE =
  /Network is unreachable|Could not resolve|Temporary failure in name resolution|EAI_AGAIN|ENETUNREACH|ENOTFOUND|ECONNREFUSED|Connection refused|(Failed|Couldn't|Could not) (to )?connect|UnknownHostException|dial tcp/i;
const NO_AGENT = /connection to your authentication agent|Permission denied \(publickey|Host key verification failed/;
const CANNOT_SIGN_WITH_SSH = /Couldn't (load public key|get agent socket|find key in agent)|No private key found for/;
const CANNOT_SIGN_WITH_GPG = /gpg failed to sign/;
const CANNOT_READ =
  /No such file|Permission denied|not permitted|ENOENT|EACCES|not found|Unable to locate|not exist|cannot (connect|find)|No module named|(not|n't) resolve|not a valid/i;
/** Java and some other programs report a refused write without the system's reason. */
const CANNOT_MAKE = /(could not|cannot|can't|failed to|unable to) (create|write|make)|not writable/i;
const NEEDS_ITS_FOLDER = /remov|unlink|renam|move|delete|\block\b/i;
const SCANNED_CHARS = 20_000;
const MOST_PATHS = 50;

/** Returns everything in the text that may be a path, in order. */
function pathsIn(text: string): string[] {
  const quotedOrBare =
    /(?<!\w)['"‘`]([^'"’`\n]+)['"’`]|(?<=(?:^|: |mkdir |open ))(\/[^:\n]+)(?=: )|(?<![\w/:.])(?:~|\$\{?HOME\}?|\.\.)?\/[^\s'"’`:;|&<>()]+/gm;
  return [...text.matchAll(quotedOrBare)].map(
    ([bare, quoted, spaced]) => quoted ?? spaced ?? bare.replace(/[,.\]]+$/, ''),
  );
}

function mayWrite(path: string): boolean {
  try {
    fs.accessSync(path, fs.constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

const nearest = (path: string): string => (fs.existsSync(path) ? path : nearest(dirname(path)));

/** Returns the command-line flags that allow a write. A grant must name something that exists. */
export function writeGrant(path: string, { mode, workspace }: Pick<Confinement, 'mode' | 'workspace'>): string[] {
  const isOfWorkspace = mode === 'read-only' && isWithin(workspace, path);
  return isOfWorkspace ? ['--sandbox', 'workspace'] : ['--allow-write', nearest(path)];
}

interface DenialContext extends Ran {
  confinement: Confinement;
  ruleAt(path: string): Rule;
  /** Returns the real paths that a text names. */
  named(text: string): string[];
  /** Returns them with their links unfollowed, since it may be a link that is hidden. */
  spelled(text: string): string[];
}

/** Gives the path at which commands see the workspace, from which a path such as `../lib` starts. */
const sourceOf = ({ workspace, checkout }: Confinement): string =>
  checkout?.shownAt ? rebased(workspace, checkout.path, checkout.shownAt) : workspace;

function refusedWrite({ script, output, failed, confinement, ruleAt, named }: DenialContext): Denial | undefined {
  const lines = output.split('\n');
  const plain = lines.findIndex((line) => backendOf(confinement).refusal.test(line));
  const at = plain < 0 && failed ? lines.findIndex((line) => CANNOT_MAKE.test(line)) : plain;
  const line = lines[at];
  if (line === undefined) return undefined;
  // Some programs give the path a few lines away, so nearby lines are searched too.
  // Executables are skipped, since an error begins with the program that complains.
  const around =
    plain < 0 ? [] : [...lines.slice(at + 1, at + 6), ...lines.slice(Math.max(0, at - 6), at).reverse(), script];
  const isProgram = (path: string): boolean => ((lstatOrNothing(path)?.mode ?? 0) & 0o100100) === 0o100100;
  const path = [line, ...around]
    .flatMap((text) => named(text).reverse())
    .find((each) => ruleAt(each).access !== 'write' && !isProgram(each));
  if (!path)
    return plain < 0
      ? undefined
      : { why: 'The sandbox refused a write, and the output does not say where', flags: ['--sandbox', 'off'] };
  const why = `The sandbox keeps ${path} read-only`;
  const flags = writeGrant(NEEDS_ITS_FOLDER.test(line) ? dirname(path) : path, confinement);
  if (!mayWrite(nearest(path)))
    return plain < 0 ? undefined : { why: `${why}, and the person cannot write there either` };
  return { why, flags };
}

/** Finds a path that exists for the person, but that the sandbox hides from commands. */
function hiddenPath({ script, output, failed, confinement, ruleAt, named }: DenialContext): Denial | undefined {
  const isMissed = CANNOT_READ.test(output);
  if (failed && !isMissed) return undefined;
  for (const path of named(`${script}\n${isMissed ? output : ''}`)) {
    const there = /[*?]/.test(path) ? nearest(path) : path;
    const { access, from, isClosed, path: top } = ruleAt(there);
    if (!fs.existsSync(there) || (access !== 'hidden' && !from && !isClosed)) continue;
    const secret = confinement.secret.find((each) => isWithin(each, there));
    if (secret && !from) return { why: `The sandbox hides ${secret}`, flags: ['--allow-read', secret] };
    if (isClosed) continue;
    if (isMissed && !lstatOrNothing(join(from ?? '/dev/null', there.slice(top.length))) && there !== top)
      return {
        why: `The sandbox ${from ? `has its own ${top}, without` : 'hides'} ${there}`,
        flags: ['--allow-read', there],
      };
    if (isMissed && lstatOrNothing(there)?.isSocket())
      return { why: `The sandbox hides ${there}`, flags: ['--allow-read', there] };
  }
  return undefined;
}

/** Finds a path that exists for the person, in a part of a home that is not shown. */
function closedPath({
  script,
  output,
  failed,
  confinement,
  ruleAt,
  named,
  spelled,
}: DenialContext): Denial | undefined {
  const isMissed = CANNOT_READ.test(output);
  if (!confinement.closed || (failed && !isMissed)) return undefined;
  const project = sourceOf(confinement);
  const isAbsent = (path: string): boolean => {
    const { isClosed, path: top, layer, lower } = ruleAt(path);
    const isThere = [layer, lower].some((folder) => folder && lstatOrNothing(rebased(path, top, folder)));
    return !!isClosed && !isThere && !isWithin(path, project) && fs.existsSync(path);
  };
  const text = `${script}\n${isMissed ? output : ''}`;
  const paths = [...named(text), ...spelled(text)].map((path) => (/[*?]/.test(path) ? nearest(path) : path));
  // A file that is not there yet may have been meant for a folder that is hidden.
  const path = [...paths, ...(isMissed ? paths.map((each) => dirname(each)) : [])].find(isAbsent);
  // A tool may name a dependency and not its path, and one file of it would not be enough.
  const siblings = isMissed || path ? siblingsOf(project, {}).filter((each) => isAbsent(each.path)) : [];
  const sibling = siblings.find((each) =>
    path ? isWithin(each.path, path) : failed && [each.path, each.by].some((name) => output.includes(basename(name))),
  );
  const hidden = sibling?.path ?? path;
  return hidden ? { why: `The sandbox hides ${hidden}`, flags: ['--allow-read', hidden] } : undefined;
}

/**
 * A write to the home succeeds but stays in the task's layer.
 * Only this note tells the model that the person will never see it.
 */
function onlyInLayer({ script, confinement, ruleAt, named }: DenialContext): Denial | undefined {
  const path = named(script).find((each) => {
    const { layer, path: top } = ruleAt(each);
    return layer && !touchesCache(confinement, each) && lstatOrNothing(join(layer, each.slice(top.length)));
  });
  if (!path) return undefined;
  const why = `The change to ${path} is in a layer that only this task sees, and the person's own is as it was`;
  return { why, flags: writeGrant(path, confinement) };
}

/** A signed commit fails with the path of a key, but granting that would show the model a private one. */
function unsigned({ output, failed, confinement }: DenialContext): Denial | undefined {
  if (!failed) return undefined;
  const why = 'Git is set to sign, and the sandbox hides the key';
  if (CANNOT_SIGN_WITH_SSH.test(output) && !confinement.sshAgent) return { why, flags: ['--ssh-agent'] };
  const isKeyring = (path: string): boolean => path.endsWith('gnupg') && fs.existsSync(path);
  const keyring =
    CANNOT_SIGN_WITH_GPG.test(output) && [...confinement.secret, ...confinement.allowRead].find(isKeyring);
  // gpg keeps its locks and its agent's socket beside the keys, so reading them is not enough.
  return keyring ? { why, flags: ['--allow-write', keyring] } : undefined;
}

export function denialsOf(ran: Ran, confinement: Confinement, taskFolder: string): Denial[] {
  const { workspace, userHome, own, network, sshAgent } = confinement;
  const script = clip(ran.script, SCANNED_CHARS);
  const output = clip(ran.output, SCANNED_CHARS);
  const absolute = (path: string, from: string): string => {
    const plain = path.replace(/^(~|\$\{?HOME\}?)(?=\/|$)/, userHome);
    const leavesWorkspace = isWithin(workspace, from) && !isWithin(workspace, resolve(from, plain));
    return resolve(leavesWorkspace ? rebased(from, workspace, sourceOf(confinement)) : from, plain);
  };
  const folder = realOrFuture(absolute(/(?:^|[\s;&(])cd +["']?([^\s;&|"']+)/.exec(script)?.[1] ?? '.', workspace));
  const found = (text: string, located: (path: string) => string): string[] =>
    pathsIn(text)
      .slice(0, MOST_PATHS)
      .filter((path) => path.length < 1000 && !path.includes('\0'))
      .map((path) => located(absolute(path, folder)))
      .filter((path) => !/^\/(dev|proc)(\/|$)/.test(path))
      // No grant opens dogged's own folders.
      .filter((path) => isWithin(workspace, path) || !own.some((each) => isWithin(each, path)));
  let view: Rule[] | undefined;
  const context: DenialContext = {
    script,
    output,
    failed: ran.failed,
    confinement,
    // The view is built lazily, since most commands name nothing outside the workspace.
    ruleAt(path) {
      view ??= viewOf(confinement, taskFolder);
      return ruleFor(view, path) ?? { path: '/', access: 'read' };
    },
    named: (text) => found(text, realOrFuture),
    spelled: (text) => found(text, (path) => path),
  };
  const outside = {
    ...context,
    named: (text: string) => context.named(text).filter((path) => !isWithin(workspace, path)),
    spelled: (text: string) => context.spelled(text).filter((path) => !isWithin(workspace, path)),
  };
  const denials: (Denial | false | undefined)[] = [
    unsigned(context) ?? refusedWrite(context) ?? hiddenPath(outside) ?? closedPath(outside),
    onlyInLayer(outside),
    ran.failed &&
      !network &&
      OFFLINE.test(output) && { why: 'The sandbox has no network but its own loopback', flags: ['--network'] },
    ran.failed &&
      !sshAgent &&
      NO_AGENT.test(output) && { why: 'The sandbox hides SSH keys and the agent', flags: ['--ssh-agent'] },
  ];
  return denials.filter((denial) => !!denial);
}
