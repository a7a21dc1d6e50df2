/** Reads which tests failed, from a runner's output and from its reports. */
import { parseXml, type XmlDocument, XmlElement } from '@rgrove/parse-xml';
import { FAILURE_FORMATS, type FailureFormat, MISSING_MODULES } from '../../ecosystems/failures.js';
import { asFields, asString, parseJson } from '../../text/json.js';
import { asShown, printable } from '../../text/strings.js';

/** `where` is a file, a module or a class. With no `name`, all of it failed, as when it cannot be loaded. */
export interface Failure {
  name?: string;
  where?: string;
  isProgram?: true;
}

const MAX_LINE_LENGTH = 600;
/** Some runners report a file that cannot be loaded as a test that is named after it. */
const NAMES_A_FILE = /^(\S+\.(?:[cm]?[jt]sx?|t|sh))(?: exited with .*)?$/;

/** `go test -json` has the usual output in its events, and that names the failures of the compiler too. */
const withoutGoEvents = (output: string): string =>
  output.replace(/^\{"(?:Time|ImportPath|Action)":.*\}\n?/gm, (line) => asString(asFields(parseJson(line)).Output));

/** Gives the output as plain lines, which are short enough for any pattern to be quick. */
export const plainOutput = (output: string): string =>
  asShown(withoutGoEvents(output))
    .split('\n')
    .map((line) => line.slice(0, MAX_LINE_LENGTH))
    .join('\n');

function failureOf(name: string | undefined, where: string | undefined): Failure {
  const file = name && NAMES_A_FILE.exec(name)?.[1];
  return file ? { where: file } : { ...(name && { name }), ...(where && { where }) };
}

function failuresBy({ pattern, under, namesPrograms }: FailureFormat, text: string): Failure[] {
  const matches = [...text.matchAll(pattern)];
  const headings = under && matches.length > 0 ? [...text.matchAll(under)] : [];
  return matches.map(({ groups, index }) => {
    const above = headings.findLast((heading) => heading.index < index)?.groups;
    const failure = failureOf(groups?.name ?? above?.name, groups?.where ?? above?.where);
    return namesPrograms ? { ...failure, isProgram: true } : failure;
  });
}

function distinct(failures: Failure[]): Failure[] {
  const named = failures.filter(({ name, where }) => name || where);
  return [...new Map(named.map((each) => [JSON.stringify(each), each])).values()];
}

export function failuresIn(output: string): Failure[] {
  const text = plainOutput(output);
  return distinct(FAILURE_FORMATS.flatMap((format) => failuresBy(format, text)));
}

const elementsIn = ({ children }: XmlDocument | XmlElement): XmlElement[] =>
  children.filter((child) => child instanceof XmlElement);

function failuresUnder(element: XmlElement): Failure[] {
  if (element.name !== 'testcase') return elementsIn(element).flatMap(failuresUnder);
  const fault = elementsIn(element).find((each) => each.name === 'failure' || each.name === 'error');
  if (!fault) return [];
  const { name, file, classname = '' } = element.attributes;
  if (fault.attributes.message === 'collection failure') return [failureOf(undefined, name)];
  // Node gives every test the class `test`, and other runners put a title there.
  const isPlace = classname !== 'test' && classname !== name && /^\S+\.\S+$|^\w+Tests?$/.test(classname);
  return [failureOf(name, file ?? (isPlace ? classname : undefined))];
}

/** Reads one report in JUnit's XML. The task's code wrote it, so it may not parse, and then it names no failure. */
export function failuresInReport(xml: string): Failure[] {
  try {
    return distinct(
      elementsIn(parseXml(printable(xml).trim(), { ignoreUndefinedEntities: true })).flatMap(failuresUnder),
    );
  } catch {
    return [];
  }
}

export function missingModulesIn(output: string): string[] {
  const text = plainOutput(output);
  return [...new Set(MISSING_MODULES.flatMap((pattern) => [...text.matchAll(pattern)].map(([, name = '']) => name)))];
}
