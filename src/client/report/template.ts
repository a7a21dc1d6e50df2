/**
 * Puts the model's description into a repository's pull-request template.
 * A section that the model wrote takes the place of the template's. A box is ticked only if the model ticked it.
 */
import { demoted } from '../../text/markdown/index.js';
import { type Item, type Node, wordsOf } from '../../text/markdown/tree.js';

interface Part {
  /** What comes before the first heading has none. */
  heading?: Node;
  name: string;
  blocks: Node[];
}

const FOR_DESCRIPTION =
  /^(?!.*\b(type|kind|checklist|breaking|issues?)\b).*\b(descri|summary|what|overview|change|purpose)/;
const FOR_TESTS = /^(?!.*\bchecklist\b).*\b(test(s|ed|ing)?|verifi\w+|validation)\b/;

const nameOf = (words: string): string => (words.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? []).join(' ');

/** Many templates have a line in bold for a heading. */
function headingIn(node: Node): string | undefined {
  if (node.type === 'heading') return nameOf(wordsOf(node.content));
  if (node.type !== 'paragraph') return undefined;
  const [first, ...rest] = node.content;
  return first?.type === 'strong' && !nameOf(wordsOf(rest)) ? nameOf(wordsOf([first])) : undefined;
}

/** Splits at each heading for whose name `starts` holds. */
function partsOf(nodes: Node[], starts: (name: string) => boolean): Part[] {
  const parts: Part[] = [{ name: '', blocks: [] }];
  for (const node of nodes) {
    const name = headingIn(node);
    if (name && starts(name)) parts.push({ heading: node, name, blocks: [] });
    else parts.at(-1)?.blocks.push(node);
  }
  return parts;
}

function itemsIn(nodes: Node[]): Item[] {
  const inside = (item: Item): Item[] => [item, ...itemsIn(item.blocks)];
  return nodes.flatMap((node) =>
    node.type === 'list' ? node.items.flatMap(inside) : node.type === 'quote' ? itemsIn(node.blocks) : [],
  );
}

const hasBoxes = (nodes: Node[]): boolean => itemsIn(nodes).some(({ isTicked }) => isTicked !== undefined);

const labelOf = ({ blocks: [first] }: Item): string =>
  first?.type === 'paragraph' ? nameOf(wordsOf(first.content)) : '';

/** Gives the boxes of the template that the model left out, so that none goes missing. */
function boxesLeft(template: Node[], described: Node[]): Node[] {
  const given = itemsIn(described).map(labelOf);
  const isGiven = (item: Item): boolean => given.some((label) => `${label} `.startsWith(`${labelOf(item)} `));
  const items = itemsIn(template)
    .filter((item) => item.isTicked !== undefined && !isGiven(item))
    .map((item) => ({ ...item, blocks: item.blocks.slice(0, 1) }));
  return items.length > 0 ? [{ type: 'list', items }] : [];
}

/** A line such as "Fixes # (issue)" is left out, since dogged names the issues itself. */
const isBlankClosing = (node: Node): boolean =>
  node.type === 'paragraph' &&
  /^(close[sd]?|fix(e[sd])?|resolve[sd]?)( issue)?:? *#.{0,30}$/i.test(wordsOf(node.content).trim());

/** `tested` says how the work was checked, for a section on tests that the model did not write. */
export function inTemplate(template: Node[], described: Node[], tested: Node[]): Node[] {
  for (const item of itemsIn(template)) item.isTicked &&= false;
  const parts = partsOf(
    template.filter((node) => !isBlankClosing(node)),
    () => true,
  );
  const [lead, ...written] = partsOf(described, (name) => parts.some((part) => part.name === name));
  const home = parts.find(({ name }) => FOR_DESCRIPTION.test(name));
  const forTests = parts.find((part) => part !== home && FOR_TESTS.test(part.name));
  return parts.flatMap((part) => {
    const { heading, name, blocks } = part;
    const isFirstOfName = parts.find((each) => each.name === name) === part;
    const ofModel = demoted([
      ...(part === (home ?? parts[0]) ? (lead?.blocks ?? []) : []),
      ...written.flatMap((each) => (isFirstOfName && each.name === name ? each.blocks : [])),
    ]);
    const own = ofModel.length === 0 && part === forTests ? tested : ofModel;
    const title = heading?.type === 'heading' ? { ...heading, depth: Math.max(2, heading.depth) } : (heading ?? []);
    // What stands before the first heading is no placeholder, so it stays unless the model has copied its boxes.
    const isFilled = heading ? own.length > 0 : hasBoxes(blocks) && hasBoxes(own);
    return [title, own, isFilled ? boxesLeft(blocks, described) : blocks].flat();
  });
}
