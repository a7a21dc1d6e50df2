/** Detects a tool call that the server failed to parse and left in the text. Nothing found here is ever run. */
import { asFields, asList, asString, parseJson } from '../../text/json.js';

const CALL_MARKUP = [
  /<(?:\w+:)?(?:tool_calls?|function_calls?|tool_use)>\s*(?:[{[<]|\w+\s*[<({\n]|$)/,
  /<function=[\w.-]+>?\s*(?:[{(]|<parameter|<\/function|$)/,
  /<(?:\w+:)?invoke name=/,
  /\[TOOL_CALLS\]\s*(?:\[|\w+\s*[[{])/,
  /<[|｜](?:python_tag|tool[_▁]calls?|DSML)/,
  /\bto=functions\.\w+/,
];
const QUOTED = /```[\s\S]*?```|`[^`\n]+`|^>.*$/gm;

export function hasUnparsedCall(text: string, toolNames: string[]): boolean {
  const unquoted = text.replace(QUOTED, '');
  return CALL_MARKUP.some((markup) => markup.test(unquoted)) || isBareCall(text, toolNames);
}

/** Says whether the whole reply is the JSON of a call to one of our tools. */
function isBareCall(text: string, toolNames: string[]): boolean {
  const first = asFields(asList(parseJson(text.trim().replace(/^```\w*|```$/g, '')))[0]);
  const call = asFields(first.function ?? first);
  return toolNames.includes(asString(call.name)) && ('arguments' in call || 'parameters' in call);
}
