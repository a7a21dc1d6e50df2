/** Renders Markdown with cmark-gfm, which is GitHub's own parser. Raw HTML is let through, so that a test sees any. */
import { execFileSync } from 'node:child_process';

const EXTENSIONS = ['footnotes', 'table', 'strikethrough', 'autolink', 'tasklist'].flatMap((name) => ['-e', name]);

export const asGitHubRenders = (markdown: string): string =>
  execFileSync('cmark-gfm', ['--unsafe', '--hardbreaks', ...EXTENSIONS], {
    input: markdown,
    encoding: 'utf8',
    maxBuffer: 2 ** 28,
  });
