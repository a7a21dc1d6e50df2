// Writes the part of GitHub's OpenAPI description that the stand-in serves. The whole package unpacks to 400 MB, so it is
// no dependency. Run this after adding an operation: node test/support/github/extract.mjs
import { execFileSync } from 'node:child_process';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

const PACKAGE = '@octokit/openapi@24.0.0';
export const FIXTURE = fileURLToPath(new URL('../../fixtures/github-openapi.json', import.meta.url));

const OPERATIONS = `users/get-authenticated repos/get repos/get-collaborator-permission-level git/get-ref
  repos/list-collaborators
  issues/list-for-repo issues/get issues/list-events issues/list-comments issues/list-comments-for-repo
  issues/create-comment issues/update-comment reactions/create-for-issue-comment
  reactions/create-for-pull-request-review-comment pulls/list pulls/get pulls/create pulls/update pulls/list-reviews
  pulls/list-review-comments pulls/create-reply-for-review-comment checks/list-for-ref checks/list-annotations
  repos/get-combined-status-for-ref actions/list-workflow-runs-for-repo actions/list-jobs-for-workflow-run
  actions/download-job-logs-for-workflow-run`.split(/\s+/);

const PROSE = /^(description|summary|title|examples?|externalDocs|tags|x-.*)$/;

/** A field of a reply may itself be called `title` or `description`, so the names under `properties` all stay. */
function withoutProse(value, isNames = false) {
  if (Array.isArray(value)) return value.map((each) => withoutProse(each));
  if (typeof value !== 'object' || value === null) return value;
  const kept = Object.entries(value).filter(([key]) => isNames || !PROSE.test(key));
  return Object.fromEntries(kept.map(([key, each]) => [key, withoutProse(each, !isNames && key === 'properties')]));
}

function published() {
  const folder = mkdtempSync(join(tmpdir(), 'github-openapi-'));
  try {
    const options = { cwd: folder, encoding: 'utf8', maxBuffer: 2 ** 27 };
    const tarball = execFileSync('npm', ['pack', '--silent', PACKAGE], options).trim();
    const read = (name) => execFileSync('tar', ['-xzOf', tarball, '--occurrence', `package/${name}`], options);
    return { licence: read('LICENSE'), whole: JSON.parse(read('generated/api.github.com.json')) };
  } finally {
    rmSync(folder, { recursive: true });
  }
}

/** Gives the fixture's text, with a line for each operation and each component. */
export function extracted() {
  const { licence, whole } = published();
  const operations = Object.entries(whole.paths).flatMap(([path, methods]) =>
    Object.entries(methods)
      .filter(([, { operationId }]) => OPERATIONS.includes(operationId))
      .map(([method, operation]) => [`${method.toUpperCase()} ${path}`, withoutProse(operation)]),
  );
  const parts = new Map(operations);
  // A map's iterator also visits what is added on the way.
  for (const part of parts.values())
    for (const [, ref, kind, name] of JSON.stringify(part).matchAll(/"(#\/components\/(\w+)\/([^"]+))"/g))
      if (!parts.has(ref)) parts.set(ref, withoutProse(whole.components[kind][name]));
  const lines = [['source', PACKAGE], ['licence', licence], ...parts].map((pair) =>
    pair.map((each) => JSON.stringify(each)).join(': '),
  );
  return `{\n${lines.join(',\n')}\n}\n`;
}

if (process.argv[1] === fileURLToPath(import.meta.url)) writeFileSync(FIXTURE, extracted());
