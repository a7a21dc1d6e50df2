/** This module sorts actions into the kinds that a person can allow for the rest of a task. */
import { type SimpleCommand, simpleCommands } from '../text/shell.js';
import type { Tool } from './tool.js';

const EDITS = 'edits';
const LONGEST = 200;
/** What these programs do depends on their next word, which is a subcommand or a script. */
const DISPATCHES =
  /^(git|gh|npm|npx|pnpm|yarn|bun|bunx|deno|node|tsx|cargo|go|make|just|mvnw?|gradlew?|dotnet|docker|podman|kubectl|terraform|aws|gcloud|az|pip3?|uvx?|poetry|bundle|apt(-get)?|brew|python[\d.]*|ruby|perl|php|(ba|z|da)?sh|source|\.|eval|sudo|ssh|find|rm)$/;
const SUBCOMMANDS_WITH_TARGET = ['run', 'exec', '-m'];

function headOf({ path, words: [program = '', ...args] }: SimpleCommand): string {
  const taken = !DISPATCHES.test(program) ? 0 : SUBCOMMANDS_WITH_TARGET.includes(args[0] ?? '') ? 2 : 1;
  // A command-line flag in that place hides the subcommand, so only the identical command is allowed.
  const isHidden = args[taken - 1]?.startsWith('-');
  return [path, ...(isHidden ? args : args.slice(0, taken))].join(' ');
}

/**
 * Lists the kinds that must all be allowed for an action to run. An empty list means that its effect cannot be told.
 */
export function kindsOf({ name, kind }: Pick<Tool, 'name' | 'kind'>, script: string | undefined): string[] {
  if (script === undefined) return [kind === 'change' ? EDITS : name];
  const commands = simpleCommands(script).reverse();
  const heads = commands.filter(({ path }) => path).map(headOf);
  if (heads.some((head) => head.length > LONGEST || /[$`\p{C}]/u.test(head))) return [];
  const writes = commands.some((command) => command.writes.some((target) => !/^(\d|-|\/dev\/null)$/.test(target)));
  return [...new Set([...heads.map((head) => `bash: ${head}`), ...(writes ? [EDITS] : [])])];
}
