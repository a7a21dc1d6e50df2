/** Reads a Markdown file as a backlog. Each entry of a list is an item, and all other text is its detail or context. */
import { basename } from 'node:path';
import { type Entry, noteOn, paragraphs } from './items.js';
import { blocksOf } from './markdown-blocks.js';
import { BOX, type Listed, lineage, Outline, type Section } from './markdown-outline.js';

const FRONT_MATTER = /^\s*(---|\+\+\+)[ \t]*\n[\w-]+ *[:=].*?\n(\1|\.\.\.)[ \t]*(?=\n|$)/s;
const NESTED_OPEN_BOX = /\n[ \t]*(?:[-*+]|\d+[.)]) +\[ ?\]/;
const YAML_KEY = /^[ \t]*(?:[-*+] +)?\*{0,2}(?:goal|id|checks?|after|depends on)\*{0,2}:/im;

const textOf = ({ heading, depth, context }: Section): string =>
  paragraphs(heading && `${'#'.repeat(depth)} ${heading}`, context.join('\n\n'));

/** Says where the file might have been meant in another way. */
function notesOn({ sections, listed, remarks, groups }: Outline, name: string): string[] {
  const open = listed.filter(({ isDone }) => !isDone);
  const hasBoxes = listed.some(({ text }) => BOX.test(text));
  const hasOpenBoxes = ({ text }: Listed): boolean => NESTED_OPEN_BOX.test(text);
  const notes: [{ line: number }[], string][] = [
    [
      sections.filter(({ heading, hasItems, context }) => heading && !hasItems && context.length > 0),
      'the text under this heading is no item. Every item gets it as context.',
    ],
    [remarks, 'this entry is context, and no item. To make it an item, give it a box.'],
    [groups, 'this entry only groups the boxes under it, each of which is an item.'],
    [
      open.filter(({ text }) => hasBoxes && text !== '' && !BOX.test(text)),
      'this entry has no box, and is an item too. If it is only a remark, put it under a heading "Notes".',
    ],
    [open.filter(hasOpenBoxes), 'the boxes under this item are parts of it, and not items of their own.'],
    [
      listed.filter((each) => each.isDone && hasOpenBoxes(each)),
      'this item is marked as done, so the open boxes under it are left out too.',
    ],
    [
      open.filter(({ text }) => YAML_KEY.test(text)),
      'in Markdown, "check:", "after:" and "id:" are only text for the model. To enforce them, write the list in YAML.',
    ],
  ];
  return notes.flatMap(([found, message]) => noteOn(name, found, message));
}

/** Gives the title, and then the text that is about no section's items in particular. */
function goalOf({ sections, title }: Outline, matter: string, name: string): string | undefined {
  const named = title?.heading || /^title *[:=] *(["']?)(.+)\1 *$/m.exec(matter)?.[2];
  const general = sections.map((section) => {
    if (section.depth === 0 || section === title) return section.context.join('\n\n');
    return section.hasItems || section.context.length === 0 ? '' : textOf(section);
  });
  const text = general.filter(Boolean).join('\n\n');
  return named || text ? paragraphs(named ?? `The items of ${basename(name)}`, text) : undefined;
}

function entriesOf({ listed, title }: Outline, name: string): Entry[] {
  const contexts = new Map<Section, string>();
  for (const section of new Set(listed.map((each) => each.section))) {
    const above = lineage(section).filter((each) => each.depth > 0 && each !== title);
    contexts.set(section, paragraphs(...above.map(textOf)));
  }
  return listed.flatMap(({ text, section, lead, line, isDone }) => {
    const own = text.replace(BOX, '');
    const context = paragraphs(contexts.get(section), lead);
    const goal = paragraphs(own, context && `In the list, this item stands under:\n${context}`);
    // A template leaves an empty bullet at the end of a list.
    return own === '' ? [] : { goal, place: `${name}:${line}`, line, isDone };
  });
}

export function readMarkdownList(source: string, name: string): { goal?: string; entries: Entry[]; notes: string[] } {
  const matter = FRONT_MATTER.exec(source)?.[0] ?? '';
  const body = matter.replace(/[^\n]/g, '') + source.slice(matter.length);
  const outline = new Outline(blocksOf(body, name), name);
  const unread = /^(?!title\b)[\w-]+ *[:=]/m.test(matter) ? [{ line: 1 }] : [];
  return {
    goal: goalOf(outline, matter, name),
    entries: entriesOf(outline, name),
    notes: [...noteOn(name, unread, 'of the front matter, only the title is used.'), ...notesOn(outline, name)],
  };
}
