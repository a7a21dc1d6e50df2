/** Reads a Markdown file as a backlog. Each entry of a list is an item, and all other text is its detail or context. */
import { oneLine, someOf } from '../../text/strings.js';
import { type Entry, paragraphs } from './items.js';
import { type Block, blocksOf } from './markdown-blocks.js';

const FRONT_MATTER = /^\s*(---|\+\+\+)[ \t]*\n[\w-]+ *[:=].*?\n(\1|\.\.\.)[ \t]*(?=\n|$)/s;
const BOX = /^\[\s*([xX✓✔-]?)\s*\](?![([:])\s*/;
const NESTED_OPEN_BOX = /\n\s*(?:[-*+]|\d+[.)])\s+\[ ?\]/;
const STRUCK_OUT = /^(?:~~(?:(?!~~).)+~~|<(del|s)>.+<\/\1>)(?:\W*$|\s*[(:–—-])/;
const YAML_KEY = /^\s*(?:[-*+]\s+)?\**(?:goal|id|checks?|after|depends on)\**:/im;

/** Under these headings, an entry with no box is not work to do. */
const DONE_HEADING = /^\W*(done|completed?|finished|shipped)\W*$/i;
const CONTEXT_HEADING =
  /^\W*(notes?|context|background|rules|conventions|constraints|guidelines|references|links|(table of )?contents|out of scope|non-goals|won['’]t do)\W*$/i;

/** A heading, with what is under it before the next one. */
interface Section {
  heading?: string;
  line: number;
  depth: number;
  parent?: Section;
  context: string[];
  hasItems: boolean;
}

interface Listed {
  line: number;
  indent: number;
  text: string;
  section: Section;
  /** This is the line that leads into its list, such as "Convert each of these:". */
  lead?: string;
  hasLooseDetail?: boolean;
}

const lineage = (section?: Section): Section[] => (section ? [...lineage(section.parent), section] : []);

const isLead = (block: Block, next: Block | undefined): boolean =>
  block.is === 'prose' && next?.is === 'entry' && /:\W*$|^(\*\*|__)[^\n]+\1$/.test(block.text);

/** A bullet such as "Backend" or "Convert these:", with boxes under it, only groups them. */
function groupIn({ text, line }: Block, name: string): (Block & { is: 'entry' })[] | undefined {
  const [label = '', ...rest] = text.split('\n');
  const isLabel = !BOX.test(label) && /^\S+( \d+\W*)?$|:\W*$/.test(label);
  if (!isLabel || !/^\s*[-*+]\s+\[[ xX]?\]/.test(rest.join('\n'))) return undefined;
  const inner = blocksOf(rest.join('\n'), name, line + 1);
  return inner.every((each) => each.is === 'entry') ? inner : undefined;
}

/** Gives each block to an entry as its detail, or to a section as its context. */
function outline(blocks: Block[], name: string): { sections: Section[]; listed: Listed[] } {
  let section: Section = { line: 1, depth: 0, context: [], hasItems: false };
  const sections = [section];
  const listed: Listed[] = [];
  let last: Listed | undefined;
  let lead: string | undefined;
  let gap: Block[] = [];

  /** Text between two entries is about the first. After the last entry it is about all, unless each had its own. */
  function closeGap(isBeforeEntry: boolean): void {
    const texts = gap.map(({ text }) => text);
    const isDetail = isBeforeEntry || gap.some(({ is }) => is === 'code') || listed.at(-2)?.hasLooseDetail;
    if (last && isDetail && gap.length > 0)
      Object.assign(last, { text: paragraphs(last.text, ...texts), hasLooseDetail: true });
    else section.context.push(...texts);
    gap = [];
  }

  function add(block: Block & { is: 'entry' }, under: string | undefined): void {
    last = { line: block.line, indent: block.indent, text: block.text, section, lead: under };
    listed.push(last);
    for (const each of lineage(section)) each.hasItems = true;
  }

  blocks.forEach((block, index) => {
    if (block.is === 'heading' || block.is === 'rule') {
      closeGap(false);
      last = undefined;
      lead = undefined;
      if (block.is === 'rule') return;
      const parent = lineage(section).findLast(({ depth }) => depth < block.depth);
      section = { heading: block.text, line: block.line, depth: block.depth, parent, context: [], hasItems: false };
      sections.push(section);
    } else if (last && gap.length === 0 && block.indent > last.indent + 1) {
      // People indent detail by two spaces even under "1.", where Markdown asks for three.
      last.text += `\n${block.is === 'entry' ? block.raw : block.text}`;
    } else if (isLead(block, blocks[index + 1])) {
      closeGap(false);
      last = undefined;
      lead = block.text;
      if (CONTEXT_HEADING.test(lead)) section.context.push(lead);
    } else if (block.is !== 'entry') {
      gap.push(block);
    } else if (!BOX.test(block.text) && CONTEXT_HEADING.test(lead ?? section.heading ?? '')) {
      closeGap(false);
      section.context.push(block.raw);
    } else {
      closeGap(true);
      const group = groupIn(block, name);
      for (const each of group ?? []) add(each, paragraphs(lead, block.text.split('\n')[0]));
      if (group) last = undefined;
      else add(block, lead);
    }
  });
  closeGap(false);
  return { sections, listed };
}

function isDone({ text, section, lead }: Listed): boolean {
  const box = BOX.exec(text);
  if (box?.[1] || STRUCK_OUT.test(text.replace(BOX, '').split('\n')[0] ?? '')) return true;
  return !box && DONE_HEADING.test(lead ?? section.heading ?? '');
}

const textOf = ({ heading, depth, context }: Section): string =>
  paragraphs(heading && `${'#'.repeat(depth)} ${heading}`, ...context);

/** Says where the file might have been meant in another way. */
function notesOn(sections: Section[], listed: Listed[], name: string): string[] {
  const note = (found: { line: number }[], message: string): string[] =>
    found.length > 0
      ? [
          `${name}:${someOf(
            found.map(({ line }) => String(line)),
            5,
          )}: ${message}`,
        ]
      : [];
  const open = listed.filter((each) => !isDone(each));
  const hasBoxes = listed.some(({ text }) => BOX.test(text));
  const headings = sections.filter(({ heading, hasItems, context }) => heading && !hasItems && context.length > 0);
  return [
    ...note(headings, 'the text under this heading is no item. Every item gets it as context.'),
    ...note(
      open.filter(({ text }) => hasBoxes && !BOX.test(text)),
      'this entry has no box, and is an item too. If it is only a remark, put it under a heading "Notes".',
    ),
    ...note(
      open.filter(({ text }) => NESTED_OPEN_BOX.test(text)),
      'the boxes under this item are parts of it, and not items of their own.',
    ),
    ...note(
      listed.filter((each) => isDone(each) && NESTED_OPEN_BOX.test(each.text)),
      'this item is marked as done, so the open boxes under it are left out too.',
    ),
    ...note(
      open.filter(({ text }) => YAML_KEY.test(text)),
      'in Markdown, "check:", "after:" and "id:" are only text for the model. To enforce them, write the list in YAML.',
    ),
  ];
}

export function readMarkdownList(source: string, name: string): { goal?: string; entries: Entry[]; notes: string[] } {
  const matter = FRONT_MATTER.exec(source)?.[0] ?? '';
  const body = matter.replace(/[^\n]/g, '') + source.slice(matter.length);
  const { sections, listed } = outline(blocksOf(body, name), name);
  const [top, first, ...others] = sections as [Section, ...Section[]];
  const isTitled = first?.depth === 1 && others.every(({ depth }) => depth > 1);
  const title = isTitled ? first : undefined;
  const general = sections.filter(
    (each) => each === top || each === title || (!each.hasItems && each.context.length > 0),
  );
  const named = /^title *[:=] *(["']?)(.+)\1 *$/m.exec(matter)?.[2];
  const goal = paragraphs(
    oneLine(title?.heading ?? named ?? '', 1000),
    ...general.map((each) => (each === title ? paragraphs(...each.context) : textOf(each))),
  );
  const contexts = new Map(
    sections.map((section) => [
      section,
      paragraphs(
        ...lineage(section)
          .filter((each) => !general.includes(each))
          .map(textOf),
      ),
    ]),
  );
  const entries = listed.flatMap((each) => {
    const own = each.text.replace(BOX, '');
    const context = paragraphs(contexts.get(each.section), each.lead);
    const goal = paragraphs(own, context && `In the list, this item stands under:\n${context}`);
    // A template leaves an empty bullet at the end of a list.
    return own === '' ? [] : { goal, place: `${name}:${each.line}`, isDone: isDone(each) };
  });
  const unread = /^(?!title\b)[\w-]+ *[:=]/m.test(matter)
    ? [`${name}:1: of the front matter, only the title is used.`]
    : [];
  return { goal: goal || undefined, entries, notes: [...unread, ...notesOn(sections, listed, name)] };
}
