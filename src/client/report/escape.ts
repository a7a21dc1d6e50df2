/** Keeps what a person or a model wrote as text on a page. */
import { printable } from '../../text/strings.js';

export const escaped = (text: string): string =>
  printable(text).replace(/[&<>"']/g, (mark) => `&#${mark.charCodeAt(0)};`);

/** Text in backticks becomes code. */
export const inline = (text: string): string => escaped(text).replace(/`([^`\n]+)`/g, '<code>$1</code>');
