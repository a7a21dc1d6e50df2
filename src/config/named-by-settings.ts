/** Finds what the tools' settings point at: git's includes and ignore file, certificates, and caches that were moved. */
import { dirname, isAbsolute, resolve } from 'node:path';
import { redacted } from './logins.js';

const MOST_FILES = 200;
/** No key that names a private key or a store of passwords may be added here. */
const KEYS =
  `excludesfile attributesfile hookspath template templatedir sslcainfo sslcapath cafile cainfo cert cafilepath
  httpscafilepath ssl_verify cache cache-dir cache-folder cachefolder globalfolder store-dir storedir find-links target-dir
  localrepository jdkhome org\\.gradle\\.java\\.home gomodcache gocache`.split(/\s+/);
const SETTING = new RegExp(`(?:^|<)[ \\t]*(${KEYS.join('|')})[ \\t]*[=:> ][ \\t]*["']?([~/$][^"'<\\n]*)`, 'gim');
const INCLUDE_SECTION = /^\s*\[include(?:if\s+".*")?\](.*(?:\n(?!\s*\[).*)*)/gim;
const INCLUDED = /^\s*path\s*=\s*(?:"(.*?)"|([^#;\n]+))/gim;

/**
 * Gives `files` with all that they include, and the other paths that any of them names. A repository's config is read
 * for those too, but is no setting of the person's home.
 */
export function namedBySettings(
  files: string[],
  ofRepository: string | undefined,
  userHome: string,
): { settings: string[]; paths: string[] } {
  const expanded = (path: string): string =>
    path.trim().replace(/^(~|\$\{?(env\.)?HOME\}?|\$\{user\.home\})(?=\/)/, userHome);
  const all = new Set([...files, ...(ofRepository ? [ofRepository] : [])]);
  const paths: string[] = [];
  for (const file of all) {
    const { text } = redacted(file, []);
    for (const [, , value = ''] of text.matchAll(SETTING)) paths.push(expanded(value.replace(/\s[#;].*/, '')));
    for (const [, section = ''] of text.matchAll(INCLUDE_SECTION))
      for (const [, quoted, bare = ''] of section.matchAll(INCLUDED))
        if (all.size < MOST_FILES) all.add(resolve(dirname(file), expanded(quoted ?? bare)));
  }
  return { settings: [...all].filter((file) => file !== ofRepository), paths: paths.filter(isAbsolute) };
}
