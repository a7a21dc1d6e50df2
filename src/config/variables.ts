/** Fills in the environment variables that the config file and `mcp.json` refer to. */
import { homedir } from 'node:os';
import type { Env } from './paths.js';

const BRACED = /(?:\$\{(?:env:)?|\{env:)([^{}]+?)(?::-([^{}]*))?\}/g;
/** A `$NAME` counts only as a whole value, a path's start or a header's token. Elsewhere it may be meant for a shell. */
const BARE = /^((?:[Bb]earer |Basic |[Tt]oken )?)\$([A-Z_][A-Z\d_]*)(?=\/\S*$|$)/;

const withBraces = (text: string): string => text.replace(BARE, (_, scheme, name) => `${scheme}\${${name}}`);

/** Gives the name of the variable that the text stands for, if it is one reference and nothing else. */
export const variableIn = (text: string): string | undefined => /^\$\{(?:env:)?(\w+)\}$/.exec(withBraces(text))?.[1];

/** Expands `${NAME}`, `${NAME:-default}`, `${env:NAME}`, `{env:NAME}`, `$NAME` and a leading `~/`. */
export function expanded(text: string, env: Env): string {
  const fill = (_: string, name: string, fallback?: string): string => {
    const value = fallback === undefined ? env[name] : env[name] || fallback;
    if (typeof value === 'string') return value;
    throw new Error(
      name.startsWith('input:')
        ? `dogged cannot prompt for ${name}; use an environment variable`
        : `the variable ${name} is not set`,
    );
  };
  if (/\$\{\{|^(\w+ )?%\w+%$|^os\.environ\/|^\$?env:\w+$/.test(text)) throw new Error(`write a variable as \${NAME}`);
  return withBraces(text)
    .replace(BRACED, fill)
    .replace(/^~(?=\/)/, () => env.HOME ?? homedir());
}
