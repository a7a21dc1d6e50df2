/** A skill can be used as a command: `/name`, and then its arguments. */
import type { Skill } from '../client.js';

export const commandOf = ({ name }: Skill): string => `/${name.toLowerCase().replace(/\s+/g, '-')}`;

export function splitCommand(text: string): [name: string, argument: string] {
  const [, name = '', argument = ''] = /^(\S+)\s*(.*)$/s.exec(text) ?? [];
  return [name.toLowerCase(), argument];
}

/** If `text` invokes a skill, this returns the message that it stands for. */
export function invocation(text: string, skills: Skill[]): string | undefined {
  const [name, argument] = splitCommand(text);
  const skill = skills.find((each) => commandOf(each) === name);
  return (
    skill &&
    `Use the skill ${skill.name}${argument ? `, with the arguments: ${argument}` : '.'}\nRead ${skill.path}, and follow it.`
  );
}
