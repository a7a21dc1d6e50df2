/** The command lines of the benchmarks. */
import { parseArgs } from 'node:util';
import { messageOf } from '../src/protocol/errors.js';

type Values<Name extends string> = Partial<Record<Name, string>>;

export function refuse(error: unknown): never {
  console.error(messageOf(error));
  process.exit(2);
}

export function readArguments<Name extends string>(names: Name[]): { values: Values<Name>; positionals: string[] } {
  const options = Object.fromEntries(names.map((name) => [name, { type: 'string' } as const]));
  try {
    const { values, positionals } = parseArgs({ options, allowPositionals: true });
    return { values: values as Values<Name>, positionals };
  } catch (error) {
    refuse(error);
  }
}

export function wholeNumber<Name extends string>(values: Values<Name>, name: Name): number | undefined {
  const text = values[name];
  if (text !== undefined && !/^[1-9]\d*$/.test(text)) refuse(`--${name} takes a whole number above 0.`);
  return text === undefined ? undefined : Number(text);
}

/** With no names, all. */
export function chosen<Value>(names: string[] | undefined, all: Record<string, Value>): [string, Value][] {
  return (names ?? Object.keys(all)).map(
    (name) =>
      Object.entries(all).find(([each]) => each === name) ??
      refuse(`There is no "${name}". Choose from: ${Object.keys(all).join(', ')}`),
  );
}
