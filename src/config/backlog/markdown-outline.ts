/** Says what each block of a Markdown file is: an entry of the list, an entry's detail, or a section's context. */
import { paragraphs } from './items.js';
import { type Block, blocksOf } from './markdown-blocks.js';

export const BOX = /^\[ ?([xX✓✔-]?) ?\](?![([:])\s*/;
const STRUCK_OUT = /^(?:~~(?:(?!~~).)+~~|<(del|s)>.+<\/\1>)(?:[^\p{L}\p{N}]*$|\s*[(:–—-])/u;
const ENDS_IN_COLON = /[:：][*_]{0,2}$/;
const ALL_BOLD = /^(\*\*|__)[^\n]+\1$/;
/** This matches a name like "Backend" or "Phase 2". */
const ONE_WORD = /^[*_]{0,2}[\w-]+( \d+)?[*_]{0,2}$/;

/** Under these headings, an entry with no box is not work to do. */
const DONE_HEADING = /^\W{0,9}(done|completed?|finished|shipped)\W{0,9}$/i;
const CONTEXT_HEADING =
  /^\W{0,9}(notes?|context|background|rules|conventions|constraints|guidelines|references|links|(table of )?contents|out of scope|non-goals|won['’]t do)\W{0,9}$/i;

/** A section is a heading, with what is under it before the next one. The first has no heading. */
export interface Section {
  heading?: string;
  line: number;
  depth: number;
  parent?: Section;
  context: string[];
  hasItems: boolean;
}

export interface Listed {
  line: number;
  indent: number;
  /** The text starts with the box, if there is one. */
  text: string;
  section: Section;
  /** This is the line that leads into its list, such as "Convert each of these:". */
  lead?: string;
  isDone: boolean;
  /** No entry comes straight before it. */
  standsAlone: boolean;
  /** Text that is not indented was taken as its detail. */
  hasLooseDetail?: boolean;
}

type ListEntry = Extract<Block, { is: 'entry' }>;

export const lineage = (section?: Section): Section[] => (section ? [...lineage(section.parent), section] : []);

const firstLine = (text: string): string => text.split('\n', 1)[0] ?? '';

const isLead = (block: Block, next: Block | undefined): boolean =>
  block.is === 'prose' && next?.is === 'entry' && (ENDS_IN_COLON.test(block.text) || ALL_BOLD.test(block.text));

/** A bullet such as "Backend" or "Convert these:", with boxes under it, only groups them. */
function groupIn({ text, line }: ListEntry, name: string): ListEntry[] | undefined {
  const label = firstLine(text);
  const rest = text.slice(label.length + 1);
  const isLabel = !BOX.test(label) && (ONE_WORD.test(label) || ENDS_IN_COLON.test(label));
  if (!isLabel || !/^\s*[-*+] +\[[ xX]?\]/.test(rest)) return undefined;
  const inner = blocksOf(rest, name, line + 1);
  return inner.every((each) => each.is === 'entry') ? inner : undefined;
}

export class Outline {
  private section: Section = { line: 1, depth: 0, context: [], hasItems: false };
  readonly sections = [this.section];
  readonly listed: Listed[] = [];
  /** These entries are no items, since they are context or only group others. */
  readonly remarks: Block[] = [];
  readonly groups: Block[] = [];
  /** This heading names the whole file. */
  title: Section | undefined;
  /** Text that follows may still be this entry's detail. */
  private last: Listed | undefined;
  private lead: string | undefined;
  /** These blocks have come since the last entry, and what they are about is not yet known. */
  private gap: Block[] = [];

  constructor(
    blocks: Block[],
    private readonly name: string,
  ) {
    const [first, ...others] = blocks.filter((block) => block.is === 'heading');
    const hasTitle = first?.depth === 1 && others.every(({ depth }) => depth > 1);
    for (const [index, block] of blocks.entries()) {
      this.take(block, blocks[index + 1]);
      if (hasTitle && block === first) this.title = this.section;
    }
    this.endList(undefined);
  }

  private take(block: Block, next: Block | undefined): void {
    const { last } = this;
    if (block.is === 'heading') this.beginSection(block);
    else if (block.is === 'rule') this.endList(undefined, next?.is === 'entry');
    // People indent detail by two spaces even under "1.", where Markdown asks for three.
    else if (last && this.gap.length === 0 && block.indent > last.indent + 1)
      last.text += `\n${block.is === 'entry' ? block.raw : block.text}`;
    else if (block.is === 'entry') this.takeEntry(block);
    else if (isLead(block, next)) this.endList(block.text);
    else {
      this.gap.push(block);
      if (CONTEXT_HEADING.test(this.lead ?? '')) this.lead = undefined;
    }
  }

  private beginSection({ text: heading, line, depth }: Extract<Block, { is: 'heading' }>): void {
    this.endList(undefined);
    const parent = lineage(this.section).findLast((above) => above.depth < depth);
    this.section = { heading, line, depth, parent, context: [], hasItems: false };
    this.sections.push(this.section);
  }

  private endList(lead: string | undefined, isBeforeEntry = false): void {
    this.closeGap(isBeforeEntry);
    this.last = undefined;
    this.lead = lead;
    if (lead && CONTEXT_HEADING.test(lead)) this.section.context.push(lead);
  }

  /**
   * Code is about the entry above it. So is prose, in a list whose entries stand apart with a paragraph under each.
   * Any other prose may be about several entries, so all in the section get it.
   */
  private closeGap(isBeforeEntry: boolean): void {
    const { last, gap } = this;
    if (gap.length === 0) return;
    const text = gap.map((block) => block.text).join('\n\n');
    const before = this.listed.at(-2);
    const followsPattern = isBeforeEntry || (before?.section === this.section && before.hasLooseDetail);
    const isDetail = gap.some(({ is }) => is === 'code') || (last?.standsAlone && followsPattern);
    if (last && isDetail && !last.isDone) {
      last.text = paragraphs(last.text, text);
      last.hasLooseDetail = true;
    } else this.section.context.push(text);
    this.gap = [];
  }

  /** Gives the words that the current list stands under. A file may well be titled "Notes", so a title says nothing. */
  private get label(): string {
    return this.lead ?? (this.section === this.title ? undefined : this.section.heading) ?? '';
  }

  private takeEntry(block: ListEntry): void {
    const standsAlone = !this.last || this.gap.length > 0;
    this.closeGap(true);
    if (!BOX.test(block.text) && CONTEXT_HEADING.test(this.label)) {
      this.section.context.push(block.raw);
      this.remarks.push(block);
      this.last = undefined;
      return;
    }
    const group = groupIn(block, this.name);
    const lead = group ? paragraphs(this.lead, firstLine(block.text)) : this.lead;
    for (const { line, text } of group ?? [block]) {
      const box = BOX.exec(text);
      const isMarked = box ? box[1] !== '' : DONE_HEADING.test(this.label);
      const isDone = isMarked || STRUCK_OUT.test(firstLine(text.replace(BOX, '')));
      this.last = { line, indent: block.indent, text, section: this.section, lead, isDone, standsAlone };
      this.listed.push(this.last);
    }
    if (group) this.groups.push(block);
    for (const section of lineage(this.section)) section.hasItems = true;
  }
}
